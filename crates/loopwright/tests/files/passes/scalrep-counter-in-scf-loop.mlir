// loopwright run --check
// passes: --affine-scalrep
// A counter cell is updated inside an scf.while, so its initial value cannot be forwarded into the loop.
func.func @main() {
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %five = arith.constant 5 : i32
  %cell = memref.alloca() : memref<i32>
  affine.store %one, %cell[] : memref<i32>
  %end = scf.while (%n = %one) : (i32) -> i32 {
    %go = arith.cmpi slt, %n, %five : i32
    scf.condition(%go) %n : i32
  } do {
  ^bb0(%n: i32):
    %v = affine.load %cell[] : memref<i32>
    %w = arith.muli %v, %three : i32
    affine.store %w, %cell[] : memref<i32>
    %next = arith.addi %n, %one : i32
    scf.yield %next : i32
  }
  %r = affine.load %cell[] : memref<i32>
  vector.print %r : i32
  return
}
