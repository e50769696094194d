//! The functions of `<math.h>` that round, and that the IR has no one operation for.

use loopwright_dialects::arith;
use loopwright_dialects::math::{self, FloatBinaryKind, FloatUnaryKind};
use loopwright_ir::Value;

use super::scalars::{Operand, Scalar};
use super::{Lowerer, Lowering};
use crate::lex::Operator;
use crate::types::{Integer, Real};

impl Lowerer<'_, '_> {
    /// `rint`, or else `round`.
    pub(super) fn round(&mut self, operand: Operand, real: Real, by_mode: bool) -> Lowering<Operand> {
        let scalar = self.real(real)?;
        let x = scalar.of(self.convert(operand, scalar)?);
        if !by_mode {
            return Ok(scalar.of(math::FloatUnary::build(&mut self.builder(), FloatUnaryKind::Round, x.value)));
        }
        // From this power of two on there are only whole numbers, so a sum that reaches it is rounded as the mode says.
        // `x` has other uses, so a product in it is never fused into that sum.
        let limit = self.number(if real == Real::Float { 1 << 23 } else { 1 << 52 }, scalar)?;
        let is_small = self.is_below(x, limit)?;
        let builder = &mut self.builder();
        let shift = math::FloatBinary::build(builder, FloatBinaryKind::CopySign, limit.value, x.value);
        let sum = arith::FloatBinary::build(builder, arith::FloatBinaryKind::AddF, x.value, shift);
        let whole = arith::FloatBinary::build(builder, arith::FloatBinaryKind::SubF, sum, shift);
        let signed = math::FloatBinary::build(builder, FloatBinaryKind::CopySign, whole, x.value);
        Ok(scalar.of(arith::Select::build(builder, is_small, signed, x.value)))
    }

    /// For a number out of range, C leaves the result open. Ours is that of x86-64.
    pub(super) fn whole_number(&mut self, rounded: Operand, to: Integer) -> Lowering<Operand> {
        let (limit, least) = (self.number(1 << 63, rounded.scalar)?, self.number(-1 << 63, rounded.scalar)?);
        let fits = self.is_below(rounded, limit)?;
        let safe = rounded.scalar.of(arith::Select::build(&mut self.builder(), fits, rounded.value, least.value));
        Ok(Scalar::Integer(to).of(self.convert(safe, Scalar::Integer(to))?))
    }

    /// `fabs(x) < limit`
    fn is_below(&mut self, x: Operand, limit: Operand) -> Lowering<Value> {
        let size = math::FloatUnary::build(&mut self.builder(), FloatUnaryKind::AbsF, x.value);
        self.compare(Operator::Less, x.scalar.of(size), limit)
    }
}
