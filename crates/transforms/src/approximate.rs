//! Replaces `exp`, `tanh` and `erf` of `f32` by arithmetic without branches or calls, which vectorises.
//!
//! The polynomials are weighted least-squares fits at Chebyshev nodes, with their lowest coefficient first.

use loopwright_dialects::arith::{
    Cast, CastKind, CmpF, Constant, FastMath, FloatBinary, FloatBinaryKind, FloatPredicate, IntBinary, IntBinaryKind,
    Select,
};
use loopwright_dialects::math::{self, FloatUnary, FloatUnaryKind};
use loopwright_ir::{Builder, Module, Op, OpView, Type, Value};

/// `(exp(r) - 1 - r) / r²` for `|r| <= ln(2) / 2`.
const EXP: &[f64] = &[0.5, 1.6666509e-1, 4.1666247e-2, 8.369865e-3, 1.3947593e-3];
/// `(tanh(x) / x - 1) / x²` in `x²`, for `|x| <= 0.625`.
const TANH: &[f64] = &[-3.333328e-1, 1.3331433e-1, -5.3739212e-2, 2.0638017e-2, -5.704195e-3];
/// `erf(x) / x - 1` in `x²`, for `|x| <= 1`.
const ERF: &[f64] =
    &[1.2837917e-1, -3.7612626e-1, 1.1283597e-1, -2.6854329e-2, 5.189312e-3, -8.018855e-4, 7.8824974e-5];
/// `ln(erfc(x)) / x + 1` for `1 <= x <= 4`.
const ERFC: &[f64] =
    &[-1.287332e-1, -6.34811e-1, -1.0679511e-1, 2.4240203e-2, -3.8678425e-3, 3.7820588e-4, -1.6776898e-5];

/// Without `everywhere`, only the operations that have the flag `afn` change.
pub fn approximate_functions(module: &mut Module, root: Op, everywhere: bool) {
    for op in module.descendants(root) {
        let Some(call) = module.cast::<FloatUnary>(op) else { continue };
        let (x, ty) = (call.operand(module), module.ty(call.result(module)));
        let is_scalable = ty.as_vector().is_some_and(|vector| vector.scalable.contains(&true));
        if ty.element_or_self() != Type::f32()
            || ty.is_tensor()
            || is_scalable
            || !(everywhere || FastMath::of(module, op).contains(FastMath::AFN))
        {
            continue;
        }
        let function = match call.kind(module) {
            FloatUnaryKind::Exp => Floats::exp,
            FloatUnaryKind::Tanh => Floats::tanh,
            FloatUnaryKind::Erf => Floats::erf,
            _ => continue,
        };
        let result = function(&mut Floats { builder: Builder::before(module, op), ty }, x);
        module.replace_op(call.op(), &[result]);
    }
}

struct Floats<'m> {
    builder: Builder<'m>,
    ty: Type,
}

/// A value, or a number that becomes a constant.
trait Term: Copy {
    fn value(self, floats: &mut Floats) -> Value;
}

impl Term for Value {
    fn value(self, _: &mut Floats) -> Value {
        self
    }
}

impl Term for f64 {
    fn value(self, floats: &mut Floats) -> Value {
        Constant::float(&mut floats.builder, self, floats.ty)
    }
}

impl Floats<'_> {
    /// `2^n * exp(r)` with `x = n ln(2) + r`. The power is applied in two halves, so that neither overflows before the
    /// result does and a subnormal one is rounded once. A NaN passes through `r`.
    fn exp(&mut self, x: Value) -> Value {
        /// Adding this rounds to an integer, which is then the low bits of the sum.
        const ROUNDER: f64 = 12_582_912.0;
        /// `ln(2)` in two parts. The first is short, so that its multiples are exact.
        const LN_2: [f64; 2] = [0.693_359_375, std::f64::consts::LN_2 - 0.693_359_375];
        let x = self.choose_below(x, -104.0, -104.0, x);
        let x = self.choose_below(89.0, x, 89.0, x);
        let shifted = self.multiply_add(x, std::f64::consts::LOG2_E, ROUNDER);
        let n = self.binary(FloatBinaryKind::SubF, shifted, ROUNDER);
        let r = LN_2.into_iter().fold(x, |rest, part| self.multiply_add(n, -part, rest));
        let (tail, square) = (self.polynomial(EXP, r), self.binary(FloatBinaryKind::MulF, r, r));
        let excess = self.multiply_add(tail, square, r);
        let near_one = self.binary(FloatBinaryKind::AddF, excess, 1.0);

        let integers = self.ty.with_element(Type::i32());
        let bits = Cast::build(&mut self.builder, CastKind::Bitcast, shifted, integers);
        let biased = self.integer(IntBinaryKind::SubI, bits, i64::from((ROUNDER as f32).to_bits()) - 2 * 127);
        let first = self.integer(IntBinaryKind::ShRSI, biased, 1);
        let second = IntBinary::build(&mut self.builder, IntBinaryKind::SubI, biased, first);
        [first, second].into_iter().fold(near_one, |product, exponent| {
            let bits = self.integer(IntBinaryKind::ShLI, exponent, 23);
            let power = Cast::build(&mut self.builder, CastKind::Bitcast, bits, self.ty);
            self.binary(FloatBinaryKind::MulF, product, power)
        })
    }

    /// Away from zero it is `1 - 2 / (exp(2|x|) + 1)`.
    fn tanh(&mut self, x: Value) -> Value {
        let (size, square) = self.size_and_square(x);
        let tail = self.polynomial(TANH, square);
        let excess = self.binary(FloatBinaryKind::MulF, tail, square);
        let near = self.multiply_add(excess, size, size);
        let twice = self.binary(FloatBinaryKind::AddF, size, size);
        let power = self.exp(twice);
        let divisor = self.binary(FloatBinaryKind::AddF, power, 1.0);
        let gap = self.binary(FloatBinaryKind::DivF, 2.0, divisor);
        let far = self.binary(FloatBinaryKind::SubF, 1.0, gap);
        let result = self.choose_below(size, 0.625, near, far);
        math::FloatBinary::build(&mut self.builder, math::FloatBinaryKind::CopySign, result, x)
    }

    /// Away from zero it is `1 - erfc(|x|)`, which from 4 on rounds to 1.
    fn erf(&mut self, x: Value) -> Value {
        let (size, square) = self.size_and_square(x);
        let excess = self.polynomial(ERF, square);
        let near = self.multiply_add(excess, size, size);
        let bounded = self.choose_below(4.0, size, 4.0, size);
        let (slope, opposite) = (self.polynomial(ERFC, bounded), self.binary(FloatBinaryKind::SubF, 0.0, bounded));
        let logarithm = self.multiply_add(slope, bounded, opposite);
        let gap = self.exp(logarithm);
        let far = self.binary(FloatBinaryKind::SubF, 1.0, gap);
        let result = self.choose_below(size, 1.0, near, far);
        math::FloatBinary::build(&mut self.builder, math::FloatBinaryKind::CopySign, result, x)
    }

    fn size_and_square(&mut self, x: Value) -> (Value, Value) {
        (FloatUnary::build(&mut self.builder, FloatUnaryKind::AbsF, x), self.binary(FloatBinaryKind::MulF, x, x))
    }

    fn polynomial(&mut self, coefficients: &[f64], x: Value) -> Value {
        let (highest, rest) = coefficients.split_last().expect("it has a coefficient");
        let start = highest.value(self);
        rest.iter().rev().fold(start, |sum, &coefficient| self.multiply_add(sum, x, coefficient))
    }

    /// It is fused where the processor can.
    fn multiply_add(&mut self, a: Value, b: impl Term, c: impl Term) -> Value {
        let product = self.binary(FloatBinaryKind::MulF, a, b);
        let sum = self.binary(FloatBinaryKind::AddF, product, c);
        for value in [product, sum] {
            let op = self.builder.defining_op(value).expect("it was just built");
            FastMath::CONTRACT.set(&mut self.builder, op);
        }
        sum
    }

    fn binary(&mut self, kind: FloatBinaryKind, a: impl Term, b: impl Term) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        FloatBinary::build(&mut self.builder, kind, a, b)
    }

    fn integer(&mut self, kind: IntBinaryKind, a: Value, b: i64) -> Value {
        let b = Constant::integer(&mut self.builder, b, self.ty.with_element(Type::i32()));
        IntBinary::build(&mut self.builder, kind, a, b)
    }

    /// `if a < b { then } else { otherwise }`
    fn choose_below(&mut self, a: impl Term, b: impl Term, then: impl Term, otherwise: Value) -> Value {
        let (a, b, then) = (a.value(self), b.value(self), then.value(self));
        let is_below = CmpF::build(&mut self.builder, FloatPredicate::Olt, a, b);
        Select::build(&mut self.builder, is_below, then, otherwise)
    }
}
