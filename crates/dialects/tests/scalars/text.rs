//! The text and the verifiers of arith, math, index, ub, llvm and vector.

use loopwright_dialects::parse;
use loopwright_ir::{Diagnostic, Module, ParseOptions, PrintOptions, print};

const ARGUMENTS: &[(&str, &str)] = &[
    ("%bool", "i1"),
    ("%byte", "i8"),
    ("%i", "i32"),
    ("%j", "i32"),
    ("%long", "i64"),
    ("%n", "index"),
    ("%half", "f16"),
    ("%x", "f32"),
    ("%y", "f32"),
    ("%double", "f64"),
    ("%v", "vector<4xf32>"),
    ("%w", "vector<4xf32>"),
    ("%ints", "vector<4xi32>"),
    ("%mask", "vector<4xi1>"),
    ("%grid", "vector<2x4xf32>"),
    ("%scalable", "vector<[4]xf32>"),
    ("%t", "tensor<?xf32>"),
    ("%m", "memref<?xf32>"),
    ("%sparse", "memref<?xf32, strided<[2]>>"),
];

/// A function with the [`ARGUMENTS`] and this body.
pub fn function(body: &str) -> Result<Module, Diagnostic> {
    let arguments: Vec<_> = ARGUMENTS.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
    parse(
        &format!("func.func @f({}) {{\n{body}\nreturn\n}}", arguments.join(", ")),
        "test.mlir",
        &ParseOptions::default(),
    )
}

/// Gives the printer's `%arg0` and its like the names in [`ARGUMENTS`].
pub fn with_argument_names(text: &str) -> String {
    let names = ARGUMENTS.iter().enumerate().rev();
    names.fold(text.to_owned(), |text, (number, (name, _))| text.replace(&format!("%arg{number}"), name))
}

#[test]
fn custom_forms_print_as_written_and_survive_the_generic_form() {
    for line in include_str!("operations.txt").lines() {
        let module = function(line).unwrap_or_else(|error| panic!("{line}: {error}"));
        let custom = print(&module, &PrintOptions::default());
        assert_eq!(with_argument_names(custom.lines().nth(2).unwrap().trim()), line);
        let generic = print(&module, &PrintOptions { generic: true, ..PrintOptions::default() });
        let again = parse(&generic, "generic.mlir", &ParseOptions::default()).unwrap();
        assert_eq!(print(&again, &PrintOptions::default()), custom);
    }
}

#[test]
fn wrong_operations_are_refused_with_the_reason() {
    for case in include_str!("errors.txt").lines() {
        let (line, reason) = case.split_once(" // ").unwrap();
        let error = function(line).err().unwrap_or_else(|| panic!("accepted: {line}"));
        assert!(error.message.contains(reason), "{line}: {error}");
        assert!(error.position.is_some(), "{line}");
    }
}
