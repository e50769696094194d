//! Brings a detached region into the form that the model reads.
//!
//! Afterwards its loops are `scf.for` without results, and each memref is an argument or a scalar variable that is
//! only loaded from and stored to.

mod branches;
mod demote;
mod variables;
mod views;

use loopwright_dialects::func;
use loopwright_ir::{Diagnostic, Module, OpView};
use loopwright_transforms::{cse, lower_affine, make_loops_sequential};

pub use variables::{is_confined, is_variable};
pub use views::Arrangement;

use crate::Obstacle;
use crate::rewrite::{hoist_invariants, remove_dead_code};

/// Returns how each argument is to be passed.
pub fn prepare(module: &mut Module, function: func::Func) -> Result<Vec<Arrangement>, Obstacle> {
    let root = function.op();
    lower_affine(module, root)?;
    make_loops_sequential(module, root)?;
    views::fold(module, root);
    remove_dead_code(module, root);
    views::check_uses(module, function)?;
    // With all constants in one place, equal subscripts become equal values.
    for op in module.children(root).collect::<Vec<_>>() {
        hoist_invariants(module, op);
    }
    cse(module, root)?;
    branches::make_selections(module, root);
    demote::demote(module, root)?;
    variables::simplify(module, root);
    remove_dead_code(module, root);
    Ok(views::arrange_arguments(module, function))
}

impl From<Diagnostic> for Obstacle {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { reason: diagnostic.message, position: diagnostic.position, advice: diagnostic.help }
    }
}
