// A layer of a network: the inputs times the transposed weights, plus a bias, clamped at zero.
// sizes: batch=512 inputs=1000 outputs=1200
// small: batch=19 inputs=45 outputs=51
// arrays: f32[batch][inputs] f32[outputs][inputs] f32[outputs] f32[batch][outputs]

func.func @kernel(%batch: index, %inputs: index, %outputs: index,
    %X: memref<?x?xf32>, %W: memref<?x?xf32>, %bias: memref<?xf32>, %Y: memref<?x?xf32>) {
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  affine.for %b = 0 to %batch {
    affine.for %o = 0 to %outputs {
      %start = affine.load %bias[%o] : memref<?xf32>
      %total = affine.for %i = 0 to %inputs iter_args(%sum = %start) -> f32 {
        %x = affine.load %X[%b, %i] : memref<?x?xf32>
        %w = affine.load %W[%o, %i] : memref<?x?xf32>
        %centred = arith.subf %x, %half : f32
        %product = arith.mulf %centred, %w : f32
        %next = arith.addf %sum, %product : f32
        affine.yield %next : f32
      }
      %active = arith.maximumf %total, %zero : f32
      affine.store %active, %Y[%b, %o] : memref<?x?xf32>
    }
  }
  return
}
