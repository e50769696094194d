// loopwright run --check
// passes: --affine-super-vectorize=virtual-vector-size=4
// Each iteration writes the next one's input through a cast of the buffer, so lanes cannot run together.
memref.global "private" @chain : memref<9xi32> = dense<1>

func.func @main() {
  %m = memref.get_global @chain : memref<9xi32>
  %same = memref.cast %m : memref<9xi32> to memref<?xi32>
  %three = arith.constant 3 : i32
  affine.for %i = 0 to 8 {
    %v = affine.load %m[%i] : memref<9xi32>
    %w = arith.muli %v, %three : i32
    affine.store %w, %same[%i + 1] : memref<?xi32>
  }

  %from = arith.constant 0 : index
  %by = arith.constant 1 : index
  %upto = arith.constant 9 : index
  scf.for %p = %from to %upto step %by {
    %shown = memref.load %m[%p] : memref<9xi32>
    vector.print %shown : i32
  }
  return
}
