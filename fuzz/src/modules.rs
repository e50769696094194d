//! MLIR's text: what is accepted can be printed and read again.

use loopwright_ir::{Diagnostic, Module, ParseOptions, PrintOptions};

/// Both the custom and the generic form must be read again, and mean the same.
pub fn mlir(bytes: &[u8]) -> bool {
    let Some(module) = accepted(bytes) else { return false };
    let forms = [false, true].map(|generic| PrintOptions { generic, debug_info: generic, local_scope: false });
    let [custom, generic] =
        forms.map(|options| loopwright_ir::print(&read_again(&module, &options), &PrintOptions::default()));
    assert_eq!(custom, generic);
    true
}

pub fn accepted(bytes: &[u8]) -> Option<Module> {
    parse(str::from_utf8(bytes).ok()?).ok()
}

pub fn parse(text: &str) -> Result<Module, Diagnostic> {
    loopwright_dialects::parse(text, "fuzz.mlir", &ParseOptions { allow_unregistered: true, ..Default::default() })
}

fn read_again(module: &Module, options: &PrintOptions) -> Module {
    let text = loopwright_ir::print(module, options);
    parse(&text).unwrap_or_else(|error| panic!("what was printed cannot be read: {error:?}\n{text}"))
}
