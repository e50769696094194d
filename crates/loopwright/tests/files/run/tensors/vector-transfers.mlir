// loopwright run
// Transfers that are transposed, broadcast, masked and partly outside, and accesses that skip lanes.
memref.global "private" @numbers : memref<3x4xi32> = dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %m = memref.get_global @numbers : memref<3x4xi32>
  %pad = arith.constant -1 : i32
  %mask = arith.constant dense<[[true, false, true], [true, true, false]]> : vector<2x3xi1>
  %row_mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>
  %others = arith.constant dense<[-5, -6, -7, -8]> : vector<4xi32>
  %r5 = vector.transfer_read %m[%c2, %c2], %pad : memref<3x4xi32>, vector<2x3xi32>
  vector.print %r5 : vector<2x3xi32>
  %r6 = vector.transfer_read %m[%c0, %c1], %pad, %mask {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<3x4xi32>, vector<3x2xi32>
  vector.print %r6 : vector<3x2xi32>
  %r7 = vector.transfer_read %m[%c1, %c3], %pad {in_bounds = [false, true], permutation_map = affine_map<(i, j) -> (i, 0)>} : memref<3x4xi32>, vector<3x2xi32>
  vector.print %r7 : vector<3x2xi32>
  %r8 = vector.mask %row_mask { vector.transfer_read %m[%c1, %c0], %pad : memref<3x4xi32>, vector<4xi32> } : vector<4xi1> -> vector<4xi32>
  vector.print %r8 : vector<4xi32>
  %odd = memref.subview %m[0, 1] [3, 2] [1, 2] : memref<3x4xi32> to memref<3x2xi32, strided<[4, 2], offset: 1>>
  %r10 = vector.transfer_read %odd[%c1, %c0], %pad {in_bounds = [true]} : memref<3x2xi32, strided<[4, 2], offset: 1>>, vector<2xi32>
  vector.print %r10 : vector<2xi32>
  %r11 = vector.expandload %m[%c1, %c1], %row_mask, %others : memref<3x4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.print %r11 : vector<4xi32>
  %block = arith.constant dense<[[20, 21], [22, 23], [24, 25]]> : vector<3x2xi32>
  vector.transfer_write %block, %m[%c1, %c2], %mask {permutation_map = affine_map<(i, j) -> (j, i)>} : vector<3x2xi32>, memref<3x4xi32>
  vector.compressstore %m[%c0, %c1], %row_mask, %others : memref<3x4xi32>, vector<4xi1>, vector<4xi32>
  %rows = vector.type_cast %m : memref<3x4xi32> to memref<3xvector<4xi32>>
  %r16 = vector.transfer_read %m[%c0, %c0], %pad : memref<3x4xi32>, vector<3x4xi32>
  vector.print %r16 : vector<3x4xi32>
  %r17 = memref.load %rows[%c2] : memref<3xvector<4xi32>>
  vector.print %r17 : vector<4xi32>
  return
}
