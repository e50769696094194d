// The cheapest way to merge each run of neighbours, by increasing length.
// sizes: n=1600
// small: n=51
// arrays: i32[n][n] i32[n][n]

#at = affine_map<(i) -> (i)>
#rest = affine_map<(i)[n] -> (n - i)>

func.func @kernel(%n: index, %fee: memref<?x?xi32>, %cost: memref<?x?xi32>) {
  %most = arith.constant 1000000000 : i32
  affine.for %span = 1 to %n {
    affine.for %i = 0 to #rest(%span)[%n] {
      %cheapest = affine.for %k = 0 to #at(%span) iter_args(%best = %most) -> i32 {
        %left = affine.load %cost[%i, %i + %k] : memref<?x?xi32>
        %right = affine.load %cost[%i + %k + 1, %i + %span] : memref<?x?xi32>
        %split = arith.addi %left, %right : i32
        %next = arith.minsi %best, %split : i32
        affine.yield %next : i32
      }
      %own = affine.load %fee[%i, %i + %span] : memref<?x?xi32>
      %total = arith.addi %cheapest, %own : i32
      affine.store %total, %cost[%i, %i + %span] : memref<?x?xi32>
    }
  }
  return
}
