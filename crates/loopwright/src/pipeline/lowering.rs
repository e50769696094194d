//! Takes tensors, `linalg`, and the richer vector and complex operations down to what the optimiser and the back ends know.

use loopwright_ir::Module;
use loopwright_transforms::{
    Boundaries, BufferizeOptions, LoopKind, bufferize, convert_linalg_to_loops, lower_complex, lower_vectors,
};

use super::verify_after;
use crate::failure::Result;

/// Does nothing to a module that has none of them.
pub fn lower_to_loops(module: &mut Module) -> Result<()> {
    let (root, mut changes) = (module.root(), Vec::new());
    module.watch(&mut changes, |module| {
        bufferize(module, root, &BufferizeOptions { boundaries: Boundaries::Program, allow_unknown_ops: false })?;
        convert_linalg_to_loops(module, root, LoopKind::Scf)?;
        lower_vectors(module, root)?;
        lower_complex(module, root)
    })?;
    if changes.is_empty() { Ok(()) } else { verify_after("lowering to loops", module) }
}
