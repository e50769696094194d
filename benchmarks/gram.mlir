// The lower triangle of the products of all pairs of columns of X.
// sizes: rows=1100 n=1200
// small: rows=41 n=47
// arrays: f64[rows][n] f64[n][n]

#after = affine_map<(i) -> (i + 1)>

func.func @kernel(%rows: index, %n: index, %X: memref<?x?xf64>, %G: memref<?x?xf64>) {
  %zero = arith.constant 0.0 : f64
  affine.for %i = 0 to %n {
    affine.for %j = 0 to #after(%i) {
      affine.store %zero, %G[%i, %j] : memref<?x?xf64>
      affine.for %k = 0 to %rows {
        %left = affine.load %X[%k, %i] : memref<?x?xf64>
        %right = affine.load %X[%k, %j] : memref<?x?xf64>
        %old = affine.load %G[%i, %j] : memref<?x?xf64>
        %product = arith.mulf %left, %right : f64
        %new = arith.addf %old, %product : f64
        affine.store %new, %G[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}
