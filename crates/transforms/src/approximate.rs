//! Replaces `exp`, `tanh` and `erf` of `f32` and `f64` by arithmetic without branches or calls, which vectorises.
//!
//! The polynomials are weighted least-squares fits at Chebyshev nodes, with their lowest coefficient first.

use loopwright_dialects::arith::{
    Cast, CastKind, CmpF, Constant, FastMath, FloatBinary, FloatBinaryKind, FloatPredicate, IntBinary, IntBinaryKind,
    Select,
};
use loopwright_dialects::math::{self, FloatUnary, FloatUnaryKind};
use loopwright_dialects::scalar::{Scalar, ScalarType};
use loopwright_ir::{Builder, Module, Op, OpView, Type, Value};

/// The constants for one type.
struct Precision {
    fraction_bits: i64,
    exponent_bias: i64,
    /// Below the first, `exp` rounds to zero, and above the second it overflows.
    exp_limits: [f64; 2],
    /// `ln(2)` in two parts. The first is short, so that its multiples are exact.
    ln_2: [f64; 2],
    /// `(exp(r) - 1 - r) / r²` for `|r| <= ln(2) / 2`.
    exp: &'static [f64],
    /// `(tanh(x) / x - 1) / x²` in `x²`, for `|x| <= 0.625`.
    tanh: &'static [f64],
    /// `erf(x) / x - 1` in `x²`, for `|x| <= 1`.
    erf: &'static [f64],
    /// `ln(erfc(x)) / x + 1` in `x - 1`, from 1 up to `erf_limit`, where `erf` rounds to 1.
    erfc: &'static [f64],
    erf_limit: f64,
}

const SINGLE: Precision = Precision {
    fraction_bits: 23,
    exponent_bias: 127,
    exp_limits: [-104.0, 89.0],
    ln_2: [0.693_359_375, std::f64::consts::LN_2 - 0.693_359_375],
    exp: &[0.5, 1.6666509e-1, 4.1666247e-2, 8.369865e-3, 1.3947593e-3],
    tanh: &[-3.333328e-1, 1.3331433e-1, -5.3739212e-2, 2.0638017e-2, -5.704195e-3],
    erf: &[1.2837917e-1, -3.7612626e-1, 1.1283597e-1, -2.6854329e-2, 5.189312e-3, -8.018855e-4, 7.8824974e-5],
    erfc: &[-8.4960552e-1, -7.8936161e-1, -5.3751151e-2, 1.2215354e-2, -2.2284666e-3, 2.7754449e-4, -1.6776898e-5],
    erf_limit: 4.0,
};

#[rustfmt::skip]
const DOUBLE: Precision = Precision {
    fraction_bits: 52,
    exponent_bias: 1023,
    exp_limits: [-746.0, 710.0],
    ln_2: [0.6931471805592082, 7.371002565167799e-13],
    exp: &[
        0.5000000000000013, 0.16666666666666488, 0.041666666666511976, 0.00833333333344726, 0.0013888888947727362,
        1.9841269607174817e-4, 2.4801489318727205e-5, 2.7557497479195075e-6, 2.7631478385462734e-7,
        2.5027991964081563e-8,
    ],
    tanh: &[
        -0.3333333333333285, 0.13333333333261696, -0.05396825393120126, 0.02186948757606972, -0.008863221014018957,
        0.0035919893245427805, -0.0014549598448376487, 5.863201152168961e-4, -2.2857197242785423e-4,
        7.715357709509668e-5, -1.6077188444448463e-5,
    ],
    erf: &[
        0.12837916709551256, -0.3761263890318347, 0.11283791670943219, -0.026866170643026575, 0.005223977605729029,
        -8.54832591965114e-4, 1.205529346521502e-4, -1.4924712509522804e-5, 1.6447154868122808e-6,
        -1.6206608356867929e-7, 1.3712628814674872e-8, -7.783072047256754e-10,
    ],
    erfc: &[
        -0.8496055099332481, -0.7893620043015894, -0.05374525205452628, 0.01218415396271082, -0.0021503280938958338,
        1.7242266691790213e-4, 6.491031078726368e-5, -3.865811706301986e-5, 1.1541984902913036e-5,
        -1.9825357794911876e-6, -3.9110360294349276e-8, 1.6428560320499418e-7, -6.430548414081374e-8,
        1.500005041049677e-8, -2.2636754492025817e-9, 2.047909256103766e-10, -8.459813148191098e-12,
    ],
    erf_limit: 6.0,
};

/// Without `everywhere`, only the operations that have the flag `afn` change.
pub fn approximate_functions(module: &mut Module, root: Op, everywhere: bool) {
    for op in module.descendants(root) {
        let Some(call) = module.cast::<FloatUnary>(op) else { continue };
        let (x, ty) = (call.operand(module), module.ty(call.result(module)));
        let is_scalable = ty.as_vector().is_some_and(|vector| vector.scalable.contains(&true));
        let precision = match ScalarType::of(ty.element_or_self()) {
            Some(ScalarType::F32) => &SINGLE,
            Some(ScalarType::F64) => &DOUBLE,
            _ => continue,
        };
        if ty.is_tensor() || is_scalable || !(everywhere || FastMath::of(module, op).contains(FastMath::AFN)) {
            continue;
        }
        let function = match call.kind(module) {
            FloatUnaryKind::Exp => Floats::exp,
            FloatUnaryKind::Tanh => Floats::tanh,
            FloatUnaryKind::Erf => Floats::erf,
            _ => continue,
        };
        let result = function(&mut Floats { builder: Builder::before(module, op), ty, precision }, x);
        module.replace_op(call.op(), &[result]);
    }
}

struct Floats<'m> {
    builder: Builder<'m>,
    ty: Type,
    precision: &'static Precision,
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
        let &Precision { fraction_bits, exponent_bias, exp_limits: [least, most], ln_2, exp, .. } = self.precision;
        // Adding this rounds to an integer, which is then the low bits of the sum.
        let rounder = (3_i64 << (fraction_bits - 1)) as f64;
        let x = self.choose_below(x, least, least, x);
        let x = self.choose_below(most, x, most, x);
        let shifted = self.multiply_add(x, std::f64::consts::LOG2_E, rounder);
        let n = self.binary(FloatBinaryKind::SubF, shifted, rounder);
        let r = ln_2.into_iter().fold(x, |rest, part| self.multiply_add(n, -part, rest));
        let (tail, square) = (self.polynomial(exp, r), self.binary(FloatBinaryKind::MulF, r, r));
        let excess = self.multiply_add(tail, square, r);
        let near_one = self.binary(FloatBinaryKind::AddF, excess, 1.0);

        let number = ScalarType::of(self.ty.element_or_self()).expect("it has a precision");
        let integers = self.ty.with_element(Type::integer(number.width()));
        let bits = Cast::build(&mut self.builder, CastKind::Bitcast, shifted, integers);
        let biased =
            self.integer(IntBinaryKind::SubI, bits, Scalar::float(rounder, number).bits() as i64 - 2 * exponent_bias);
        let first = self.integer(IntBinaryKind::ShRUI, biased, 1);
        let second = IntBinary::build(&mut self.builder, IntBinaryKind::SubI, biased, first);
        [first, second].into_iter().fold(near_one, |product, exponent| {
            let bits = self.integer(IntBinaryKind::ShLI, exponent, fraction_bits);
            let power = Cast::build(&mut self.builder, CastKind::Bitcast, bits, self.ty);
            self.binary(FloatBinaryKind::MulF, product, power)
        })
    }

    /// Away from zero it is `1 - 2 / (exp(2|x|) + 1)`.
    fn tanh(&mut self, x: Value) -> Value {
        let (size, square) = self.size_and_square(x);
        let tail = self.polynomial(self.precision.tanh, square);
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

    /// Away from zero it is `1 - erfc(|x|)`.
    fn erf(&mut self, x: Value) -> Value {
        let (size, square) = self.size_and_square(x);
        let excess = self.polynomial(self.precision.erf, square);
        let near = self.multiply_add(excess, size, size);
        let bounded = self.choose_below(self.precision.erf_limit, size, self.precision.erf_limit, size);
        let [beyond, opposite] =
            [self.binary(FloatBinaryKind::SubF, bounded, 1.0), self.binary(FloatBinaryKind::SubF, 0.0, bounded)];
        let slope = self.polynomial(self.precision.erfc, beyond);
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
        let ty = self.builder.ty(a);
        let b = Constant::integer(&mut self.builder, b, ty);
        IntBinary::build(&mut self.builder, kind, a, b)
    }

    /// `if a < b { then } else { otherwise }`
    fn choose_below(&mut self, a: impl Term, b: impl Term, then: impl Term, otherwise: Value) -> Value {
        let (a, b, then) = (a.value(self), b.value(self), then.value(self));
        let is_below = CmpF::build(&mut self.builder, FloatPredicate::Olt, a, b);
        Select::build(&mut self.builder, is_below, then, otherwise)
    }
}
