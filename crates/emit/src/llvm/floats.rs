//! The operations on floats and on vectors of them, bit for bit as the interpreter evaluates them.

use loopwright_dialects::arith::{FloatBinaryKind, FloatPredicate, RoundingMode, ScalingCastKind};
use loopwright_dialects::math::{ClassifyKind, FloatUnaryKind};
use loopwright_dialects::scalar::ScalarOp;

use super::code::{Ty, Val, WORD};
use super::types::scalar;
use super::writer::Writer;
use crate::ops::{exact_function, library_functions};
use crate::scalar::{Float, Scalar};

const NEAREST: RoundingMode = RoundingMode::ToNearestEven;

fn number(like: &Val, value: f64) -> Val {
    like.ty.constant(format_args!("0x{:016X}", value.to_bits()))
}

impl Writer<'_> {
    /// Result number `result`, of type `to`, of an operation whose first operand has type `ty`.
    pub fn float_op(
        &self,
        operation: ScalarOp,
        result: usize,
        ty: Float,
        to: Scalar,
        types: &[Scalar],
        operands: &[Val],
    ) -> Val {
        // The sign of a 16-bit float is changed in place, which keeps a NaN's payload.
        let masked = |position: usize, mask: i16| self.with("and", &operands[position], mask);
        match operation {
            ScalarOp::NegF if ty.is_half() => return self.with("xor", &operands[0], i16::MIN),
            ScalarOp::MathUnary(FloatUnaryKind::AbsF) if ty.is_half() => return masked(0, i16::MAX),
            ScalarOp::MathBinary(_) if ty.is_half() && library_functions(operation).is_empty() => {
                return self.binary("or", &masked(0, i16::MAX), &masked(1, i16::MIN));
            }
            _ => {}
        }
        let widen = |(ty, value): (&Scalar, &Val)| match *ty {
            Scalar::Float(ty) => self.widen(ty, value),
            Scalar::Integer(_) => self.resize(value, self.spir.map_or(128, |_| 64), true),
        };
        let wide: Vec<_> = types.iter().zip(operands).map(widen).collect();
        let (x, last) = (&wide[0], &wide[wide.len() - 1]);
        let computed = match operation {
            _ if let Some(function) = library_functions(operation).get(result) => self.library(function, &wide),
            ScalarOp::CmpF(predicate) => return self.compare(&FloatPredicate::DEF.keywords(predicate as u64), x, last),
            ScalarOp::Classify(kind) => return self.classify(kind, ty, x),
            ScalarOp::ScalingCast { kind, rounding, .. } => {
                let Scalar::Float(to) = to else { unreachable!("the verifier demands a float") };
                return self.scale(kind, ty, x, last, to, rounding);
            }
            ScalarOp::FloatBinary(kind) => self.float_binary(kind, x, last),
            ScalarOp::NegF => self.negate(x),
            ScalarOp::MathUnary(FloatUnaryKind::Sqrt) => self.square_root(x),
            ScalarOp::MathUnary(FloatUnaryKind::Rsqrt) => self.binary("fdiv", &number(x, 1.0), &self.square_root(x)),
            ScalarOp::MathUnary(kind) => self.exact(exact_function(kind), &wide),
            ScalarOp::MathBinary(_) => self.exact("copysign", &wide),
            ScalarOp::Fma if ty.is_half() => self.lanewise(&wide, |lanes| self.computed(&Ty::Double, "odd_fma", lanes)),
            ScalarOp::Fma => self.exact("fma", &wide),
            ScalarOp::ClampF => self.float_binary(FloatBinaryKind::MaximumF, &self.minimum(x, last), &wide[1]),
            ScalarOp::FPowI if self.spir.is_some() => {
                let power = self.power("fmul", number(x, 1.0), x, &self.magnitude(last));
                let inverse = self.binary("fdiv", &number(x, 1.0), &power);
                self.select(&self.compare("slt", last, &last.ty.zero()), &inverse, &power)
            }
            ScalarOp::FPowI => self.lanewise(&wide, |lanes| {
                self.computed(&lanes[0].ty, &format!("{}_fpowi", ty.computed().name()), lanes)
            }),
            _ => unreachable!("the verifier gives {operation:?} integers"),
        };
        self.round(&computed, ty, NEAREST)
    }

    /// A function whose every bit IEEE 754 decides.
    fn exact(&self, function: &str, operands: &[Val]) -> Val {
        if self.spir.is_some() { self.builtin(function, operands) } else { self.intrinsic(function, operands) }
    }

    /// LLVM is not told which function of libm it is, so it cannot replace it with one that rounds differently.
    fn library(&self, function: &str, operands: &[Val]) -> Val {
        if self.spir.is_some() {
            return self.builtin(function, operands);
        }
        let attributes = if self.target.sets_errno { " nobuiltin nounwind" } else { " nobuiltin nounwind readnone" };
        self.lanewise(operands, |lanes| {
            let suffix = if lanes[0].ty == Ty::Float { "f" } else { "" };
            self.call_declared(&lanes[0].ty, &format!("{function}{suffix}"), lanes, attributes)
        })
    }

    /// The instruction does not set `errno`, so where that is wanted a negative lane goes to the C library.
    fn square_root(&self, x: &Val) -> Val {
        let (operands, root) = (std::slice::from_ref(x), self.exact("sqrt", std::slice::from_ref(x)));
        if self.target.roots_set_errno {
            self.when(&self.any_lane(&self.compare("olt", x, &x.ty.zero())), &[], || {
                self.library("sqrt", operands);
                Vec::new()
            });
        }
        root
    }

    /// `fneg` is younger than typed pointers.
    fn negate(&self, x: &Val) -> Val {
        if self.typed_pointers {
            self.binary("fsub", &number(x, -0.0), x)
        } else {
            self.value(&x.ty, format!("fneg {x}"))
        }
    }

    /// As in `runtime/arithmetic.h`: LLVM's intrinsics leave the sign of a zero open, or need a newer libm.
    fn minimum(&self, a: &Val, b: &Val) -> Val {
        let bits = a.ty.with(Ty::Int(a.ty.width()));
        let [first, second] = [(a, b), (b, a)].map(|(a, b)| self.cast("bitcast", &self.choose("olt", a, b), &bits));
        self.cast("bitcast", &self.binary("or", &first, &second), &a.ty)
    }

    fn float_binary(&self, kind: FloatBinaryKind, a: &Val, b: &Val) -> Val {
        let mirrored = |kind| self.negate(&self.float_binary(kind, &self.negate(a), &self.negate(b)));
        match kind {
            FloatBinaryKind::AddF => self.binary("fadd", a, b),
            FloatBinaryKind::SubF => self.binary("fsub", a, b),
            FloatBinaryKind::MulF => self.binary("fmul", a, b),
            FloatBinaryKind::DivF => self.binary("fdiv", a, b),
            FloatBinaryKind::RemF => self.library("fmod", &[a.clone(), b.clone()]),
            FloatBinaryKind::MinimumF => self.minimum(a, b),
            FloatBinaryKind::MaximumF => mirrored(FloatBinaryKind::MinimumF),
            FloatBinaryKind::MinNumF => {
                let [a, b] =
                    [(a, b), (b, a)].map(|(own, other)| self.select(&self.compare("ord", own, own), own, other));
                self.minimum(&a, &b)
            }
            FloatBinaryKind::MaxNumF => mirrored(FloatBinaryKind::MinNumF),
        }
    }

    fn classify(&self, kind: ClassifyKind, ty: Float, x: &Val) -> Val {
        let size = self.exact("fabs", std::slice::from_ref(x));
        let is = |predicate, bound| self.compare(predicate, &size, &number(x, bound));
        match kind {
            ClassifyKind::IsFinite => is("olt", f64::INFINITY),
            ClassifyKind::IsInf => is("oeq", f64::INFINITY),
            ClassifyKind::IsNaN => is("uno", 0.0),
            ClassifyKind::IsNormal => {
                let least = f64::from_bits((1023 + 2 - (1 << (ty.fields().0 - 1))) << 52);
                self.binary("and", &is("olt", f64::INFINITY), &is("oge", least))
            }
        }
    }

    /// `value` in the type that arithmetic is done in.
    pub fn widen(&self, ty: Float, value: &Val) -> Val {
        let words = || self.resize(value, 32, false);
        match ty {
            Float::F16 => self.lanewise(&[words()], |lanes| self.computed(&Ty::Float, "f16_widen", lanes)),
            Float::BF16 => self.cast("bitcast", &self.with("shl", &words(), 16), &value.ty.with(Ty::Float)),
            Float::F32 | Float::F64 => value.clone(),
        }
    }

    pub fn as_double(&self, ty: Float, value: &Val) -> Val {
        self.round(&self.widen(ty, value), Float::F64, NEAREST)
    }

    /// Rounds a `float` or a `double` once.
    pub fn round(&self, value: &Val, to: Float, rounding: RoundingMode) -> Val {
        let ty = value.ty.with(scalar(Scalar::Float(to)));
        match (to, rounding) {
            (Float::F64, _) => self.cast("fpext", value, &ty),
            (Float::F32, NEAREST) => self.cast("fptrunc", value, &ty),
            _ => {
                let ((exponent, fraction), wide) = (to.fields(), self.round(value, Float::F64, NEAREST));
                let [exponent, fraction, mode] = [exponent, fraction, rounding as u32].map(|each| WORD.constant(each));
                let bits =
                    self.lanewise(&[wide, exponent, fraction, mode], |lanes| self.computed(&WORD, "narrow", lanes));
                self.cast(if to.is_half() { "trunc" } else { "bitcast" }, &bits, &ty)
            }
        }
    }

    fn scale(
        &self,
        kind: ScalingCastKind,
        from: Float,
        input: &Val,
        scale: &Val,
        to: Float,
        rounding: RoundingMode,
    ) -> Val {
        let scale = self.round(scale, Float::F32, NEAREST);
        let power = self.lanewise(&[scale], |lanes| self.computed(&Ty::Double, "scale_factor", lanes));
        let factor = |ty: Float| self.widen(ty, &self.round(&power, ty, NEAREST));
        match kind {
            ScalingCastKind::ExtF => {
                let wide = self.widen(to, &self.round(input, to, rounding));
                self.round(&self.binary("fmul", &wide, &factor(to)), to, NEAREST)
            }
            ScalingCastKind::TruncF => {
                let quotient = self.round(&self.binary("fdiv", input, &factor(from)), from, NEAREST);
                self.round(&self.widen(from, &quotient), to, rounding)
            }
        }
    }

    pub fn float_of_integer(&self, input: &Val, is_signed: bool, to: Float) -> Val {
        let converted = |ty| self.cast(if is_signed { "sitofp" } else { "uitofp" }, input, &input.ty.with(ty));
        let wide = match to {
            Float::F32 | Float::F64 => return converted(scalar(Scalar::Float(to))),
            _ if input.ty.width() <= f64::MANTISSA_DIGITS => converted(Ty::Double),
            _ => self.lanewise(&[self.resize(input, 128, is_signed), WORD.constant(u8::from(is_signed))], |lanes| {
                self.computed(&Ty::Double, "odd_from_integer", lanes)
            }),
        };
        self.round(&wide, to, NEAREST)
    }
}
