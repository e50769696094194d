// A register tile of a matrix product with an epilogue, in the shapes that the optimiser produces.
!matrix = memref<?x?xf64>
!lanes = vector<4xf64>

func.func @tile(%a: !matrix {llvm.noalias}, %b: !matrix {llvm.noalias}, %c: !matrix {llvm.noalias}, %i: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant dense<0.0> : !lanes
  %i1 = arith.addi %i, %c1 overflow<nsw> : index
  scf.for %j = %c0 to %n step %c8 {
    %j4 = arith.addi %j, %c4 overflow<nsw> : index
    %sum:4 = scf.for %k = %c0 to %n step %c1 iter_args(%s0 = %zero, %s1 = %zero, %s2 = %zero, %s3 = %zero)
        -> (!lanes, !lanes, !lanes, !lanes) {
      %a0 = memref.load %a[%i, %k] : !matrix
      %a1 = memref.load %a[%i1, %k] : !matrix
      %x0 = vector.broadcast %a0 : f64 to !lanes
      %x1 = vector.broadcast %a1 : f64 to !lanes
      %y0 = vector.load %b[%k, %j] : !matrix, !lanes
      %y1 = vector.load %b[%k, %j4] : !matrix, !lanes
      %t0 = math.fma %x0, %y0, %s0 : !lanes
      %t1 = math.fma %x0, %y1, %s1 : !lanes
      %t2 = math.fma %x1, %y0, %s2 : !lanes
      %t3 = math.fma %x1, %y1, %s3 : !lanes
      scf.yield %t0, %t1, %t2, %t3 : !lanes, !lanes, !lanes, !lanes
    }
    %root = math.sqrt %sum#0 : !lanes
    %small = arith.cmpf ule, %sum#1, %root : !lanes
    %chosen = arith.select %small, %sum#2, %sum#1 : vector<4xi1>, !lanes
    %least = arith.minimumf %sum#2, %sum#3 : !lanes
    %mixed = vector.shuffle %sum#2, %sum#3 [0, 4, 2, 6] : !lanes, !lanes
    vector.store %root, %c[%i, %j] : !matrix, !lanes
    vector.store %chosen, %c[%i, %j4] : !matrix, !lanes
    vector.store %least, %c[%i1, %j] : !matrix, !lanes
    vector.store %mixed, %c[%i1, %j4] : !matrix, !lanes
  }
  return
}

func.func @relax(%path: memref<?xi32>, %via: memref<?xi32>, %n: index) {
  affine.for %j = 0 to %n step 8 {
    %old = vector.load %path[%j] : memref<?xi32>, vector<8xi32>
    %new = vector.load %via[%j] : memref<?xi32>, vector<8xi32>
    %best = arith.minsi %old, %new : vector<8xi32>
    vector.store %best, %path[%j] : memref<?xi32>, vector<8xi32>
  }
  return
}
