// loopwright run
// Gathers, scatters, tiles and a softmax.
// Upstream differs: it cannot bufferise them.
func.func @main() {
  %c0 = arith.constant 0 : index
  %zero_f32 = arith.constant 0.0 : f32
  %zero_i32 = arith.constant 0 : i32
  %a = arith.constant dense<[[1, 2, 3], [4, 5, 6], [7, 8, 9]]> : tensor<3x3xi32>
  %rows = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>
  %picked = tensor.gather %a[%rows] gather_dims([0]) : (tensor<3x3xi32>, tensor<2x1xindex>) -> tensor<2x3xi32>
  %p1 = vector.transfer_read %picked[%c0, %c0], %zero_i32 : tensor<2x3xi32>, vector<2x3xi32>
  vector.print %p1 : vector<2x3xi32>
  %points = arith.constant dense<[[2, 1], [0, 2]]> : tensor<2x2xi32>
  %kept = tensor.gather %a[%points] gather_dims([0, 1]) : (tensor<3x3xi32>, tensor<2x2xi32>) -> tensor<2x1x1xi32>
  %p2 = vector.transfer_read %kept[%c0, %c0, %c0], %zero_i32 : tensor<2x1x1xi32>, vector<2x1x1xi32>
  vector.print %p2 : vector<2x1x1xi32>
  %columns = tensor.scatter %picked into %a[%rows] scatter_dims([1]) unique : (tensor<2x3xi32>, tensor<3x3xi32>, tensor<2x1xindex>) -> tensor<3x3xi32>
  %p3 = vector.transfer_read %columns[%c0, %c0], %zero_i32 : tensor<3x3xi32>, vector<3x3xi32>
  vector.print %p3 : vector<3x3xi32>
  %room = tensor.empty() : tensor<2x3x2xi32>
  %tiles = linalg.pack %a padding_value(%zero_i32 : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2] into %room : tensor<3x3xi32> -> tensor<2x3x2xi32>
  %p4 = vector.transfer_read %tiles[%c0, %c0, %c0], %zero_i32 : tensor<2x3x2xi32>, vector<2x3x2xi32>
  vector.print %p4 : vector<2x3x2xi32>
  %back = linalg.unpack %tiles outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2] into %columns : tensor<2x3x2xi32> -> tensor<3x3xi32>
  %p5 = vector.transfer_read %back[%c0, %c0], %zero_i32 : tensor<3x3xi32>, vector<3x3xi32>
  vector.print %p5 : vector<3x3xi32>
  %x = arith.constant dense<[[1.0, 1000.0], [2.0, 1000.0]]> : tensor<2x2xf32>
  %shares = linalg.softmax dimension(0) ins(%x : tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  %p6 = vector.transfer_read %shares[%c0, %c0], %zero_f32 : tensor<2x2xf32>, vector<2x2xf32>
  vector.print %p6 : vector<2x2xf32>
  return
}
