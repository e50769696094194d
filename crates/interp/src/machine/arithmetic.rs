//! Applies scalar evaluation to values, lane by lane, and keeps track of where poison began.

use loopwright_dialects::arith::AtomicRmwKind;
use loopwright_dialects::scalar::{Scalar, UndefinedBehaviour};
use loopwright_ir::Op;

use super::Machine;
use crate::code::Computation;
use crate::error::{Error, FaultKind, Outcome};
use crate::value::Value;

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn compute(&self, computation: &Computation, op: Op) -> Outcome<Value> {
        match computation.lanes {
            None => self.compute_lane(computation, 0, op),
            Some(count) => self.compute_lanes(computation, count, op),
        }
    }

    fn compute_lanes(&self, computation: &Computation, count: usize, op: Op) -> Outcome<Value> {
        (0..count).map(|lane| self.compute_lane(computation, lane, op)).collect::<Outcome<_>>().map(Value::Lanes)
    }

    #[inline(always)]
    fn compute_lane(&self, computation: &Computation, lane: usize, op: Op) -> Outcome<Value> {
        let (mut operands, mut origin) = ([Scalar::bool(false); 3], op);
        for (operand, &(slot, ty)) in operands.iter_mut().zip(&computation.operands) {
            *operand = match self.at(slot).lane(lane) {
                Value::Number(number) => *number,
                other => {
                    origin = if let Value::Poison(origin) = other { *origin } else { op };
                    Scalar::poison(ty)
                }
            };
        }
        match computation.operation.evaluate(computation.result_number, &operands[..computation.operands.len()]) {
            Ok(result) => Ok(Value::computed(result, origin)),
            Err(reason) => Err(self.without_result(reason, origin, op)),
        }
    }

    #[cold]
    fn without_result(&self, reason: UndefinedBehaviour, poison_origin: Op, op: Op) -> Box<Error> {
        let mut error = self.module.error(op, reason.to_string());
        if reason == UndefinedBehaviour::PoisonDivisor {
            error = error.with_note(self.module.position(poison_origin), "it comes from here");
        }
        FaultKind::UndefinedBehaviour.with(error)
    }
}

/// With `lanes`, each is chosen by its own condition.
pub(super) fn select(condition: &Value, if_true: &Value, if_false: &Value, lanes: Option<usize>) -> Value {
    match (condition, lanes) {
        (Value::Number(condition), _) => if condition.bits() != 0 { if_true } else { if_false }.clone(),
        (Value::Lanes(_), Some(count)) => {
            let lane = |lane| select(condition.lane(lane), if_true.lane(lane), if_false.lane(lane), None);
            Value::Lanes((0..count).map(lane).collect())
        }
        (poison, _) => poison.clone(),
    }
}

/// One step of a reduction or an atomic update.
pub(super) fn combine(kind: AtomicRmwKind, total: &Value, new: &Value) -> Value {
    match (total, new) {
        _ if kind == AtomicRmwKind::Assign => new.clone(),
        (Value::Number(total), Value::Number(new)) => Value::Number(total.combine(kind, *new)),
        (Value::Lanes(lanes), _) | (_, Value::Lanes(lanes)) => {
            Value::Lanes((0..lanes.len()).map(|lane| combine(kind, total.lane(lane), new.lane(lane))).collect())
        }
        (Value::Number(_), poison) | (poison, _) => poison.clone(),
    }
}
