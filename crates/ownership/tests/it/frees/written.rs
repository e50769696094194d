//! Frees and reallocations that the program has already.

use super::{check, expanded, place};
use crate::{run, text};

#[test]
fn a_free_on_one_path_is_completed() {
    for condition in ["%yes", "%no"] {
        let placed = check(&format!("NEW %a; USE %a; scf.if {condition} {{ memref.dealloc %a : M }}"));
        assert_eq!((placed.count("memref.dealloc"), placed.count("scf.if")), (1, 0));
    }
}

#[test]
fn a_free_before_the_last_use_is_moved_behind_it() {
    let mut module = expanded("NEW %a; memref.dealloc %a : M; USE %a; memref.dealloc %a : M");
    place(&mut module);
    assert_eq!(run(&module, true).0, "1\n");
}

#[test]
fn a_function_that_frees_its_argument_still_does_so_before_it_goes_on() {
    for visibility in ["private", ""] {
        let placed = check(&format!(
            "NEW %a; func.call @consume(%a) : (M) -> ()
             ---- func.func {visibility} @consume(%m: M) {{ ; USE %m; memref.dealloc %m : M; NEW %n; USE %n; return }}"
        ));
        assert_eq!(placed.peak, 1);
        assert!(placed.is_static() || visibility.is_empty(), "{}", placed.text);
    }
}

#[test]
fn a_function_may_free_its_argument_on_one_path_and_return_it_on_another() {
    check(
        "NEW %a; NEW %b
         %unused = func.call @maybe(%no, %a) : (i1, M) -> M
         %kept = func.call @maybe(%no, %b) : (i1, M) -> M; USE %b
         %new = func.call @maybe(%yes, %kept) : (i1, M) -> M; USE %new
         ---- func.func private @maybe(%c: i1, %m: M) -> M {
           %r = scf.if %c -> M { memref.dealloc %m : M; NEW %n; scf.yield %n : M } else { scf.yield %m : M }
           return %r : M
         }",
    );
}

#[test]
fn an_argument_that_is_handed_over_and_always_returned_is_freed() {
    check(
        "NEW %a; %r = func.call @keeps(%no, %a) : (i1, M) -> M
         ---- func.func private @keeps(%c: i1, %m: M) -> M { scf.if %c { memref.dealloc %m : M }; return %m : M }",
    );
}

#[test]
fn what_an_outside_caller_gives_is_freed_as_written() {
    let mut module = expanded("---- func.func @release(%c: i1, %m: M) { scf.if %c { memref.dealloc %m : M }; return }");
    let before = text(&module);
    place(&mut module);
    assert_eq!(text(&module), before);
}

#[test]
fn a_function_that_is_called_through_a_value_may_free_its_argument() {
    let mut module = expanded(
        "NEW %a; %g = func.constant @release : (M) -> (); %f = arith.select %yes, %g, %g : (M) -> ()
         func.call_indirect %f(%a) : (M) -> ()
         ---- func.func private @release(%m: M) { memref.dealloc %m : M; return }",
    );
    assert!(place(&mut module).warnings[0].notes[0].1.contains("may free it"));
    assert_eq!(run(&module, true).0, "");
}

#[test]
fn a_reallocation_stays_one_through_a_call() {
    let placed = check(
        "%a = memref.alloc(%c1) : memref<?xindex>; memref.store %c3, %a[%c0] : memref<?xindex>
         %b = func.call @grow(%a, %c4) : (memref<?xindex>, index) -> memref<?xindex>
         %v = memref.load %b[%c0] : memref<?xindex>; vector.print %v : index
         ---- func.func private @grow(%m: memref<?xindex>, %n: index) -> memref<?xindex> {
           %r = memref.realloc %m(%n) : memref<?xindex> to memref<?xindex>; return %r : memref<?xindex>
         }",
    );
    assert_eq!((placed.count("memref.realloc"), placed.count("memref.copy"), placed.count("scf.if")), (1, 0, 0));
}

#[test]
fn a_reallocation_leaves_a_source_that_is_used_again() {
    let mut module = expanded(
        "NEW %a; USE %a; %b = memref.realloc %a : M to memref<2xindex>; USE %a
         %v = memref.load %b[%c1] : memref<2xindex>; vector.print %v : index",
    );
    place(&mut module);
    assert_eq!(run(&module, true).0, "1\n1\n1\n");
}

#[test]
fn the_dealloc_operations_of_upstream_count_as_written_frees() {
    check(
        "NEW %a; NEW %b; NEW %forgotten; %m = arith.select %yes, %a, %b : M
         %own = bufferization.dealloc (%a, %b : M, M) if (%true, %true) retain (%m : M)
         USE %m; vector.print %own : i1; bufferization.dealloc (%m : M) if (%own)",
    );
}
