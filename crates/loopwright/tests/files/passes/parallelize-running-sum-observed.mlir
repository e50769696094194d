// loopwright run --check
// passes: --affine-parallelize=parallel-reductions
// A running total is also stored on every trip, so it is a prefix sum and not a plain reduction.
memref.global "private" @in : memref<5xi32> = dense<[2, 7, 1, 8, 2]>

func.func @main() {
  %in = memref.get_global @in : memref<5xi32>
  %out = memref.alloca() : memref<5xi32>
  %zero = arith.constant 0 : i32
  %total = affine.for %i = 0 to 5 iter_args(%acc = %zero) -> i32 {
    %v = affine.load %in[%i] : memref<5xi32>
    %n = arith.addi %acc, %v : i32
    affine.store %n, %out[%i] : memref<5xi32>
    affine.yield %n : i32
  }
  vector.print %total : i32

  %from = arith.constant 0 : index
  %by = arith.constant 1 : index
  %upto = arith.constant 5 : index
  scf.for %p = %from to %upto step %by {
    %shown = memref.load %out[%p] : memref<5xi32>
    vector.print %shown : i32
  }
  return
}
