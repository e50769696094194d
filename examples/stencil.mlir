// Heat spreads from the top edge of a square plate: a five-point stencil that alternates between two grids.
//
//   loopwright run examples/stencil.mlir --arg 1000 --arg 200 --time
//   loopwright explain examples/stencil.mlir
//
// The arguments are the plate's width, at least 3, and the number of double steps. The result is the temperature in
// the middle of the row below the hot edge.

func.func private @step(%n: index, %from: memref<?x?xf32>, %to: memref<?x?xf32>) {
  %quarter = arith.constant 0.25 : f32
  affine.for %i = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
    affine.for %j = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
      %north = affine.load %from[%i - 1, %j] : memref<?x?xf32>
      %south = affine.load %from[%i + 1, %j] : memref<?x?xf32>
      %west = affine.load %from[%i, %j - 1] : memref<?x?xf32>
      %east = affine.load %from[%i, %j + 1] : memref<?x?xf32>
      %vertical = arith.addf %north, %south : f32
      %horizontal = arith.addf %west, %east : f32
      %sum = arith.addf %vertical, %horizontal : f32
      %mean = arith.mulf %sum, %quarter : f32
      affine.store %mean, %to[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

func.func private @cold_plate_with_hot_edge(%n: index) -> memref<?x?xf32> {
  %cold = arith.constant 0.0 : f32
  %hot = arith.constant 100.0 : f32
  %plate = memref.alloc(%n, %n) : memref<?x?xf32>
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      affine.store %cold, %plate[%i, %j] : memref<?x?xf32>
    }
  }
  affine.for %j = 0 to %n {
    affine.store %hot, %plate[0, %j] : memref<?x?xf32>
  }
  return %plate : memref<?x?xf32>
}

func.func @main(%n: index, %steps: index) -> f32 {
  %even = call @cold_plate_with_hot_edge(%n) : (index) -> memref<?x?xf32>
  %odd = call @cold_plate_with_hot_edge(%n) : (index) -> memref<?x?xf32>
  affine.for %t = 0 to %steps {
    func.call @step(%n, %even, %odd) : (index, memref<?x?xf32>, memref<?x?xf32>) -> ()
    func.call @step(%n, %odd, %even) : (index, memref<?x?xf32>, memref<?x?xf32>) -> ()
  }
  %temperature = affine.load %even[1, symbol(%n) floordiv 2] : memref<?x?xf32>
  memref.dealloc %even : memref<?x?xf32>
  memref.dealloc %odd : memref<?x?xf32>
  return %temperature : f32
}
