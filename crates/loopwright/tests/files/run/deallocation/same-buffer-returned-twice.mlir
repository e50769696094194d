// loopwright run
// A function returns one allocation twice, once through a cast, and it must be freed exactly once.
func.func private @both(%v: i32) -> (memref<1xi32>, memref<?xi32>) {
  %m = memref.alloc() : memref<1xi32>
  affine.store %v, %m[0] : memref<1xi32>
  %d = memref.cast %m : memref<1xi32> to memref<?xi32>
  return %m, %d : memref<1xi32>, memref<?xi32>
}

func.func @main() {
  %k = arith.constant 12 : i32
  %r:2 = func.call @both(%k) : (i32) -> (memref<1xi32>, memref<?xi32>)
  %a = affine.load %r#0[0] : memref<1xi32>
  %b = affine.load %r#1[0] : memref<?xi32>
  vector.print %a : i32
  vector.print %b : i32
  return
}
