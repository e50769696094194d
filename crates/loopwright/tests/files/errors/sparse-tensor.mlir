// loopwright run -O0
#rows = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
func.func @main() {
  %a = tensor.empty() : tensor<2xf32, #rows>
  return
}
