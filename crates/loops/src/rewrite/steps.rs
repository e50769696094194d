//! Arithmetic on a loop's iterations: how values change from one to the next, and how many there are.

use loopwright_dialects::affine::{AppliedMap, Apply};
use loopwright_dialects::arith::{Cast, CastKind, Constant, IntBinary, IntBinaryKind};
use loopwright_dialects::llvm::NO_ALIAS;
use loopwright_dialects::{func, lw, memref, scf};
use loopwright_ir::{AffineExpr, Builder, Module, Op, OpView, Value};
use rustc_hash::FxHashMap;

use super::Loop;

/// How much each value that a loop defines grows from one of its iterations to the next.
pub(super) struct Steps(FxHashMap<Value, Option<i64>>, Op);

impl Steps {
    /// The induction variable of an inner loop counts as standing still if its bounds do.
    pub fn new(module: &Module, outer: Loop) -> Self {
        let mut steps = Self(FxHashMap::default(), outer.op());
        for op in module.descendants(outer.op()) {
            let step = steps.of_result(module, op).filter(|_| op != outer.op());
            steps.0.extend(module.results(op).iter().map(|&result| (result, step)));
            steps.0.extend(module.child_blocks(op).flat_map(|block| module.arguments(block)).map(|&each| (each, None)));
            if op == outer.op() {
                steps.0.insert(outer.induction_variable(module), outer.constant_step(module));
            } else if let Some(inner) = module.cast::<Loop>(op).filter(|&inner| steps.has_fixed_bounds(module, inner)) {
                steps.0.insert(inner.induction_variable(module), Some(0));
            }
        }
        steps
    }

    /// `None` unless the growth is a constant.
    pub fn of(&self, value: Value) -> Option<i64> {
        self.0.get(&value).copied().unwrap_or(Some(0))
    }

    /// The growth of each result of a map.
    pub fn of_map(&self, applied: &AppliedMap) -> Vec<Option<i64>> {
        let count = applied.operands.len() as u32;
        let now: Vec<_> = (0..count).map(AffineExpr::Dim).collect();
        let next = |(position, &operand)| match self.of(operand) {
            Some(step) => AffineExpr::Dim(position) + step,
            None => AffineExpr::Dim(count + position),
        };
        let next: Vec<_> = (0..).zip(&applied.operands).map(next).collect();
        let at = |result: &AffineExpr, inputs: &[AffineExpr]| {
            let (dims, symbols) = inputs.split_at(applied.map.dims());
            result.substitute(dims, symbols)
        };
        applied
            .results()
            .iter()
            .map(|result| (at(result, &next) - at(result, &now)).simplified().as_constant())
            .collect()
    }

    /// Whether `inner` has the same iterations each time.
    pub fn has_fixed_bounds(&self, module: &Module, inner: Loop) -> bool {
        inner.bound_operands(module).iter().all(|&operand| self.of(operand) == Some(0))
    }

    /// Whether `op` loads from an argument that nothing overlaps, and that the loop only loads from.
    fn is_unwritten(&self, module: &Module, op: Op) -> bool {
        let Some(array) = module.cast::<memref::Load>(op).map(|load| load.memref(module)) else { return false };
        let is_unaliased = |function: func::Func| {
            let position = function.arguments(module).iter().position(|&argument| argument == array);
            position.is_some_and(|position| function.argument_attribute(module, position, NO_ALIAS).is_some())
        };
        let is_harmless = |user: Op| {
            module.cast::<memref::Load>(user).is_some()
                || module.cast::<lw::Launch>(user).is_some() && !module.contains(self.1, user)
        };
        module.ancestors(op).find_map(|outer| module.cast(outer)).is_some_and(is_unaliased)
            && module.uses(array).iter().all(|each| is_harmless(each.op))
    }

    fn of_result(&self, module: &Module, op: Op) -> Option<i64> {
        if let Some(apply) = module.cast::<Apply>(op) {
            return self.of_map(&apply.applied(module))[0];
        }
        let steps: Vec<_> = module.operands(op).iter().map(|&operand| self.of(operand)).collect::<Option<_>>()?;
        match (module.cast::<IntBinary>(op), &steps[..]) {
            _ if steps.iter().all(|&step| step == 0)
                && (super::is_hoistable(module, op) || self.is_unwritten(module, op)) =>
            {
                Some(0)
            }
            (Some(op), &[lhs, rhs]) => match op.kind(module) {
                IntBinaryKind::AddI => lhs.checked_add(rhs),
                IntBinaryKind::SubI => lhs.checked_sub(rhs),
                IntBinaryKind::MulI => module.constant_integer(op.rhs(module)).and_then(|by| lhs.checked_mul(by)),
                _ => None,
            },
            // The result may wrap, but only a cast that is not followed here leads back to a subscript.
            (_, &[step]) => module.cast::<Cast>(op).and_then(|cast| {
                let keeps_low_bits = cast.kind(module) == CastKind::TruncI || module.ty(cast.input(module)).is_index();
                keeps_low_bits.then_some(step)
            }),
            _ => None,
        }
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
    let offset = Constant::integer(builder, offset, builder.ty(value));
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
