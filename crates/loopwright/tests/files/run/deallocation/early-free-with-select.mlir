// loopwright run
// Moving a free up to the last use must count uses made through a select of two buffers.
func.func @pick(%c: i1) {
  %c4 = arith.constant 14 : i32
  %c6 = arith.constant 16 : i32
  %x = memref.alloc() : memref<1xi32>
  %y = memref.alloc() : memref<1xi32>
  affine.store %c4, %x[0] : memref<1xi32>
  affine.store %c6, %y[0] : memref<1xi32>
  %m = arith.select %c, %x, %y : memref<1xi32>
  %v = affine.load %m[0] : memref<1xi32>
  vector.print %v : i32
  return
}

func.func @main() {
  %t = arith.constant true
  %f = arith.constant false
  func.call @pick(%t) : (i1) -> ()
  func.call @pick(%f) : (i1) -> ()
  return
}
