// A bank of square filters over an image with several channels.
// sizes: filters=48 channels=32 taps=3 side=160 padded=162
// small: filters=5 channels=3 taps=3 side=35 padded=37
// arrays: f32[channels][padded][padded] f32[filters][channels][taps][taps] f32[filters][side][side]

func.func @kernel(%filters: index, %channels: index, %taps: index, %side: index, %padded: index,
    %image: memref<?x?x?xf32>, %W: memref<?x?x?x?xf32>, %out: memref<?x?x?xf32>) {
  affine.for %f = 0 to %filters {
    affine.for %y = 0 to %side {
      affine.for %x = 0 to %side {
        affine.for %c = 0 to %channels {
          affine.for %p = 0 to %taps {
            affine.for %q = 0 to %taps {
              %pixel = affine.load %image[%c, %y + %p, %x + %q] : memref<?x?x?xf32>
              %weight = affine.load %W[%f, %c, %p, %q] : memref<?x?x?x?xf32>
              %old = affine.load %out[%f, %y, %x] : memref<?x?x?xf32>
              %product = arith.mulf %pixel, %weight : f32
              %new = arith.addf %old, %product : f32
              affine.store %new, %out[%f, %y, %x] : memref<?x?x?xf32>
            }
          }
        }
      }
    }
  }
  return
}
