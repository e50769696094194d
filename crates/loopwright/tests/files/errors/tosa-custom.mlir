// loopwright run
func.func @main(%a: tensor<2xf32>) {
  %b = tosa.abs %a : (tensor<2xf32>) -> tensor<2xf32>
  return
}
