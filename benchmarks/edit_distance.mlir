// The table of edit distances between the prefixes of two strings, from given borders.
// sizes: m=12000 n=12000
// small: m=67 n=71
// arrays: i8[m] i8[n] i32[m][n]

func.func @kernel(%m: index, %n: index, %left: memref<?xi8>, %right: memref<?xi8>, %D: memref<?x?xi32>) {
  %one = arith.constant 1 : i32
  affine.for %i = 1 to %m {
    affine.for %j = 1 to %n {
      %a = affine.load %left[%i] : memref<?xi8>
      %b = affine.load %right[%j] : memref<?xi8>
      %differ = arith.cmpi ne, %a, %b : i8
      %cost = arith.extui %differ : i1 to i32
      %diagonal = affine.load %D[%i - 1, %j - 1] : memref<?x?xi32>
      %above = affine.load %D[%i - 1, %j] : memref<?x?xi32>
      %before = affine.load %D[%i, %j - 1] : memref<?x?xi32>
      %replaced = arith.addi %diagonal, %cost : i32
      %nearer = arith.minsi %above, %before : i32
      %skipped = arith.addi %nearer, %one : i32
      %best = arith.minsi %replaced, %skipped : i32
      affine.store %best, %D[%i, %j] : memref<?x?xi32>
    }
  }
  return
}
