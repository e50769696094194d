//! What cannot be compiled is refused at its line, with what to do about it.

use loopwright_emit::{Entry, Options};

use crate::parse;

#[track_caller]
fn check(entry: Entry, text: &str, line: u32, message: &str, help: &str) {
    let error = loopwright_emit::c(&parse(text), &Options { entry }).unwrap_err();
    assert_eq!((error.position.map(|at| at.line), &*error.message), (Some(line), message));
    assert!(error.help.as_ref().is_some_and(|text| text.contains(help)), "{:?}", error.help);
}

#[test]
fn operations() {
    let text = "func.func @f() {\n \"tosa.abs\"() : () -> ()\n return }";
    check(Entry::Library, text, 2, "cannot compile `tosa.abs`", "tosa-to-linalg");
}

#[test]
fn types() {
    for (ty, culprit, help) in [
        ("tensor<4xf32>", "tensor<4xf32>", "--one-shot-bufferize"),
        ("memref<4xi256>", "i256", "1 to 128 bits"),
        ("vector<2xf80>", "f80", "f64"),
        ("vector<[4]xf32>", "vector<[4]xf32>", "fixed size"),
    ] {
        let text = format!("func.func @f() {{\n %0 = ub.poison : {ty}\n return }}");
        check(Entry::Library, &text, 2, &format!("cannot compile the type `{culprit}`"), help);
    }
}

#[test]
fn boundaries() {
    let text = "func.func private @g() -> (i32, i32)\n func.func @f() { %0:2 = call @g() : () -> (i32, i32)\n return }";
    check(Entry::Library, text, 1, "C cannot receive these results from an external function", "emit_c_interface");
    let text = "func.func private @\"a\\22b\"()\n func.func @f() { call @\"a\\22b\"() : () -> ()\n return }";
    check(Entry::Library, text, 1, "cannot link to an external symbol of this name", "letters");
    let text = "func.func @f(%n: index) { return }";
    check(Entry::Main(b"f".into()), text, 1, "the entry of an executable cannot take arguments", "library");
}

#[test]
fn globals() {
    let text = "memref.global @g : memref<2xi8> = dense<1> {alignment = 1073741824}
        func.func @f() { %g = memref.get_global @g : memref<2xi8>\n return }";
    check(Entry::Library, text, 1, "cannot align a global to more than 256 MiB", "`alignment`");
}
