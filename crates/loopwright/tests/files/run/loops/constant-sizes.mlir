// loopwright run
// A nest without parameters, whose two statements feed each other and so must stay in one loop.
func.func @kernel(%A: memref<8x8xi32>, %B: memref<8x8xi32>) {
  affine.for %i = 1 to 8 {
    affine.for %j = 1 to 8 {
      %above = affine.load %B[%i - 1, %j] : memref<8x8xi32>
      %left = affine.load %A[%i, %j - 1] : memref<8x8xi32>
      %sum = arith.addi %above, %left : i32
      affine.store %sum, %A[%i, %j] : memref<8x8xi32>
    }
    affine.for %j = 1 to 8 {
      %own = affine.load %A[%i, %j] : memref<8x8xi32>
      affine.store %own, %B[%i, %j] : memref<8x8xi32>
    }
  }
  return
}

memref.global @a : memref<8x8xi32> = dense<1>
memref.global @b : memref<8x8xi32> = dense<1>

func.func @main() {
  %A = memref.get_global @a : memref<8x8xi32>
  %B = memref.get_global @b : memref<8x8xi32>
  call @kernel(%A, %B) : (memref<8x8xi32>, memref<8x8xi32>) -> ()
  // The number of lattice paths: 14 choose 7.
  %corner = affine.load %B[7, 7] : memref<8x8xi32>
  vector.print %corner : i32
  return
}
