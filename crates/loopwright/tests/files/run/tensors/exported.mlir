// loopwright run
// The habits of PyTorch's exporter: globals, a 0 for each dimension of size 1, inputs named as outputs, and assertions.
// Upstream differs: its bufferisation lets a store show through a tensor that was loaded before.
#all = affine_map<(n, t, c) -> (n, t, c)>
#first = affine_map<(n, t, c) -> (0, t, c)>
#token = affine_map<(n, t, c) -> (n, t)>
module attributes {torch.debug_module_name = "Embedding"} {
  ml_program.global private mutable @unused_seed(dense<0> : tensor<i64>) : tensor<i64>
  ml_program.global private mutable @seed(dense<5> : tensor<i64>) : tensor<i64>
  ml_program.global private @table(dense<[[1.0, -2.0], [3.0, 4.0], [-5.0, 6.0]]> : tensor<3x2xf32>) : tensor<3x2xf32>

  func.func @forward(%tokens: tensor<1x2xi64>) -> tensor<1x2x2xf32> {
    %c3 = arith.constant 3 : index
    %zero = arith.constant 0.0 : f32
    %table = ml_program.global_load_const @table : tensor<3x2xf32>
    %old = ml_program.global_load @seed : tensor<i64>
    %new = arith.muli %old, %old : tensor<i64>
    ml_program.global_store @seed = %new : tensor<i64>
    %seed = tensor.extract %old[] : tensor<i64>
    %empty = tensor.empty() : tensor<1x2x2xf32>
    %rows = linalg.generic {indexing_maps = [#token, #all], iterator_types = ["parallel", "parallel", "parallel"]} ins(%tokens : tensor<1x2xi64>) outs(%empty : tensor<1x2x2xf32>) {
    ^bb0(%token: i64, %out: f32):
      %row = arith.index_cast %token : i64 to index
      %column = linalg.index 2 : index
      %is_inside = arith.cmpi ult, %row, %c3 : index
      cf.assert %is_inside, "no such token"
      %element = tensor.extract %table[%row, %column] : tensor<3x2xf32>
      linalg.yield %element : f32
    } -> tensor<1x2x2xf32>
    %scaled = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel", "parallel"]} ins(%rows : tensor<1x2x2xf32>) outs(%rows : tensor<1x2x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      %factor = arith.sitofp %seed : i64 to f32
      %product = arith.mulf %in, %factor : f32
      linalg.yield %product : f32
    } -> tensor<1x2x2xf32>
    %sum = linalg.generic {indexing_maps = [#first, #first, #all], iterator_types = ["parallel", "parallel", "parallel"]} ins(%scaled, %rows : tensor<1x2x2xf32>, tensor<1x2x2xf32>) outs(%empty : tensor<1x2x2xf32>) {
    ^bb0(%in: f32, %other: f32, %out: f32):
      %active = arith.maximumf %in, %zero : f32
      %both = arith.addf %active, %other : f32
      linalg.yield %both : f32
    } -> tensor<1x2x2xf32>
    return %sum : tensor<1x2x2xf32>
  }

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %none = arith.constant 0.0 : f32
    %tokens = arith.constant dense<[[2, 0]]> : tensor<1x2xi64>
    scf.for %call = %c0 to %c2 step %c1 {
      %result = func.call @forward(%tokens) : (tensor<1x2xi64>) -> tensor<1x2x2xf32>
      %all = vector.transfer_read %result[%c0, %c0, %c0], %none : tensor<1x2x2xf32>, vector<2x2xf32>
      vector.print %all : vector<2x2xf32>
    }
    return
  }
}
