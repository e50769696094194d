//! Buffers that are stored, whose addresses are taken, or that unknown operations are given.

use loopwright_ir::ParseOptions;

use super::{check, expanded, place};
use crate::{run, text};

/// The program must get warnings, with `cause` in their notes, and keep its output.
fn check_escape(source: &str, cause: &str) {
    let mut module = expanded(source);
    let expected = run(&module, false).0;
    let warnings = place(&mut module).warnings;
    assert!(!warnings.is_empty() && warnings.iter().all(|it| it.notes[0].1.contains(cause)), "{warnings:?}");
    assert_eq!(run(&module, false).0, expected);
}

#[test]
fn a_stored_buffer_lives_until_the_last_use_of_what_is_loaded() {
    let placed = check(
        "%t = memref.alloca() : memref<M>; NEW %a; memref.store %a, %t[] : memref<M>; NEW %b; USE %b
         %l = memref.load %t[] : memref<M>; %m = arith.select %yes, %l, %l : M; USE %m; NEW %c; NEW %d; USE %c",
    );
    assert!(placed.is_static() && placed.peak == 2, "{}", placed.text);
}

#[test]
fn a_table_frees_the_rows_that_it_was_given() {
    check(
        "%t = memref.alloc(%c4) : memref<?x2xM>; %stack = memref.alloca() : M
         scf.for %i = %c0 to %c3 step %c1 {
           NEW %row; memref.store %row, %t[%i, %c0] : memref<?x2xM>; USE %row; memref.store %stack, %t[%i, %c1] : memref<?x2xM>
         }
         func.call @read(%t, %c2) : (memref<?x2xM>, index) -> ()
         ---- func.func private @read(%t: memref<?x2xM>, %i: index) {
           %row = affine.load %t[symbol(%i), 0] : memref<?x2xM>; USE %row; return
         }",
    );
}

#[test]
fn a_row_is_freed_when_it_is_replaced() {
    let placed = check(
        "%t = memref.alloca() : memref<1xM>
         affine.for %i = 0 to 9 { ; NEW %row; affine.store %row, %t[0] : memref<1xM>; }
         %last = affine.load %t[0] : memref<1xM>; USE %last",
    );
    assert_eq!(placed.peak, 2);
}

#[test]
fn casts_of_tables_and_of_rows_are_followed() {
    check(
        "%fixed = memref.alloc() : memref<2xmemref<?xindex>>
         %t = memref.cast %fixed : memref<2xmemref<?xindex>> to memref<?xmemref<?xindex>>
         affine.for %i = 0 to 3 {
           NEW %row; %any = memref.cast %row : M to memref<?xindex>
           affine.store %any, %t[0] : memref<?xmemref<?xindex>>; USE %row
         }",
    );
}

#[test]
fn a_replaced_row_that_is_still_used_escapes() {
    check_escape(
        "%t = memref.alloca() : memref<M>; %first = memref.alloca() : M; memref.store %first, %t[] : memref<M>
         affine.for %i = 0 to 3 {
           %old = memref.load %t[] : memref<M>; NEW %row; memref.store %row, %t[] : memref<M>; USE %old
         }",
        "stored",
    );
}

#[test]
fn a_program_that_frees_its_rows_goes_on_doing_so() {
    check(
        "%t = memref.alloc() : memref<3xM>
         affine.for %i = 0 to 3 { ; NEW %row; affine.store %row, %t[%i] : memref<3xM>; }
         affine.for %i = 0 to 3 { %row = affine.load %t[%i] : memref<3xM>; USE %row; memref.dealloc %row : M }",
    );
}

#[test]
fn a_buffer_that_a_callee_stores_escapes_with_all_that_may_share_it() {
    check_escape(
        "%t = memref.alloca() : memref<M>; %r:2 = func.call @twice() : () -> (M, M); %kept = memref.alloc() : M
         func.call @put(%r#0, %t) : (M, memref<M>) -> (); USE %r#1; memref.dealloc %kept : M
         %l = memref.load %t[] : memref<M>; USE %l
         ---- func.func private @twice() -> (M, M) { ; NEW %a; return %a, %a : M, M }
         func.func private @put(%m: M, %t: memref<M>) { memref.store %m, %t[] : memref<M>; return }",
        "stored",
    );
}

#[test]
fn a_buffer_outlives_the_comparisons_of_its_address() {
    let placed = check(
        "NEW %a; %p = memref.extract_aligned_pointer_as_index %a : M -> index; %end = arith.addi %p, %c4 : index
         NEW %b; %q = memref.extract_aligned_pointer_as_index %b : M -> index
         %same = arith.cmpi eq, %end, %q : index; vector.print %same : i1",
    );
    assert_eq!(placed.peak, 2);
}

#[test]
fn an_address_that_is_passed_on_escapes() {
    check_escape(
        "NEW %a; %p = memref.extract_aligned_pointer_as_index %a : M -> index; func.call @keep(%p) : (index) -> ()
         ---- func.func private @keep(%p: index) { return }",
        "address",
    );
}

#[test]
fn a_transfer_keeps_its_buffers_until_the_wait() {
    let placed = check(
        "NEW %a; NEW %b; %tag = memref.alloca() : memref<1xi32>
         memref.dma_start %a[%c0], %b[%c0], %c4, %tag[%c0] : M, M, memref<1xi32>
         NEW %c; USE %c; memref.dma_wait %tag[%c0], %c4 : memref<1xi32>",
    );
    assert_eq!(placed.peak, 3);
}

#[test]
fn a_wait_on_another_element_of_the_tag_does_not_end_a_transfer() {
    let placed = check(
        "NEW %a; NEW %b; %tag = memref.alloca() : memref<2xi32>
         memref.dma_start %a[%c0], %b[%c0], %c4, %tag[%c0] : M, M, memref<2xi32>
         memref.dma_wait %tag[%c1], %c4 : memref<2xi32>; NEW %c; USE %c
         scf.if %yes { memref.dma_wait %tag[%c0], %c4 : memref<2xi32> }",
    );
    assert_eq!(placed.peak, 3);
}

/// The names of the operations of `@f` that mention a memref or are unknown, after the frees are placed.
fn with_unknown_operations(body: &str) -> (String, usize) {
    let source = format!("func.func @f(%x: memref<f32>) {{ {} }}", body.replace('M', "memref<f32>"));
    let options = ParseOptions { allow_unregistered: true, ..ParseOptions::default() };
    let mut module = loopwright_dialects::parse(&source, "test.mlir", &options).unwrap();
    let warnings = place(&mut module).warnings.len();
    let names = module.descendants(module.root()).into_iter().map(|op| module.name(op).to_string());
    let short: Vec<String> =
        names.filter_map(|name| Some(name.strip_prefix("memref.").or(name.strip_prefix("x."))?.into())).collect();
    assert!(!short.is_empty(), "{}", text(&module));
    (short.join(" "), warnings)
}

#[test]
fn unknown_operations_borrow_and_their_results_may_be_views() {
    let order = with_unknown_operations(
        r#"%a = memref.alloc() : M
           %v = "x.view"(%a) : (M) -> M
           "x.region"() ({
             %b = memref.alloc() : M
             "x.use"(%b, %v) : (M, M) -> ()
             "x.end"() : () -> ()
           }) : () -> ()
           "x.other"() : () -> ()
           return"#,
    );
    assert_eq!(order, ("alloc view region alloc use dealloc end dealloc other".into(), 0));
}

#[test]
fn what_an_unknown_terminator_is_given_escapes() {
    let order = with_unknown_operations(
        r#"%a = memref.alloc() : M
           %b = memref.alloc() : M
           "x.branch"(%a)[^end, ^other] : (M) -> ()
         ^other:
           cf.br ^end(%b : M)
         ^end(%m: M):
           "x.use"(%m) : (M) -> ()
           return"#,
    );
    assert_eq!(order, ("alloc alloc branch use dealloc".into(), 1));
}

#[test]
fn an_unknown_region_may_run_until_its_token_is_used() {
    let order = with_unknown_operations(
        r#"%a = memref.alloc() : M
           %token = "x.async"() ({ "x.use"(%a) : (M) -> ()
                                   "x.end"() : () -> () }) : () -> !x.token
           "x.await"(%token) : (!x.token) -> ()
           return"#,
    );
    assert_eq!(order, ("alloc async use end await dealloc".into(), 0));
}

#[test]
fn an_unknown_region_may_free_what_its_operation_is_given() {
    let order = with_unknown_operations(
        r#"%a = memref.alloc() : M
           "x.with"(%a) ({ ^bb0(%own: M): memref.dealloc %own : M
                           "x.end"() : () -> () }) : (M) -> ()
           return"#,
    );
    assert_eq!(order, ("alloc with dealloc end".into(), 1));
}

#[test]
fn a_buffer_that_was_lent_to_a_table_is_returned_without_a_copy() {
    let placed = check(
        "%f = func.constant @make : () -> M; %g = arith.select %yes, %f, %f : () -> M
         %r = func.call_indirect %g() : () -> M; USE %r
         ---- func.func @make() -> M {
           %t = memref.alloca() : memref<3xM>; NEW %first; affine.store %first, %t[0] : memref<3xM>
           affine.for %i = 1 to 3 { ; NEW %row; affine.store %row, %t[%i] : memref<3xM>; }
           return %first : M
         }",
    );
    assert_eq!(placed.count("clone"), 0);
}
