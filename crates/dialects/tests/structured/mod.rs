//! The text and the verifiers of affine and scf.

use loopwright_dialects::affine::{Role, Roles};
use loopwright_dialects::parse;
use loopwright_ir::{Diagnostic, Module, ParseOptions, PrintOptions, print};

fn read(text: &str) -> Result<Module, Diagnostic> {
    parse(text, "test.mlir", &ParseOptions { allow_unregistered: true, ..ParseOptions::default() })
}

fn function(body: &str) -> Result<Module, Diagnostic> {
    read(&format!("func.func @f(%m: memref<?xf32>, %n: index, %c: i1, %x: f32) {{ {body}\n return }}"))
}

#[test]
fn every_form_is_printed_as_it_was_read() {
    let text = include_str!("forms.mlir");
    let generic = print(&read(text).unwrap(), &PrintOptions { generic: true, ..PrintOptions::default() });
    for input in [text, &generic] {
        assert_eq!(print(&read(input).unwrap(), &PrintOptions::default()), text);
    }
}

/// Each case is a line of operations, and a part of the error that it must give.
#[test]
fn faults_are_named() {
    for case in include_str!("errors.txt").split("\n\n") {
        let (body, expected) = case.trim().split_once("\n=> ").unwrap();
        let Err(error) = function(body) else { panic!("accepted: {body}") };
        assert!(error.message.contains(expected) && error.position.is_some(), "{body}\ngave: {error}");
    }
}

#[test]
fn roles_follow_from_definitions() {
    let cases = [
        ("arith.constant 1 : index", Role::Symbol),
        ("arith.muli %n, %n : index", Role::Symbol),
        ("arith.divsi %n, %two : index", Role::Symbol),
        ("arith.divsi %two, %n : index", Role::Neither),
        ("memref.dim %m, %zero : memref<?xf32>", Role::Symbol),
        ("memref.dim %local, %zero : memref<?x?xf32>", Role::Symbol),
        ("memref.dim %local, %one : memref<?x?xf32>", Role::Neither),
        ("tensor.dim %t, %zero : tensor<?xf32>", Role::Symbol),
        ("tensor.dim %t, %i : tensor<?xf32>", Role::Neither),
        ("affine.min affine_map<(d0) -> (d0, 1)>(%n)", Role::Symbol),
        ("affine.apply affine_map<(d0) -> (d0)>(%n)", Role::Symbol),
        ("affine.apply affine_map<(d0) -> (d0)>(%i)", Role::Dimension),
        ("affine.linearize_index [%i, %n] by (4) : index", Role::Dimension),
        ("arith.addi %i, %n : index", Role::Neither),
        ("\"shape.rank\"() : () -> index", Role::Neither),
    ];
    for (definition, role) in cases {
        let module = function(&format!(
            "%zero = arith.constant 0 : index  %one = arith.constant 1 : index  %two = arith.constant 2 : index
             %t = tensor.empty(%n) : tensor<?xf32>
             affine.for %i = 0 to 4 {{ %local = memref.alloc(%n, %i) : memref<?x?xf32>  %value = {definition} }}"
        ));
        let module = module.unwrap();
        let mut values = module.descendants(module.root()).into_iter().flat_map(|op| module.results(op));
        assert_eq!(Roles::default().of(&module, *values.next_back().unwrap()), role, "{definition}");
    }
}

#[test]
fn a_size_from_an_unknown_upstream_operation_may_be_a_bound() {
    function(r#"affine.for %i = 0 to 4 { %size = "shape.rank"() : () -> index  affine.for %j = 0 to %size {} }"#)
        .unwrap();
}

/// Without memory this takes exponential time, and with a fresh one for each use, quadratic time.
#[test]
fn long_chains_of_symbols_are_checked_once() {
    let link = |n: usize| {
        format!("%v{0} = arith.addi %v{n}, %v{n} : index  affine.store %x, %m[symbol(%v{0})] : memref<?xf32>\n", n + 1)
    };
    let chain: String = (0..20_000).map(link).collect();
    function(&format!("affine.for %i = 0 to 4 {{ %v0 = arith.addi %n, %n : index {chain} }}")).unwrap();
}
