//! Patterns for `scf.if`, `scf.index_switch` and `scf.execute_region`.

use loopwright_dialects::KnownOp;
use loopwright_dialects::arith::{Constant, IntBinary, IntBinaryKind, Select};
use loopwright_dialects::scf::{ExecuteRegion, If, IndexSwitch, Yield};
use loopwright_ir::{
    Block, Builder, Module, Op, OpView, Pattern, Rewritten, Traits, Use, Value, ValueDef, Walk, require,
};

use crate::canonicalize::structured::{
    drop_empty_else, drop_needless_results, is_empty, is_unused, replace_by_block, take_branch,
};
use crate::lower::inline_execute_region;
use crate::regions::move_blocks;

/// Neighbouring branches are not merged into one with more results, because each merge copies them all.
const MAX_MERGED_RESULTS: usize = 64;

pub(super) fn patterns() -> Vec<Pattern> {
    vec![
        Pattern::new(decide_if),
        Pattern::new(merge_neighbours),
        Pattern::new(drop_needless_results::<If>),
        Pattern::new(select_results),
        Pattern::new(drop_empty_else::<If>),
        Pattern::new(assume_condition),
        Pattern::new(merge_nested),
        Pattern::new(decide_index_switch),
        Pattern::new(drop_needless_results::<IndexSwitch>),
        Pattern::new(inline_single_block),
        Pattern::new(inline_blocks),
        Pattern::new(drop_needless_region_results),
    ]
}

fn decide_if(builder: &mut Builder, branch: If) -> Rewritten {
    let condition = builder.constant_integer(branch.condition(builder))?;
    take_branch(builder, branch.op(), condition != 0);
    Some(())
}

fn yielded(module: &Module, block: Block) -> Vec<Value> {
    module.operands(module.terminator(block)).to_vec()
}

/// A result that is a value from outside on both sides becomes an `arith.select`.
fn select_results(builder: &mut Builder, branch: If) -> Rewritten {
    let (op, condition) = (branch.op(), branch.condition(builder));
    let pairs =
        yielded(builder, branch.then_block(builder)).into_iter().zip(yielded(builder, branch.else_block(builder)?));
    let mut changed = false;
    for (result, (if_true, if_false)) in branch.results(builder).to_vec().into_iter().zip(pairs) {
        if !is_unused(builder, result)
            && !builder.is_defined_inside(if_true, op)
            && !builder.is_defined_inside(if_false, op)
        {
            let chosen = Select::build(builder, condition, if_true, if_false);
            builder.replace_uses(result, chosen);
            changed = true;
        }
    }
    require(changed)
}

/// The uses of `value` in `block`, at any depth. The block is searched, because the value may have many uses elsewhere.
fn uses_in(module: &Module, block: Block, value: Value) -> Vec<Use> {
    let ops = module.ops(block).flat_map(|op| module.descendants(op));
    let uses = |op| {
        (0..).zip(module.operands(op)).filter(move |&(_, &each)| each == value).map(move |(index, _)| Use { op, index })
    };
    ops.flat_map(uses).collect()
}

/// Inside each side the condition is a constant.
fn assume_condition(builder: &mut Builder, branch: If) -> Rewritten {
    let condition = branch.condition(builder);
    require(builder.uses(condition).len() > 1)?;
    let mut changed = false;
    for (block, truth) in [(Some(branch.then_block(builder)), true), (branch.else_block(builder), false)] {
        let uses = block.map(|block| uses_in(builder, block, condition)).unwrap_or_default();
        if !uses.is_empty() {
            let constant = Constant::bool(builder, truth);
            uses.into_iter().for_each(|each| builder.set_operand(each, constant));
            changed = true;
        }
    }
    require(changed)
}

/// `if a { if b { ... } }` becomes `if select(a, b, false) { ... }`. An `andi` would be poison where only `b` is.
fn merge_nested(builder: &mut Builder, outer: If) -> Rewritten {
    let inner = builder.cast::<If>(builder.first_op(outer.then_block(builder))?)?;
    require(builder.next_op(inner.op()) == builder.last_op(outer.then_block(builder)))?;
    let elses = [outer, inner].map(|branch| branch.else_block(builder));
    require(elses.iter().flatten().all(|&block| is_empty(builder, block)))?;
    // Each result must be one of the inner branch, with the same value whichever condition fails.
    let results = yielded(builder, outer.then_block(builder));
    let [outer_else, inner_else] = elses.map(|block| block.map(|block| yielded(builder, block)).unwrap_or_default());
    require(results.iter().zip(outer_else).all(|(&result, otherwise)| match builder.value_def(result) {
        ValueDef::Result(op, position) => op == inner.op() && inner_else[position as usize] == otherwise,
        ValueDef::Argument(..) => false,
    }))?;
    let never = Constant::bool(builder, false);
    let both = Select::build(builder, outer.condition(builder), inner.condition(builder), never);
    builder.set_operands(inner.op(), &[both]);
    builder.insert(inner.op());
    builder.replace_op(outer.op(), &results);
    Some(())
}

fn is_negation(module: &Module, value: Value, of: Value) -> bool {
    module.defined_by::<IntBinary>(value).is_some_and(|not| {
        not.kind(module) == IntBinaryKind::XOrI
            && not.lhs(module) == of
            && module.constant_integer(not.rhs(module)) == Some(-1)
    })
}

/// Two branches in a row, on the same or on opposite conditions, become one.
fn merge_neighbours(builder: &mut Builder, first: If) -> Rewritten {
    let second = builder.cast::<If>(builder.next_op(first.op())?)?;
    let (condition, other) = (first.condition(builder), second.condition(builder));
    require(condition == other || is_negation(builder, condition, other) || is_negation(builder, other, condition))?;
    let results = [first.results(builder), second.results(builder)].concat();
    require(results.len() <= MAX_MERGED_RESULTS && !may_lose_symbol(builder, first, second.op()))?;

    let merged = If::build(builder, condition, &builder.types(&results), false);
    for side in 0..2 {
        let (source, target) = (builder.regions(first.op())[side], builder.regions(merged.op())[side]);
        move_blocks(builder, source, target);
        let follower = builder.regions(second.op())[side ^ usize::from(condition != other)];
        let Some(follower) = builder.entry_block(follower) else { continue };
        let Some(block) = builder.entry_block(target) else {
            builder.insert_block(follower, target, None);
            continue;
        };
        let (end, mut values) = (builder.terminator(block), yielded(builder, block));
        for (&result, &value) in results.iter().zip(&values) {
            uses_in(builder, follower, result).into_iter().for_each(|each| builder.set_operand(each, value));
        }
        values.extend(builder.inline_block_before(follower, &[], end));
        builder.set_operands(end, &values);
    }
    let new_results = merged.results(builder).to_vec();
    let (of_first, of_second) = new_results.split_at(first.results(builder).len());
    builder.replace_op(second.op(), of_second);
    builder.replace_op(first.op(), of_first);
    Some(())
}

/// Whether affine operations in `user` may rely on a result of `branch` being a symbol, which what it yields may not be.
fn may_lose_symbol(module: &Module, branch: If, user: Op) -> bool {
    let can_be_symbol = |&result: &Value| module.ty(result).is_index() || module.ty(result).is_memref();
    let is_affine = |op| matches!(KnownOp::of(module, op), Some(KnownOp::Affine(_)));
    branch.results(module).iter().any(can_be_symbol)
        && !module.walk(user, |op| if is_affine(op) { Walk::Stop } else { Walk::Enter })
}

fn decide_index_switch(builder: &mut Builder, switch: IndexSwitch) -> Rewritten {
    let selector = builder.constant_integer(switch.selector(builder));
    let block = switch.block_for(builder, selector.or(switch.cases(builder).is_empty().then_some(0))?);
    replace_by_block(builder, switch.op(), block, &[]);
    Some(())
}

fn inline_single_block(builder: &mut Builder, region: ExecuteRegion) -> Rewritten {
    let block = region.entry_block(builder);
    require(region.no_inline(builder).is_none() && builder.next_block(block).is_none())?;
    builder.cast::<Yield>(builder.terminator(block))?;
    replace_by_block(builder, region.op(), block, &[]);
    Some(())
}

/// A region of several blocks joins the function or region around it, which can hold them.
fn inline_blocks(builder: &mut Builder, region: ExecuteRegion) -> Rewritten {
    let parent = builder.parent_op(region.op())?;
    require(builder.has(parent, Traits::FUNCTION) || builder.cast::<ExecuteRegion>(parent).is_some())?;
    let may_inline = |each: &ExecuteRegion| each.no_inline(builder).is_none();
    require(may_inline(&region))?;
    // Each one splits the block, so taking them all from the last moves every operation only once.
    let all: Vec<_> = builder.ops(builder.point.block).filter_map(|op| builder.cast(op)).filter(may_inline).collect();
    all.into_iter().rev().for_each(|each| inline_execute_region(builder, each));
    Some(())
}

fn drop_needless_region_results(builder: &mut Builder, region: ExecuteRegion) -> Rewritten {
    require(region.no_inline(builder).is_none())?;
    drop_needless_results(builder, region)
}
