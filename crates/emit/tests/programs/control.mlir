// The blocks are out of order, and the loop swaps its arguments.
func.func @swap(%rounds: i32) -> (i32, i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  cf.br ^head(%zero, %one, %rounds : i32, i32, i32)
^done:
  return %a, %b : i32, i32
^head(%a: i32, %b: i32, %left: i32):
  %next = arith.subi %left, %one : i32
  cf.switch %left : i32, [default: ^head(%b, %a, %next : i32, i32, i32), 0: ^done]
}

func.func @factorial(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %small = arith.cmpi sle, %n, %one : i64
  %result = scf.if %small -> i64 {
    scf.yield %one : i64
  } else {
    %self = func.constant @factorial : (i64) -> i64
    %less = arith.subi %n, %one : i64
    %rest = func.call_indirect %self(%less) : (i64) -> i64
    %product = arith.muli %n, %rest : i64
    scf.yield %product : i64
  }
  return %result : i64
}

func.func @counters_near_the_maximum() {
  %low = arith.constant 9223372036854775800 : index
  %high = arith.constant 9223372036854775807 : index
  %step = arith.constant 5 : index
  // > 9223372036854775800
  // > 9223372036854775805
  scf.for %i = %low to %high step %step {
    vector.print %i : index
  }
  %from = arith.constant 100 : i8
  %to = arith.constant 255 : i8
  // > 100
  // > -56
  scf.for unsigned %i = %from to %to step %from : i8 {
    vector.print %i : i8
  }
  scf.for %i = %from to %to step %from : i8 {
    vector.print %i : i8
  }
  return
}

func.func @affine(%n: index) {
  // > ( -3, 2, -2 )
  // > ( -1, 0, -1 )
  affine.for %i = max affine_map<()[n] -> (-n, -9)>()[%n] to min affine_map<()[n] -> (n, 5)>()[%n] step 4 {
    affine.if affine_set<(i) : (-i >= 0)>(%i) {
      %floor = affine.apply affine_map<(i) -> (i floordiv 3)>(%i)
      %mod = affine.apply affine_map<(i) -> (i mod 3)>(%i)
      %ceil = affine.apply affine_map<(i) -> (i ceildiv 3)>(%i)
      %all = vector.from_elements %floor, %mod, %ceil : vector<3xindex>
      %signed = arith.index_cast %all : vector<3xindex> to vector<3xi32>
      vector.print %signed : vector<3xi32>
    }
  }
  %digits:2 = affine.delinearize_index %n into (3, 4) : index, index
  %swapped = affine.linearize_index [%digits#1, %digits#0] by (4, 10) : index
  vector.print %swapped : index // > 31
  %sum, %most = affine.parallel (%i, %j) = (0, 1) to (3, symbol(%n)) step (1, 2) reduce ("addi", "maxs") -> (i32, i32) {
    %value = arith.index_cast %j : index to i32
    affine.yield %value, %value : i32, i32
  }
  vector.print %sum : i32 // > 27
  vector.print %most : i32 // > 5
  return
}

func.func @main() -> (f32, i32) {
  %three = arith.constant 3 : i32
  %pair:2 = call @swap(%three) : (i32) -> (i32, i32)
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  call @counters_near_the_maximum() : () -> ()
  call @affine(%c7) : (index) -> ()
  vector.print %pair#0 : i32 // > 1

  %twenty = arith.constant 20 : i64
  %product = call @factorial(%twenty) : (i64) -> i64
  vector.print %product : i64 // > 2432902008176640000

  %rotated:3 = scf.for %i = %c0 to %c7 step %c1 iter_args(%a = %c0, %b = %c1, %c = %c7) -> (index, index, index) {
    scf.yield %b, %c, %a : index, index, index
  }
  vector.print %rotated#2 : index // > 0

  %fibonacci:2 = scf.while (%a = %c0, %b = %c1) : (index, index) -> (index, index) {
    %more = arith.cmpi ult, %a, %c7 : index
    scf.condition(%more) %b, %a : index, index
  } do {
  ^bb0(%b: index, %a: index):
    %sum = index.add %a, %b
    scf.yield %b, %sum : index, index
  }
  vector.print %fibonacci#0 : index // > 13

  %total = scf.parallel (%i, %j) = (%c0, %c0) to (%c7, %c7) step (%c1, %c7) init (%c1) -> index {
    scf.reduce(%i : index) {
    ^bb0(%a: index, %b: index):
      %sum = arith.addi %a, %b : index
      scf.reduce.return %sum : index
    }
  }
  vector.print %total : index // > 22

  // > 22
  // > 7
  scf.forall (%i) in (2) {
    %chosen = scf.index_switch %i -> index
    case 0 {
      scf.yield %total : index
    }
    default {
      %inner = scf.execute_region -> index {
        %is_one = index.cmp eq(%i, %c1)
        cf.cond_br %is_one, ^one, ^other
      ^one:
        scf.yield %c7 : index
      ^other:
        ub.unreachable
      }
      scf.yield %inner : index
    }
    vector.print %chosen : index
  }

  %half = arith.constant 0.5 : f32
  // > 5.000000e-01
  // > 3
  return %half, %three : f32, i32
}

// Upstream differs: it refuses a "maxs" reduction of a signless integer.
