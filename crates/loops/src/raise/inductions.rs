//! Computes from a loop's counter the values that it would carry: those that grow by steps, and those only last set.
//!
//! ```text
//! for i in 0..n: { *p = ...; p += 1; k = 2 * i }    =>    for i in 0..n: p[i] = ...
//!                                                         p += max(n, 0); k = n > 0 ? 2 * (n - 1) : k
//! ```

use loopwright_dialects::arith::IntBinaryKind::{AddI, FloorDivSI, MaxSI, MaxUI, MulI, SubI};
use loopwright_dialects::arith::{CmpI, Constant, IntBinary, Select};
use loopwright_dialects::scf;
use loopwright_ir::{Builder, Mapping, Module, Op, OpView, Type, Value};

use super::increment::{Increment, long, narrow, resize};
use crate::arithmetic::chain;
use crate::carried::slice;
use crate::rewrite::{hoist_invariants, is_hoistable};

/// A carried value that equals the loop's own counter, but for its width.
#[derive(Clone, Copy)]
pub struct Counter {
    pub position: usize,
    pub is_signed: bool,
}

/// Leaves the loop carrying them unused.
pub fn close(module: &mut Module, for_op: scf::For, counter: Option<Counter>) {
    let op = for_op.op();
    hoist_invariants(module, op);
    let is_positive = module.constant_integer(for_op.step(module)).is_some_and(|step| step > 0);
    if !is_positive || module.ty(for_op.step(module)).width() != Some(64) {
        return;
    }
    let increment = |(&argument, &yielded)| Increment::between(module, op, argument, yielded);
    let increments: Vec<_> = for_op.iter_args(module).iter().zip(for_op.yielded(module)).map(increment).collect();
    for (position, increment) in increments.iter().enumerate() {
        let Some(increment) = increment else { continue };
        let (init, argument) = (for_op.inits(module)[position], for_op.iter_args(module)[position]);
        let builder = &mut Builder::before(module, op);
        let trips = trips(builder, for_op);
        let last = increment.repeat(builder, init, trips);
        module.replace_uses(for_op.results(module)[position], last);

        let top = &mut Builder::at_start(module, for_op.body(module), module.location(op).clone());
        let variable = for_op.induction_variable(top);
        let current = match counter.filter(|counter| counter.position == position) {
            Some(counter) => narrow(top, variable, top.ty(argument), counter.is_signed),
            None => {
                let count = steps_to(top, for_op, variable, 0);
                increment.repeat(top, init, count)
            }
        };
        module.replace_uses(argument, current);
    }
    for position in (0..increments.len()).filter(|&position| increments[position].is_none()) {
        close_last_value(module, for_op, position);
    }
}

fn close_last_value(module: &mut Module, for_op: scf::For, position: usize) -> Option<()> {
    let (op, variable, yielded) = (for_op.op(), for_op.induction_variable(module), for_op.yielded(module)[position]);
    let mut inside = slice(module, [yielded]);
    inside.retain(|&value| value != variable && module.is_defined_inside(value, op));
    let is_movable = |value: &Value| module.defining_op(*value).is_some_and(|op| is_hoistable(module, op));
    inside.iter().all(is_movable).then_some(())?;
    let computes = |op: &Op| module.results(*op).iter().any(|result| inside.contains(result));
    let ops: Vec<_> = module.ops(for_op.body(module)).filter(computes).collect();

    let builder = &mut Builder::before(module, op);
    let mut mapping = Mapping::default();
    let (lower, upper) = (for_op.lower_bound(builder), for_op.upper_bound(builder));
    mapping.insert(variable, last_iteration(builder, lower, upper, for_op.step(builder)));
    for op in ops {
        builder.copy(op, &mut mapping);
    }
    let below = for_op.predicate(builder);
    let runs = CmpI::build(builder, below, lower, upper);
    let last = Select::build(builder, runs, mapping.value(yielded), for_op.inits(builder)[position]);
    module.replace_uses(for_op.results(module)[position], last);
    Some(())
}

/// The counter in the last iteration of a loop that runs. The step is a positive constant.
pub fn last_iteration(builder: &mut Builder, lower: Value, upper: Value, step: Value) -> Value {
    let one = Constant::integer(builder, 1, builder.ty(step));
    let last = IntBinary::build(builder, SubI, upper, one);
    if builder.constant_integer(step) == Some(1) {
        return last;
    }
    chain(builder, last, &[(SubI, lower), (FloorDivSI, step), (MulI, step), (AddI, lower)])
}

fn trips(builder: &mut Builder, for_op: scf::For) -> Value {
    let maximum = if for_op.is_unsigned(builder) { MaxUI } else { MaxSI };
    let end = IntBinary::build(builder, maximum, for_op.upper_bound(builder), for_op.lower_bound(builder));
    let step = builder.constant_integer(for_op.step(builder)).expect("it was checked");
    steps_to(builder, for_op, end, step - 1)
}

/// `(value - lower bound + slack) / step`, as an `i64`.
fn steps_to(builder: &mut Builder, for_op: scf::For, value: Value, slack: i64) -> Value {
    let [value, lower, step] =
        [value, for_op.lower_bound(builder), for_op.step(builder)].map(|each| resize(builder, each, Type::i64()));
    let slack = long(builder, slack);
    chain(builder, value, &[(SubI, lower), (AddI, slack), (FloorDivSI, step)])
}
