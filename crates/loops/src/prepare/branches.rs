//! Turns a branch that only chooses between values into a selection, which has a vector form.

use loopwright_analysis::{may_write, only_reads};
use loopwright_dialects::{arith, scf};
use loopwright_ir::{Builder, Module, Op, OpView};

use crate::rewrite::{ElementAccess, is_hoistable, is_slow};

/// Both sides are then computed, so they must be short.
const MAX_OPS: usize = 12;

pub fn make_selections(module: &mut Module, root: Op) {
    for op in module.descendants(root).into_iter().rev() {
        let Some(branch) = module.cast::<scf::If>(op).filter(|_| !module.is_erased(op) && only_reads(module, op))
        else {
            continue;
        };
        reuse_earlier_loads(module, op);
        let inside: Vec<_> = module.child_blocks(op).flat_map(|block| module.ops_before_terminator(block)).collect();
        let is_cheap = |&op: &Op| is_hoistable(module, op) && !is_slow(module, op);
        let Some(otherwise) =
            branch.else_block(module).filter(|_| inside.len() <= MAX_OPS && inside.iter().all(is_cheap))
        else {
            continue;
        };
        let yes = module.inline_block_before(branch.then_block(module), &[], op);
        let no = module.inline_block_before(otherwise, &[], op);
        let builder = &mut Builder::before(module, op);
        let condition = branch.condition(builder);
        let chosen: Vec<_> =
            yes.into_iter().zip(no).map(|(yes, no)| arith::Select::build(builder, condition, yes, no)).collect();
        module.replace_op(branch.op(), &chosen);
    }
}

/// Replaces the loads in a branch that writes nothing by the same loads from before it.
fn reuse_earlier_loads(module: &mut Module, branch: Op) {
    let before = std::iter::successors(module.previous_op(branch), |&op| module.previous_op(op));
    let earlier: Vec<_> =
        before.take_while(|&op| !may_write(module, op)).filter_map(|op| ElementAccess::of(module, op)).collect();
    for op in module.descendants(branch) {
        let same = |load: ElementAccess| earlier.iter().find(|other| other.is_same_element(&load));
        if let Some(other) = ElementAccess::of(module, op).and_then(same) {
            let loaded = module.results(other.op).to_vec();
            module.replace_op(op, &loaded);
        }
    }
}
