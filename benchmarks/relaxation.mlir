// Gauss-Seidel sweeps for Poisson's equation, in place.
// sizes: steps=80 n=1400
// small: steps=7 n=45
// arrays: f64[n][n] f64[n][n]

#last = affine_map<()[n] -> (n - 1)>

func.func @kernel(%steps: index, %n: index, %U: memref<?x?xf64>, %source: memref<?x?xf64>) {
  %quarter = arith.constant 0.25 : f64
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to #last()[%n] {
      affine.for %j = 1 to #last()[%n] {
        %north = affine.load %U[%i - 1, %j] : memref<?x?xf64>
        %south = affine.load %U[%i + 1, %j] : memref<?x?xf64>
        %west = affine.load %U[%i, %j - 1] : memref<?x?xf64>
        %east = affine.load %U[%i, %j + 1] : memref<?x?xf64>
        %vertical = arith.addf %north, %south : f64
        %horizontal = arith.addf %west, %east : f64
        %around = arith.addf %vertical, %horizontal : f64
        %f = affine.load %source[%i, %j] : memref<?x?xf64>
        %total = arith.subf %around, %f : f64
        %new = arith.mulf %total, %quarter : f64
        affine.store %new, %U[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}
