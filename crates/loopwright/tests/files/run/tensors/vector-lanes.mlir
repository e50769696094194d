// loopwright run
// Rearrangements, products and reductions of vectors.
func.func @main() {
  %zero_i32 = arith.constant 0 : i32
  %a = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %row = arith.constant dense<[10, 20]> : vector<2xi32>
  %three = arith.constant dense<[1, -1, 2]> : vector<3xi32>
  %mask = arith.constant dense<[[true, false, true], [false, true, true]]> : vector<2x3xi1>
  %ten = arith.constant 10 : i32
  %r5 = vector.transpose %a, [1, 0] : vector<2x3xi32> to vector<3x2xi32>
  vector.print %r5 : vector<3x2xi32>
  %r6 = vector.shape_cast %a : vector<2x3xi32> to vector<6xi32>
  vector.print %r6 : vector<6xi32>
  %r7 = vector.extract_strided_slice %a {offsets = [1, 1], sizes = [1, 2], strides = [1, 1]} : vector<2x3xi32> to vector<1x2xi32>
  vector.print %r7 : vector<1x2xi32>
  %r8 = vector.insert_strided_slice %row, %a {offsets = [1, 1], strides = [1]} : vector<2xi32> into vector<2x3xi32>
  vector.print %r8 : vector<2x3xi32>
  %woven = vector.interleave %a, %a : vector<2x3xi32> -> vector<2x6xi32>
  %shifted = vector.insert %ten, %woven[1, 1] : i32 into vector<2x6xi32>
  %even, %odd = vector.deinterleave %shifted : vector<2x6xi32> -> vector<2x3xi32>
  %r12 = arith.subi %odd, %even : vector<2x3xi32>
  vector.print %r12 : vector<2x3xi32>
  %r13 = vector.outerproduct %row, %three, %a : vector<2xi32>, vector<3xi32>
  vector.print %r13 : vector<2x3xi32>
  %r14 = vector.outerproduct %row, %ten : vector<2xi32>, i32
  vector.print %r14 : vector<2xi32>
  %r15 = vector.multi_reduction <mul>, %a, %three [0] : vector<2x3xi32> to vector<3xi32>
  vector.print %r15 : vector<3xi32>
  %r16 = vector.multi_reduction <maxsi>, %a, %zero_i32 [0, 1] : vector<2x3xi32> to i32
  vector.print %r16 : i32
  %r17 = vector.mask %mask { vector.multi_reduction <add>, %a, %row [1] : vector<2x3xi32> to vector<2xi32> } : vector<2x3xi1> -> vector<2xi32>
  vector.print %r17 : vector<2xi32>
  %some = vector.extract %mask[0] : vector<3xi1> from vector<2x3xi1>
  %r19 = vector.mask %some { vector.reduction <minsi>, %three : vector<3xi32> into i32 } : vector<3xi1> -> i32
  vector.print %r19 : i32
  %r20 = vector.contract {indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]} %a, %three, %row : vector<2x3xi32>, vector<3xi32> into vector<2xi32>
  vector.print %r20 : vector<2xi32>
  return
}
