// loopwright run
// Twelve lanes are padded to sixteen.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %b = memref.alloc() : memref<128xi8>
  %f = memref.view %b[%c0][] : memref<128xi8> to memref<32xi32>
  affine.for %i = 0 to 32 { %x = arith.index_cast %i : index to i32
    affine.store %x, %f[%i] : memref<32xi32> }
  %v = memref.view %b[%c0][] : memref<128xi8> to memref<2xvector<3x4xi32>>
  %e = memref.load %v[%c1] : memref<2xvector<3x4xi32>>
  %s = vector.extract %e[0, 0] : i32 from vector<3x4xi32>
  vector.print %s : i32
  return
}
// Upstream differs: it pads each row of a vector, not the whole.
