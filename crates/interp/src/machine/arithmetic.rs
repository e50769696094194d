//! Applies scalar evaluation to values, lane by lane, and keeps track of where poison began.

use loopwright_dialects::arith::AtomicRmwKind;
use loopwright_dialects::scalar::{Scalar, ScalarOp, UndefinedBehaviour};
use loopwright_ir::Op;

use super::Machine;
use crate::code::{Computation, Slot};
use crate::error::{Error, FaultKind, Outcome};
use crate::memory::Extents;
use crate::tensor::Tensor;
use crate::value::Value;

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn compute(&self, computation: &Computation, op: Op) -> Outcome<Value> {
        match computation.lanes {
            None => self.compute_lane(computation, 0, op),
            Some(count) => self.compute_lanes(computation, count, op),
        }
    }

    pub(super) fn compute_tensor(&self, computation: &Computation, op: Op) -> Outcome<Value> {
        let shape = self.filled(
            self.common_sizes(computation.operands.iter().map(|&(slot, _)| slot), op)?,
            Value::Poison(op),
            op,
        )?;
        let elements = (0..shape.len()).map(|at| self.compute_lane(computation, at, op)).collect::<Outcome<_>>()?;
        Ok(Tensor::new(shape.sizes, elements).into())
    }

    /// The sizes that the tensors in `slots` must all have.
    pub(super) fn common_sizes(&self, slots: impl Iterator<Item = Slot>, op: Op) -> Outcome<Extents> {
        let all = slots.map(|slot| self.sizes_of(self.at(slot), op)).collect::<Outcome<Vec<_>>>()?;
        all.iter().try_for_each(|sizes| self.check_same_sizes(all[0], sizes, op)).map(|()| all[0].clone())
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
        (Value::Lanes(only), None) => select(&only[0], if_true, if_false, None),
        (Value::Tensor(tensor), _) => {
            let element = |at| select(tensor.get(at), if_true.lane(at), if_false.lane(at), None);
            Tensor::new(tensor.sizes.clone(), (0..tensor.len()).map(element).collect()).into()
        }
        (poison, _) => poison.clone(),
    }
}

/// An operation on floats, or another that is defined for all numbers.
pub(super) fn apply(operation: ScalarOp, operands: &[&Value], op: Op) -> Value {
    let numbers =
        operands.iter().map(|&operand| if let Value::Number(number) = operand { Ok(*number) } else { Err(operand) });
    match numbers.collect::<Result<smallvec::SmallVec<[Scalar; 3]>, _>>() {
        Ok(numbers) => operation.evaluate(0, &numbers).map_or(Value::Poison(op), |result| Value::computed(result, op)),
        Err(poison) => poison.clone(),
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
