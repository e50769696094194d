// loopwright run --check
// passes: --affine-loop-fusion=maximal
// Two loops only share a read-only input, and the summing one must not be repeated inside the other.
memref.global "private" @in : memref<5xi32> = dense<[3, 1, 4, 1, 5]>
memref.global "private" @sum : memref<1xi32> = dense<[0]>

func.func @stats(%in: memref<5xi32>, %sq: memref<5xi32>, %sum: memref<1xi32>) {
  affine.for %i = 0 to 5 {
    %v = affine.load %in[%i] : memref<5xi32>
    %s = arith.muli %v, %v : i32
    affine.store %s, %sq[%i] : memref<5xi32>
  }
  affine.for %i = 0 to 5 {
    %t = affine.load %sum[0] : memref<1xi32>
    %v = affine.load %in[%i] : memref<5xi32>
    %n = arith.addi %t, %v : i32
    affine.store %n, %sum[0] : memref<1xi32>
  }
  return
}

func.func @main() {
  %in = memref.get_global @in : memref<5xi32>
  %sq = memref.alloca() : memref<5xi32>
  %sum = memref.get_global @sum : memref<1xi32>
  func.call @stats(%in, %sq, %sum) : (memref<5xi32>, memref<5xi32>, memref<1xi32>) -> ()
  %t = affine.load %sum[0] : memref<1xi32>
  vector.print %t : i32

  %from = arith.constant 0 : index
  %by = arith.constant 1 : index
  %upto = arith.constant 5 : index
  scf.for %p = %from to %upto step %by {
    %shown = memref.load %sq[%p] : memref<5xi32>
    vector.print %shown : i32
  }
  return
}
