// Cholesky factorisation of the lower triangle, a column at a time.
// sizes: n=1500
// small: n=55
// arrays: f64[n][n]+diagonal

#at = affine_map<(i) -> (i)>

func.func @kernel(%n: index, %A: memref<?x?xf64>) {
  affine.for %j = 0 to %n {
    affine.for %i = #at(%j) to %n {
      %entry = affine.load %A[%i, %j] : memref<?x?xf64>
      %reduced = affine.for %k = 0 to #at(%j) iter_args(%rest = %entry) -> f64 {
        %left = affine.load %A[%i, %k] : memref<?x?xf64>
        %right = affine.load %A[%j, %k] : memref<?x?xf64>
        %product = arith.mulf %left, %right : f64
        %next = arith.subf %rest, %product : f64
        affine.yield %next : f64
      }
      affine.store %reduced, %A[%i, %j] : memref<?x?xf64>
    }
    %square = affine.load %A[%j, %j] : memref<?x?xf64>
    %root = math.sqrt %square : f64
    affine.for %i = #at(%j) to %n {
      %entry = affine.load %A[%i, %j] : memref<?x?xf64>
      %scaled = arith.divf %entry, %root : f64
      affine.store %scaled, %A[%i, %j] : memref<?x?xf64>
    }
  }
  return
}
