// loopwright run -O0
// Upstream differs: it cannot run kernels without a GPU.
func.func @main() {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %shared = memref.alloca() : memref<8xindex, #gpu.address_space<workgroup>>
    memref.store %tx, %shared[%tx] : memref<8xindex, #gpu.address_space<workgroup>>
    gpu.barrier
    %first = memref.load %shared[%bx] : memref<8xindex, #gpu.address_space<workgroup>>
    gpu.printf "%d\n", %first : index
    gpu.terminator
  }
  return
}
