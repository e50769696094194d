// loopwright run --check
// passes: --affine-scalrep
// The caller passes one buffer as both arguments, so a store to the second changes what the first holds.
func.func @overwrite(%a: memref<1xi32>, %b: memref<1xi32>) {
  %old = arith.constant 1 : i32
  %new = arith.constant 2 : i32
  affine.store %old, %a[0] : memref<1xi32>
  affine.store %new, %b[0] : memref<1xi32>
  %v = affine.load %a[0] : memref<1xi32>
  vector.print %v : i32
  return
}

func.func @main() {
  %m = memref.alloca() : memref<1xi32>
  func.call @overwrite(%m, %m) : (memref<1xi32>, memref<1xi32>) -> ()
  return
}
