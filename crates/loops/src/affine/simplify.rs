//! `--affine-simplify-structures`: simplifies maps and sets, and takes the branches that the loops around them decide.

use loopwright_dialects::affine::{AppliedSet, If};
use loopwright_ir::{IntegerSet, Module, OpView};
use loopwright_transforms::{simplify_affine, take_branch};

use super::dependence::Space;
use super::{Analysis, Run};
use crate::Obstacle;
use crate::model::Condition;
use crate::rewrite::erase_unused_indices;

/// isl's steps for one condition.
const STEPS: u32 = 100_000;

pub fn simplify_structures(run: &mut Run) {
    let ops = run.module.descendants(run.root);
    let is_used = |&op: &_| run.module.results(op).iter().any(|&result| !run.module.uses(result).is_empty());
    let used: Vec<_> = ops.iter().copied().filter(is_used).collect();
    simplify_affine(run.module, &ops);
    for branch in run.all::<If>() {
        if !run.module.is_erased(branch.op()) {
            let outcome = drop_implied(run.module, run.analysis, branch);
            run.report(branch.op(), "simplified", outcome);
        }
    }
    // What a branch yielded may have become a constant.
    let ops = run.module.descendants(run.root);
    simplify_affine(run.module, &ops);
    erase_unused_indices(run.module, used);
}

fn drop_implied(module: &mut Module, analysis: &Analysis, branch: If) -> Result<(), Obstacle> {
    let (old, mut space) = (branch.condition(module), Space::new(module, analysis, &[branch.op()], STEPS));
    let mut open: Vec<_> = old.set.constraints().iter().cloned().zip(space.indices.set(module, &old)).collect();
    let all = |parts: &[(_, Option<Condition>)]| Condition::all(parts.iter().filter_map(|(_, known)| known.clone()));
    if !space.is_possible(&all(&open))? {
        take_branch(module, branch.op(), false);
        return Ok(());
    }
    for position in (0..open.len()).rev() {
        let others = all(&open[..position]).and(&all(&open[position + 1..]));
        if let Some(own) = &open[position].1
            && space.implies(&others, own)?
        {
            open.remove(position);
        }
    }
    if open.is_empty() {
        take_branch(module, branch.op(), true);
    } else if open.len() < old.set.constraints().len() {
        let set = IntegerSet::new(old.set.dims(), old.set.symbols(), open.into_iter().map(|(kept, _)| kept).collect());
        branch.set_condition(module, &AppliedSet::new(set, &old.operands));
    }
    Ok(())
}
