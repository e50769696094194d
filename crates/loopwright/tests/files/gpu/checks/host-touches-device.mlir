// loopwright run --check
func.func @main() {
  %c0 = arith.constant 0 : index
  %buffer = gpu.alloc () : memref<2xindex>
  memref.store %c0, %buffer[%c0] : memref<2xindex>
  return
}
