// loopwright opt --split-input-file
func.func @f(%a: tensor<2x3xf32>, %c: tensor<2x2xf32>) {
  %0 = linalg.matmul ins(%a, %a : tensor<2x3xf32>, tensor<2x3xf32>) outs(%c : tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}
// -----
func.func @f(%a: memref<4xf32>, %b: memref<3xf32>) {
  linalg.conv_1d ins(%a, %b : memref<4xf32>, memref<3xf32>) outs(%b : memref<3xf32>)
  return
}
// -----
func.func @f(%a: memref<4xi32>) {
  linalg.exp ins(%a : memref<4xi32>) outs(%a : memref<4xi32>)
  return
}
// -----
func.func @f(%a: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]} outs(%a : memref<4xf32>) {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  }
  return
}
// -----
func.func @f(%a: tensor<4xf32>) {
  %0 = tensor.extract_slice %a[2] [3] [1] : tensor<4xf32> to tensor<3xf32>
  return
}
// -----
func.func @f(%a: tensor<4xf32>) {
  %0 = tensor.concat dim(0) %a, %a : (tensor<4xf32>, tensor<4xf32>) -> tensor<7xf32>
  return
}
// -----
func.func @f(%a: memref<4xf32>, %i: index, %x: f32) {
  %0 = vector.transfer_read %a[%i], %x {permutation_map = affine_map<(i) -> (i, i)>} : memref<4xf32>, vector<2x2xf32>
  return
}
// -----
func.func @f(%a: vector<2x3xf32>) {
  %0 = vector.transpose %a, [1, 0] : vector<2x3xf32> to vector<2x3xf32>
  return
}
