//! Brings a detached region into the form that the model reads.
//!
//! Afterwards its loops are `scf.for` without results, and each memref is an argument or a scalar variable that is
//! only loaded from and stored to.

mod address;
mod branches;
mod checks;
mod demote;
mod fits;
mod shape;
mod sites;
mod speculate;
mod terms;
mod unroll;
mod variables;
mod views;
mod windows;

use loopwright_dialects::{func, llvm, scf};
use loopwright_ir::{Diagnostic, Module, Op, OpView, Position};
use loopwright_transforms::{CanonicalizeOptions, canonicalize, lower_affine, make_loops_sequential};

pub use branches::make_selections;
pub use fits::rough_quotient;
pub use variables::{is_confined, is_variable};
pub use views::Arrangement;
pub use windows::{Pointers, Watched, Window, Windows};

use crate::model::separate_interior;
use crate::region::is_loop;
use crate::rewrite::{forward_stores, remove_dead_code, tidy};
use crate::{Obstacle, Step};

/// A nest's place in the source, with what was done to it here.
pub type PreparedNest = (Option<Position>, Vec<Step>);

pub struct Prepared {
    pub windows: Windows,
    /// How each argument is to be passed.
    pub arrangements: Vec<Arrangement>,
    pub nests: Vec<PreparedNest>,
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
    let mut nests = reshape_loops(module, function)?;
    demote::demote(module, root)?;
    variables::simplify(module, root);
    remove_dead_code(module, root);
    let speculated = speculate::speculate(module, function, &windows);
    let nest_of = |&op: &Op| module.position(module.ancestors(op).filter(|&outer| is_loop(module, outer)).last()?);
    for (_, steps) in nests.iter_mut().filter(|(nest, _)| speculated.iter().any(|load| nest_of(load) == *nest)) {
        steps.push(Step { kind: "speculated", detail: "loads that a branch on data chooses between".into() });
    }
    if !speculated.is_empty() {
        tidy(module, root)?;
    }
    Ok(Prepared { windows, arrangements: views::arrange_arguments(module, function), nests })
}

/// Writes out short loops, and separates borders.
fn reshape_loops(module: &mut Module, function: func::Func) -> Result<Vec<PreparedNest>, Obstacle> {
    let root = function.op();
    let is_outermost = |&op: &Op| module.ancestors(op).filter(|&outer| is_loop(module, outer)).eq([op]);
    let nests: Vec<_> = module.descendants(root).into_iter().filter(is_outermost).collect();
    let mut reports: Vec<_> = nests.iter().map(|&nest| (module.position(nest), Vec::new())).collect();
    let is_changed = |reports: &[(_, Vec<Step>)]| reports.iter().any(|(_, steps)| !steps.is_empty());
    for (&nest, (_, steps)) in nests.iter().zip(&mut reports) {
        let names = unroll::unroll_short_loops(module, nest);
        steps.extend((!names.is_empty()).then(|| Step { kind: "unrolled", detail: names.join(", ") }));
    }
    if is_changed(&reports) {
        tidy(module, root)?;
    }
    let mut has_interior = false;
    for (&nest, (_, steps)) in
        nests.iter().zip(&mut reports).filter(|(nest, _)| !module.is_erased(**nest)).collect::<Vec<_>>()
    {
        let loops: Vec<_> = module.descendants(nest).into_iter().filter_map(|op| module.cast::<scf::For>(op)).collect();
        if loops
            .into_iter()
            .filter(|&for_op| !module.is_erased(for_op.op()) && separate_interior(module, function, for_op))
            .count()
            > 0
        {
            steps.push(Step {
                kind: "peeled",
                detail: "the border, where subscripts are clamped, wrapped or tested".into(),
            });
            has_interior = true;
        }
    }
    if has_interior {
        canonicalize(module, root, &CanonicalizeOptions::default())?;
        tidy(module, root)?;
        branches::make_selections(module, root);
    }
    if is_changed(&reports) {
        for block in module.descendants(root).into_iter().flat_map(|op| module.child_blocks(op)).collect::<Vec<_>>() {
            forward_stores(module, block);
        }
    }
    Ok(reports)
}

impl From<Diagnostic> for Obstacle {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { position: diagnostic.position, advice: diagnostic.help, ..Self::new(diagnostic.message) }
    }
}
