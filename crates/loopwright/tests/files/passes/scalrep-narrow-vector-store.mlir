// loopwright run --check
// passes: --affine-scalrep
// A short vector store to the same start address does not make an earlier, longer vector store dead.
memref.global "private" @cells : memref<4xi32> = dense<[0, 0, 0, 0]>

func.func @main() {
  %m = memref.get_global @cells : memref<4xi32>
  %wide = arith.constant dense<[10, 20, 30, 40]> : vector<4xi32>
  %narrow = arith.constant dense<[7, 8]> : vector<2xi32>
  affine.vector_store %wide, %m[0] : memref<4xi32>, vector<4xi32>
  affine.vector_store %narrow, %m[0] : memref<4xi32>, vector<2xi32>

  %from = arith.constant 0 : index
  %by = arith.constant 1 : index
  %upto = arith.constant 4 : index
  scf.for %p = %from to %upto step %by {
    %shown = memref.load %m[%p] : memref<4xi32>
    vector.print %shown : i32
  }
  return
}
