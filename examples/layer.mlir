// One layer of a network, max(x * weights + bias, 0), on tensors as a front end writes it.
//
//   loopwright run examples/layer.mlir --entry forward --arg input.npy --save out
//
// The input is an array of float32 with any number of rows and three columns.

func.func @forward(%x: tensor<?x3xf32>) -> tensor<?x2xf32> {
  %weights = arith.constant dense<[[1.0, -1.0], [2.0, -2.0], [3.0, -3.0]]> : tensor<3x2xf32>
  %bias = arith.constant dense<[0.5, 2.5]> : tensor<2xf32>
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x3xf32>
  %empty = tensor.empty(%rows) : tensor<?x2xf32>
  %start = linalg.broadcast ins(%bias : tensor<2xf32>) outs(%empty : tensor<?x2xf32>) dimensions = [0]
  %sums = linalg.matmul ins(%x, %weights : tensor<?x3xf32>, tensor<3x2xf32>) outs(%start : tensor<?x2xf32>) -> tensor<?x2xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x2xf32>) -> tensor<?x2xf32>
  %result = arith.maximumf %sums, %zeros : tensor<?x2xf32>
  return %result : tensor<?x2xf32>
}
