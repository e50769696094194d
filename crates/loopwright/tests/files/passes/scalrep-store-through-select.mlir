// loopwright run --check
// passes: --affine-scalrep
// A store through a select of two buffers may overwrite the cell whose earlier value is being forwarded.
func.func @poke(%c: i1) {
  %old = arith.constant 1 : i32
  %new = arith.constant 2 : i32
  %a = memref.alloca() : memref<2xi32>
  %b = memref.alloca() : memref<2xi32>
  %either = arith.select %c, %a, %b : memref<2xi32>
  affine.store %old, %a[0] : memref<2xi32>
  affine.store %new, %either[0] : memref<2xi32>
  %v = affine.load %a[0] : memref<2xi32>
  vector.print %v : i32
  return
}

func.func @main() {
  %t = arith.constant true
  %f = arith.constant false
  func.call @poke(%t) : (i1) -> ()
  func.call @poke(%f) : (i1) -> ()
  return
}
