//! Arithmetic patterns.

use crate::{canonical, check, check_unchanged};

/// `body` makes `%r` of `%x`.
fn function(from: &str, to: &str, body: &str) -> String {
    format!("func.func @f(%x: {from}, %y: {from}) -> {to} {{ {body} \n return %r : {to} }}")
}

#[test]
fn offsets_combine_and_wrap() {
    let cases = [
        ("addi %x, %a", "addi %t, %b", -56, "addi %x, %c"),
        ("addi %a, %x", "subi %t, %b", 40, "addi %x, %c"),
        ("addi %x, %a", "subi %b, %t", -40, "subi %c, %x"),
        ("subi %x, %a", "addi %t, %b", -40, "addi %x, %c"),
        ("subi %x, %a", "subi %t, %b", -56, "subi %x, %c"),
        ("subi %x, %a", "subi %b, %t", -56, "subi %c, %x"),
        ("subi %a, %x", "addi %t, %b", -56, "subi %c, %x"),
        ("subi %a, %x", "subi %t, %b", 40, "subi %c, %x"),
        ("subi %a, %x", "subi %b, %t", -40, "addi %x, %c"),
        ("muli %x, %a", "muli %b, %t", -128, "muli %x, %c"),
    ];
    for (first, second, constant, combined) in cases {
        let input = format!(
            "%a = arith.constant 120 : i8  %b = arith.constant 80 : i8
             %t = arith.{first} : i8  %r = arith.{second} : i8"
        );
        let expected = format!("%c = arith.constant {constant} : i8  %r = arith.{combined} : i8");
        check(canonical, &function("i8", "i8", &input), &function("i8", "i8", &expected));
    }
}

#[test]
fn floats_are_not_reassociated() {
    let body = "%a = arith.constant 1.0 : f32  %t = arith.addf %x, %a : f32  %r = arith.addf %t, %a : f32";
    check_unchanged(canonical, &function("f32", "f32", body));
}

#[test]
fn casts_combine_only_where_nothing_is_lost() {
    let cases = [
        ("i8", "extui", "i16", "extsi", "i32", Some("extui")),
        ("i8", "extsi", "i64", "trunci", "i32", Some("extsi")),
        ("i32", "extui", "i64", "trunci", "i8", Some("trunci")),
        ("i8", "extsi", "i32", "index_cast", "index", Some("index_cast")),
        ("i8", "extui", "i32", "sitofp", "f32", Some("uitofp")),
        ("i8", "extsi", "i16", "extui", "i32", None),
        ("i8", "extsi", "i32", "uitofp", "f32", None),
        ("i32", "trunci", "i8", "extsi", "i32", None),
        ("index", "index_cast", "i8", "index_cast", "index", None),
        ("f64", "truncf", "f32", "truncf", "f16", None),
    ];
    for (from, first, between, second, to, combined) in cases {
        let input = format!("%t = arith.{first} %x : {from} to {between}  %r = arith.{second} %t : {between} to {to}");
        let expected = combined.map_or(input.clone(), |cast| format!("%r = arith.{cast} %x : {from} to {to}"));
        check(canonical, &function(from, to, &input), &function(from, to, &expected));
    }
}

#[test]
fn comparisons_flip() {
    let input = "%one = arith.constant 1 : i32  %true = arith.constant true
                 %t = arith.cmpi ult, %one, %x : i32  %r = arith.xori %true, %t : i1";
    let expected = "%one = arith.constant 1 : i32  %r = arith.cmpi ule, %x, %one : i32";
    check(canonical, &function("i32", "i1", input), &function("i32", "i1", expected));
}

#[test]
fn a_choice_of_one_or_zero_is_an_extension() {
    let input =
        "%one = arith.constant 1 : i32  %zero = arith.constant 0 : i32  %r = arith.select %x, %zero, %one : i32";
    let expected = "%true = arith.constant true  %t = arith.xori %x, %true : i1  %r = arith.extui %t : i1 to i32";
    check(canonical, &function("i1", "i32", input), &function("i1", "i32", expected));
}

#[test]
fn an_unused_high_half_is_not_computed() {
    let input = function("i32", "i32", "%r, %high = arith.mulsi_extended %x, %y : i32");
    check(canonical, &input, &function("i32", "i32", "%r = arith.muli %x, %y : i32"));
}
