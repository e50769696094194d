//! Affine maps, bound to the slots of their operands.

use loopwright_dialects::affine::{AppliedMap, MinMaxKind};
use loopwright_dialects::memref::Mixed;
use loopwright_ir::{self as ir, AffineBinary, AffineExpr, Op};

use super::Preparer;
use crate::code::{Expression, Instruction, Slot};
use crate::value::Value;

impl Preparer<'_> {
    pub(super) fn expressions(&mut self, applied: &AppliedMap) -> Box<[Expression]> {
        let (dims, symbols) = (self.slots(applied.dims()), self.slots(applied.symbols()));
        applied.results().iter().map(|result| flatten(result, &dims, &symbols)).collect()
    }

    pub(super) fn plain_subscripts(&mut self, indices: &[ir::Value]) -> Box<[Expression]> {
        self.expressions(&AppliedMap::identity(indices))
    }

    /// A slot for the least or the greatest result of `bound`, computed here.
    pub(super) fn bound(&mut self, op: Op, bound: &AppliedMap, kind: MinMaxKind) -> Slot {
        if let Some(constant) = bound.map.as_constant() {
            return self.holding(Value::index(constant));
        }
        let (expressions, result) = (self.expressions(bound), self.temporary());
        self.emit(op, Instruction::Affine { expressions, kind, result });
        result
    }

    pub(super) fn mixed(&mut self, mixed: Mixed) -> Slot {
        match mixed {
            Mixed::Static(value) => self.holding(Value::index(value)),
            Mixed::Dynamic(value) => self.slot(value),
        }
    }
}

pub(super) fn flatten(expression: &AffineExpr, dims: &[Slot], symbols: &[Slot]) -> Expression {
    let mut sum = Expression::default();
    let mut pending = vec![(1_i64, expression)];
    while let Some((factor, term)) = pending.pop() {
        match term {
            AffineExpr::Constant(value) => {
                sum.constant = sum.constant.saturating_add(i128::from(factor) * i128::from(*value))
            }
            AffineExpr::Dim(position) => sum.terms.push((factor, dims[*position as usize])),
            AffineExpr::Symbol(position) => sum.terms.push((factor, symbols[*position as usize])),
            AffineExpr::Binary(operator, parts) => {
                match (operator, parts.1.as_constant().and_then(|by| factor.checked_mul(by))) {
                    (AffineBinary::Add, _) => pending.extend([(factor, &parts.1), (factor, &parts.0)]),
                    (AffineBinary::Mul, Some(product)) => pending.push((product, &parts.0)),
                    _ => {
                        let parts = [flatten(&parts.0, dims, symbols), flatten(&parts.1, dims, symbols)];
                        sum.nonlinear.push((factor, *operator, parts));
                    }
                }
            }
        }
    }
    sum
}
