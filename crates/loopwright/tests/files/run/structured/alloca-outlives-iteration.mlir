// loopwright run
// Nothing reads the carried memref, but it keeps each iteration's buffer alive for the next.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %box = memref.alloca() : memref<memref<index>>
  %first = memref.alloca() : memref<index>
  memref.store %c3, %first[] : memref<index>
  memref.store %first, %box[] : memref<memref<index>>
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%m = %first) -> memref<index> {
    %new = memref.alloca() : memref<index>
    memref.store %i, %new[] : memref<index>
    %old = memref.load %box[] : memref<memref<index>>
    %v = memref.load %old[] : memref<index>
    vector.print %v : index
    memref.store %new, %box[] : memref<memref<index>>
    scf.yield %new : memref<index>
  }
  return
}
