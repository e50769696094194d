// Right-looking LU factorisation without pivoting, in place.
// sizes: n=1700
// small: n=57
// arrays: f64[n][n]+diagonal

#after = affine_map<(i) -> (i + 1)>

func.func @kernel(%n: index, %A: memref<?x?xf64>) {
  affine.for %k = 0 to %n {
    %pivot = affine.load %A[%k, %k] : memref<?x?xf64>
    affine.for %i = #after(%k) to %n {
      %below = affine.load %A[%i, %k] : memref<?x?xf64>
      %factor = arith.divf %below, %pivot : f64
      affine.store %factor, %A[%i, %k] : memref<?x?xf64>
      affine.for %j = #after(%k) to %n {
        %above = affine.load %A[%k, %j] : memref<?x?xf64>
        %old = affine.load %A[%i, %j] : memref<?x?xf64>
        %product = arith.mulf %factor, %above : f64
        %new = arith.subf %old, %product : f64
        affine.store %new, %A[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}
