// loopwright run
// A loop result made in a middle block is read in a later block while a heap buffer is still live.
func.func private @box(%v: i32) -> memref<1xi32> {
  %m = memref.alloc() : memref<1xi32>
  affine.store %v, %m[0] : memref<1xi32>
  return %m : memref<1xi32>
}

func.func @main() {
  %k = arith.constant 3 : i32
  %m = func.call @box(%k) : (i32) -> memref<1xi32>
  cf.br ^work
  ^work:
  %pow = affine.for %i = 0 to 4 iter_args(%acc = %k) -> i32 {
    %v = affine.load %m[0] : memref<1xi32>
    %n = arith.muli %acc, %v : i32
    affine.yield %n : i32
  }
  cf.br ^show
  ^show:
  vector.print %pow : i32
  %w = affine.load %m[0] : memref<1xi32>
  vector.print %w : i32
  return
}
