//! The alias analysis. Values are found by their names in the text.

use std::fmt::Write;

use loopwright_analysis::Alias::{May, Must, No};
use loopwright_analysis::{Aliases, Arguments, Usage};
use loopwright_ir::{Module, Value};

use super::marked;

/// `M` stands for a memref type.
fn parse(text: &str) -> Module {
    super::parse(&text.replace('M', "memref<8xi32>"))
}

fn named(module: &Module, name: &str) -> Value {
    let values = module.descendants(module.root()).into_iter().flat_map(|op| {
        module.child_blocks(op).flat_map(|block| module.arguments(block)).chain(module.results(op)).copied()
    });
    values.into_iter().find(|&value| module.value_name(value) == Some(name)).unwrap_or_else(|| panic!("no %{name}"))
}

fn pair(module: &Module, names: &str) -> (Value, Value) {
    let (first, second) = names.split_once(' ').unwrap();
    (named(module, first), named(module, second))
}

#[test]
fn memrefs_are_traced_to_their_origins() {
    let module = parse(
        "memref.global @g : M
         memref.global @h : M
         func.func private @external() -> M
         func.func private @second(%x: M, %y: M) -> (M, M) {
           %new = memref.alloc() : M
           return %y, %new : M, M
         }
         func.func @f(%p: M, %q: M, %c: i1, %box: memref<M>) {
           %a = memref.alloc() : M
           %b = memref.alloca() : M
           %stored = memref.alloc() : M
           memref.store %stored, %box[] : memref<M>
           %loaded = memref.load %box[] : memref<M>
           %cast = memref.cast %a : M to memref<?xi32>
           %low = memref.subview %a[0] [4] [1] : M to memref<4xi32, strided<[1]>>
           %high = memref.subview %a[4] [4] [1] : M to memref<4xi32, strided<[1], offset: 4>>
           %either = arith.select %c, %a, %p : M
           %g = memref.get_global @g : M
           %again = memref.get_global @g : M
           %h = memref.get_global @h : M
           %same, %fresh = func.call @second(%a, %b) : (M, M) -> (M, M)
           %foreign = func.call @external() : () -> M
           cf.cond_br %c, ^end(%a, %a : M, M), ^end(%a, %b : M, M)
         ^end(%only: M, %both: M):
           return
         }",
    );
    let aliases = Aliases::new(&module, Arguments::MayOverlap);
    // Of allocations, and of memory.
    let cases = [
        ("a b", No, No),
        ("a p", No, No),
        ("p q", May, May),
        ("p g", May, May),
        ("g h", No, No),
        ("g again", Must, Must),
        ("a cast", Must, Must),
        ("a low", Must, May),
        ("low high", Must, No),
        ("either a", May, May),
        ("either q", May, May),
        ("either b", No, No),
        ("loaded stored", May, May),
        ("loaded a", No, No),
        ("same b", Must, May),
        ("same a", No, No),
        ("fresh p", No, No),
        ("foreign p", May, May),
        ("foreign b", No, No),
        ("only a", Must, May),
        ("both a", May, May),
        ("both p", No, No),
    ];
    for (names, allocation, memory) in cases {
        let (a, b) = pair(&module, names);
        for (a, b) in [(a, b), (b, a)] {
            assert_eq!(
                (aliases.allocation(&module, a, b), aliases.memory(&module, a, b)),
                (allocation, memory),
                "{names}"
            );
        }
    }
}

#[test]
fn carried_buffers_differ_at_each_moment_but_overlap_between_iterations() {
    let module = parse(
        "func.func @f(%n: index, %p: M) {
           %a = memref.alloc() : M
           %b = memref.alloc() : M
           %left, %right, %last, %before = scf.for %i = %n to %n step %n iter_args(%x = %a, %y = %b, %old = %p, %older = %p)
               -> (M, M, M, M) {
             %new = memref.alloc() : M
             scf.yield %y, %x, %new, %old : M, M, M, M
           }
           return
         }",
    );
    let aliases = Aliases::new(&module, Arguments::MayOverlap);
    for (names, allocation) in [("x y", No), ("left right", No), ("old new", No), ("x a", May), ("old older", May)] {
        let (a, b) = pair(&module, names);
        assert_eq!(aliases.allocation(&module, a, b), allocation, "{names}");
        assert!(aliases.may_overlap(&module, a, b), "{names}");
    }
}

#[test]
fn arguments_overlap_where_a_call_makes_them() {
    let module = parse(
        "memref.global @g : M
         func.func @inner(%i: M, %j: M, %k: M) {
           %seen = memref.get_global @g : M
           return
         }
         func.func @outer(%p: M, %q: M, %r: M) {
           func.call @inner(%p, %q, %r) : (M, M, M) -> ()
           return
         }
         func.func @rotating(%u: M, %v: M, %w: M) {
           func.call @rotating(%v, %w, %u) : (M, M, M) -> ()
           return
         }
         func.func @halves(%x: memref<4xi32, strided<[1]>>, %y: memref<4xi32, strided<[1], offset: 4>>) { return }
         func.func @taken(%s: M, %t: M) { return }
         func.func @main() {
           %a = memref.alloc() : M
           %g = memref.get_global @g : M
           func.call @outer(%a, %a, %g) : (M, M, M) -> ()
           func.call @rotating(%a, %a, %g) : (M, M, M) -> ()
           %low = memref.subview %a[0] [4] [1] : M to memref<4xi32, strided<[1]>>
           %high = memref.subview %a[4] [4] [1] : M to memref<4xi32, strided<[1], offset: 4>>
           func.call @halves(%low, %high) : (memref<4xi32, strided<[1]>>, memref<4xi32, strided<[1], offset: 4>>) -> ()
           %f = func.constant @taken : (M, M) -> ()
           return
         }",
    );
    let aliases = Aliases::new(&module, Arguments::AsCalled);
    let cases = [
        ("i j", true),
        ("i k", false),
        ("k seen", true),
        ("i seen", false),
        ("v w", true),
        ("s t", true),
        ("x y", true),
    ];
    for (names, expected) in cases {
        let (a, b) = pair(&module, names);
        assert_eq!([(a, b), (b, a)].map(|(a, b)| aliases.may_overlap(&module, a, b)), [expected; 2], "{names}");
    }
}

#[test]
fn calls_touch_what_their_callees_do() {
    let text = |callee: &str| {
        format!(
            "memref.global @g : M
             func.func private @external(M, M)
             func.func @copy(%from: M, %to: M) {{
               memref.copy %from, %to : M to M
               return
             }}
             func.func @f() {{
               %a = memref.alloc() : M
               %b = memref.alloc() : M
               %other = memref.alloc() : M
               %g = memref.get_global @g : M
               func.call @{callee}(%a, %b) {{test.here}} : (M, M) -> ()
               return
             }}"
        )
    };
    let (none, all) = (Usage::empty(), Usage::TOUCHED);
    for (callee, expected) in [("copy", [Usage::READ, Usage::WRITTEN, none, none]), ("external", [all, all, none, all])]
    {
        let module = parse(&text(callee));
        let (aliases, call) = (Aliases::new(&module, Arguments::AsCalled), marked(&module));
        assert_eq!(
            ["a", "b", "other", "g"].map(|name| aliases.effects_on(&module, call, named(&module, name))),
            expected
        );
        assert_eq!(aliases.touches_world(&module, call), callee == "external");
    }
}

#[test]
fn memrefs_with_many_origins_stay_apart_from_the_rest() {
    let mut text = "func.func @f(%c: i1, %p: M) {\n%apart = memref.alloc() : M\n%s0 = memref.alloc() : M\n".to_owned();
    for link in 1..=2000 {
        writeln!(text, "%a{link} = memref.alloc() : M\n%s{link} = arith.select %c, %s{}, %a{link} : M", link - 1)
            .unwrap();
    }
    let module = parse(&(text + "return }"));
    let aliases = Aliases::new(&module, Arguments::MayOverlap);
    for (names, expected) in [("s2000 s0", May), ("s2000 apart", No), ("s2000 p", No), ("s1999 a2000", No)] {
        let (a, b) = pair(&module, names);
        assert_eq!(aliases.allocation(&module, a, b), expected, "{names}");
    }
}
