// loopwright run
// Rows allocated in a loop are kept in a table of memrefs and read after the loop, so they must outlive their iteration.
func.func private @box(%v: i32) -> memref<1xi32> {
  %m = memref.alloc() : memref<1xi32>
  affine.store %v, %m[0] : memref<1xi32>
  return %m : memref<1xi32>
}

func.func @main() {
  %table = memref.alloc() : memref<3xmemref<1xi32>>
  %base = arith.constant 70 : i32
  affine.for %i = 0 to 3 {
    %n = arith.index_cast %i : index to i32
    %v = arith.addi %base, %n : i32
    %row = func.call @box(%v) : (i32) -> memref<1xi32>
    affine.store %row, %table[%i] : memref<3xmemref<1xi32>>
  }
  affine.for %i = 0 to 3 {
    %row = affine.load %table[%i] : memref<3xmemref<1xi32>>
    %v = affine.load %row[0] : memref<1xi32>
    vector.print %v : i32
  }
  return
}
