// loopwright explain --target cuda --cpu x86-64
func.func @f(%A: memref<1024x1024xf32>) attributes {no_inline} {
  affine.for %i = 0 to 1024 { affine.for %j = 0 to 1024 {
    %p = arith.muli %i, %j : index
    %q = arith.index_cast %p : index to i64
    %x = arith.sitofp %q : i64 to f32
    %a = affine.load %A[%i, %j] : memref<1024x1024xf32>
    %s = arith.addf %a, %x : f32
    affine.store %s, %A[%i, %j] : memref<1024x1024xf32>
  } }
  return
}
