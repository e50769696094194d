//! Branch patterns, and the simplification of regions.

use loopwright_ir::{Diagnostic, Module, Op};
use loopwright_transforms::{CanonicalizeOptions, RegionSimplify, canonicalize};

use crate::{canonical, check, check_unchanged};

fn function(body: &str) -> String {
    format!("func.func private @g(i32)  func.func @f(%c: i1, %x: i32, %y: i32) -> i32 {{ {body} }}")
}

fn aggressive(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    canonicalize(
        module,
        root,
        &CanonicalizeOptions { region_simplify: RegionSimplify::Aggressive, ..Default::default() },
    )
}

#[test]
fn a_constant_condition_picks_its_edge() {
    let input = "%no = arith.constant false  cf.cond_br %no, ^a, ^b(%y : i32)
                 ^a: cf.br ^a
                 ^b(%z: i32): return %z : i32";
    check(canonical, &function(input), &function("return %y : i32"));
}

#[test]
fn an_empty_diamond_is_a_select() {
    let input = "cf.cond_br %c, ^a, ^b  ^a: cf.br ^end(%x : i32)  ^b: cf.br ^end(%y : i32)
                 ^end(%z: i32): return %z : i32";
    check(canonical, &function(input), &function("%z = arith.select %c, %x, %y : i32  return %z : i32"));
}

#[test]
fn a_condition_is_known_behind_its_branch() {
    let input = "cf.cond_br %c, ^a, ^b
                 ^a: call @g(%x) : (i32) -> ()  cf.cond_br %c, ^yes, ^b
                 ^yes: return %x : i32
                 ^b: %z = arith.select %c, %x, %y : i32  return %z : i32";
    let expected = "cf.cond_br %c, ^a, ^b
                    ^a: call @g(%x) : (i32) -> ()  return %x : i32
                    ^b: return %y : i32";
    check(canonical, &function(input), &function(expected));
}

#[test]
fn a_ring_of_empty_blocks_stays_an_endless_loop() {
    let input = "cf.cond_br %c, ^a, ^end  ^a: cf.br ^b  ^b: cf.br ^d  ^d: cf.br ^a  ^end: return %x : i32";
    check(canonical, &function(input), &function("cf.cond_br %c, ^a, ^end  ^a: cf.br ^a  ^end: return %x : i32"));
}

#[test]
fn a_value_that_only_feeds_itself_goes() {
    let input = "cf.br ^loop(%x : i32)
                 ^loop(%sum: i32): %next = arith.addi %sum, %y : i32  call @g(%x) : (i32) -> ()
                     cf.cond_br %c, ^loop(%next : i32), ^end
                 ^end: return %x : i32";
    let expected = "cf.br ^loop  ^loop: call @g(%x) : (i32) -> ()  cf.cond_br %c, ^loop, ^end  ^end: return %x : i32";
    check(canonical, &function(input), &function(expected));
}

#[test]
fn the_target_of_an_unknown_branch_keeps_its_arguments() {
    let input = "cf.cond_br %c, ^a, ^end(%x : i32)
                 ^a: \"test.branch\"(%y)[^end] : (i32) -> ()
                 ^end(%unused: i32): return %x : i32";
    check_unchanged(canonical, &function(input));
}

#[test]
fn a_constant_flag_picks_its_case() {
    let input = "%k = arith.constant -1 : i8
                 cf.switch %k : i8, [default: ^end(%x : i32), 1: ^end(%x : i32), 255: ^end(%y : i32)]
                 ^end(%z: i32): return %z : i32";
    check(canonical, &function(input), &function("return %y : i32"));
}

#[test]
fn a_case_like_the_default_still_hides_a_later_one() {
    let input = "cf.switch %x : i32, [default: ^a, 1: ^a, 1: ^b, 2: ^b]  ^a: return %x : i32  ^b: return %y : i32";
    let expected = "cf.switch %x : i32, [default: ^a, 2: ^b]  ^a: return %x : i32  ^b: return %y : i32";
    check(canonical, &function(input), &function(expected));
}

#[test]
fn like_blocks_merge_only_on_request() {
    let input = "cf.cond_br %c, ^a, ^b
                 ^a: call @g(%x) : (i32) -> ()  return %x : i32
                 ^b: call @g(%y) : (i32) -> ()  return %y : i32";
    check_unchanged(canonical, &function(input));
    let expected = "%z = arith.select %c, %x, %y : i32  call @g(%z) : (i32) -> ()  return %z : i32";
    check(aggressive, &function(input), &function(expected));
}

#[test]
fn a_call_of_a_constant_is_direct() {
    let input = "%g = constant @g : (i32) -> ()  call_indirect %g(%x) : (i32) -> ()  return %x : i32";
    check(canonical, &function(input), &function("call @g(%x) : (i32) -> ()  return %x : i32"));
}

#[test]
fn a_loop_that_is_never_entered_goes() {
    let input = "%no = arith.constant false  %one = arith.constant 1 : i32
                 cf.cond_br %no, ^head(%x : i32), ^end
                 ^head(%i: i32): %next = arith.addi %i, %one : i32  cf.cond_br %c, ^latch, ^end
                 ^latch: call @g(%next) : (i32) -> ()  cf.br ^head(%next : i32)
                 ^end: return %y : i32";
    check(canonical, &function(input), &function("return %y : i32"));
}
