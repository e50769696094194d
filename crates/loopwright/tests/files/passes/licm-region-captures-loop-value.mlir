// loopwright run --check
// passes: --affine-loop-invariant-code-motion
// An scf.if has an invariant condition but its body uses the loop index, so it cannot be hoisted.
func.func @list(%square: i1) {
  affine.for %i = 2 to 5 {
    %n = arith.index_cast %i : index to i32
    %v = scf.if %square -> i32 {
      %s = arith.muli %n, %n : i32
      scf.yield %s : i32
    } else {
      scf.yield %n : i32
    }
    vector.print %v : i32
  }
  return
}

func.func @main() {
  %t = arith.constant true
  func.call @list(%t) : (i1) -> ()
  return
}
