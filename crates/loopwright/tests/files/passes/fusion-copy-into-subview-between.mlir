// loopwright run --check
// passes: --affine-loop-fusion
// A copy into a subview lands between a fill loop and its reader, so the fill cannot move past it.
memref.global "private" @patch : memref<2xi32> = dense<[4, 9]>

func.func @main() {
  %patch = memref.get_global @patch : memref<2xi32>
  %fill = arith.constant -1 : i32
  %ten = arith.constant 10 : i32
  %line = memref.alloca() : memref<6xi32>
  %out = memref.alloca() : memref<6xi32>
  affine.for %i = 0 to 6 {
    affine.store %fill, %line[%i] : memref<6xi32>
  }
  %hole = memref.subview %line[3] [2] [1] : memref<6xi32> to memref<2xi32, strided<[1], offset: 3>>
  memref.copy %patch, %hole : memref<2xi32> to memref<2xi32, strided<[1], offset: 3>>
  affine.for %i = 0 to 6 {
    %v = affine.load %line[%i] : memref<6xi32>
    %w = arith.muli %v, %ten : i32
    affine.store %w, %out[%i] : memref<6xi32>
  }

  %from = arith.constant 0 : index
  %by = arith.constant 1 : index
  %upto = arith.constant 6 : index
  scf.for %p = %from to %upto step %by {
    %shown = memref.load %out[%p] : memref<6xi32>
    vector.print %shown : i32
  }
  return
}
