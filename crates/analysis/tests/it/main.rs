//! Tests of the analyses, on operations of the real dialects.

mod alias;

use loopwright_analysis::{CallGraph, effects, is_pure, is_speculatable, is_trivially_dead};
use loopwright_ir::definition::EffectKind;
use loopwright_ir::{Module, Op, ParseOptions};

fn parse(text: &str) -> Module {
    let options = ParseOptions { allow_unregistered: true, ..ParseOptions::default() };
    loopwright_dialects::parse(text, "test.mlir", &options).unwrap_or_else(|error| panic!("{error:?}"))
}

fn marked(module: &Module) -> Op {
    module.descendants(module.root()).into_iter().find(|&op| module.attributes(op).get("test.here").is_some()).unwrap()
}

#[test]
fn effects_include_regions() {
    // Whether it is pure, speculatable and dead.
    let cases = [
        ("%r = arith.addi %x, %x {test.here} : i32", [true, true, true]),
        ("%r = arith.divsi %x, %x {test.here} : i32", [true, false, true]),
        ("%r = memref.load %m[] {test.here} : memref<i32>", [false, false, true]),
        ("%r = memref.alloc() {test.here} : memref<i32>", [false, false, true]),
        ("scf.if %c { %r = arith.addi %x, %x : i32 } {test.here}", [true, true, true]),
        ("scf.if %c { memref.store %x, %m[] : memref<i32> } {test.here}", [false, false, false]),
        ("scf.while : () -> () { scf.condition(%c) } do { scf.yield } attributes {test.here}", [true, false, true]),
        ("cf.assert %c, \"no\" {test.here}", [false, false, false]),
        ("\"test.unknown\"() {test.here} : () -> ()", [false, false, false]),
    ];
    for (line, expected) in cases {
        let module = parse(&format!("func.func @f(%c: i1, %x: i32, %m: memref<i32>) {{ {line} \n return }}"));
        let actual = [is_pure, is_speculatable, is_trivially_dead].map(|question| question(&module, marked(&module)));
        assert_eq!(actual, expected, "{line}");
    }
}

#[test]
fn effects_name_their_memrefs() {
    let module = parse(
        "func.func @f(%c: i1, %a: memref<i32>, %b: memref<i32>) {
            scf.if %c { memref.copy %a, %b : memref<i32> to memref<i32> } {test.here}
            return
        }",
    );
    let op = marked(&module);
    let &[_, a, b] = module.arguments(module.parent_block(op).unwrap()) else { panic!("three arguments") };
    assert_eq!(effects(&module, op), Some(vec![EffectKind::Read.on(a), EffectKind::Write.on(b)]));
}

#[test]
fn callees_come_before_callers() {
    let module = parse(
        "func.func @main() { call @even() : () -> ()  call @again() : () -> ()  return }
         func.func @even() { call @odd() : () -> ()  return }
         func.func @odd() { call @even() : () -> ()  %f = constant @leaf : () -> ()  return }
         func.func @again() { call @again() : () -> ()  call @leaf() : () -> ()  return }
         func.func private @leaf()",
    );
    let name = |&op: &Op| String::from_utf8_lossy(module.symbol_name(op).unwrap());
    let components = CallGraph::new(&module, module.root()).bottom_up();
    let described =
        components.iter().map(|it| (it.members.iter().map(name).collect::<Vec<_>>().join(" "), it.is_cycle));
    let expected = [("leaf", false), ("even odd", true), ("again", true), ("main", false)];
    assert_eq!(described.collect::<Vec<_>>(), expected.map(|(names, is_cycle)| (names.to_owned(), is_cycle)));
}
