// loopwright run
// Convolutions that -O3 turns into products of matrices, with padding that is written in place.
func.func private @numbers(%count: index) -> tensor<?xi32> {
  %numbers = tensor.generate %count {
  ^bb0(%i: index):
    %mixed = affine.apply affine_map<(i) -> ((i * 37) mod 23 - 11)>(%i)
    %number = arith.index_cast %mixed : index to i32
    tensor.yield %number : i32
  } : tensor<?xi32>
  return %numbers : tensor<?xi32>
}

func.func private @digest(%a: tensor<?xi32>) {
  %start = arith.constant dense<0> : tensor<i32>
  %hash = linalg.reduce ins(%a : tensor<?xi32>) outs(%start : tensor<i32>) dimensions = [0] (%x: i32, %so_far: i32) {
    %factor = arith.constant 31 : i32
    %scaled = arith.muli %so_far, %factor : i32
    %sum = arith.addi %scaled, %x : i32
    linalg.yield %sum : i32
  }
  %digest = tensor.extract %hash[] : tensor<i32>
  vector.print %digest : i32
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %zero_i32 = arith.constant 0 : i32
  %size_image = arith.constant 196 : index
  %image_flat = func.call @numbers(%size_image) : (index) -> tensor<?xi32>
  %image_sized = tensor.cast %image_flat : tensor<?xi32> to tensor<196xi32>
  %image = tensor.expand_shape %image_sized [[0, 1, 2, 3]] output_shape [2, 2, 7, 7] : tensor<196xi32> into tensor<2x2x7x7xi32>
  %size_filter = arith.constant 288 : index
  %filter_flat = func.call @numbers(%size_filter) : (index) -> tensor<?xi32>
  %filter_sized = tensor.cast %filter_flat : tensor<?xi32> to tensor<288xi32>
  %filter = tensor.expand_shape %filter_sized [[0, 1, 2, 3]] output_shape [16, 2, 3, 3] : tensor<288xi32> into tensor<16x2x3x3xi32>
  %size_bias = arith.constant 16 : index
  %bias_flat = func.call @numbers(%size_bias) : (index) -> tensor<?xi32>
  %bias_sized = tensor.cast %bias_flat : tensor<?xi32> to tensor<16xi32>
  %bias = tensor.expand_shape %bias_sized [[0]] output_shape [16] : tensor<16xi32> into tensor<16xi32>
  %positive = math.absi %image : tensor<2x2x7x7xi32>
  %padded = tensor.pad %positive low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %h: index, %w: index):
    tensor.yield %zero_i32 : i32
  } : tensor<2x2x7x7xi32> to tensor<2x2x9x9xi32>
  %room = tensor.empty() : tensor<2x16x7x7xi32>
  %start = linalg.broadcast ins(%bias : tensor<16xi32>) outs(%room : tensor<2x16x7x7xi32>) dimensions = [0, 2, 3]
  %planar = linalg.conv_2d_nchw_fchw ins(%padded, %filter : tensor<2x2x9x9xi32>, tensor<16x2x3x3xi32>) outs(%start : tensor<2x16x7x7xi32>) -> tensor<2x16x7x7xi32>
  %both = arith.addi %planar, %start : tensor<2x16x7x7xi32>
  %both_row = tensor.collapse_shape %both [[0, 1, 2, 3]] : tensor<2x16x7x7xi32> into tensor<1568xi32>
  %both_open = tensor.cast %both_row : tensor<1568xi32> to tensor<?xi32>
  func.call @digest(%both_open) : (tensor<?xi32>) -> ()
  %positive_row = tensor.collapse_shape %positive [[0, 1, 2, 3]] : tensor<2x2x7x7xi32> into tensor<196xi32>
  %positive_open = tensor.cast %positive_row : tensor<196xi32> to tensor<?xi32>
  func.call @digest(%positive_open) : (tensor<?xi32>) -> ()
  %turned_room = tensor.empty() : tensor<2x9x9x2xi32>
  %turned = linalg.transpose ins(%padded : tensor<2x2x9x9xi32>) outs(%turned_room : tensor<2x9x9x2xi32>) permutation = [0, 2, 3, 1]
  %size_other = arith.constant 288 : index
  %other_flat = func.call @numbers(%size_other) : (index) -> tensor<?xi32>
  %other_sized = tensor.cast %other_flat : tensor<?xi32> to tensor<288xi32>
  %other = tensor.expand_shape %other_sized [[0, 1, 2, 3]] output_shape [3, 3, 2, 16] : tensor<288xi32> into tensor<3x3x2x16xi32>
  %ones = arith.constant dense<1> : tensor<2x4x5x16xi32>
  %strided = linalg.conv_2d_nhwc_hwcf {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
    ins(%turned, %other : tensor<2x9x9x2xi32>, tensor<3x3x2x16xi32>) outs(%ones : tensor<2x4x5x16xi32>) -> tensor<2x4x5x16xi32>
  %strided_row = tensor.collapse_shape %strided [[0, 1, 2, 3]] : tensor<2x4x5x16xi32> into tensor<640xi32>
  %strided_open = tensor.cast %strided_row : tensor<640xi32> to tensor<?xi32>
  func.call @digest(%strided_open) : (tensor<?xi32>) -> ()
  %ones_again = arith.constant dense<1> : tensor<2x7x7x16xi32>
  %plain = linalg.conv_2d_nhwc_hwcf ins(%turned, %other : tensor<2x9x9x2xi32>, tensor<3x3x2x16xi32>) outs(%ones_again : tensor<2x7x7x16xi32>) -> tensor<2x7x7x16xi32>
  %plain_row = tensor.collapse_shape %plain [[0, 1, 2, 3]] : tensor<2x7x7x16xi32> into tensor<1568xi32>
  %plain_open = tensor.cast %plain_row : tensor<1568xi32> to tensor<?xi32>
  func.call @digest(%plain_open) : (tensor<?xi32>) -> ()
  %constant = arith.constant dense<[[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]]> : tensor<2x3x2xi32>
  %small_room = tensor.empty() : tensor<3x2x2xi32>
  %folded = linalg.transpose ins(%constant : tensor<2x3x2xi32>) outs(%small_room : tensor<3x2x2xi32>) permutation = [1, 2, 0]
  %p1 = vector.transfer_read %folded[%c0, %c0, %c0], %zero_i32 : tensor<3x2x2xi32>, vector<3x2x2xi32>
  vector.print %p1 : vector<3x2x2xi32>
  return
}
