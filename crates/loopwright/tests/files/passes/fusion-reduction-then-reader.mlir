// loopwright run --check
// passes: --affine-loop-fusion
// Column totals are built by one nest and read by the next, which must see only finished totals.
memref.global "private" @grid : memref<3x4xi32> = dense<[[1, 2, 3, 4], [10, 20, 30, 40], [100, 200, 300, 400]]>

func.func @main() {
  %grid = memref.get_global @grid : memref<3x4xi32>
  %zero = arith.constant 0 : i32
  %tot = memref.alloca() : memref<4xi32>
  %out = memref.alloca() : memref<4xi32>
  affine.for %c = 0 to 4 {
    affine.store %zero, %tot[%c] : memref<4xi32>
  }
  affine.for %r = 0 to 3 {
    affine.for %c = 0 to 4 {
      %v = affine.load %grid[%r, %c] : memref<3x4xi32>
      %t = affine.load %tot[%c] : memref<4xi32>
      %n = arith.addi %t, %v : i32
      affine.store %n, %tot[%c] : memref<4xi32>
    }
  }
  affine.for %c = 0 to 4 {
    %t = affine.load %tot[%c] : memref<4xi32>
    %d = arith.addi %t, %t : i32
    affine.store %d, %out[%c] : memref<4xi32>
  }

  %from = arith.constant 0 : index
  %by = arith.constant 1 : index
  %upto = arith.constant 4 : index
  scf.for %p = %from to %upto step %by {
    %shown = memref.load %out[%p] : memref<4xi32>
    vector.print %shown : i32
  }
  return
}
