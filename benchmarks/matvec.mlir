// Power iteration without normalising: a product with A, then one with its transpose.
// sizes: steps=20 n=2000
// small: steps=3 n=59
// arrays: f64[n][n] f64[n] f64[n]

func.func @kernel(%steps: index, %n: index, %A: memref<?x?xf64>, %x: memref<?xf64>, %y: memref<?xf64>) {
  %zero = arith.constant 0.0 : f64
  affine.for %t = 0 to %steps {
    affine.for %i = 0 to %n {
      affine.store %zero, %y[%i] : memref<?xf64>
      affine.for %j = 0 to %n {
        %a = affine.load %A[%i, %j] : memref<?x?xf64>
        %v = affine.load %x[%j] : memref<?xf64>
        %old = affine.load %y[%i] : memref<?xf64>
        %product = arith.mulf %a, %v : f64
        %new = arith.addf %old, %product : f64
        affine.store %new, %y[%i] : memref<?xf64>
      }
    }
    affine.for %i = 0 to %n {
      affine.store %zero, %x[%i] : memref<?xf64>
      affine.for %j = 0 to %n {
        %a = affine.load %A[%j, %i] : memref<?x?xf64>
        %v = affine.load %y[%j] : memref<?xf64>
        %old = affine.load %x[%i] : memref<?xf64>
        %product = arith.mulf %a, %v : f64
        %new = arith.addf %old, %product : f64
        affine.store %new, %x[%i] : memref<?xf64>
      }
    }
  }
  return
}
