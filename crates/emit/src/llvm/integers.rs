//! The operations on integers and on vectors of them. Only what is proved not to overflow gets `nsw`.

use loopwright_dialects::arith::{IntBinaryKind, IntPredicate, MulExtendedKind};
use loopwright_dialects::math::IntUnaryKind;
use loopwright_dialects::scalar::ScalarOp;

use super::code::{BIT, Val, WIDEST};
use super::writer::Writer;
use crate::ops::choice;

/// The instruction that does just what the operation does.
pub fn operator(kind: IntBinaryKind) -> Option<&'static str> {
    use IntBinaryKind::*;
    Some(match kind {
        AddI => "add",
        SubI => "sub",
        MulI => "mul",
        AndI => "and",
        OrI => "or",
        XOrI => "xor",
        DivUI => "udiv",
        DivSI => "sdiv",
        RemUI => "urem",
        ShLI => "shl",
        ShRUI => "lshr",
        ShRSI => "ashr",
        _ => return None,
    })
}

fn keyword(predicate: IntPredicate) -> String {
    IntPredicate::DEF.keywords(predicate as u64)
}

impl Writer<'_> {
    pub fn integer_op(&self, operation: ScalarOp, number: usize, operands: &[Val]) -> Val {
        let (a, b) = (&operands[0], &operands[operands.len() - 1]);
        let width = a.ty.width();
        match (operation, number) {
            (ScalarOp::IntBinary { kind, .. }, _) => self.integer_binary(kind, a, b),
            (ScalarOp::CmpI(predicate), _) => self.compare(&keyword(predicate), a, b),
            (ScalarOp::IntUnary(IntUnaryKind::AbsI), _) => self.magnitude(a),
            (ScalarOp::IntUnary(kind), _) if self.spir.is_some() => self.count_on_device(kind, a),
            (ScalarOp::IPowI, _) if self.spir.is_some() => {
                let is_unit = self.compare("eq", &self.magnitude(a), &a.ty.constant(1));
                let is_whole = self.binary("or", &self.compare("sge", b, &b.ty.zero()), &is_unit);
                self.power("mul", self.resize(&is_whole, width, false), a, b)
            }
            (ScalarOp::IntUnary(IntUnaryKind::Ctlz), _) => self.intrinsic("ctlz", &[a.clone(), BIT.zero()]),
            (ScalarOp::IntUnary(IntUnaryKind::Cttz), _) => self.intrinsic("cttz", &[a.clone(), BIT.zero()]),
            (ScalarOp::IntUnary(IntUnaryKind::CtPop), _) => self.intrinsic("ctpop", operands),
            (ScalarOp::IPowI, _) => self.lanewise(operands, |lanes| {
                let wide = [0, 1].map(|at| self.resize(&lanes[at], 128, true));
                self.resize(&self.computed(&WIDEST, "ipowi", &wide), width, true)
            }),
            (ScalarOp::AddUIExtended, 0) => self.binary("add", a, b),
            (ScalarOp::AddUIExtended, _) => self.compare("ult", &self.binary("add", a, b), a),
            (ScalarOp::MulExtended(_), 0) => self.binary("mul", a, b),
            (ScalarOp::MulExtended(kind), _) => {
                let [a, b] = [a, b].map(|factor| self.resize(factor, 2 * width, kind == MulExtendedKind::Signed));
                self.resize(&self.with("lshr", &self.binary("mul", &a, &b), width), width, false)
            }
            _ => unreachable!("the verifier gives {operation:?} floats"),
        }
    }

    pub fn magnitude(&self, a: &Val) -> Val {
        self.select(&self.compare("slt", a, &a.ty.zero()), &self.binary("sub", &a.ty.zero(), a), a)
    }

    /// OpenCL 1.2 counts ones and leading zeros.
    fn count_on_device(&self, kind: IntUnaryKind, a: &Val) -> Val {
        let count = |function, bits: &Val| self.builtin(function, &[self.resize(bits, 64, false)]);
        let wide = match kind {
            IntUnaryKind::Ctlz => self.with("sub", &count("clz", a), 64 - a.ty.width()),
            IntUnaryKind::Cttz => {
                count("popcount", &self.binary("and", &self.with("xor", a, -1), &self.with("sub", a, 1)))
            }
            _ => count("popcount", a),
        };
        self.resize(&wide, a.ty.width(), false)
    }

    pub fn integer_binary(&self, kind: IntBinaryKind, a: &Val, b: &Val) -> Val {
        if let Some(operator) = operator(kind) {
            return self.binary(operator, a, b);
        } else if let Some(predicate) = choice(kind) {
            return self.choose(&keyword(predicate), a, b);
        }
        let zero = a.ty.zero();
        let is_inexact = |remainder| self.compare("ne", &self.binary(remainder, a, b), &zero);
        // Moves a quotient by one where `condition` holds.
        let corrected = |division, direction, condition: Val| {
            self.binary(direction, &self.binary(division, a, b), &self.resize(&condition, a.ty.width(), false))
        };
        let is_inexact_and =
            |sign| self.binary("and", &is_inexact("srem"), &self.compare(sign, &self.binary("xor", a, b), &zero));
        match kind {
            // LLVM leaves the remainder of the least integer by -1 undefined.
            IntBinaryKind::RemSI if a.ty.width() == 1 => zero,
            IntBinaryKind::RemSI => {
                let divisor = self.select(&self.compare("eq", b, &b.ty.constant(-1)), &b.ty.constant(1), b);
                self.binary("srem", a, &divisor)
            }
            IntBinaryKind::CeilDivUI => corrected("udiv", "add", is_inexact("urem")),
            IntBinaryKind::CeilDivSI => corrected("sdiv", "add", is_inexact_and("sge")),
            IntBinaryKind::FloorDivSI if b.as_integer() > Some(0) => {
                let sign = self.with("ashr", a, a.ty.width() - 1);
                self.binary("xor", &self.binary("udiv", &self.binary("xor", a, &sign), b), &sign)
            }
            IntBinaryKind::FloorDivSI => corrected("sdiv", "sub", is_inexact_and("slt")),
            _ => unreachable!("{kind:?} has an instruction or is a choice"),
        }
    }
}
