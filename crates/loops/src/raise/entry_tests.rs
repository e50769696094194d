//! Removes the branches that another optimiser has put around loops.
//!
//! ```text
//! if i != 0: do { ... } while ++k != i    =>    assume (i != 0) == (0 < i); for k in 0..i: ...
//! ```
//!
//! Which branch belongs to which loop is a guess. What follows from it is assumed, so the guard tests it.

use loopwright_dialects::arith::IntBinaryKind::{AndI, XOrI};
use loopwright_dialects::arith::IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use loopwright_dialects::arith::{CmpI, Constant, IntBinary, Select};
use loopwright_dialects::{func, llvm, lw, scf};
use loopwright_ir::{Block, Builder, Module, Op, OpView, Value};

use super::linear::Reader;
use crate::carried::{reads_memory, slice};
use crate::region::is_loop;
use crate::rewrite::{fixed_values, hoist_invariants, is_hoistable};

pub fn remove(module: &mut Module, function: func::Func) {
    module.children(function.op()).collect::<Vec<_>>().into_iter().for_each(|op| hoist_invariants(module, op));
    let fixed = fixed_values(module, function);
    for op in module.descendants(function.op()).into_iter().rev() {
        let Some(branch) = module.cast::<scf::If>(op) else { continue };
        hoist_invariants(module, op);
        let has_loop =
            |block: Block| module.ops(block).flat_map(|op| module.descendants(op)).any(|op| is_loop(module, op));
        let (condition, sides) = (
            branch.condition(module),
            (has_loop(branch.then_block(module)), branch.else_block(module).is_some_and(has_loop)),
        );
        match sides {
            _ if reads_memory(module, [condition]) => {}
            (true, true) if is_test_for_overlap(module, condition) => take_side(module, branch, false),
            (then, otherwise) if then != otherwise => {
                let is_merged = merge_with_loops(module, branch, then).is_some();
                if !is_merged && fixed.contains(&condition) && is_about_bounds(module, branch) {
                    take_side(module, branch, then);
                }
            }
            _ => {}
        }
    }
}

fn side(module: &Module, branch: scf::If, is_then: bool) -> Option<Block> {
    if is_then { Some(branch.then_block(module)) } else { branch.else_block(module) }
}

/// `condition` itself if it `holds`, and else its negation.
fn with_sign(builder: &mut Builder, condition: Value, holds: bool) -> Value {
    let flip = Constant::bool(builder, !holds);
    if holds { condition } else { IntBinary::build(builder, XOrI, condition, flip) }
}

fn compares_addresses(module: &Module, test: CmpI) -> bool {
    module.operands(test.op()).iter().all(|&side| module.defined_by::<llvm::PtrToInt>(side).is_some())
}

/// `a < b_end && b < a_end`, by which LLVM chooses between two versions of a loop.
fn is_test_for_overlap(module: &Module, condition: Value) -> bool {
    let is_below = |&part: &Value| {
        module
            .defined_by::<CmpI>(part)
            .is_some_and(|test| test.predicate(module) == Ult && compares_addresses(module, test))
    };
    module
        .defined_by::<IntBinary>(condition)
        .is_some_and(|both| both.kind(module) == AndI && module.operands(both.op()).iter().all(is_below))
}

/// Whether a branch compares what the bounds of a loop inside it come from, or the two ends of an array.
fn is_about_bounds(module: &Module, branch: scf::If) -> bool {
    let Some(test) = module.defined_by::<CmpI>(branch.condition(module)) else { return false };
    let loops = module.descendants(branch.op()).into_iter().filter_map(|op| module.cast::<scf::For>(op));
    let bounds = slice(module, loops.flat_map(|each| [each.lower_bound(module), each.upper_bound(module)]));
    let is_shared = |value: &Value| module.defining_op(*value).is_none() && bounds.contains(value);
    matches!(test.predicate(module), Eq | Ne) && compares_addresses(module, test)
        || slice(module, [test.result(module)]).iter().any(is_shared)
}

fn take_side(module: &mut Module, branch: scf::If, is_then: bool) {
    let builder = &mut Builder::before(module, branch.op());
    let holds = with_sign(builder, branch.condition(builder), is_then);
    let assume = lw::Assume::build(builder, holds);
    lw::set_check(module, assume.op());
    let results = module.inline_block_before(side(module, branch, is_then).expect("it has a loop"), &[], branch.op());
    module.replace_op(branch.op(), &results);
}

/// Whether a loop seems to run just when the test has the value `holds`.
fn is_entry_test(module: &Module, test: CmpI, holds: bool, for_op: scf::For) -> bool {
    let (lhs, rhs) = (test.lhs(module), test.rhs(module));
    let excess = |low, high| {
        let length = Reader::loose(module).plus(for_op.upper_bound(module), 1).plus(for_op.lower_bound(module), -1);
        length.plus(high, -1).plus(low, 1).constant()
    };
    let is_distance = |low, high, more| excess(low, high) == Some(more);
    match if holds { test.predicate(module) } else { test.predicate(module).negated() } {
        Eq => false,
        Ne => is_distance(lhs, rhs, 0) || is_distance(rhs, lhs, 0),
        Slt | Ult => is_distance(lhs, rhs, 0),
        Sgt | Ugt => is_distance(rhs, lhs, 0),
        Sle | Ule => is_distance(lhs, rhs, 1),
        Sge | Uge => is_distance(rhs, lhs, 1),
    }
}

/// Makes the branch ask whether its first loop runs, and drops it if it then decides nothing.
fn merge_with_loops(module: &mut Module, branch: scf::If, is_then: bool) -> Option<()> {
    let (op, block, condition) = (branch.op(), side(module, branch, is_then)?, branch.condition(module));
    let test = module.defined_by::<CmpI>(condition)?;
    let is_tested = |module: &Module, for_op: scf::For| {
        let bounds = [for_op.lower_bound(module), for_op.upper_bound(module)];
        bounds.iter().all(|&bound| !module.is_defined_inside(bound, op))
            && !reads_memory(module, bounds)
            && !for_op.is_unsigned(module)
            && is_entry_test(module, test, is_then, for_op)
    };
    let inside: Vec<Op> = module.ops_before_terminator(block).collect();
    let loops: Vec<_> =
        inside.iter().filter_map(|&inner| module.cast(inner)).filter(|&each| is_tested(module, each)).collect();
    let builder = &mut Builder::before(module, op);
    let (mut first, is_taken) = (None, loops.first().map(|_| with_sign(builder, condition, is_then))?);
    for for_op in &loops {
        let (lower, upper) = (for_op.lower_bound(builder), for_op.upper_bound(builder));
        let [runs, is_empty] = [Slt, Sge].map(|predicate| CmpI::build(builder, predicate, lower, upper));
        let agrees = Select::build(builder, is_taken, runs, is_empty);
        lw::Assume::build(builder, agrees);
        first = first.or(Some(if is_then { runs } else { is_empty }));
    }
    module.set_operands(op, &[first?]);
    let other = side(module, branch, !is_then);
    let can_move = |&inner: &Op| {
        // A check keeps its form, which `prepare` may have to make affine.
        let is_stated = module.cast::<lw::Assume>(inner).is_some() && !lw::is_check(module, inner);
        is_stated || is_hoistable(module, inner) || loops.iter().any(|each| each.op() == inner)
    };
    if inside.iter().all(can_move) && other.is_none_or(|other| module.ops_before_terminator(other).next().is_none()) {
        dissolve(module, branch, block, other, is_taken);
    }
    Some(())
}

/// Puts in place of a branch the side whose loops do nothing unless it `is_taken`.
fn dissolve(module: &mut Module, branch: scf::If, block: Block, other: Option<Block>, is_taken: Value) {
    for assume in module.ops(block).filter_map(|op| module.cast::<lw::Assume>(op)).collect::<Vec<_>>() {
        let builder = &mut Builder::before(module, assume.op());
        let (holds, always) = (assume.condition(builder), Constant::bool(builder, true));
        let if_taken = Select::build(builder, is_taken, holds, always);
        module.set_operands(assume.op(), &[if_taken]);
    }
    let untaken = other.map_or(Vec::new(), |other| module.operands(module.terminator(other)).to_vec());
    // An empty loop gives back what it was given.
    let init = |&result: &Value| {
        let for_op =
            module.defined_by::<scf::For>(result).filter(|each| module.parent_block(each.op()) == Some(block))?;
        Some(for_op.inits(module)[for_op.results(module).iter().position(|&own| own == result)?])
    };
    let first = |&value: &Value| std::iter::successors(Some(value), init).last();
    let firsts: Vec<_> = module.operands(module.terminator(block)).iter().filter_map(first).collect();
    let taken = module.inline_block_before(block, &[], branch.op());
    let builder = &mut Builder::before(module, branch.op());
    let merge = |((taken, first), untaken)| {
        if first == untaken { taken } else { Select::build(builder, is_taken, taken, untaken) }
    };
    let results: Vec<_> = taken.into_iter().zip(firsts).zip(untaken).map(merge).collect();
    module.replace_op(branch.op(), &results);
}
