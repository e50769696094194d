// loopwright run
// One buffer is already freed by hand and the other is not, so only the second needs a new free.
func.func private @box(%v: i32) -> memref<1xi32> {
  %m = memref.alloc() : memref<1xi32>
  affine.store %v, %m[0] : memref<1xi32>
  return %m : memref<1xi32>
}

func.func @main() {
  %c3 = arith.constant 3 : i32
  %scratch = memref.alloc() : memref<1xi32>
  affine.store %c3, %scratch[0] : memref<1xi32>
  %v = affine.load %scratch[0] : memref<1xi32>
  memref.dealloc %scratch : memref<1xi32>
  %sq = arith.muli %v, %v : i32
  %kept = func.call @box(%sq) : (i32) -> memref<1xi32>
  %w = affine.load %kept[0] : memref<1xi32>
  vector.print %w : i32
  return
}
