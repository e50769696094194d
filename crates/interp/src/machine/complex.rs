//! The `complex` dialect. A complex number is held as two lanes.

use loopwright_dialects::complex::{ComplexOp, Formula, Reals};
use loopwright_dialects::scalar::{Scalar, ScalarOp, ScalarType};
use loopwright_dialects::vector::reinterpret;
use loopwright_ir::{Op, Type};

use super::Machine;
use crate::error::Outcome;
use crate::value::Value;

struct Numbers(ScalarType);

impl Reals for Numbers {
    type Real = Scalar;

    fn ty(&self) -> ScalarType {
        self.0
    }

    fn constant(&mut self, value: f64) -> Scalar {
        Scalar::float(value, self.0)
    }

    fn apply(&mut self, operation: ScalarOp, operands: &[Scalar]) -> Scalar {
        operation.evaluate(0, operands).expect("the formulas divide no integers")
    }
}

impl Machine<'_> {
    pub(super) fn complex_operation(&mut self, known: ComplexOp, op: Op) -> Outcome {
        let module = self.module;
        let part = |ty: Type| ScalarType::of(ty.complex_part().unwrap_or(ty)).ok_or_else(|| self.meaningless(op));
        let (result, mut parts) = (part(module.ty(module.results(op)[0]))?, Vec::new());
        for &operand in module.operands(op) {
            for lane in 0..1 + usize::from(module.ty(operand).complex_part().is_some()) {
                match self.get(operand).lane(lane) {
                    Value::Number(number) => parts.push(*number),
                    poison => return self.give(op, poison.clone()),
                }
            }
        }
        let parts = match (known, Formula::of(module, known)) {
            (_, Some(formula)) => formula.apply(&mut Numbers(parts[0].ty()), &parts),
            (ComplexOp::Constant(constant), _) => {
                constant.parts(module).iter().filter_map(Scalar::from_attribute).collect()
            }
            (ComplexOp::Bitcast(_), _) => reinterpret(&parts, result),
            _ => parts,
        };
        let value = match parts[..] {
            [only] => Value::Number(only),
            _ => Value::Lanes(parts.into_iter().map(Value::Number).collect()),
        };
        self.give(op, value)
    }
}
