// A four-point Jacobi stencil that alternates between two grids.
// sizes: steps=120 n=1600
// small: steps=7 n=45
// arrays: f64[n][n] f64[n][n]

#last = affine_map<()[n] -> (n - 1)>

func.func @kernel(%steps: index, %n: index, %A: memref<?x?xf64>, %B: memref<?x?xf64>) {
  %quarter = arith.constant 0.25 : f64
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to #last()[%n] {
      affine.for %j = 1 to #last()[%n] {
        %north = affine.load %A[%i - 1, %j] : memref<?x?xf64>
        %south = affine.load %A[%i + 1, %j] : memref<?x?xf64>
        %west = affine.load %A[%i, %j - 1] : memref<?x?xf64>
        %east = affine.load %A[%i, %j + 1] : memref<?x?xf64>
        %vertical = arith.addf %north, %south : f64
        %horizontal = arith.addf %west, %east : f64
        %around = arith.addf %vertical, %horizontal : f64
        %mean = arith.mulf %around, %quarter : f64
        affine.store %mean, %B[%i, %j] : memref<?x?xf64>
      }
    }
    affine.for %i = 1 to #last()[%n] {
      affine.for %j = 1 to #last()[%n] {
        %north = affine.load %B[%i - 1, %j] : memref<?x?xf64>
        %south = affine.load %B[%i + 1, %j] : memref<?x?xf64>
        %west = affine.load %B[%i, %j - 1] : memref<?x?xf64>
        %east = affine.load %B[%i, %j + 1] : memref<?x?xf64>
        %vertical = arith.addf %north, %south : f64
        %horizontal = arith.addf %west, %east : f64
        %around = arith.addf %vertical, %horizontal : f64
        %mean = arith.mulf %around, %quarter : f64
        affine.store %mean, %A[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}
