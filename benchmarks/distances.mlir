// The Euclidean distance from each query to each point.
// sizes: queries=1500 points=3000 rank=160
// small: queries=21 points=53 rank=11
// arrays: f32[queries][rank] f32[points][rank] f32[queries][points]

func.func @kernel(%queries: index, %points: index, %rank: index,
    %Q: memref<?x?xf32>, %P: memref<?x?xf32>, %D: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  scf.for %i = %c0 to %queries step %c1 {
    scf.for %j = %c0 to %points step %c1 {
      %squared = scf.for %k = %c0 to %rank step %c1 iter_args(%sum = %zero) -> f32 {
        %q = memref.load %Q[%i, %k] : memref<?x?xf32>
        %p = memref.load %P[%j, %k] : memref<?x?xf32>
        %gap = arith.subf %q, %p : f32
        %square = arith.mulf %gap, %gap : f32
        %next = arith.addf %sum, %square : f32
        scf.yield %next : f32
      }
      %distance = math.sqrt %squared : f32
      memref.store %distance, %D[%i, %j] : memref<?x?xf32>
    }
  }
  return
}
