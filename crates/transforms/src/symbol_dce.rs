//! Erases the symbols that nothing can use.

use loopwright_analysis::dead_symbols;
use loopwright_ir::{Diagnostic, Module, Op, Traits};

/// Erases the private functions, globals and modules in `root` that no public symbol or other operation leads to.
pub fn symbol_dce(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    if !module.has(root, Traits::SYMBOL_TABLE) {
        let message = format!("`symbol-dce` needs a symbol table, which `{}` is not", module.name(root));
        return Err(module.error(root, message).with_help("run it on `builtin.module`"));
    }
    for symbol in dead_symbols(module, root, |_| true) {
        module.erase_op(symbol);
    }
    Ok(())
}
