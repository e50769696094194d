// loopwright run
// A strided DMA transfer gathers two elements of each row.
func.func @main() {
  %slow = memref.alloca() : memref<4x5xi32>
  %fast = memref.alloca() : memref<6xi32, 1>
  %tag = memref.alloca() : memref<1xi32>
  affine.for %i = 0 to 20 {
    %v = arith.index_cast %i : index to i32
    affine.store %v, %slow[%i floordiv 5, %i mod 5] : memref<4x5xi32>
  }
  %two = arith.constant 2 : index
  %five = arith.constant 5 : index
  %six = arith.constant 6 : index
  affine.dma_start %slow[1, %two], %fast[0], %tag[0], %six, %five, %two
    : memref<4x5xi32>, memref<6xi32, 1>, memref<1xi32>
  affine.dma_wait %tag[0], %six : memref<1xi32>
  affine.for %i = 0 to 6 {
    affine.prefetch %fast[%i], read, locality<3>, data : memref<6xi32, 1>
    %v = affine.load %fast[%i] : memref<6xi32, 1>
    vector.print %v : i32
  }
  return
}
// Upstream differs: it cannot run DMA operations.
