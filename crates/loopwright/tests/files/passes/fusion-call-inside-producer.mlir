// loopwright run --check
// passes: --affine-loop-fusion=maximal
// The first loop calls a function that rewrites an earlier cell, so the second loop must wait for all of it.
memref.global "private" @acc : memref<4xi32> = dense<[0, 0, 0, 0]>
memref.global "private" @dst : memref<4xi32> = dense<[0, 0, 0, 0]>

func.func @bump_first(%m: memref<4xi32>) {
  %k = arith.constant 100 : i32
  %v = affine.load %m[0] : memref<4xi32>
  %w = arith.addi %v, %k : i32
  affine.store %w, %m[0] : memref<4xi32>
  return
}

func.func @main() {
  %acc = memref.get_global @acc : memref<4xi32>
  %dst = memref.get_global @dst : memref<4xi32>
  affine.for %i = 0 to 4 {
    %n = arith.index_cast %i : index to i32
    affine.store %n, %acc[%i] : memref<4xi32>
    func.call @bump_first(%acc) : (memref<4xi32>) -> ()
  }
  affine.for %i = 0 to 4 {
    %v = affine.load %acc[%i] : memref<4xi32>
    affine.store %v, %dst[%i] : memref<4xi32>
  }

  %from = arith.constant 0 : index
  %by = arith.constant 1 : index
  %upto = arith.constant 4 : index
  scf.for %p = %from to %upto step %by {
    %shown = memref.load %dst[%p] : memref<4xi32>
    vector.print %shown : i32
  }
  return
}
