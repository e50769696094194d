// loopwright run
// A function returns an offset subview of its argument, a type that a plain allocation cannot copy into.
func.func private @tail(%m: memref<6xi32>) -> memref<2xi32, strided<[1], offset: 4>> {
  %s = memref.subview %m[4] [2] [1] : memref<6xi32> to memref<2xi32, strided<[1], offset: 4>>
  return %s : memref<2xi32, strided<[1], offset: 4>>
}

func.func @main() {
  %m = memref.alloc() : memref<6xi32>
  affine.for %i = 0 to 6 {
    %n = arith.index_cast %i : index to i32
    %sq = arith.muli %n, %n : i32
    affine.store %sq, %m[%i] : memref<6xi32>
  }
  %t = func.call @tail(%m) : (memref<6xi32>) -> memref<2xi32, strided<[1], offset: 4>>
  %v = affine.load %t[1] : memref<2xi32, strided<[1], offset: 4>>
  vector.print %v : i32
  return
}
