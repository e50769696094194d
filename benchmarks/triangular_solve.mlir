// Forward substitution for many right-hand sides, in place.
// sizes: n=1100 sides=1000
// small: n=43 sides=39
// arrays: f64[n][n]+diagonal f64[n][sides]

#at = affine_map<(i) -> (i)>

func.func @kernel(%n: index, %sides: index, %L: memref<?x?xf64>, %X: memref<?x?xf64>) {
  affine.for %j = 0 to %sides {
    affine.for %i = 0 to %n {
      affine.for %k = 0 to #at(%i) {
        %l = affine.load %L[%i, %k] : memref<?x?xf64>
        %known = affine.load %X[%k, %j] : memref<?x?xf64>
        %old = affine.load %X[%i, %j] : memref<?x?xf64>
        %product = arith.mulf %l, %known : f64
        %new = arith.subf %old, %product : f64
        affine.store %new, %X[%i, %j] : memref<?x?xf64>
      }
      %residue = affine.load %X[%i, %j] : memref<?x?xf64>
      %pivot = affine.load %L[%i, %i] : memref<?x?xf64>
      %solved = arith.divf %residue, %pivot : f64
      affine.store %solved, %X[%i, %j] : memref<?x?xf64>
    }
  }
  return
}
