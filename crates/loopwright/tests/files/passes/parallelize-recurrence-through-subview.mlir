// loopwright run --check
// passes: --affine-parallelize
// A recurrence hidden by a shifted subview must stay sequential, which only the output IR shows when run on one thread.
memref.global "private" @chain : memref<9xi32> = dense<1>

func.func @main() {
  %m = memref.get_global @chain : memref<9xi32>
  %next = memref.subview %m[1] [8] [1] : memref<9xi32> to memref<8xi32, strided<[1], offset: 1>>
  %three = arith.constant 3 : i32
  affine.for %i = 0 to 8 {
    %v = affine.load %m[%i] : memref<9xi32>
    %w = arith.muli %v, %three : i32
    affine.store %w, %next[%i] : memref<8xi32, strided<[1], offset: 1>>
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
