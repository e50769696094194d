// The shortest paths between all pairs of nodes, in scf form.
// sizes: n=1000
// small: n=49
// arrays: f32[n][n]

func.func @kernel(%n: index, %D: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %n step %c1 {
    scf.for %i = %c0 to %n step %c1 {
      scf.for %j = %c0 to %n step %c1 {
        %first = memref.load %D[%i, %k] : memref<?x?xf32>
        %second = memref.load %D[%k, %j] : memref<?x?xf32>
        %direct = memref.load %D[%i, %j] : memref<?x?xf32>
        %detour = arith.addf %first, %second : f32
        %shorter = arith.cmpf olt, %detour, %direct : f32
        %best = arith.select %shorter, %detour, %direct : f32
        memref.store %best, %D[%i, %j] : memref<?x?xf32>
      }
    }
  }
  return
}
