// loopwright run
// A select returns either the caller's buffer or a fresh one, so who frees it is known only at run time.
func.func private @box(%v: i32) -> memref<1xi32> {
  %m = memref.alloc() : memref<1xi32>
  affine.store %v, %m[0] : memref<1xi32>
  return %m : memref<1xi32>
}

func.func @maybe_negate(%c: i1, %in: memref<1xi32>) -> memref<1xi32> {
  %z = arith.constant 0 : i32
  %v = affine.load %in[0] : memref<1xi32>
  %n = arith.subi %z, %v : i32
  %neg = func.call @box(%n) : (i32) -> memref<1xi32>
  %r = arith.select %c, %neg, %in : memref<1xi32>
  return %r : memref<1xi32>
}

func.func @main() {
  %t = arith.constant true
  %f = arith.constant false
  %k = arith.constant 8 : i32
  %mine = func.call @box(%k) : (i32) -> memref<1xi32>
  %r1 = func.call @maybe_negate(%t, %mine) : (i1, memref<1xi32>) -> memref<1xi32>
  %r2 = func.call @maybe_negate(%f, %mine) : (i1, memref<1xi32>) -> memref<1xi32>
  %v1 = affine.load %r1[0] : memref<1xi32>
  %v2 = affine.load %r2[0] : memref<1xi32>
  vector.print %v1 : i32
  vector.print %v2 : i32
  return
}
