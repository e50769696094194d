// loopwright run
// The product overflows from the fourth iteration on, which must not end the loop. `putchar` hides the trip count.
memref.global "private" @g : memref<64xi32> = dense<0>
func.func private @putchar(i32) -> i32
func.func @h(%n: i32, %g: memref<?xi32>) -> i32 attributes {no_inline} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %k = arith.constant 1000000000 : i32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c0) -> i32 : i32 {
    %p = arith.muli %i, %k overflow<nsw> : i32
    %x = arith.index_cast %i : i32 to index
    memref.store %p, %g[%x] : memref<?xi32>
    %q = arith.muli %s, %s : i32
    %t = arith.addi %q, %i : i32
    scf.yield %t : i32
  }
  return %r : i32
}
func.func @main() {
  %e = arith.constant 65 : i32
  %u = call @putchar(%e) : (i32) -> i32
  %a = arith.constant 55 : i32
  %n = arith.subi %u, %a : i32
  %g = memref.get_global @g : memref<64xi32>
  %d = memref.cast %g : memref<64xi32> to memref<?xi32>
  %r = call @h(%n, %d) : (i32, memref<?xi32>) -> i32
  vector.print %r : i32
  %ix = arith.index_cast %u : i32 to index
  %m = arith.constant 64 : index
  %one = arith.subi %ix, %m : index
  %v = memref.load %g[%one] : memref<64xi32>
  vector.print %v : i32
  return
}
