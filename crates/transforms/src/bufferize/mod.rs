//! Bufferisation: gives each tensor a buffer, and changes that in place wherever no later read can tell.
//!
//! | Step | Module | What it does |
//! |---|---|---|
//! | 1 | `roles` | Says what each operation does with a tensor operand |
//! | 2 | `decide`, `conflicts`, `flow`, `results` | Chooses the operands to copy, in callees first |
//! | 3 | `layouts` | Finds the tensors that may be slices, whose memrefs need strides |
//! | 4 | `rewrite`, `operations` | Makes the copies, and puts each operation's counterpart on memrefs in its place |

mod conflicts;
mod decide;
mod flow;
mod functions;
mod layouts;
mod lending;
mod operations;
mod order;
mod results;
mod rewrite;
mod roles;

use loopwright_dialects::advice;
use loopwright_ir::{Diagnostic, Module, Op};

use crate::canonicalize::erase_unreachable_blocks;
use crate::lower::decompose_tensor_ops;
use functions::Functions;
pub use layouts::buffer_type;
pub use lending::settle_lent_buffers;
use roles::Roles;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferizeOptions {
    pub boundaries: Boundaries,
    /// Whether an unknown operation keeps its tensors, behind `to_tensor` and `to_buffer`, and is no error.
    pub allow_unknown_ops: bool,
}

/// What becomes of the tensors in the types of functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Boundaries {
    /// They stay tensors.
    #[default]
    Kept,
    /// Arguments take any strides, and results have the identity layout where that needs no copy.
    Inferred,
    Strided,
    Identity,
    /// What other code can call takes and gives the identity layout, and leaves its arguments as they are. Each other
    /// function gets the layouts that its calls need.
    Program,
}

/// Replaces the tensors in the functions under `root` by memrefs. It frees none of them.
pub fn bufferize(module: &mut Module, root: Op, options: &BufferizeOptions) -> Result<(), Diagnostic> {
    if !has_tensors(module, root) {
        return Ok(());
    }
    check_types(module, root)?;
    erase_unreachable_blocks(module, root);
    settle_lent_buffers(module, root);
    decompose_tensor_ops(module, root)?;
    let mut functions = Functions::new(module, root, options.boundaries);
    let roles = Roles::new(module, root, &functions);
    if !options.allow_unknown_ops
        && let Some(&op) = roles.foreign().iter().find(|&&op| !functions.is_boundary(module, op))
    {
        return Err(advice::cannot("bufferise", module, op));
    }
    let plan = decide::plan(module, &roles, &mut functions);
    let strided = layouts::strided_values(module, root, &roles, &functions, &plan);
    rewrite::rewrite(module, root, &roles, &functions, &plan, &strided)
}

/// Whether a value under `root`, or the type of a function, is or mentions a tensor.
pub fn has_tensors(module: &Module, root: Op) -> bool {
    crate::retype::mentions(module, root, |ty| ty.is_tensor()).is_some()
}

fn check_types(module: &Module, root: Op) -> Result<(), Diagnostic> {
    let is_sparse = |ty: loopwright_ir::Type| match ty.kind() {
        loopwright_ir::TypeKind::Tensor { encoding: Some(loopwright_ir::Attribute::Opaque(text, _)), .. } => {
            text.0.starts_with("sparse_tensor")
        }
        _ => false,
    };
    let Some(op) = crate::retype::mentions(module, root, is_sparse) else { return Ok(()) };
    let error = module.error(op, "cannot bufferise a sparse tensor");
    Err(error.with_help(advice::for_name("sparse_tensor.").unwrap_or_default()))
}
