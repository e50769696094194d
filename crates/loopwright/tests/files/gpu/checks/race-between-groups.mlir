// loopwright run --check
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %cells = memref.alloca() : memref<2xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    gpu.barrier
    memref.store %bx, %cells[%tx] : memref<2xindex>
    gpu.barrier
    gpu.terminator
  }
  return
}
