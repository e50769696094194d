// loopwright run
// Rows of 5 elements that start 6, 5 and 2 apart. In the last case they run into each other.
func.func @sweep(%a: memref<?xi32, strided<[1], offset: ?>>, %rows: index, %columns: index, %stride: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %columns step %c1 {
    scf.for %i = %c1 to %rows step %c1 {
      %start = arith.muli %i, %stride : index
      %at = arith.addi %start, %j : index
      %above = arith.subi %at, %stride : index
      %x = memref.load %a[%above] : memref<?xi32, strided<[1], offset: ?>>
      %y = memref.load %a[%at] : memref<?xi32, strided<[1], offset: ?>>
      %twice = arith.addi %y, %y : i32
      %sum = arith.addi %x, %twice : i32
      memref.store %sum, %a[%at] : memref<?xi32, strided<[1], offset: ?>>
    }
  }
  return
}
func.func @case(%stride: index) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %all = memref.alloca() : memref<32xi32>
  affine.for %i = 0 to 32 {
    %value = arith.index_cast %i : index to i32
    affine.store %value, %all[%i] : memref<32xi32>
  }
  %view = memref.subview %all[%stride] [24] [1] : memref<32xi32> to memref<24xi32, strided<[1], offset: ?>>
  %a = memref.cast %view : memref<24xi32, strided<[1], offset: ?>> to memref<?xi32, strided<[1], offset: ?>>
  call @sweep(%a, %c4, %c5, %stride) : (memref<?xi32, strided<[1], offset: ?>>, index, index, index) -> ()
  %result = vector.load %all[%c0] : memref<32xi32>, vector<32xi32>
  vector.print %result : vector<32xi32>
  return
}
func.func @main() {
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  call @case(%c6) : (index) -> ()
  call @case(%c5) : (index) -> ()
  call @case(%c2) : (index) -> ()
  return
}
