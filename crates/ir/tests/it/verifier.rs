//! Each invariant of the verifier, broken once.

use crate::{error, parse};

/// `body` behind a line that defines `%i: index` and `%m: memref<2xi8>`.
fn with_values(body: &str) -> String {
    format!("%i, %m = \"x.y\"() : () -> (index, memref<2xi8>)\n{body}")
}

#[track_caller]
fn check(body: &str, part: &str) {
    let message = error(&with_values(body));
    assert!(message.contains(part), "{message}");
}

#[test]
fn groups_attributes_and_types() {
    let load = |sizes: &str, order: &str, result: &str| {
        format!(
            "\"toy.load\"(%m, %i) {{operandSegmentSizes = array<i32: {sizes}>{order}}} : (memref<2xi8>, index) -> {result}"
        )
    };
    let order = ", order = array<i64>";
    parse(&with_values(&load("1, 1, 0", order, "i8")));
    check(&load("1, 1", order, "i8"), "3 sizes that add up to 2");
    check(&load("1, 2, -1", order, "i8"), "3 sizes that add up to 2");
    check(&load("0, 2, 0", order, "i8"), "cannot have 0 values as its operand `memref`");
    check(&load("1, 0, 1", order, "i8"), "needs its operand `mask` to be i1, not `index`");
    check(&load("1, 1, 0", order, "()"), "wrong number of results: 0");
    check(&load("1, 1, 0", "", "i8"), "needs the attribute `order`");
    check(&load("1, 1, 0", ", order = 1", "i8"), "needs its attribute `order` to be an array<i64>");
    check(&load("1, 1, 0", order, "i9"), "needs its `element` to be `i8`, not `i9`");
    check("\"toy.add\"(%i, %i) : (index, index) -> (i8, i1)", "one type for `lhs` and `sum`");
    check("\"toy.scope\"() : () -> ()", "wrong number of regions: 0");
}

#[test]
fn blocks_and_terminators() {
    check("yield", "must stand directly in `toy.scope`");
    check("scope { yield\nconstant 1 }", "must be the last operation");
    check("\"toy.scope\"() ({ constant 1 }) : () -> ()", "end in `toy.yield`");
    check("scope { jump ^a\n^a: }", "only one block");
    check("\"x.r\"() ({ jump ^a\n^a: }) : () -> ()", "has an empty block");
    check("\"x.r\"() ({ jump ^a\n^a: constant 1 }) : () -> ()", "is no terminator");
    check("\"x.r\"() ({ ^a: jump ^a }) : () -> ()", "branches to the entry block");
    check("\"x.r\"() ({ jump ^a(%i : index)\n^a: jump ^a }) : () -> ()", "passes (index), but successor 0 takes ()");
    check(
        "scope -> i8 { yield %i : index }",
        "2:15: `toy.yield` passes (index), but the results of `toy.scope` are (i8)",
    );
}

#[test]
fn dominance_and_isolation() {
    check("scope { %a:2 = add %a, %i loose : index }", "does not dominate");
    check("scope { %a = scope -> i8 { yield %a : i8 } }", "does not dominate");
    check("add %a, %a loose : i64\nscope { %a = constant 1 }", "defined in another region");
    check("unit { add %i, %i loose : index }", "from outside the `toy.unit` around it");
    let diamond = |entry: &str| {
        format!("\"x.r\"() ({{ {entry}\n^a: %a = constant 1\njump ^b\n^b: \"x.end\"(%a) : (i64) -> () }}) : () -> ()")
    };
    check(&diamond("\"x.if\"()[^a, ^b] : () -> ()"), "does not dominate");
    parse(&diamond("jump ^a"));
    parse(&diamond("\"x.end\"() : () -> ()"));
    parse("\"x.graph\"() ({ %a:2 = add %a, %a loose : i8 }) : () -> ()");
}

#[test]
fn symbols() {
    check("unit @a {}\nunit @a {}", "3:1: the symbol `@a` is defined twice");
    check("scope { unit @a {} }", "must stand directly in a symbol table");
    check("unit @a { use @a }", "`toy.use` names no symbol");
    parse("use @a\nunit @a {}");
    parse("unit @a {}\n\"x.table\"() ({ use @a\nuse @b\nunit @b {} }) : () -> ()");
}
