//! Patterns for the loops and branches of `scf`.

use crate::{canonical, check};

/// `use(%x);` stands for a call that takes an index, and `make()` for one that gives it.
fn function(body: &str) -> String {
    let body = body.replace("use(", "func.call @g(").replace(");", ") : (index) -> ()");
    let body = body.replace("make()", "func.call @h() : () -> index");
    format!(
        "func.func private @g(index)  func.func private @h() -> index
         func.func @f(%c: i1, %d: i1, %n: index, %k: index) {{ {body}  return }}"
    )
}

#[track_caller]
fn becomes(input: &str, expected: &str) {
    check(canonical, &function(input), &function(expected));
}

#[track_caller]
fn stays(input: &str) {
    becomes(input, input);
}

#[test]
fn constants_choose_a_region() {
    becomes(
        "%no = arith.constant false  scf.if %no { use(%n); } else { use(%k); }  scf.if %no { use(%n); }",
        "use(%k);",
    );
    let switch = |selector: i64| {
        format!(
            "%s = arith.constant {selector} : index
             scf.index_switch %s case -1 {{ use(%n); scf.yield }} default {{ use(%k); }}"
        )
    };
    becomes(&switch(-1), "use(%n);");
    becomes(&switch(0xffff_ffff), "use(%k);");
}

#[test]
fn results_of_a_branch_are_dropped_forwarded_or_selected() {
    becomes(
        "%r:5 = scf.if %c -> (index, index, index, index, index) {
           %a = make()  scf.yield %a, %a, %n, %n, %a : index, index, index, index, index
         } else { scf.yield %n, %k, %n, %k, %k : index, index, index, index, index }
         use(%r#1); use(%r#2); use(%r#3); use(%r#4);",
        "%s = arith.select %c, %n, %k : index
         %r = scf.if %c -> index { %a = make()  scf.yield %a : index } else { scf.yield %k : index }
         use(%r); use(%n); use(%s); use(%r);",
    );
    becomes("scf.if %c { use(%n); } else {}", "scf.if %c { use(%n); }");
}

#[test]
fn a_branch_knows_its_condition() {
    becomes(
        "scf.if %c { scf.if %c { use(%n); } } else { %s = arith.select %c, %n, %k : index  use(%s); }",
        "scf.if %c { use(%n); } else { use(%k); }",
    );
}

#[test]
fn nested_branches_merge_if_they_agree_on_the_else() {
    let nested = |otherwise: &str| {
        format!(
            "%r = scf.if %c -> index {{
               %s = scf.if %d -> index {{ %a = make()  scf.yield %a : index }} else {{ scf.yield {otherwise} : index }}
               scf.yield %s : index
             }} else {{ scf.yield %n : index }}
             use(%r);"
        )
    };
    becomes(
        &nested("%n"),
        "%no = arith.constant false  %both = arith.select %c, %d, %no : i1
         %r = scf.if %both -> index { %a = make()  scf.yield %a : index } else { scf.yield %n : index }  use(%r);",
    );
    stays(&nested("%k"));
    stays("scf.if %c { scf.if %d { use(%n); } } else { use(%k); }");
}

#[test]
fn neighbouring_branches_merge() {
    let first = "%r = scf.if %c -> index { %a = make()  scf.yield %a : index } else { scf.yield %k : index }";
    becomes(
        &format!("%yes = arith.constant true  %not = arith.xori %c, %yes : i1  {first}  scf.if %not {{ use(%r); }}"),
        "scf.if %c { %a = make() } else { use(%k); }",
    );
    // Inside the branch the result would be no symbol.
    stays(&format!("{first}  scf.if %c {{ affine.for %i = 0 to %r {{ use(%i); }} }}"));
}

#[test]
fn regions_are_inlined() {
    becomes(
        "%r = scf.execute_region -> index { %a = make()  scf.yield %a : index }  use(%r);",
        "%a = make()  use(%a);",
    );
    stays("%r = scf.execute_region -> index no_inline { scf.yield %n : index }  use(%r);");
    let blocks = "scf.execute_region { cf.cond_br %c, ^a, ^b  ^a: use(%n); scf.yield  ^b: use(%k); scf.yield }";
    becomes(blocks, "cf.cond_br %c, ^a, ^b  ^a: use(%n); cf.br ^end  ^b: use(%k); cf.br ^end  ^end:");
    stays(&format!("scf.if %d {{ {blocks} }}"));
}

#[test]
fn trips_are_counted_with_the_sign_of_the_loop() {
    let counted = |sign: &str| {
        format!(
            "%from = arith.constant 127 : i8  %to = arith.constant -128 : i8  %by = arith.constant 1 : i8
             scf.for {sign} %i = %from to %to step %by : i8 {{ use(%n); }}"
        )
    };
    becomes(&counted(""), "");
    becomes(&counted("unsigned"), "use(%n);");
    let one_more = |flags: &str| {
        format!(
            "%one = arith.constant 1 : index  %to = arith.addi %n, %one {flags} : index  scf.for %i = %n to %to step %one {{ use(%i); }}"
        )
    };
    becomes(&one_more("overflow<nsw>"), "use(%n);");
    stays(&one_more(""));
}

#[test]
fn a_loop_that_scopes_stack_memory_stays() {
    stays(
        r#"%zero = arith.constant 0 : index  %one = arith.constant 1 : index
           scf.for %i = %zero to %one step %one { %m = memref.alloca() : memref<f32>  "any.use"(%m) : (memref<f32>) -> () }"#,
    );
}

#[test]
fn a_loop_carries_only_what_changes_and_is_used() {
    becomes(
        "%r:5 = scf.for %i = %n to %k step %n iter_args(%same = %n, %reset = %k, %dead = %n, %a = %n, %b = %n)
             -> (index, index, index, index, index) {
           %more = arith.muli %dead, %i : index  use(%same); use(%reset); use(%b);
           scf.yield %same, %k, %more, %i, %i : index, index, index, index, index
         }
         use(%r#0); use(%r#1); use(%r#3);",
        "%r = scf.for %i = %n to %k step %n iter_args(%a = %n) -> index { use(%n); use(%k); use(%a); scf.yield %i : index }
         use(%n); use(%k); use(%r);",
    );
    stays(
        "%r:2 = scf.for %i = %n to %k step %n iter_args(%a = %n, %b = %k) -> (index, index) { scf.yield %b, %a : index, index }
         use(%r#0);",
    );
}

#[test]
fn a_while_loop_passes_only_what_changes_and_is_used() {
    becomes(
        "%r:5 = scf.while (%x = %n, %fixed = %k, %unused = %n) : (index, index, index) -> (index, index, index, i1, index) {
           %go = arith.cmpi slt, %x, %fixed : index  %a = make()
           scf.condition(%go) %x, %fixed, %x, %go, %a : index, index, index, i1, index
         } do { ^body(%y: index, %still: index, %twin: index, %yes: i1, %ignored: index):
           %z = arith.addi %y, %twin : index  scf.if %yes { use(%z); }
           scf.yield %z, %still, %z : index, index, index
         }
         use(%r#1); use(%r#2); scf.if %r#3 { use(%n); }",
        "%r = scf.while (%x = %n) : (index) -> index {
           %go = arith.cmpi slt, %x, %k : index  %a = make()  scf.condition(%go) %x : index
         } do { ^body(%y: index): %z = arith.addi %y, %y : index  use(%z); scf.yield %z : index }
         use(%k); use(%r);",
    );
    becomes(
        "%no = arith.constant false
         %r = scf.while (%x = %n) : (index) -> index { use(%x); scf.condition(%no) %x : index }
         do { ^body(%y: index): scf.yield %k : index }  use(%r);",
        "use(%n); use(%n);",
    );
}

#[test]
fn parallel_nests_shrink_and_merge() {
    let (two, three) = ("%two = arith.constant 2 : index", "%three = arith.constant 3 : index");
    becomes(
        &format!(
            "{two} {three} scf.parallel (%i, %j) = (%two, %n) to (%three, %k) step (%two, %n) {{
               scf.parallel (%l) = (%i) to (%k) step (%k) {{ use(%j); use(%l); }}
             }}"
        ),
        &format!("{two} scf.parallel (%j, %l) = (%n, %two) to (%k, %k) step (%n, %k) {{ use(%j); use(%l); }}"),
    );
    stays("scf.parallel (%i) = (%n) to (%k) step (%n) { scf.parallel (%j) = (%i) to (%k) step (%n) { use(%j); } }");
    let reduced = |upper: &str| {
        format!(
            "{two} {three} %r = scf.parallel (%i) = (%two) to ({upper}) step (%two) init (%n) -> index {{
               scf.reduce(%k : index) {{ ^pair(%a: index, %b: index): %s = arith.subi %a, %b : index  scf.reduce.return %s : index }}
             }}
             use(%r);"
        )
    };
    becomes(&reduced("%two"), "use(%n);");
    becomes(&reduced("%three"), "%s = arith.subi %n, %k : index  use(%s);");
}

#[test]
fn forall_takes_constants_and_loses_short_loops() {
    becomes(
        "%two = arith.constant 2 : index  scf.forall (%i, %j) = (%two, 0) to (3, %two) step (1, 1) { use(%i); use(%j); }",
        "%two = arith.constant 2 : index  scf.forall (%j) in (2) { use(%two); use(%j); }",
    );
    becomes("scf.forall (%i) in (1) { use(%n); }  scf.forall (%i, %j) in (%n, 0) { use(%k); }", "use(%n);");
    stays("scf.forall (%i) in (1) { use(%i); } {mapping = [#any.thread]}");
}
