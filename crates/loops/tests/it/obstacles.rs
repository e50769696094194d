//! Nests that stay as they are, and what the user is told.

use loopwright_loops::Outcome;

use crate::harness::{CALL, Trial, always, defaults, function};
use crate::schedules::MATMUL;

#[test]
fn a_recurrence_is_named() {
    let nest = function(
        "affine.for %j = 1 to %n {
           %x = affine.load %A[0, %j - 1] : !m
           %y = arith.mulf %x, %x : f64
           affine.store %y, %A[0, %j] : !m
         }",
    );
    assert_eq!(
        Trial::of(&nest, CALL, &defaults()).reason(),
        "each iteration of %j must wait for an earlier one, through %A"
    );
}

#[test]
fn a_subscript_that_is_not_affine_may_touch_any_element() {
    let nest = function(
        "affine.for %j = 0 to %n {
           %square = arith.muli %j, %j : index
           %k = arith.remui %square, %n : index
           %x = memref.load %A[%k, %k] : !m
           %y = arith.addf %x, %x : f64
           memref.store %y, %A[%k, %k] : !m
         }",
    );
    assert!(Trial::of(&nest, CALL, &defaults()).reason().starts_with("a subscript of %A is not affine"));
    assert!(!Trial::of(&nest, CALL, &always()).steps().contains("threaded"));
}

#[test]
fn the_nests_inside_a_loop_that_prints_are_still_optimised() {
    let nest = function(&format!("affine.for %t = 0 to 2 {{ {MATMUL}\n vector.print %t : index }}"));
    let trial = Trial::of(&nest, CALL, &defaults());
    assert_eq!(trial.reason(), "`vector.print` has effects that must stay in order");
    assert!(trial.kernel_ran && matches!(trial.reports[1].outcome, Outcome::Optimised { .. }));
}

#[test]
fn a_nest_that_is_known_to_be_small_gets_no_kernel() {
    let trial = Trial::of(&function(&MATMUL.replace("%n", "5")), CALL, &defaults());
    assert_eq!((trial.reason(), trial.reports.len()), ("it does too little work to gain anything", 1));
}

#[test]
fn a_loop_of_branches_has_a_remark() {
    let nest = function(
        "%c0 = arith.constant 0 : index
         %c1 = arith.constant 1 : index
         cf.br ^again(%c0 : index)
         ^again(%i: index):
         %next = arith.addi %i, %c1 : index
         %goes_on = arith.cmpi slt, %next, %n : index
         cf.cond_br %goes_on, ^again(%next : index), ^done
         ^done:",
    );
    assert_eq!(Trial::of(&nest, CALL, &always()).reason(), "it is made of branches");
}

#[test]
fn a_nest_that_is_too_deep_is_refused_and_its_inner_loops_are_not() {
    let opening: String =
        (0..12).map(|depth| format!("affine.for %i{depth} = 0 to affine_map<()[n] -> (n - 19)>()[%n] {{\n")).collect();
    let body = "%x = affine.load %A[%i0, %i11] : !m\n affine.store %x, %B[%i0, %i11] : !m";
    let trial = Trial::of(&function(&format!("{opening}{body}{}", "}".repeat(12))), CALL, &always());
    assert_eq!(trial.reason(), "it has more than 10 nested loops, which is the limit");
    assert!(trial.kernel_ran);
}

#[test]
fn huge_multiples_of_a_counter_that_never_runs_are_not_affine() {
    let nest = function(
        "%c0 = arith.constant 0 : index
         %huge = arith.constant 576460752303423488 : index
         affine.for %i = 0 to 0 { affine.for %j = 0 to %n {
           %a = arith.muli %i, %huge : index
           %b = arith.muli %a, %huge : index
           %c = arith.muli %b, %huge : index
           %x = memref.load %A[%c, %j] : !m
           memref.store %x, %B[%c0, %j] : !m
         } }",
    );
    assert_eq!(Trial::of(&nest, CALL, &defaults()).reason(), "it changes nothing");
}
