// A function that takes a NumPy array: it scales a matrix in place, and returns the sum of each row.
//
//   python3 -c "import numpy; numpy.save('matrix.npy', numpy.arange(6.0).reshape(2, 3))"
//   loopwright run examples/row_sums.mlir --entry row_sums --arg matrix.npy --arg 0.5 --save out
//
// out/result0.npy then holds [1.5, 6.0], and out/arg0.npy the scaled matrix.

func.func @row_sums(%matrix: memref<?x?xf64>, %scale: f64) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %rows = memref.dim %matrix, %c0 : memref<?x?xf64>
  %columns = memref.dim %matrix, %c1 : memref<?x?xf64>
  %sums = memref.alloc(%rows) : memref<?xf64>
  scf.for %i = %c0 to %rows step %c1 {
    %sum = scf.for %j = %c0 to %columns step %c1 iter_args(%partial = %zero) -> f64 {
      %element = memref.load %matrix[%i, %j] : memref<?x?xf64>
      %scaled = arith.mulf %element, %scale : f64
      memref.store %scaled, %matrix[%i, %j] : memref<?x?xf64>
      %next = arith.addf %partial, %scaled : f64
      scf.yield %next : f64
    }
    memref.store %sum, %sums[%i] : memref<?xf64>
  }
  return %sums : memref<?xf64>
}
