//! Calls, branches, loops and index arithmetic.

use crate::prints;

#[test]
fn recursion_and_indirect_calls() {
    prints(
        "func.func @sum(%n: index) -> index {
           %zero = index.constant 0
           %one = index.constant 1
           %done = index.cmp eq(%n, %zero)
           cf.cond_br %done, ^end(%zero : index), ^more
         ^more:
           %m = index.sub %n, %one
           %rest = call @sum(%m) : (index) -> index
           %total = index.add %rest, %n
           cf.br ^end(%total : index)
         ^end(%result: index):
           return %result : index
         }
         // main
         %f = func.constant @sum : (index) -> index
         %n = arith.constant 50000 : index
         %r = func.call_indirect %f(%n) : (index) -> index
         vector.print %r : index",
        "1250025000",
    );
}

#[test]
fn block_arguments_swap_at_once() {
    prints(
        "cf.br ^loop(%c1, %c2, %true : index, index, i1)
         ^loop(%a: index, %b: index, %again: i1):
           vector.print %a : index
           vector.print %b : index
           cf.cond_br %again, ^loop(%b, %a, %false : index, index, i1), ^end
         ^end:",
        "1|2|2|1",
    );
}

#[test]
fn switches() {
    prints(
        "%flag = arith.constant -3 : i8
         %r = scf.execute_region -> index {
           cf.switch %flag : i8, [default: ^end(%c0 : index), 3: ^end(%c1 : index), -3: ^end(%c2 : index)]
         ^end(%x: index):
           scf.yield %x : index
         }
         scf.for %i = %c1 to %c3 step %c1 {
           %s = scf.index_switch %i -> index case 2 { scf.yield %r : index } default { scf.yield %c7 : index }
           vector.print %s : index
         }",
        "7|2",
    );
}

#[test]
fn counters_are_signed_or_unsigned_and_do_not_wrap() {
    prints(
        "%low = arith.constant 100 : i8
         %top = arith.constant 127 : i8
         %high = arith.constant -56 : i8
         %step = arith.constant 60 : i8
         scf.for %i = %low to %top step %step : i8 { vector.print %i : i8 }
         scf.for %i = %low to %high step %step : i8 { vector.print %i : i8 }
         scf.for unsigned %i = %low to %high step %step : i8 { vector.print %i : i8 }
         scf.for %i = %high to %low step %step : i8 { vector.print %i : i8 }",
        "100|100|-96|-56|4|64",
    );
}

#[test]
fn loops_carry_values() {
    prints(
        "%f:2 = scf.for %i = %c0 to %c8 step %c1 iter_args(%a = %c0, %b = %c1) -> (index, index) {
           %next = arith.addi %a, %b : index
           scf.yield %b, %next : index, index
         }
         %none = affine.for %i = 3 to 3 iter_args(%a = %c5) -> index { affine.yield %i : index }
         %w = scf.while (%x = %c1) : (index) -> index {
           %more = arith.cmpi slt, %x, %f#0 : index
           scf.condition(%more) %x : index
         } do {
         ^bb0(%y: index):
           %z = arith.muli %y, %c2 : index
           scf.yield %z : index
         }
         vector.print %f#0 : index
         vector.print %none : index
         vector.print %w : index",
        "21|5|32",
    );
}

#[test]
fn affine_bounds_sets_and_divisions() {
    prints(
        "affine.for %i = max affine_map<() -> (-9, -5)>() to min affine_map<()[n] -> (n, 7)>()[%c2] step 3 {
           %v = affine.if affine_set<(i) : (i mod 2 == 0, i + 4 >= 0)>(%i) -> index {
             %q = affine.apply affine_map<(i)[n] -> (i floordiv n * 10 + i ceildiv n)>(%i)[%c3]
             affine.yield %q : index
           } else {
             %m = affine.max affine_map<(i) -> (i, i mod 4 - 4)>(%i)
             affine.yield %m : index
           }
           %signed = index.casts %v : index to i64
           vector.print %signed : i64
         }",
        "-1|-10|1",
    );
}

#[test]
fn mixed_radix_indices() {
    prints(
        "%n = arith.constant -7 : index
         %d:3 = affine.delinearize_index %n into (%c2, 3) : index, index, index
         %back = affine.linearize_index [%d#0, %d#1, %d#2] by (%c2, 3) : index
         %all = vector.from_elements %d#0, %d#1, %d#2, %back : vector<4xindex>
         %signed = arith.index_cast %all : vector<4xindex> to vector<4xi64>
         vector.print %signed : vector<4xi64>",
        "( -2, 1, 2, -7 )",
    );
}

#[test]
fn parallel_reductions() {
    prints(
        "%s = scf.parallel (%i, %j) = (%c1, %c0) to (%c4, %c4) step (%c1, %c2) init (%c5) -> index {
           %v = arith.addi %i, %j : index
           scf.reduce(%v : index) {
           ^bb0(%a: index, %b: index):
             %t = arith.addi %a, %b : index
             scf.reduce.return %t : index
           }
         }
         %r:2 = affine.parallel (%i) = (1) to (5) reduce (\"muli\", \"addf\") -> (i32, f32) {
           %v = index.casts %i : index to i32
           affine.yield %v, %one : i32, f32
         }
         vector.print %s : index
         vector.print %r#0 : i32
         vector.print %r#1 : f32
         scf.forall (%i) = (2) to (%c7) step (4) { vector.print %i : index }",
        "23|24|4|2|6",
    );
}

#[test]
fn a_launch_is_one_call_or_one_for_each_index() {
    prints(
        "func.func private @work(%begin: index, %end: index) {
           %range = vector.from_elements %begin, %end : vector<2xindex>
           vector.print %range : vector<2xindex>
           return
         }
         // main
         %enabled = \"lw.enabled\"() : () -> i1
         \"lw.launch\"(%c2, %enabled) <{worker = @work}> : (index, i1) -> ()
         \"lw.launch\"(%c2, %false) <{worker = @work}> : (index, i1) -> ()",
        "( 0, 1 )|( 1, 2 )|( 0, 2 )",
    );
}

#[test]
fn operations_with_two_results_and_conversions() {
    prints(
        "%x = llvm.mlir.constant(-1 : i32) : i32
         %sum, %carry = arith.addui_extended %x, %x : i32, i1
         %unsigned = builtin.unrealized_conversion_cast %sum : i32 to ui32
         %away = builtin.unrealized_conversion_cast %carry : i1 to f64
         %back = builtin.unrealized_conversion_cast %away : f64 to i1
         vector.print %unsigned : ui32
         vector.print %back : i1",
        "4294967294|1",
    );
}

#[test]
fn deeply_nested_regions() {
    let depth = 100;
    let open: String = (0..depth).map(|n| format!("affine.parallel (%i{n}) = (0) to (1) {{\n")).collect();
    prints(&format!("{open}vector.print %c1 : index\n{}", "}".repeat(depth)), "1");
}
