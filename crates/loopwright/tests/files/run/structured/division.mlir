// loopwright run
// Divisions round down or up whatever the sign, by constants, powers of two and symbols.
func.func @divide(%x: index, %by: index) {
  %0 = affine.apply affine_map<(d0) -> (d0 floordiv 3)>(%x)
  %1 = affine.apply affine_map<(d0) -> (d0 ceildiv 3)>(%x)
  %2 = affine.apply affine_map<(d0) -> (d0 mod 3)>(%x)
  %3 = affine.apply affine_map<(d0) -> (d0 floordiv 4)>(%x)
  %4 = affine.apply affine_map<(d0) -> (d0 mod 4)>(%x)
  %5 = affine.apply affine_map<(d0)[s0] -> (d0 floordiv s0)>(%x)[%by]
  %6 = affine.apply affine_map<(d0)[s0] -> (d0 ceildiv s0)>(%x)[%by]
  %7 = affine.apply affine_map<(d0)[s0] -> (d0 mod s0)>(%x)[%by]
  %d:3 = affine.delinearize_index %x into (%by, 2) : index, index, index
  %l = affine.linearize_index [%d#0, %d#1, %d#2] by (%by, 2) : index
  %all = vector.from_elements %0, %1, %2, %3, %4, %5, %6, %7, %d#0, %d#1, %d#2, %l : vector<12xindex>
  %signed = arith.index_cast %all : vector<12xindex> to vector<12xi64>
  vector.print %signed : vector<12xi64>
  return
}

func.func @main() {
  %five = arith.constant 5 : index
  affine.for %x = -13 to 14 {
    func.call @divide(%x, %five) : (index, index) -> ()
  }
  %smallest = arith.constant -9223372036854775808 : index
  %largest = arith.constant 9223372036854775807 : index
  func.call @divide(%smallest, %five) : (index, index) -> ()
  func.call @divide(%largest, %five) : (index, index) -> ()
  return
}
// Upstream differs: its `ceildiv` of the smallest index has the wrong sign.
