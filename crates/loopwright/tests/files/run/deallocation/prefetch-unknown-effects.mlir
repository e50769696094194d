// loopwright run
// A prefetch hint neither allocates nor frees, so it should not stop deallocation.
func.func private @box(%v: i32) -> memref<1xi32> {
  %m = memref.alloc() : memref<1xi32>
  affine.store %v, %m[0] : memref<1xi32>
  return %m : memref<1xi32>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %k = arith.constant 41 : i32
  %m = func.call @box(%k) : (i32) -> memref<1xi32>
  memref.prefetch %m[%c0], read, locality<2>, data : memref<1xi32>
  %v = memref.load %m[%c0] : memref<1xi32>
  vector.print %v : i32
  return
}
