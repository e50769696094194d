//! Tests of the passes: a small input, and the program that it must become.

mod canonicalize_affine;
mod canonicalize_arith;
mod canonicalize_branches;
mod canonicalize_driver;
mod canonicalize_memref;
mod canonicalize_scf;
mod cse;
mod inline;
mod lower;
mod scaling;
mod symbol_dce;

use loopwright_ir::{Diagnostic, Module, Op, ParseOptions, PrintOptions, print, verify};
use loopwright_transforms::{CanonicalizeOptions, canonicalize};

trait Pass: FnOnce(&mut Module, Op) -> Result<(), Diagnostic> {}
impl<F: FnOnce(&mut Module, Op) -> Result<(), Diagnostic>> Pass for F {}

#[track_caller]
fn parse(text: &str) -> Module {
    let options = ParseOptions { allow_unregistered: true, ..ParseOptions::default() };
    loopwright_dialects::parse(text, "test.mlir", &options).unwrap_or_else(|error| panic!("{error:?}"))
}

#[track_caller]
fn run(pass: impl Pass, input: &str) -> Module {
    let mut module = parse(input);
    let root = module.root();
    pass(&mut module, root).unwrap();
    verify(&module).unwrap();
    module
}

fn text(module: &Module) -> String {
    print(module, &PrintOptions::default())
}

/// Names and spacing in `expected` do not matter.
#[track_caller]
fn check(pass: impl Pass, input: &str, expected: &str) {
    let (actual, expected) = (text(&run(pass, input)), text(&parse(expected)));
    assert!(actual == expected, "got\n{actual}\nbut expected\n{expected}");
}

#[track_caller]
fn check_unchanged(pass: impl Pass, input: &str) {
    check(pass, input, input);
}

/// The pass with its default options, which must be enough to finish.
fn canonical(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    canonicalize(module, root, &CanonicalizeOptions { test_convergence: true, ..CanonicalizeOptions::default() })
}
