// loopwright opt
func.func @f() {
  %x = arith.constant 1 : i32
	%x = arith.constant 2 : i32
  return
}
