// loopwright run -O0
func.func @main() -> f32 {
  %c0 = arith.constant 0 : index
  %a = arith.constant dense_resource<__elided__> : tensor<2xf32>
  %b = tensor.extract %a[%c0] : tensor<2xf32>
  return %b : f32
}
