//! Takes tensors, `linalg`, complex numbers and the richer vector operations down to what the back ends know.

use loopwright_ir::Module;
use loopwright_transforms::{
    Boundaries, BufferizeOptions, CanonicalizeOptions, InlineOptions, LoopKind, bufferize, canonicalize,
    convert_linalg_to_loops, fuse_tensor_ops, inline, lower_complex, lower_vectors, settle_lent_buffers,
};

use super::verify_after;
use crate::failure::Result;

/// What `-O3` does while there are tensors. Front ends write many small functions, across which nothing would fuse.
pub fn optimise_tensors(module: &mut Module) -> Result<()> {
    let root = module.root();
    settle_lent_buffers(module, root);
    inline(module, root, &InlineOptions::default())?;
    canonicalize(module, root, &CanonicalizeOptions::default())?;
    fuse_tensor_ops(module, root)?;
    verify_after("fusing tensor operations", module)
}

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
