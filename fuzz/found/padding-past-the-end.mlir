func.func @f(%t: tensor<1x2xf32>, %x: f32) -> (tensor<1x3xf32>, tensor<1x1xf32>) {
  %a = tensor.pad %t low[0, 9223372036854775807] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<1x2xf32> to tensor<1x3xf32>
  %b = tensor.pad %t low[0, -1] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<1x2xf32> to tensor<1x1xf32>
  return %a, %b : tensor<1x3xf32>, tensor<1x1xf32>
}
