// loopwright run --check
func.func @main() {
  %two = arith.constant 2 : index
  %a = tensor.empty(%two) : tensor<?xf32>
  %b = tensor.empty() : tensor<3xf32>
  %c = linalg.exp ins(%a : tensor<?xf32>) outs(%b : tensor<3xf32>) -> tensor<3xf32>
  return
}
