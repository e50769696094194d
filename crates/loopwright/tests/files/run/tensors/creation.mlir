// loopwright run
// Each way to make a tensor.
// Upstream differs: it cannot bufferise `tensor.bitcast`.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %zero_i32 = arith.constant 0 : i32
  %seven = arith.constant 7 : i32
  %a = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %splat = tensor.splat %seven[%c2] : tensor<?x3xi32>
  %joined = tensor.concat dim(0) %a, %splat : (tensor<2x3xi32>, tensor<?x3xi32>) -> tensor<4x3xi32>
  %p1 = vector.transfer_read %joined[%c0, %c0], %zero_i32 : tensor<4x3xi32>, vector<4x3xi32>
  vector.print %p1 : vector<4x3xi32>
  %listed = tensor.from_elements %seven, %zero_i32, %seven, %seven : tensor<2x2xi32>
  %p2 = vector.transfer_read %listed[%c0, %c0], %zero_i32 : tensor<2x2xi32>, vector<2x2xi32>
  vector.print %p2 : vector<2x2xi32>
  %border = tensor.pad %a low[%c1, 0] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %seven : i32
  } : tensor<2x3xi32> to tensor<3x5xi32>
  %p3 = vector.transfer_read %border[%c0, %c0], %zero_i32 : tensor<3x5xi32>, vector<3x5xi32>
  vector.print %p3 : vector<3x5xi32>
  // The body would divide by zero inside the source.
  %counted = tensor.pad %a low[0, 0] high[0, 1] {
  ^bb0(%i: index, %j: index):
    %part = arith.divui %c6, %j : index
    %element = arith.index_cast %part : index to i32
    tensor.yield %element : i32
  } : tensor<2x3xi32> to tensor<2x4xi32>
  %p4 = vector.transfer_read %counted[%c0, %c0], %zero_i32 : tensor<2x4xi32>, vector<2x4xi32>
  vector.print %p4 : vector<2x4xi32>
  %sizes = arith.constant dense<[3, 2]> : tensor<2xindex>
  %reshaped = tensor.reshape %a(%sizes) : (tensor<2x3xi32>, tensor<2xindex>) -> tensor<3x2xi32>
  %p5 = vector.transfer_read %reshaped[%c0, %c0], %zero_i32 : tensor<3x2xi32>, vector<3x2xi32>
  vector.print %p5 : vector<3x2xi32>
  %columns = tensor.extract_slice %a[0, 1] [2, 2] [1, 1] : tensor<2x3xi32> to tensor<2x2xi32>
  %flat = tensor.collapse_shape %columns [[0, 1]] : tensor<2x2xi32> into tensor<4xi32>
  %p6 = vector.transfer_read %flat[%c0], %zero_i32 : tensor<4xi32>, vector<4xi32>
  vector.print %p6 : vector<4xi32>
  %sparse = arith.constant sparse<[[0, 1], [1, 2]], [8, 9]> : tensor<2x3xi32>
  %sum = arith.addi %a, %sparse : tensor<2x3xi32>
  %p7 = vector.transfer_read %sum[%c0, %c0], %zero_i32 : tensor<2x3xi32>, vector<2x3xi32>
  vector.print %p7 : vector<2x3xi32>
  %ones = arith.constant dense<[1.0, -2.0]> : tensor<2xf32>
  %bits = tensor.bitcast %ones : tensor<2xf32> to tensor<2xi32>
  %p8 = vector.transfer_read %bits[%c0], %zero_i32 : tensor<2xi32>, vector<2xi32>
  vector.print %p8 : vector<2xi32>
  return
}
