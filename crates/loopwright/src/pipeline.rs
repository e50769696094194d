//! The steps that commands share.

use loopwright_ir::{Diagnostic, Module};

use crate::failure::Result;

/// Verifies a module that was valid before `stage`, so that a mistake of ours never becomes wrong code.
pub fn verify_after(stage: &str, module: &Module) -> Result<()> {
    loopwright_ir::verify(module).map_err(|invalid| {
        Diagnostic { message: format!("{stage} made invalid IR: {}", invalid.message), ..invalid }
            .with_help("this is a bug in Loopwright: please report it, with the input")
    })
}
