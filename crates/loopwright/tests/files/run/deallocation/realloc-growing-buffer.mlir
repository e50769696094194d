// loopwright run
// A buffer grows by realloc inside a loop, and only the final one is left to free.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %k = arith.constant 77 : i32
  %start = memref.alloc(%c1) : memref<?xi32>
  memref.store %k, %start[%c0] : memref<?xi32>
  %end = scf.for %i = %c1 to %c5 step %c1 iter_args(%m = %start) -> memref<?xi32> {
    %len = arith.addi %i, %c1 : index
    %big = memref.realloc %m(%len) : memref<?xi32> to memref<?xi32>
    %n = arith.index_cast %i : index to i32
    memref.store %n, %big[%i] : memref<?xi32>
    scf.yield %big : memref<?xi32>
  }

  %from = arith.constant 0 : index
  %by = arith.constant 1 : index
  %upto = arith.constant 5 : index
  scf.for %p = %from to %upto step %by {
    %shown = memref.load %end[%p] : memref<?xi32>
    vector.print %shown : i32
  }
  return
}
