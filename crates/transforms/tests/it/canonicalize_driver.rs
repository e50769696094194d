//! Folding, constants, dead code and the options of `canonicalize`.

use loopwright_ir::{Module, Op};
use loopwright_transforms::{CanonicalizeOptions, canonicalize};

use crate::{canonical, check, check_unchanged, parse, run, text};

const SUMS: &str = "func.func @f(%x: i32) -> i32 {
    %one = arith.constant 1 : i32
    %a = arith.addi %x, %one : i32
    %b = arith.addi %a, %one : i32
    return %b : i32
}";

#[test]
fn constants_fold_merge_and_leave_loops() {
    check(
        canonical,
        "func.func @f(%m: memref<?xi32>, %n: index) {
            affine.for %i = 0 to %n {
                %two = arith.constant 2 : i32
                %four = arith.constant 4 : i32
                %square = arith.muli %two, %two : i32
                \"test.use\"(%square, %four) : (i32, i32) -> ()
            }
            return
        }",
        "func.func @f(%m: memref<?xi32>, %n: index) {
            %four = arith.constant 4 : i32
            affine.for %i = 0 to %n { \"test.use\"(%four, %four) : (i32, i32) -> () }
            return
        }",
    );
}

#[test]
fn unknown_operations_stay_and_keep_their_constants() {
    check_unchanged(
        canonical,
        "func.func @f() {
            %one = arith.constant 1 : i32
            %unused = \"test.region\"(%one) ({
                %inner = arith.constant 1 : i32
                \"test.yield\"(%inner) : (i32) -> ()
            }) : (i32) -> i32
            return
        }",
    );
}

#[test]
fn the_budget_ends_a_rewrite_that_never_would() {
    let endless = "%one = arith.constant 1 : i32  %x = arith.addi %x, %one : i32  \"test.use\"(%x) : (i32) -> ()";
    let options = CanonicalizeOptions { max_iterations: None, ..Default::default() };
    let module = run(|module: &mut Module, root: Op| canonicalize(module, root, &options), endless);
    assert_eq!(text(&module).matches("arith.addi").count(), 1);
}

#[test]
fn rewrites_keep_source_positions() {
    let module = run(canonical, SUMS);
    let sum = module.descendants(module.root()).into_iter().find(|&op| module.name(op).as_str() == "arith.addi");
    assert_eq!(module.position(sum.unwrap()).unwrap().line, 4);
}

#[test]
fn a_pattern_can_be_turned_off() {
    let options = CanonicalizeOptions { disable_patterns: vec!["combine_offsets".into()], ..Default::default() };
    check_unchanged(|module: &mut Module, root: Op| canonicalize(module, root, &options), SUMS);
}

#[test]
fn stopping_early_is_an_error_only_on_request() {
    for test_convergence in [false, true] {
        let options = CanonicalizeOptions { max_iterations: Some(1), test_convergence, ..Default::default() };
        let mut module = parse(SUMS);
        let root = module.root();
        assert_eq!(canonicalize(&mut module, root, &options).is_err(), test_convergence);
    }
}
