// loopwright run
// A private callee only borrows its argument, which the caller reads again after the call.
func.func private @box(%v: i32) -> memref<1xi32> {
  %m = memref.alloc() : memref<1xi32>
  affine.store %v, %m[0] : memref<1xi32>
  return %m : memref<1xi32>
}

func.func private @squared(%m: memref<1xi32>) -> memref<1xi32> {
  %v = affine.load %m[0] : memref<1xi32>
  %s = arith.muli %v, %v : i32
  %r = func.call @box(%s) : (i32) -> memref<1xi32>
  return %r : memref<1xi32>
}

func.func @main() {
  %k = arith.constant 9 : i32
  %in = func.call @box(%k) : (i32) -> memref<1xi32>
  %out = func.call @squared(%in) : (memref<1xi32>) -> memref<1xi32>
  %a = affine.load %in[0] : memref<1xi32>
  %b = affine.load %out[0] : memref<1xi32>
  vector.print %a : i32
  vector.print %b : i32
  return
}
