// loopwright build --emit opencl -o -
gpu.module @kernels {
  gpu.func @halves(%a: memref<4xf16>) kernel {
    gpu.return
  }
}
