// loopwright run
// Each kind of branch, inside a loop that halves or triples until it reaches one.
func.func @classify(%x: index) -> index {
  %r = scf.index_switch %x -> index
  case 1 {
    %c = arith.constant 10 : index
    scf.yield %c : index
  }
  case 4294967298 {
    %c = arith.constant 20 : index
    scf.yield %c : index
  }
  default {
    %inner = scf.execute_region -> index {
      %four = arith.constant 4 : index
      %small = arith.cmpi ult, %x, %four : index
      cf.cond_br %small, ^small, ^large
    ^small:
      scf.yield %four : index
    ^large:
      %even = affine.if affine_set<()[s0] : (s0 mod 2 == 0, s0 >= 8)>()[%x] -> index {
        affine.yield %x : index
      } else {
        %c = arith.constant 30 : index
        affine.yield %c : index
      }
      scf.yield %even : index
    }
    scf.yield %inner : index
  }
  return %r : index
}

func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %start = arith.constant 6 : index
  %r:2 = scf.while (%x = %start, %steps = %zero) : (index, index) -> (index, index) {
    %class = func.call @classify(%x) : (index) -> index
    vector.print %class : index
    %more = arith.cmpi ne, %x, %one : index
    scf.condition(%more) %steps, %x : index, index
  } do {
  ^body(%steps: index, %x: index):
    %low = arith.andi %x, %one : index
    %odd = arith.cmpi eq, %low, %one : index
    %next = scf.if %odd -> index {
      %tripled = affine.apply affine_map<(d0) -> (d0 * 3 + 1)>(%x)
      scf.yield %tripled : index
    } else {
      %halved = arith.shrui %x, %one : index
      scf.yield %halved : index
    }
    scf.if %odd {
      vector.print %next : index
    }
    %counted = arith.addi %steps, %one : index
    scf.yield %next, %counted : index, index
  }
  vector.print %r#0 : index
  return
}
// Upstream differs: it cuts the selector of an `scf.index_switch` to 32 bits.
