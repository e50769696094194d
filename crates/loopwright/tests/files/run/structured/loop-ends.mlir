// loopwright run
// A loop ends at its upper bound even where one more step would wrap around.
func.func @count(%from: i8, %to: i8, %by: i8) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %signed = scf.for %i = %from to %to step %by iter_args(%n = %zero) -> i32 : i8 {
    %more = arith.addi %n, %one : i32
    scf.yield %more : i32
  }
  %unsigned = scf.for unsigned %i = %from to %to step %by iter_args(%n = %zero) -> i32 : i8 {
    %more = arith.addi %n, %one : i32
    scf.yield %more : i32
  }
  %both = vector.from_elements %signed, %unsigned : vector<2xi32>
  vector.print %both : vector<2xi32>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : i8
  %c50 = arith.constant 50 : i8
  %c127 = arith.constant 127 : i8
  %c128 = arith.constant -128 : i8
  %c255 = arith.constant -1 : i8
  func.call @count(%c0, %c127, %c50) : (i8, i8, i8) -> ()
  func.call @count(%c0, %c255, %c50) : (i8, i8, i8) -> ()
  func.call @count(%c128, %c127, %c127) : (i8, i8, i8) -> ()
  func.call @count(%c127, %c128, %c127) : (i8, i8, i8) -> ()
  affine.for %i = 9223372036854775800 to 9223372036854775807 step 5 {
    vector.print %i : index
  }
  return
}
// Upstream differs: its counters wrap around, and the loops do not end.
