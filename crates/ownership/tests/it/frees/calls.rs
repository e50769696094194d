//! What crosses the boundary of a function.

use loopwright_ownership::{FreeOptions, free_buffers};

use super::{check, expanded, place};
use crate::{apply, run, text};

const EITHER: &str = "@either(%c: i1, %x: M) -> M { ; NEW %n; %r = arith.select %c, %n, %x : M; return %r : M }";

/// Prints 3 only if the result is the argument itself.
const WRITES_THROUGH: &str = "NEW %a; USE %a
    %new = func.call @either(%yes, %a) : (i1, M) -> M; %same = func.call @either(%no, %a) : (i1, M) -> M
    memref.store %c3, %same[%c1] : M; %v = memref.load %a[%c1] : M; vector.print %v : index; USE %new;";

#[test]
fn a_private_function_returns_a_flag_and_no_copy() {
    let placed = check(&format!("{WRITES_THROUGH} ---- func.func private {EITHER}"));
    assert!(placed.count("clone") == 0 && placed.count("-> (memref<8xindex>, i1) {") == 1, "{}", placed.text);
}

#[test]
fn a_function_that_always_does_the_same_keeps_its_type() {
    let placed = check(
        "%a = func.call @make(%c3) : (index) -> M; %b = func.call @pass(%a) : (M) -> M; NEW %c; USE %c; USE %b
         ---- func.func private @pass(%m: M) -> M { return %m : M }
         func.func @make(%depth: index) -> M {
           %one = arith.constant 1 : index; %last = arith.cmpi eq, %depth, %one : index; cf.cond_br %last, ^new, ^deeper
           ^new:; NEW %n; return %n : M
           ^deeper:; %less = arith.subi %depth, %one : index; %r = func.call @make(%less) : (index) -> M; return %r : M
         }",
    );
    assert!(placed.is_static() && placed.count(", i1)") == 0 && placed.count(".inner") == 0, "{}", placed.text);
}

#[test]
fn a_public_function_copies_only_for_callers_outside() {
    let placed = check(&format!("{WRITES_THROUGH} ---- func.func {EITHER}"));
    assert_eq!(placed.count("func.func @either(%arg0: i1, %arg1: memref<8xindex>) -> memref<8xindex> {"), 1);
    assert_eq!((placed.count("bufferization.clone"), placed.count("call @either.inner")), (1, 3), "{}", placed.text);
}

#[test]
fn private_functions_can_be_made_to_keep_their_types() {
    let mut module = expanded(&format!("{WRITES_THROUGH} ---- func.func private {EITHER}"));
    let (expected, options) =
        (run(&module, false).0, FreeOptions { expose_private_functions: true, ..FreeOptions::default() });
    apply(&mut module, |module, root| free_buffers(module, root, &options)).unwrap();
    assert_eq!(run(&module, true).0, expected);
    assert!(text(&module).contains("private @either(%arg0: i1, %arg1: memref<8xindex>) -> memref<8xindex> {"));
}

#[test]
fn an_outside_caller_owns_every_result() {
    const TAIL: &str = "memref<2xindex, strided<[2], offset: 3>>";
    let results = format!("M, M, M, {TAIL}, memref<*xindex>");
    let mut module = expanded(&format!(
        "NEW %a; affine.for %i = 0 to 8 {{ affine.store %i, %a[%i] : M }}
         %g = func.constant @all : (M) -> ({results}); %f = arith.select %yes, %g, %g : (M) -> ({results}) %r:5 = func.call_indirect %f(%a) : (M) -> ({results})
         %v = memref.load %r#3[%c1] : {TAIL}; vector.print %v : index; USE %r#0; USE %r#1; USE %r#2
         ---- func.func private @all(%x: M) -> ({results}) {{
           NEW %n; %tail = memref.subview %x[3] [2] [2] : M to {TAIL}; %any = memref.cast %x : M to memref<*xindex>
           return %x, %n, %n, %tail, %any : {results}
         }}"
    ));
    assert!(place(&mut module).warnings[0].message.contains("may get a copy"));
    let (output, heap) = run(&module, true);
    assert_eq!(output, "5\n1\n1\n1\n");
    // The unranked copy needs a buffer for its shape.
    assert!((6..=7).contains(&heap.allocations), "{}", text(&module));
}

#[test]
fn results_that_share_a_buffer_free_it_once() {
    let placed = check(
        "%r:2 = func.call @two(%yes) : (i1) -> (M, M); USE %r#0; NEW %t; USE %t; USE %r#1
         %s:2 = func.call @two(%no) : (i1) -> (M, M); USE %s#1; USE %s#0
         ---- func.func private @two(%c: i1) -> (M, M) {
           NEW %a; NEW %b; %r = arith.select %c, %a, %b : M; return %a, %r : M, M
         }",
    );
    assert_eq!(placed.count("extract_aligned_pointer"), 0);
}

#[test]
fn only_the_results_of_one_external_call_are_compared() {
    let mut module = expanded(
        "%one = func.call @one() : () -> M; %r:2 = func.call @two() : () -> (M, M); USE %r#0; USE %one; USE %r#1
         ---- func.func private @one() -> M; func.func private @two() -> (M, M)",
    );
    place(&mut module);
    let text = text(&module);
    assert_eq!([text.matches("arith.cmpi").count(), text.matches("memref.dealloc").count()], [1, 3], "{text}");
}

#[test]
fn a_call_of_a_constant_gets_no_copy() {
    let call = "%f = func.constant @either : (i1, M) -> M; %same = func.call_indirect %f";
    let source = WRITES_THROUGH.replace("%same = func.call @either", call);
    assert_eq!(check(&format!("{source} ---- func.func private {EITHER}")).count("clone"), 0);
}

#[test]
fn a_public_function_gives_away_no_buffer_that_it_keeps() {
    let mut module = expanded(
        "---- func.func @cached(%t: memref<M>) -> M { ; NEW %n; memref.store %n, %t[] : memref<M>; return %n : M }",
    );
    assert_eq!(place(&mut module).warnings.len(), 1);
    assert!(text(&module).contains("bufferization.clone"));
}

#[test]
fn a_public_function_that_may_free_its_argument_returns_it_without_a_copy() {
    let mut module = expanded(
        "---- func.func @ensure(%c: i1, %m: M) -> M {
           %r = scf.if %c -> M { %n = memref.realloc %m : M to M; scf.yield %n : M } else { scf.yield %m : M }
           return %r : M
         }",
    );
    let before = text(&module);
    place(&mut module);
    assert_eq!(text(&module), before);
}
