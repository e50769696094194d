//! Inlining, and the calls that must stay.

use loopwright_ir::{Diagnostic, Module, Op};
use loopwright_transforms::InlineOptions;

use crate::{check, check_unchanged, run, text};

fn inline(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    loopwright_transforms::inline(module, root, &InlineOptions::default())
}

fn calls_left(input: &str) -> usize {
    text(&run(inline, input)).matches("call @").count()
}

#[test]
fn calls_fold_away_through_function_values() {
    check(
        inline,
        "func.func @main() -> i32 {
            %three = arith.constant 3 : i32
            %f = constant @square : (i32) -> i32
            %r = call @apply(%f, %three) : ((i32) -> i32, i32) -> i32
            return %r : i32
        }
        func.func private @apply(%f: (i32) -> i32, %x: i32) -> i32 {
            %r = call_indirect %f(%x) : (i32) -> i32
            return %r : i32
        }
        func.func private @square(%x: i32) -> i32 { %r = arith.muli %x, %x : i32  return %r : i32 }",
        "func.func @main() -> i32 { %nine = arith.constant 9 : i32  return %nine : i32 }",
    );
}

const BRANCHING: &str = "func.func private @effect()
    func.func private @g(%c: i1, %x: i32, %y: i32) -> i32 {
        cf.cond_br %c, ^a, ^b
    ^a: call @effect() : () -> ()
        return %x : i32
    ^b: return %y : i32
    }";

#[test]
fn returns_become_branches() {
    let caller = "func.func @f(%c: i1, %x: i32, %y: i32) -> i32 {
        %r = call @g(%c, %y, %x) : (i1, i32, i32) -> i32
        %s = arith.addi %r, %x : i32
        return %s : i32
    }";
    let expected = "func.func private @effect()
    func.func @f(%c: i1, %x: i32, %y: i32) -> i32 {
        cf.cond_br %c, ^a, ^end(%x : i32)
    ^a: call @effect() : () -> ()
        cf.br ^end(%y : i32)
    ^end(%r: i32): %s = arith.addi %r, %x : i32
        return %s : i32
    }";
    check(inline, &format!("{BRANCHING} {caller}"), expected);
}

#[test]
fn blocks_do_not_enter_a_structured_loop() {
    let caller = "func.func @f(%c: i1, %x: i32) {
        affine.for %i = 0 to 4 { %r = func.call @g(%c, %x, %x) : (i1, i32, i32) -> i32 }
        return
    }";
    check_unchanged(inline, &format!("{BRANCHING} {caller}"));
}

#[test]
fn recursive_marked_and_unknown_callees_stay() {
    check_unchanged(
        inline,
        "func.func private @a() { call @b() : () -> ()  return }
         func.func private @b() { call @a() : () -> ()  return }
         func.func private @marked() attributes {no_inline} { return }
         func.func private @plain() { return }
         func.func private @unknown() { \"test.op\"() : () -> ()  return }
         func.func @main() {
            call @a() : () -> ()
            call @marked() : () -> ()
            call @plain() {no_inline} : () -> ()
            call @unknown() : () -> ()
            return
         }",
    );
}

#[test]
fn affine_symbols_stay_symbols() {
    let program = |bound: &str| {
        format!(
            "func.func private @fill(%m: memref<?xindex>, %n: index) {{
                affine.for %i = 0 to %n {{ affine.store %i, %m[%i] : memref<?xindex> }}
                return
            }}
            func.func @f(%m: memref<?xindex>, %n: index) {{
                affine.for %i = 0 to 4 {{
                    %loaded = affine.load %m[%i] : memref<?xindex>
                    func.call @fill(%m, {bound}) : (memref<?xindex>, index) -> ()
                }}
                return
            }}"
        )
    };
    assert_eq!(calls_left(&program("%n")), 0);
    check_unchanged(inline, &program("%loaded"));
}

#[test]
fn stack_buffers_do_not_pile_up() {
    let program = |size: usize, body: &str| {
        let body = body.replace("CALL", "func.call @g() : () -> ()");
        format!(
            "func.func private @use(memref<{size}xi8>)
             func.func private @g() {{
                %m = memref.alloca() : memref<{size}xi8>
                call @use(%m) : (memref<{size}xi8>) -> ()
                return
             }}
             func.func @f(%c: i1) {{ {body} return }}"
        )
    };
    assert!(!text(&run(inline, &program(16, "CALL"))).contains("@g"));
    check_unchanged(inline, &program(16, "affine.for %i = 0 to 9 { CALL }"));
    check_unchanged(inline, &program(16, "cf.br ^loop  ^loop: CALL  cf.cond_br %c, ^loop, ^end  ^end:"));
    check_unchanged(inline, &program(1 << 20, "CALL CALL"));
}

#[test]
fn on_request_only_calls_in_loops_are_inlined() {
    let options = InlineOptions { only_in_loops: true, ..InlineOptions::default() };
    let leaf = "func.func private @effect()  func.func private @leaf() { call @effect() : () -> ()  return }";
    let caller = |callee: &str| {
        format!(
            "func.func @f() {{
                call @leaf() : () -> ()
                affine.for %i = 0 to 4 {{ func.call {callee}() : () -> () }}
                return
            }}"
        )
    };
    check(
        |module: &mut Module, root: Op| loopwright_transforms::inline(module, root, &options),
        &format!("{leaf} func.func private @middle() {{ call @leaf() : () -> ()  return }} {}", caller("@middle")),
        &format!("{leaf} {}", caller("@effect")),
    );
}

#[test]
fn doubling_calls_do_not_explode() {
    let level = |n| format!("func.func @f{}() {{ call @f{n}() : () -> ()  call @f{n}() : () -> ()  return }}\n", n + 1);
    let program = format!("func.func private @f0()\n{}", (0..60).map(level).collect::<String>());
    assert!(calls_left(&program) < 60_000);
}
