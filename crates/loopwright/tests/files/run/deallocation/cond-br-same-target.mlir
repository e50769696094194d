// loopwright run
// Both edges of a conditional branch go to the same block and carry different buffers.
func.func private @box(%v: i32) -> memref<1xi32> {
  %m = memref.alloc() : memref<1xi32>
  affine.store %v, %m[0] : memref<1xi32>
  return %m : memref<1xi32>
}

func.func @pick(%c: i1) {
  %c4 = arith.constant 4 : i32
  %c6 = arith.constant 6 : i32
  %x = func.call @box(%c4) : (i32) -> memref<1xi32>
  %y = func.call @box(%c6) : (i32) -> memref<1xi32>
  cf.cond_br %c, ^join(%x : memref<1xi32>), ^join(%y : memref<1xi32>)
^join(%m: memref<1xi32>):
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
