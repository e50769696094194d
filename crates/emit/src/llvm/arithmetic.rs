//! Constants, casts, and the way of an operation that applies to a scalar or to each lane of a vector.

use loopwright_dialects::arith::{AtomicRmwKind, CastKind, RoundingMode};
use loopwright_dialects::scalar::{ScalarOp, elements};
use loopwright_dialects::{lw, ub};
use loopwright_ir::{Attribute, Op, Type};

use super::code::{Val, joined};
use super::types::{self, Parts};
use super::writer::Writer;
use crate::ops::element;
use crate::printer::Result;
use crate::scalar::{Float, Scalar};

/// LLVM writes a `float` as the `double` of the same value, and keeps the payload of a NaN at the top of the fraction.
fn literal(scalar: Scalar, bits: u128) -> String {
    match scalar {
        Scalar::Float(Float::F64) => format!("0x{:016X}", bits as u64),
        Scalar::Float(Float::F32) => {
            let (value, bits) = (f32::from_bits(bits as u32), bits as u64);
            let nan = bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29;
            format!("0x{:016X}", if value.is_nan() { nan } else { f64::from(value).to_bits() })
        }
        _ if scalar.width() == 1 => (bits & 1).to_string(),
        _ => crate::scalar::Integer(scalar.width()).truncate(bits as i128).to_string(),
    }
}

impl Writer<'_> {
    pub fn constant(&self, op: Op, ty: Type, constant: &Attribute) -> Result<Parts> {
        if ub::is_poison(constant) {
            return Ok(self.zeros(ty));
        }
        let (held, numbers): (_, Vec<_>) = (self.held(ty), elements(constant).into_iter().flatten().collect());
        Ok(vec![match &numbers[..] {
            [only] if only.bits() == 0 => held.zero(),
            [only] => held.constant(literal(element(ty), only.bits())),
            _ if Some(numbers.len()) == held.lanes() => {
                let lanes = numbers.iter().map(|number| held.element().constant(literal(element(ty), number.bits())));
                Val { text: format!("<{}>", joined(lanes)), ty: held }
            }
            _ => return Err(crate::refusals::unknown_constant(self.module, op)),
        }])
    }

    pub fn elementwise(&self, op: Op, operation: ScalarOp) -> Parts {
        let module = self.module;
        let operands = self.flatten(module.operands(op));
        if let ScalarOp::IntBinary { kind, .. } = operation
            && let Some(operator @ ("add" | "sub" | "mul")) = super::integers::operator(kind)
            && lw::is_in_range(module, op)
        {
            return vec![self.binary(&format!("{operator} nsw"), &operands[0], &operands[1])];
        }
        let types: Vec<_> = module.operands(op).iter().map(|&value| element(module.ty(value))).collect();
        let result = |(number, &value)| self.apply(operation, number, element(module.ty(value)), &types, &operands);
        module.results(op).iter().enumerate().map(result).collect()
    }

    /// One step of a reduction or an atomic update.
    pub fn combine(&self, kind: AtomicRmwKind, ty: Scalar, so_far: &Val, new: &Val) -> Val {
        let operands = [so_far.clone(), new.clone()];
        kind.operation().map_or(new.clone(), |operation| self.apply(operation.into(), 0, ty, &[ty; 2], &operands))
    }

    /// Result number `number` of an operation, whose elements have the type `to`.
    fn apply(&self, operation: ScalarOp, number: usize, to: Scalar, types: &[Scalar], operands: &[Val]) -> Val {
        match (operation, types[0]) {
            (ScalarOp::Cast { kind, rounding, .. }, from) => self.convert(kind, from, &operands[0], to, rounding),
            (_, Scalar::Integer(_)) => self.integer_op(operation, number, operands),
            (_, Scalar::Float(ty)) => self.float_op(operation, number, ty, to, types, operands),
        }
    }

    fn convert(&self, kind: CastKind, from: Scalar, input: &Val, to: Scalar, rounding: RoundingMode) -> Val {
        let is_signed = matches!(kind, CastKind::ExtSI | CastKind::IndexCast | CastKind::SIToFP | CastKind::FPToSI);
        let ty = input.ty.with(types::scalar(to));
        match (from, to) {
            (Scalar::Integer(_), Scalar::Integer(_)) => self.resize(input, to.width(), is_signed),
            _ if kind == CastKind::Bitcast => self.cast("bitcast", input, &ty),
            (Scalar::Integer(_), Scalar::Float(to)) => self.float_of_integer(input, is_signed, to),
            (Scalar::Float(from), Scalar::Integer(_)) => {
                self.cast(if is_signed { "fptosi" } else { "fptoui" }, &self.widen(from, input), &ty)
            }
            (Scalar::Float(from), Scalar::Float(to)) => self.round(&self.widen(from, input), to, rounding),
        }
    }
}
