//! The meaning of the operations on floats.
//!
//! Sums, products, quotients and square roots are computed in `f64` and rounded. That gives the correctly rounded
//! result, since `f64` has more than twice the precision of each narrower type. The library's functions of a 16-bit
//! float are those of `f32`, rounded.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::integer::repeated_squaring;
use super::{Scalar, ScalarType, libm, rounding};
use crate::arith::{FloatBinaryKind, FloatPredicate};
use crate::math::{self, ClassifyKind, FloatUnaryKind};

/// All four minima and maxima take -0.0 to be less than +0.0, so that they are commutative bit for bit.
pub(super) fn binary(kind: FloatBinaryKind, lhs: Scalar, rhs: Scalar) -> Scalar {
    use FloatBinaryKind::*;
    let (a, b) = (lhs.to_f64(), rhs.to_f64());
    let lhs_if = |condition| if condition { lhs } else { rhs };
    let value = match kind {
        AddF => a + b,
        SubF => a - b,
        MulF => a * b,
        DivF => a / b,
        RemF => a % b,
        MaximumF | MinimumF if a.is_nan() || b.is_nan() => return lhs_if(a.is_nan()),
        MaxNumF | MinNumF if a.is_nan() || b.is_nan() => return lhs_if(b.is_nan()),
        MaximumF | MaxNumF => return lhs_if(a.total_cmp(&b).is_gt()),
        MinimumF | MinNumF => return lhs_if(a.total_cmp(&b).is_lt()),
    };
    Scalar::float(value, lhs.ty())
}

pub(super) fn clamp(value: Scalar, min: Scalar, max: Scalar) -> Scalar {
    binary(FloatBinaryKind::MaximumF, binary(FloatBinaryKind::MinimumF, value, max), min)
}

pub(super) fn multiply_add(a: Scalar, b: Scalar, c: Scalar) -> Scalar {
    match a.ty() {
        ScalarType::F64 => Scalar::float(a.to_f64().mul_add(b.to_f64(), c.to_f64()), a.ty()),
        ScalarType::F32 => Scalar::float(single(a).mul_add(single(b), single(c)).into(), a.ty()),
        _ => rounding::multiply_add(a, b, c),
    }
}

fn single(value: Scalar) -> f32 {
    value.to_f64() as f32
}

fn sign_bit(value: Scalar) -> u128 {
    1 << (value.ty().width() - 1)
}

pub(super) fn negate(value: Scalar) -> Scalar {
    Scalar::from_bits(value.bits() ^ sign_bit(value), value.ty())
}

fn with_sign(value: Scalar, sign: u128) -> Scalar {
    Scalar::from_bits(value.bits() & !sign_bit(value) | sign, value.ty())
}

pub(super) fn unary_function(kind: FloatUnaryKind, operand: Scalar) -> Scalar {
    let (ty, x) = (operand.ty(), operand.to_f64());
    let value = match kind {
        FloatUnaryKind::AbsF => return with_sign(operand, 0),
        FloatUnaryKind::Ceil => x.ceil(),
        FloatUnaryKind::Floor => x.floor(),
        FloatUnaryKind::Round => x.round(),
        FloatUnaryKind::RoundEven => x.round_ties_even(),
        FloatUnaryKind::Trunc => x.trunc(),
        FloatUnaryKind::Sqrt => x.sqrt(),
        FloatUnaryKind::Rsqrt if ty == ScalarType::F64 => 1.0 / x.sqrt(),
        FloatUnaryKind::Rsqrt => (1.0 / single(operand).sqrt()).into(),
        _ => {
            let (of_single, of_double) = libm::unary(kind).expect("the other functions are the library's");
            if ty == ScalarType::F64 { of_double(x) } else { of_single(single(operand)).into() }
        }
    };
    Scalar::float(value, ty)
}

pub(super) fn binary_function(kind: math::FloatBinaryKind, lhs: Scalar, rhs: Scalar) -> Scalar {
    let value = match (kind, lhs.ty()) {
        (math::FloatBinaryKind::CopySign, _) => return with_sign(lhs, rhs.bits() & sign_bit(rhs)),
        (math::FloatBinaryKind::Atan2, ScalarType::F64) => lhs.to_f64().atan2(rhs.to_f64()),
        (math::FloatBinaryKind::Atan2, _) => single(lhs).atan2(single(rhs)).into(),
        (math::FloatBinaryKind::PowF, ScalarType::F64) => lhs.to_f64().powf(rhs.to_f64()),
        (math::FloatBinaryKind::PowF, _) => single(lhs).powf(single(rhs)).into(),
    };
    Scalar::float(value, lhs.ty())
}

/// For a negative exponent, the reciprocal of the positive power.
pub(super) fn integer_power(base: Scalar, exponent: i128) -> Scalar {
    let computed = if base.ty() == ScalarType::F64 { ScalarType::F64 } else { ScalarType::F32 };
    let round = |value| Scalar::float(value, computed).to_f64();
    let power = repeated_squaring(1.0, base.to_f64(), exponent.unsigned_abs(), |a, b| round(a * b));
    Scalar::float(if exponent < 0 { round(1.0 / power) } else { power }, base.ty())
}

pub(super) fn compare(predicate: FloatPredicate, lhs: Scalar, rhs: Scalar) -> bool {
    use FloatPredicate::*;
    match lhs.to_f64().partial_cmp(&rhs.to_f64()) {
        None => matches!(predicate, Ueq | Ugt | Uge | Ult | Ule | Une | Uno | True),
        Some(Less) => matches!(predicate, Olt | Ole | One | Ord | Ult | Ule | Une | True),
        Some(Equal) => matches!(predicate, Oeq | Ole | Oge | Ord | Ueq | Ule | Uge | True),
        Some(Greater) => matches!(predicate, Ogt | Oge | One | Ord | Ugt | Uge | Une | True),
    }
}

pub(super) fn classify(kind: ClassifyKind, operand: Scalar) -> bool {
    const SMALLEST_NORMAL_F16: f64 = 1.0 / 16384.0;
    let x = operand.to_f64();
    match (kind, operand.ty()) {
        (ClassifyKind::IsFinite, _) => x.is_finite(),
        (ClassifyKind::IsInf, _) => x.is_infinite(),
        (ClassifyKind::IsNaN, _) => x.is_nan(),
        (ClassifyKind::IsNormal, ScalarType::F64) => x.is_normal(),
        (ClassifyKind::IsNormal, ScalarType::F16) => x.is_finite() && x.abs() >= SMALLEST_NORMAL_F16,
        (ClassifyKind::IsNormal, _) => single(operand).is_normal(),
    }
}
