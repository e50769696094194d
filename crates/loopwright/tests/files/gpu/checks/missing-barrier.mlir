// loopwright run --check
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1)
      workgroup(%shared: memref<2xindex, 3>) {
    memref.store %tx, %shared[%tx] : memref<2xindex, 3>
    %first = memref.load %shared[%c0] : memref<2xindex, 3>
    gpu.terminator
  }
  return
}
