//! The text, the verifiers, the builders and the folds of memref.

use loopwright_dialects::memref::{CollapseShape, ExpandShape, Mixed, ReinterpretCast, Slice, SubView, Transpose};
use loopwright_dialects::{func::Func, parse};
use loopwright_ir::definition::Folded;
use loopwright_ir::{Builder, Diagnostic, Module, Op, ParseOptions, PrintOptions, print, verify};

const ARGUMENTS: [(&str, &str); 8] = [
    ("%i", "index"),
    ("%x", "f32"),
    ("%row", "memref<?xf32>"),
    ("%grid", "memref<4x6xf32>"),
    ("%gaps", "memref<4x6xf32, strided<[8, 1]>>"),
    ("%bytes", "memref<64xi8>"),
    ("%any", "memref<*xf32>"),
    ("%shape", "memref<2xindex>"),
];

/// A function with the [`ARGUMENTS`] and this body, in which `;` ends a line. It follows the global `@g`.
fn function(body: &str) -> Result<Module, Diagnostic> {
    let arguments = ARGUMENTS.map(|(name, ty)| format!("{name}: {ty}")).join(", ");
    let body = body.replace(';', "\n");
    let text = format!("memref.global @g : memref<2xf32>\nfunc.func @f({arguments}) {{\n{body}\nreturn\n}}");
    parse(&text, "test.mlir", &ParseOptions::default())
}

/// The function and its `return`.
fn parts(module: &Module) -> (Func, Op) {
    let function: Func = module.children(module.root()).find_map(|op| module.cast(op)).unwrap();
    (function, module.terminator(function.entry_block(module).unwrap()))
}

#[test]
fn custom_forms_print_as_written_and_survive_the_generic_form() {
    for line in include_str!("operations.txt").lines() {
        let module = function(line).unwrap_or_else(|error| panic!("{line}: {error}"));
        let custom = print(&module, &PrintOptions::default());
        let body: Vec<&str> = custom.lines().skip(3).map(str::trim).take_while(|&line| line != "return").collect();
        let names = ARGUMENTS.iter().enumerate();
        assert_eq!(names.fold(body.join("; "), |text, (at, (name, _))| text.replace(&format!("%arg{at}"), name)), line);
        let generic = print(&module, &PrintOptions { generic: true, ..PrintOptions::default() });
        let again = parse(&generic, "generic.mlir", &ParseOptions::default()).unwrap();
        assert_eq!(print(&again, &PrintOptions::default()), custom);
    }
}

#[test]
fn globals_print_as_written() {
    for line in [
        "memref.global @a : memref<f32>",
        "memref.global \"private\" @a : memref<2xf32> = uninitialized",
        "memref.global \"private\" constant @a : memref<2xi8> = dense<[1, 2]> {alignment = 16 : i64}",
    ] {
        let module = parse(line, "test.mlir", &ParseOptions::default()).unwrap();
        assert_eq!(print(&module, &PrintOptions::default()).lines().nth(1).unwrap().trim(), line);
    }
}

#[test]
fn wrong_operations_are_refused_with_the_reason() {
    for case in include_str!("errors.txt").lines() {
        let (line, reason) = case.split_once(" // ").unwrap();
        let error = function(line).err().unwrap_or_else(|| panic!("accepted: {line}"));
        assert!(error.message.contains(reason) && error.position.is_some(), "{line}: {error}");
    }
}

#[test]
fn the_last_operation_folds() {
    for case in include_str!("folds.txt").lines() {
        let (line, expected) = case.split_once(" => ").unwrap();
        let module = function(line).unwrap_or_else(|error| panic!("{line}: {error}"));
        let (function, end) = parts(&module);
        let op = module.previous_op(end).unwrap();
        let constants: Vec<_> = module.operands(op).iter().map(|&operand| module.constant(operand)).collect();
        let folded = match module.def(op).unwrap().fold.unwrap()(&module, op, &constants).as_deref() {
            Some([Folded::Value(value)]) => {
                ARGUMENTS[function.arguments(&module).iter().position(|argument| argument == value).unwrap()].0.into()
            }
            Some([Folded::Constant(constant)]) => constant.to_string(),
            _ => "stays".into(),
        };
        assert_eq!(folded, expected, "{line}");
    }
}

#[test]
fn builders_infer_the_types_that_the_verifier_wants() {
    let mut module = function("").unwrap();
    let (function, end) = parts(&module);
    let (i, grid) = (Mixed::Dynamic(function.arguments(&module)[0]), function.arguments(&module)[3]);
    let builder = &mut Builder::before(&mut module, end);
    let slice =
        Slice { offsets: vec![1.into(), 0.into()], sizes: vec![i, 6.into()], strides: vec![1.into(), 1.into()] };
    let rows = SubView::build(builder, grid, &slice);
    let split = ExpandShape::build(builder, rows, &[vec![0], vec![1, 2]], &[i, 2.into(), 3.into()]);
    let built = [
        rows,
        split,
        CollapseShape::build(builder, split, &[vec![0, 1], vec![2]]),
        Transpose::build(builder, split, &[2, 0, 1]),
        ReinterpretCast::build(builder, rows, i, &[5.into()], &[2.into()]),
    ];
    verify(&module).unwrap();
    let expected = [
        "memref<?x6xf32, strided<[6, 1], offset: 6>>",
        "memref<?x2x3xf32, strided<[6, 3, 1], offset: 6>>",
        "memref<?x3xf32, strided<[3, 1], offset: 6>>",
        "memref<3x?x2xf32, strided<[1, 6, 3], offset: 6>>",
        "memref<5xf32, strided<[2], offset: ?>>",
    ];
    assert_eq!(built.map(|value| module.ty(value).to_string()), expected);
}
