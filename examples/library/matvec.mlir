// y = A * x, for main.c to call.

func.func @matvec(%A: memref<?x?xf32>, %x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = memref.dim %A, %c0 : memref<?x?xf32>
  %columns = memref.dim %A, %c1 : memref<?x?xf32>
  affine.for %i = 0 to %rows {
    %sum = affine.for %j = 0 to %columns iter_args(%partial = %zero) -> f32 {
      %a = affine.load %A[%i, %j] : memref<?x?xf32>
      %b = affine.load %x[%j] : memref<?xf32>
      %product = arith.mulf %a, %b : f32
      %next = arith.addf %partial, %product : f32
      affine.yield %next : f32
    }
    affine.store %sum, %y[%i] : memref<?xf32>
  }
  return
}
