//! Common subexpression elimination.

use loopwright_transforms::cse;

use crate::{check, check_unchanged};

fn function(body: &str) -> String {
    format!("func.func @f(%c: i1, %x: i32, %y: i32, %m: memref<i32>) -> (i32, i32) {{ {body} }}")
}

const RETURN: &str = "return %a, %b : i32, i32";

#[test]
fn only_commutative_operands_match_in_either_order() {
    let pair = |op| function(&format!("%a = arith.{op} %x, %y : i32  %b = arith.{op} %y, %x : i32  {RETURN}"));
    check(cse, &pair("addi"), &function("%a = arith.addi %x, %y : i32  return %a, %a : i32, i32"));
    check_unchanged(cse, &pair("subi"));
}

#[test]
fn flags_must_match() {
    let body = format!("%a = arith.addi %x, %y overflow<nsw> : i32  %b = arith.addi %x, %y : i32  {RETURN}");
    check_unchanged(cse, &function(&body));
}

#[test]
fn only_a_dominating_operation_is_reused() {
    let blocks = |first: &str, use_in_right: &str| {
        function(&format!(
            "%top = arith.addi %x, %y : i32  cf.cond_br %c, ^left, ^right
             ^left: %a = arith.muli %x, %y : i32  return %top, %a : i32, i32
             ^right: {first}  %b = arith.muli %x, %y : i32  return {use_in_right}, %b : i32, i32"
        ))
    };
    check(cse, &blocks("%again = arith.addi %x, %y : i32", "%again"), &blocks("", "%top"));
}

#[test]
fn loads_merge_unless_something_may_write_between() {
    let loads = |between: &str| {
        function(&format!(
            "%a = memref.load %m[] : memref<i32>  {between}  %b = memref.load %m[] : memref<i32>  {RETURN}"
        ))
    };
    check(cse, &loads(""), &function("%a = memref.load %m[] : memref<i32>  return %a, %a : i32, i32"));
    check_unchanged(cse, &loads("scf.if %c { memref.store %x, %m[] : memref<i32> }"));
    check_unchanged(cse, &loads("\"test.anything\"() : () -> ()"));
}

#[test]
fn a_load_in_a_loop_is_not_one_before_it() {
    let body = "%a = memref.load %m[] : memref<i32>
                affine.for %i = 0 to 4 {
                    %b = memref.load %m[] : memref<i32>
                    %sum = arith.addi %a, %b : i32
                    memref.store %sum, %m[] : memref<i32>
                }
                return %a, %a : i32, i32";
    check_unchanged(cse, &function(body));
}

#[test]
fn allocations_stay_apart() {
    check_unchanged(
        cse,
        "func.func @f() -> (memref<i32>, memref<i32>) {
            %a = memref.alloc() : memref<i32>
            %b = memref.alloc() : memref<i32>
            return %a, %b : memref<i32>, memref<i32>
        }",
    );
}

#[test]
fn regions_match_by_their_bodies() {
    let choice = |name: &str, op: &str| {
        format!(
            "{name} = scf.if %c -> i32 {{ %t = arith.{op} %x, %y : i32  scf.yield %t : i32 }} else {{ scf.yield %x : i32 }}"
        )
    };
    let (a, same, other) = (choice("%a", "addi"), choice("%b", "addi"), choice("%b", "muli"));
    check(cse, &function(&format!("{a} {same} {RETURN}")), &function(&format!("{a} return %a, %a : i32, i32")));
    check_unchanged(cse, &function(&format!("{a} {other} {RETURN}")));
}
