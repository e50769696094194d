//! Turns a branch that only chooses between values into a selection, which has a vector form.

use loopwright_analysis::{may_write, only_reads};
use loopwright_dialects::{arith, lw, memref, scf};
use loopwright_ir::{Builder, Module, Op, OpView, Value};
use rustc_hash::FxHashSet;

use crate::carried::{rebuild, slice};
use crate::rewrite::{ElementAccess, hoist_invariants, is_hoistable, is_slow};

/// Both sides are then computed, so they must be short.
const MAX_OPS: usize = 16;
const MAX_SUBSCRIPT_DEPTH: u32 = 6;

pub fn make_selections(module: &mut Module, root: Op) {
    make_selections_with(module, root, &FxHashSet::default());
}

/// The loads in `readable` may run whichever way their branches go.
pub(super) fn make_selections_with(module: &mut Module, root: Op, readable: &FxHashSet<Op>) {
    for op in module.descendants(root).into_iter().rev() {
        let Some(mut branch) = module.cast::<scf::If>(op).filter(|_| !module.is_erased(op)) else { continue };
        while let Some(shorter) = sink_common_store(module, branch) {
            branch = shorter;
        }
        let op = branch.op();
        if !only_reads(module, op) {
            continue;
        }
        hoist_common_loads(module, branch);
        reuse_earlier_loads(module, op);
        let inside: Vec<_> = module.child_blocks(op).flat_map(|block| module.ops_before_terminator(block)).collect();
        let is_cheap = |&op: &Op| readable.contains(&op) || is_hoistable(module, op) && !is_slow(module, op);
        let is_data = |&&op: &&Op| !module.results(op).iter().any(|&result| module.ty(result).is_index());
        let Some(otherwise) = branch
            .else_block(module)
            .filter(|_| inside.iter().filter(is_data).count() <= MAX_OPS && inside.iter().all(is_cheap))
        else {
            continue;
        };
        let yes = module.inline_block_before(branch.then_block(module), &[], op);
        let no = module.inline_block_before(otherwise, &[], op);
        let builder = &mut Builder::before(module, op);
        let condition = branch.condition(builder);
        let chosen: Vec<_> =
            yes.into_iter().zip(no).map(|(yes, no)| arith::Select::build(builder, condition, yes, no)).collect();
        let mut speculated: Vec<_> = inside.into_iter().filter(|op| readable.contains(op)).collect();
        if !speculated.is_empty() {
            let selects = chosen.iter().filter_map(|&value| module.defined_by::<arith::Select>(value));
            speculated.extend(selects.filter(|&select| !is_extreme(module, select)).map(OpView::op));
        }
        speculated.into_iter().for_each(|op| lw::set_speculated(module, op));
        module.replace_op(branch.op(), &chosen);
    }
}

/// Whether a select chooses between the two values that it compares, as a minimum does.
fn is_extreme(module: &Module, select: arith::Select) -> bool {
    let sides = [select.true_value(module), select.false_value(module)];
    let test = module.defining_op(select.condition(module));
    test.is_some_and(|test| sides.iter().all(|side| module.operands(test).contains(side)))
}

/// ```text
/// if c { a[i] = x } else { a[i] = y }    =>    a[i] = if c { x } else { y }
/// ```
fn sink_common_store(module: &mut Module, branch: scf::If) -> Option<scf::If> {
    let ends = [branch.then_block(module), branch.else_block(module)?].map(|block| module.terminator(block));
    let [first, second] = ends.map(|end| ElementAccess::of(module, module.previous_op(end)?));
    let (first, second) = (first?, second?);
    let values = [first.stored?, second.stored?];
    // The model describes a branch on counters exactly.
    let follows_data = slice(module, [branch.condition(module)])
        .into_iter()
        .any(|value| module.defined_by::<memref::Load>(value).is_some());
    (follows_data && share_element(module, branch, &first, &second)).then_some(())?;
    for (end, value) in ends.into_iter().zip(values) {
        module.set_operands(end, &[module.operands(end), &[value]].concat());
    }
    let (condition, kept) = (branch.condition(module), branch.results(module).to_vec());
    let new = rebuild(module, branch.op(), &[condition], &kept, &[module.ty(values[0])]);
    let chosen = module.results(new)[kept.len()];
    module.erase_op(second.op);
    module.move_after(first.op, new);
    module.set_operands(first.op, &[&[chosen, first.memref], &first.indices[..]].concat());
    Some(scf::If::wrap(new))
}

/// Moves in front of a branch that writes nothing the loads that both its sides make.
fn hoist_common_loads(module: &mut Module, branch: scf::If) {
    let loads = |block| module.ops(block).filter_map(|op| ElementAccess::of(module, op)).collect::<Vec<_>>();
    let (firsts, seconds) =
        (loads(branch.then_block(module)), branch.else_block(module).map(loads).unwrap_or_default());
    for first in firsts {
        if seconds.iter().any(|second| share_element(module, branch, &first, second)) {
            module.move_before(first.op, branch.op());
        }
    }
}

/// Whether accesses on the two sides name one element. If so, its subscripts are computed in front of the branch.
fn share_element(module: &mut Module, branch: scf::If, first: &ElementAccess, second: &ElementAccess) -> bool {
    let is_same = first.memref == second.memref
        && !module.is_defined_inside(first.memref, branch.op())
        && first.indices.iter().zip(&second.indices).all(|(&a, &b)| are_equal(module, a, b, MAX_SUBSCRIPT_DEPTH));
    if is_same {
        hoist_invariants(module, branch.op());
    }
    is_same && first.indices.iter().all(|&index| !module.is_defined_inside(index, branch.op()))
}

fn are_equal(module: &Module, a: Value, b: Value, depth: u32) -> bool {
    let computes_alike = |(x, y): (Op, Op)| {
        let mut operands = module.operands(x).iter().zip(module.operands(y));
        is_hoistable(module, x)
            && module.name(x) == module.name(y)
            && module.attributes(x) == module.attributes(y)
            && module.results(x).len() == 1
            && module.ty(a) == module.ty(b)
            && module.operands(x).len() == module.operands(y).len()
            && operands.all(|(&a, &b)| are_equal(module, a, b, depth - 1))
    };
    a == b || depth > 0 && module.defining_op(a).zip(module.defining_op(b)).is_some_and(computes_alike)
}

/// Replaces the loads in a branch that writes nothing by the same loads from before it.
fn reuse_earlier_loads(module: &mut Module, branch: Op) {
    let before = module.ops_before(branch);
    let earlier: Vec<_> =
        before.take_while(|&op| !may_write(module, op)).filter_map(|op| ElementAccess::of(module, op)).collect();
    for op in module.descendants(branch) {
        let same = |load: ElementAccess| {
            earlier.iter().find(|other| {
                other.memref == load.memref
                    && other
                        .indices
                        .iter()
                        .zip(&load.indices)
                        .all(|(&a, &b)| are_equal(module, a, b, MAX_SUBSCRIPT_DEPTH))
            })
        };
        if let Some(other) = ElementAccess::of(module, op).and_then(same) {
            let loaded = module.results(other.op).to_vec();
            module.replace_op(op, &loaded);
        }
    }
}
