//! Brings a detached region into the form that the model reads.
//!
//! Afterwards its loops are `scf.for` without results, and each memref is an argument or a scalar variable that is
//! only loaded from and stored to.

mod address;
mod branches;
mod demote;
mod fits;
mod shape;
mod sites;
mod terms;
mod unroll;
mod variables;
mod views;
mod windows;

use loopwright_dialects::{func, llvm};
use loopwright_ir::{Diagnostic, Module, Op, OpView, Position};
use loopwright_transforms::{lower_affine, make_loops_sequential};

pub use branches::make_selections;
pub use fits::rough_quotient;
pub use sites::POINTER_BYTES;
pub use variables::{is_confined, is_variable};
pub use views::Arrangement;
pub use windows::{Pointers, Watched, Window, Windows};

use crate::Obstacle;
use crate::region::is_loop;
use crate::rewrite::{forward_stores, remove_dead_code, tidy};

pub struct Prepared {
    pub windows: Windows,
    /// How each argument is to be passed.
    pub arrangements: Vec<Arrangement>,
    /// Each nest's place in the source, with the loops in it that were written out.
    pub unrolled: Vec<(Option<Position>, Vec<String>)>,
}

pub fn prepare(module: &mut Module, function: func::Func) -> Result<Prepared, Obstacle> {
    let root = function.op();
    lower_affine(module, root)?;
    make_loops_sequential(module, root)?;
    views::fold(module, root);
    remove_dead_code(module, root);
    views::check_uses(module, function)?;
    // Equal subscripts become equal values.
    tidy(module, root)?;
    let windows = windows::open(module, function)?;
    if !windows.list.is_empty() {
        tidy(module, root)?;
    }
    if let Some(load) = module.descendants(root).into_iter().find(|&op| module.cast::<llvm::Load>(op).is_some()) {
        return Err(
            Obstacle::new("it reads a pointer from memory, and does more with it than index it").at(module, load)
        );
    }
    branches::make_selections(module, root);
    let is_outermost = |&op: &Op| module.ancestors(op).filter(|&outer| is_loop(module, outer)).eq([op]);
    let nests: Vec<_> = module.descendants(root).into_iter().filter(is_outermost).collect();
    let unrolled: Vec<_> =
        nests.into_iter().map(|nest| (module.position(nest), unroll::unroll_short_loops(module, nest))).collect();
    if unrolled.iter().any(|(_, names)| !names.is_empty()) {
        tidy(module, root)?;
        for block in module.descendants(root).into_iter().flat_map(|op| module.child_blocks(op)).collect::<Vec<_>>() {
            forward_stores(module, block);
        }
    }
    demote::demote(module, root)?;
    variables::simplify(module, root);
    remove_dead_code(module, root);
    Ok(Prepared { windows, arrangements: views::arrange_arguments(module, function), unrolled })
}

impl From<Diagnostic> for Obstacle {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { reason: diagnostic.message, position: diagnostic.position, advice: diagnostic.help }
    }
}
