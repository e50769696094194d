// loopwright run
// A function returns one of its arguments and the caller writes through the result, so a hidden copy loses the write.
func.func private @box(%v: i32) -> memref<1xi32> {
  %m = memref.alloc() : memref<1xi32>
  affine.store %v, %m[0] : memref<1xi32>
  return %m : memref<1xi32>
}

func.func private @smaller(%x: memref<1xi32>, %y: memref<1xi32>) -> memref<1xi32> {
  %p = affine.load %x[0] : memref<1xi32>
  %q = affine.load %y[0] : memref<1xi32>
  %lt = arith.cmpi slt, %p, %q : i32
  %r = arith.select %lt, %x, %y : memref<1xi32>
  return %r : memref<1xi32>
}

func.func @main() {
  %c2 = arith.constant 2 : i32
  %c7 = arith.constant 7 : i32
  %c50 = arith.constant 50 : i32
  %a = func.call @box(%c7) : (i32) -> memref<1xi32>
  %b = func.call @box(%c2) : (i32) -> memref<1xi32>
  %low = func.call @smaller(%a, %b) : (memref<1xi32>, memref<1xi32>) -> memref<1xi32>
  affine.store %c50, %low[0] : memref<1xi32>
  %v = affine.load %b[0] : memref<1xi32>
  vector.print %v : i32
  return
}
