// loopwright run --check
// passes: --normalize-memrefs
// A callee takes a strided view, so its signature can change only if the caller's subview changes too.
memref.global "private" @digits : memref<8xi32> = dense<[0, 1, 2, 3, 4, 5, 6, 7]>

func.func @last(%m: memref<4xi32, strided<[2], offset: 1>>) -> i32 {
  %v = affine.load %m[3] : memref<4xi32, strided<[2], offset: 1>>
  return %v : i32
}

func.func @main() {
  %m = memref.get_global @digits : memref<8xi32>
  %odd = memref.subview %m[1] [4] [2] : memref<8xi32> to memref<4xi32, strided<[2], offset: 1>>
  %v = func.call @last(%odd) : (memref<4xi32, strided<[2], offset: 1>>) -> i32
  vector.print %v : i32
  return
}
