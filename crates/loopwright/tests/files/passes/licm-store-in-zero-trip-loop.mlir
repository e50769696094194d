// loopwright run --check
// passes: --affine-loop-invariant-code-motion
// A loop whose bound is zero at run time holds an invariant store that must never happen.
memref.global "private" @flag : memref<1xi32> = dense<[5]>

func.func @mark(%m: memref<1xi32>, %n: index) {
  %seen = arith.constant 99 : i32
  affine.for %i = 0 to %n {
    affine.store %seen, %m[0] : memref<1xi32>
  }
  return
}

func.func @main() {
  %flag = memref.get_global @flag : memref<1xi32>
  %none = arith.constant 0 : index
  func.call @mark(%flag, %none) : (memref<1xi32>, index) -> ()
  %v = affine.load %flag[0] : memref<1xi32>
  vector.print %v : i32
  return
}
