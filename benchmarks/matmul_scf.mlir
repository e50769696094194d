// C = A * B in scf form, with each sum in an iteration argument.
// sizes: m=800 n=1000 depth=1100
// small: m=37 n=61 depth=43
// arrays: f32[m][depth] f32[depth][n] f32[m][n]

func.func @kernel(%m: index, %n: index, %depth: index, %A: memref<?x?xf32>, %B: memref<?x?xf32>, %C: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  scf.for %i = %c0 to %m step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %dot = scf.for %k = %c0 to %depth step %c1 iter_args(%sum = %zero) -> f32 {
        %a = memref.load %A[%i, %k] : memref<?x?xf32>
        %b = memref.load %B[%k, %j] : memref<?x?xf32>
        %product = arith.mulf %a, %b : f32
        %next = arith.addf %sum, %product : f32
        scf.yield %next : f32
      }
      memref.store %dot, %C[%i, %j] : memref<?x?xf32>
    }
  }
  return
}
