//! Patterns for `scf.for` and `scf.while`.

use loopwright_dialects::arith::{Constant, IntBinary, IntBinaryKind, Overflow};
use loopwright_dialects::scf::{For, While};
use loopwright_ir::{Builder, Module, OpView, Pattern, Rewritten, Value, ValueDef, require};
use rustc_hash::FxHashMap;

use crate::canonicalize::structured::{CountedLoop, Trips, is_unused, retain_last_operands, retain_results};

pub(super) fn patterns() -> Vec<Pattern> {
    vec![
        Pattern::new(unroll_short_loop),
        Pattern::new(drop_needless_iter_args),
        Pattern::new(leave_at_once),
        Pattern::new(drop_needless_inits),
        Pattern::new(drop_needless_forwarded_values),
    ]
}

fn counted(module: &Module, old: For) -> CountedLoop {
    let range = [old.lower_bound(module), old.upper_bound(module), old.step(module)];
    let constant = |value| {
        let signed = i128::from(module.constant_integer(value)?);
        Some(if old.is_unsigned(module) { signed & ((1 << module.ty(value).width()?) - 1) } else { signed })
    };
    let [lower, upper, step] = range.map(constant);
    let trips = match exact_length(module, old) {
        _ if range[0] == range[1] => Trips::None,
        Some(length) => Trips::of(Some(0), constant(length), step),
        None => Trips::of(lower, upper, step),
    };
    CountedLoop { op: old.op(), body: old.body(module), inits: old.inits(module).to_vec(), trips }
}

/// The `length` of a loop whose upper bound is `lower + length`, in a sum that is promised not to wrap.
fn exact_length(module: &Module, old: For) -> Option<Value> {
    let sum = module.defined_by::<IntBinary>(old.upper_bound(module))?;
    let promise = if old.is_unsigned(module) { Overflow::NUW } else { Overflow::NSW };
    require(sum.kind(module) == IntBinaryKind::AddI && sum.overflow(module)?.contains(promise))?;
    (sum.lhs(module) == old.lower_bound(module)).then(|| sum.rhs(module))
}

fn unroll_short_loop(builder: &mut Builder, old: For) -> Rewritten {
    counted(builder, old).unroll(builder, |builder| old.lower_bound(builder))
}

fn drop_needless_iter_args(builder: &mut Builder, old: For) -> Rewritten {
    counted(builder, old).drop_needless_values(builder)
}

/// A loop whose condition is false is its first region.
fn leave_at_once(builder: &mut Builder, old: While) -> Rewritten {
    require(builder.constant_integer(old.condition(builder).condition(builder))? == 0)?;
    let (block, inits) = (old.before_block(builder), old.inits(builder).to_vec());
    let condition_and_values = builder.inline_block_before(block, &inits, old.op());
    builder.replace_op(old.op(), &condition_and_values[1..]);
    Some(())
}

/// Drops the arguments of the first region that are unused, or come round again unchanged.
fn drop_needless_inits(builder: &mut Builder, old: While) -> Rewritten {
    let (before, after) = (old.before_block(builder), old.after_block(builder));
    let mut keep = Vec::new();
    for (position, argument) in builder.arguments(before).to_vec().into_iter().enumerate() {
        let (init, mut next) = (old.inits(builder)[position], old.yielded(builder)[position]);
        if let ValueDef::Argument(block, index) = builder.value_def(next)
            && block == after
        {
            next = old.condition(builder).values(builder)[index as usize];
        }
        if next == init || next == argument {
            builder.replace_uses(argument, init);
        }
        keep.push(!is_unused(builder, argument));
    }
    require(keep.contains(&false))?;
    let end = builder.terminator(after);
    retain_last_operands(builder, end, &keep);
    retain_last_operands(builder, old.op(), &keep);
    builder.retain_arguments(before, |position| keep[position]);
    Some(())
}

/// Drops the values of the `scf.condition` that are unused, come from outside, repeat another, or are the condition.
fn drop_needless_forwarded_values(builder: &mut Builder, old: While) -> Rewritten {
    let (test, after) = (old.condition(builder), old.after_block(builder));
    let mut first_with = FxHashMap::default();
    let mut keep = Vec::new();
    for (position, value) in test.values(builder).to_vec().into_iter().enumerate() {
        let (argument, result) = (builder.arguments(after)[position], old.results(builder)[position]);
        if !is_unused(builder, argument) || !is_unused(builder, result) {
            let same = if value == test.condition(builder) {
                (Constant::bool(builder, true), Constant::bool(builder, false))
            } else if builder.is_defined_inside(value, old.op()) {
                *first_with.entry(value).or_insert((argument, result))
            } else {
                (value, value)
            };
            builder.replace_uses(argument, same.0);
            builder.replace_uses(result, same.1);
        }
        keep.push(!is_unused(builder, argument) || !is_unused(builder, result));
    }
    require(keep.contains(&false))?;
    retain_last_operands(builder, test.op(), &keep);
    builder.retain_arguments(after, |position| keep[position]);
    retain_results(builder, old.op(), &keep);
    Some(())
}
