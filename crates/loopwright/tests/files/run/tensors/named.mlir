// loopwright run
// Named operations convert their inputs, and take strides, dilations and maps.
func.func @main() {
  %c0 = arith.constant 0 : index
  %zero_f32 = arith.constant 0.0 : f32
  %zero_i32 = arith.constant 0 : i32
  %a = arith.constant dense<[[1, -2], [3, 4]]> : tensor<2x2xi8>
  %start = arith.constant dense<100> : tensor<2x2xi32>
  %signed = linalg.matmul ins(%a, %a : tensor<2x2xi8>, tensor<2x2xi8>) outs(%start : tensor<2x2xi32>) -> tensor<2x2xi32>
  %p1 = vector.transfer_read %signed[%c0, %c0], %zero_i32 : tensor<2x2xi32>, vector<2x2xi32>
  vector.print %p1 : vector<2x2xi32>
  %unsigned = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
    {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %a : tensor<2x2xi8>, tensor<2x2xi8>) outs(%start : tensor<2x2xi32>) -> tensor<2x2xi32>
  %p2 = vector.transfer_read %unsigned[%c0, %c0], %zero_i32 : tensor<2x2xi32>, vector<2x2xi32>
  vector.print %p2 : vector<2x2xi32>
  %one = arith.constant 1 : i32
  %shifted = linalg.quantized_matmul ins(%a, %a, %one, %zero_i32 : tensor<2x2xi8>, tensor<2x2xi8>, i32, i32) outs(%start : tensor<2x2xi32>) -> tensor<2x2xi32>
  %p3 = vector.transfer_read %shifted[%c0, %c0], %zero_i32 : tensor<2x2xi32>, vector<2x2xi32>
  vector.print %p3 : vector<2x2xi32>
  %room = tensor.empty() : tensor<7x6xf32>
  %least = arith.constant -4.0 : f64
  %most = arith.constant 4.0 : f64
  %noise = linalg.fill_rng_2d ins(%least, %most, %one : f64, f64, i32) outs(%room : tensor<7x6xf32>) -> tensor<7x6xf32>
  %whole = linalg.round ins(%noise : tensor<7x6xf32>) outs(%room : tensor<7x6xf32>) -> tensor<7x6xf32>
  %image = tensor.expand_shape %whole [[0, 1, 2], [3]] output_shape [1, 1, 7, 6] : tensor<7x6xf32> into tensor<1x1x7x6xf32>
  %filters = arith.constant dense<[[[[1.0, 2.0], [3.0, 4.0]]], [[[0.5, 0.0], [0.0, -1.0]]]]> : tensor<2x1x2x2xf32>
  %zeros = arith.constant dense<0.0> : tensor<1x2x3x3xf32>
  %features = linalg.conv_2d_nchw_fchw {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 3]> : tensor<2xi64>}
    ins(%image, %filters : tensor<1x1x7x6xf32>, tensor<2x1x2x2xf32>) outs(%zeros : tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32>
  %p4 = vector.transfer_read %features[%c0, %c0, %c0, %c0], %zero_f32 : tensor<1x2x3x3xf32>, vector<1x2x3x3xf32>
  vector.print %p4 : vector<1x2x3x3xf32>
  %window = tensor.empty() : tensor<2x2xf32>
  %low = arith.constant dense<-99.0> : tensor<1x2x2x2xf32>
  %pooled = linalg.pooling_nchw_max ins(%features, %window : tensor<1x2x3x3xf32>, tensor<2x2xf32>) outs(%low : tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
  %p5 = vector.transfer_read %pooled[%c0, %c0, %c0, %c0], %zero_f32 : tensor<1x2x2x2xf32>, vector<1x2x2x2xf32>
  vector.print %p5 : vector<1x2x2x2xf32>
  %halves = arith.constant dense<[[0.5, 1.5, 2.5], [3.0, 4.0, 5.0]]> : tensor<2x3xf16>
  %wide = tensor.empty() : tensor<2x4x3xf16>
  %repeated = linalg.broadcast ins(%halves : tensor<2x3xf16>) outs(%wide : tensor<2x4x3xf16>) dimensions = [1]
  %turned_room = tensor.empty() : tensor<4x3x2xf16>
  %turned = linalg.transpose ins(%repeated : tensor<2x4x3xf16>) outs(%turned_room : tensor<4x3x2xf16>) permutation = [1, 2, 0]
  %squares = linalg.map { arith.mulf } ins(%turned, %turned : tensor<4x3x2xf16>, tensor<4x3x2xf16>) outs(%turned_room : tensor<4x3x2xf16>)
  %none = arith.constant dense<0.0> : tensor<3xf16>
  %totals = linalg.reduce { arith.addf } ins(%squares : tensor<4x3x2xf16>) outs(%none : tensor<3xf16>) dimensions = [0, 2]
  %brief = tensor.empty() : tensor<3xf32>
  %widened = linalg.copy ins(%totals : tensor<3xf16>) outs(%brief : tensor<3xf32>) -> tensor<3xf32>
  %roots = linalg.elementwise kind=#linalg.elementwise_kind<sqrt> ins(%widened : tensor<3xf32>) outs(%brief : tensor<3xf32>) -> tensor<3xf32>
  %short = arith.truncf %roots : tensor<3xf32> to tensor<3xbf16>
  %rounded = arith.extf %short : tensor<3xbf16> to tensor<3xf32>
  %p6 = vector.transfer_read %rounded[%c0], %zero_f32 : tensor<3xf32>, vector<3xf32>
  vector.print %p6 : vector<3xf32>
  return
}
