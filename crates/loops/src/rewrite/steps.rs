//! Arithmetic on a loop's iterations: how values change from one to the next, and how many there are.

use loopwright_dialects::arith::{Constant, IntBinary, IntBinaryKind};
use loopwright_dialects::{lw, scf};
use loopwright_ir::{Builder, Module, OpView, Value};
use rustc_hash::FxHashMap;

/// How much each value grows from one iteration of a loop to the next.
pub(super) struct Steps {
    for_op: scf::For,
    known: FxHashMap<Value, Option<i64>>,
}

impl Steps {
    pub fn new(module: &Module, for_op: scf::For) -> Self {
        let step = module.constant_integer(for_op.step(module));
        Self { for_op, known: [(for_op.induction_variable(module), step)].into_iter().collect() }
    }

    /// `None` unless the growth is a constant. The induction variables of inner loops count as standing still.
    pub fn of(&mut self, module: &Module, value: Value) -> Option<i64> {
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let Some(op) = module.defining_op(value).filter(|&op| module.contains(self.for_op.op(), op)) else {
            return Some(0);
        };
        let steps: Option<Vec<_>> = module.operands(op).iter().map(|&operand| self.of(module, operand)).collect();
        let step = match (module.cast::<IntBinary>(op), steps.as_deref()) {
            (_, Some(steps)) if steps.iter().all(|&step| step == 0) && super::is_hoistable(module, op) => Some(0),
            (Some(op), Some(&[lhs, rhs])) => match op.kind(module) {
                IntBinaryKind::AddI => lhs.checked_add(rhs),
                IntBinaryKind::SubI => lhs.checked_sub(rhs),
                IntBinaryKind::MulI => module.constant_integer(op.rhs(module)).and_then(|by| lhs.checked_mul(by)),
                _ => None,
            },
            _ => None,
        };
        self.known.insert(value, step);
        step
    }
}

/// A sum, difference or product that is known not to wrap, which lets the C compiler simplify addresses.
pub fn exact(builder: &mut Builder, kind: IntBinaryKind, lhs: Value, rhs: Value) -> Value {
    let result = IntBinary::build(builder, kind, lhs, rhs);
    let op = builder.defining_op(result).expect("it was just built");
    lw::set_in_range(builder, op);
    result
}

pub(super) fn plus(builder: &mut Builder, value: Value, offset: i64) -> Value {
    if offset == 0 {
        return value;
    }
    let offset = Constant::index(builder, offset);
    exact(builder, IntBinaryKind::AddI, value, offset)
}

pub(super) fn constant_step(module: &Module, for_op: scf::For) -> i64 {
    module.constant_integer(for_op.step(module)).expect("generated loops have constant steps")
}

/// The number of whole groups of `size` iterations.
pub(super) fn group_count(builder: &mut Builder, for_op: scf::For, size: i64) -> Value {
    let step = constant_step(builder, for_op);
    let span = exact(builder, IntBinaryKind::SubI, for_op.upper_bound(builder), for_op.lower_bound(builder));
    let (span, zero) = (plus(builder, span, step - 1), Constant::index(builder, 0));
    let span = IntBinary::build(builder, IntBinaryKind::MaxSI, span, zero);
    let stride = Constant::index(builder, step * size);
    IntBinary::build(builder, IntBinaryKind::DivUI, span, stride)
}

/// `start + count * stride`
pub(super) fn advance(builder: &mut Builder, start: Value, count: Value, stride: i64) -> Value {
    let stride = Constant::index(builder, stride);
    let distance = exact(builder, IntBinaryKind::MulI, count, stride);
    exact(builder, IntBinaryKind::AddI, start, distance)
}

/// Builds an empty loop over the whole groups of `size` iterations in front of `for_op`, which keeps the rest.
pub(super) fn split_off_groups(module: &mut Module, for_op: scf::For, size: i64) -> scf::For {
    let builder = &mut Builder::before(module, for_op.op());
    let (start, stride) = (for_op.lower_bound(builder), constant_step(builder, for_op) * size);
    let groups = group_count(builder, for_op, size);
    let (end, step) = (advance(builder, start, groups, stride), Constant::index(builder, stride));
    let groups = scf::For::build(builder, start, end, step, &[]);
    for_op.set_bounds(module, end, for_op.upper_bound(module));
    groups
}
