// The wave equation in three dimensions: velocities from a seven-point stencil, then positions.
// sizes: steps=70 n=200
// small: steps=4 n=23
// arrays: f32[n][n][n] f32[n][n][n]

#last = affine_map<()[n] -> (n - 1)>

func.func @kernel(%steps: index, %n: index, %U: memref<?x?x?xf32>, %V: memref<?x?x?xf32>) {
  %six = arith.constant 6.0 : f32
  %dt = arith.constant 0.2 : f32
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to #last()[%n] {
      affine.for %j = 1 to #last()[%n] {
        affine.for %k = 1 to #last()[%n] {
          %up = affine.load %U[%i - 1, %j, %k] : memref<?x?x?xf32>
          %down = affine.load %U[%i + 1, %j, %k] : memref<?x?x?xf32>
          %north = affine.load %U[%i, %j - 1, %k] : memref<?x?x?xf32>
          %south = affine.load %U[%i, %j + 1, %k] : memref<?x?x?xf32>
          %west = affine.load %U[%i, %j, %k - 1] : memref<?x?x?xf32>
          %east = affine.load %U[%i, %j, %k + 1] : memref<?x?x?xf32>
          %centre = affine.load %U[%i, %j, %k] : memref<?x?x?xf32>
          %along_i = arith.addf %up, %down : f32
          %along_j = arith.addf %north, %south : f32
          %along_k = arith.addf %west, %east : f32
          %across = arith.addf %along_i, %along_j : f32
          %around = arith.addf %across, %along_k : f32
          %own = arith.mulf %centre, %six : f32
          %laplacian = arith.subf %around, %own : f32
          %change = arith.mulf %laplacian, %dt : f32
          %old = affine.load %V[%i, %j, %k] : memref<?x?x?xf32>
          %new = arith.addf %old, %change : f32
          affine.store %new, %V[%i, %j, %k] : memref<?x?x?xf32>
        }
      }
    }
    affine.for %i = 1 to #last()[%n] {
      affine.for %j = 1 to #last()[%n] {
        affine.for %k = 1 to #last()[%n] {
          %velocity = affine.load %V[%i, %j, %k] : memref<?x?x?xf32>
          %change = arith.mulf %velocity, %dt : f32
          %old = affine.load %U[%i, %j, %k] : memref<?x?x?xf32>
          %new = arith.addf %old, %change : f32
          affine.store %new, %U[%i, %j, %k] : memref<?x?x?xf32>
        }
      }
    }
  }
  return
}
