//! Branches, loops and regions.

use std::time::Instant;

use loopwright_ir::{Module, ParseOptions};
use random_programs::buffers::Chain;

use super::{check, place};
use crate::{run, text};

/// Calls `@f`, whose body is given, on both paths.
fn on_both_paths(body: &str) -> super::Placed {
    check(&format!(
        "%x = memref.alloca() : M
         func.call @f(%yes, %x) : (i1, M) -> (); func.call @f(%no, %x) : (i1, M) -> ()
         ---- func.func private @f(%c: i1, %x: M) {{ ; {body}; return }}"
    ))
}

#[test]
fn a_buffer_is_freed_before_the_next_is_allocated() {
    assert_eq!(check("NEW %a; USE %a; NEW %b; USE %b; NEW %unused; NEW %c; USE %c").peak, 1);
}

#[test]
fn a_view_keeps_its_buffer() {
    let placed = check(
        "NEW %a; %v = memref.cast %a : M to memref<*xindex>; NEW %b; USE %b
         %w = memref.cast %v : memref<*xindex> to M; USE %w",
    );
    assert_eq!(placed.peak, 2);
}

#[test]
fn a_buffer_that_is_new_on_every_path_needs_no_flag() {
    let placed = on_both_paths(
        "cf.cond_br %c, ^a, ^b; ^a:; NEW %a; cf.br ^end(%a : M); ^b:; NEW %b; cf.br ^end(%b : M); ^end(%m: M):; USE %m",
    );
    assert!(placed.is_static() && placed.count("memref.dealloc") == 1, "{}", placed.text);
}

#[test]
fn a_buffer_that_is_new_on_one_path_needs_one_flag() {
    let placed =
        on_both_paths("cf.cond_br %c, ^a, ^end(%x : M); ^a:; NEW %a; cf.br ^end(%a : M); ^end(%m: M):; USE %m");
    assert!(placed.count("scf.if") == 1 && placed.count("memref<8xindex>, i1)") == 2, "{}", placed.text);
}

#[test]
fn a_choice_borrows_while_nothing_is_allocated() {
    for choice in [
        "%m = arith.select %c, %a, %b : M",
        "%m = scf.if %c -> M { scf.yield %a : M } else { scf.yield %x : M }",
        "cf.cond_br %c, ^end(%a : M), ^end(%b : M); ^end(%m: M):",
    ] {
        let placed = on_both_paths(&format!("NEW %a; NEW %b; USE %b; {choice}; USE %m"));
        assert!(placed.is_static() && placed.count("memref.dealloc") == 2, "{}", placed.text);
    }
}

#[test]
fn what_was_not_chosen_is_freed_before_an_allocation() {
    let placed = on_both_paths("NEW %a; NEW %b; %m = arith.select %c, %a, %b : M; NEW %d; USE %d; USE %m");
    assert_eq!(placed.peak, 2, "{}", placed.text);
}

#[test]
fn a_branch_that_does_not_use_a_buffer_frees_it_first() {
    assert_eq!(on_both_paths("NEW %a; scf.if %c { ; USE %a; } else { ; NEW %b; USE %b; }").peak, 1);
    assert_eq!(on_both_paths("NEW %a; scf.if %c { ; USE %a; NEW %b; USE %b; }").peak, 1);
    assert_eq!(on_both_paths("NEW %a; scf.if %c { ; USE %a; }").count("memref.dealloc"), 1);
}

#[test]
fn swapped_buffers_stay_static() {
    let placed = check(
        "NEW %a; NEW %b
         %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%p = %a, %q = %b) -> (M, M) {
           USE %p; NEW %t; USE %t; USE %q; scf.yield %q, %p : M, M
         }
         USE %r#0; NEW %d; NEW %e; USE %d; USE %e; USE %r#0",
    );
    assert!(placed.is_static() && placed.peak == 3, "{}", placed.text);
}

#[test]
fn a_loop_may_replace_a_buffer_that_is_still_needed_afterwards() {
    for trips in ["%c0", "%c1", "%c4"] {
        let placed = check(&format!(
            "NEW %a
             %r = scf.for %i = %c0 to {trips} step %c1 iter_args(%p = %a) -> M {{ ; USE %p; NEW %n; scf.yield %n : M }}
             USE %a; USE %r"
        ));
        assert!(placed.peak <= 2 && placed.count("-> (memref<8xindex>, i1)") == 1, "{}", placed.text);
    }
}

#[test]
fn an_irreducible_loop_is_entered_either_way() {
    let placed = on_both_paths(
        "%one = arith.constant 1 : index; %four = arith.constant 4 : index; NEW %a
         cf.cond_br %c, ^left(%one, %a : index, M), ^right(%one, %x : index, M)
         ^left(%i: index, %l: M):; USE %l; NEW %n; cf.br ^right(%i, %n : index, M)
         ^right(%j: index, %r: M):; USE %r; %next = arith.addi %j, %one : index
         %again = arith.cmpi slt, %next, %four : index; cf.cond_br %again, ^left(%next, %r : index, M), ^end; ^end:",
    );
    assert_eq!(placed.peak, 1);
}

#[test]
fn blocks_that_are_never_reached_pass_flags_too() {
    on_both_paths(
        "cf.cond_br %c, ^a, ^end(%x : M); ^dead:; NEW %d; cf.br ^end(%d : M)
         ^a:; NEW %a; cf.br ^end(%a : M); ^end(%m: M):; USE %m",
    );
}

#[test]
fn a_parallel_loop_may_reduce_buffers() {
    check(
        "NEW %init
         %r = scf.parallel (%i) = (%c0) to (%c3) step (%c1) init (%init) -> M {
           NEW %own; scf.reduce(%own : M) { ^bb0(%a: M, %b: M):; NEW %both; scf.reduce.return %both : M }
         }
         USE %r",
    );
}

fn parsed(chain: Chain, length: usize) -> Module {
    loopwright_dialects::parse(&chain.generate(length), "chain.mlir", &ParseOptions::default()).unwrap()
}

#[test]
fn a_chain_keeps_two_buffers_alive() {
    for chain in Chain::ALL {
        let mut module = parsed(chain, 20);
        place(&mut module);
        let (output, heap) = run(&module, true);
        assert_eq!((output.as_str(), heap.peak_bytes), ("7\n", 2 * Chain::BYTES as u64), "{chain:?}");
        assert!(!text(&module).contains("extract_aligned_pointer"));
    }
}

#[test]
fn a_chain_takes_linear_time() {
    let seconds = |chain, length| {
        let (mut module, start) = (parsed(chain, length), Instant::now());
        place(&mut module);
        start.elapsed().as_secs_f64()
    };
    for chain in Chain::ALL {
        // Quadratic work would take 400 times as long. A busy machine gets further tries.
        assert!((0..3).any(|_| seconds(chain, 2000) < 100.0 * seconds(chain, 100)), "{chain:?}");
    }
}
