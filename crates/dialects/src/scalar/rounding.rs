//! Software floats, for the results that the hardware would round twice or not as asked.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::{Scalar, ScalarType};
use crate::arith::RoundingMode;

/// Evaluates `$value` with `$float` as the software float of type `$ty`, and makes a scalar of the result.
macro_rules! in_format {
    ($ty:expr, $float:ident => $value:expr) => {
        in_format!($ty, $float => $value; F16 Half, BF16 BFloat, F32 Single, F64 Double)
    };
    ($ty:expr, $float:ident => $value:expr; $($case:ident $format:ident),*) => {
        match $ty {
            $(ScalarType::$case => {
                type $float = $format;
                Scalar::from_bits($value.value.to_bits(), $ty)
            })*
            ScalarType::Integer(_) => panic!("only a float is rounded"),
        }
    };
}

pub(super) fn from_f64(value: f64, ty: ScalarType, mode: RoundingMode) -> Scalar {
    let round = match mode {
        RoundingMode::ToNearestEven => Round::NearestTiesToEven,
        RoundingMode::Downward => Round::TowardNegative,
        RoundingMode::Upward => Round::TowardPositive,
        RoundingMode::TowardZero => Round::TowardZero,
        RoundingMode::ToNearestAway => Round::NearestTiesToAway,
    };
    in_format!(ty, F => FloatConvert::<F>::convert_r(Double::from_bits(value.to_bits().into()), round, &mut false))
}

pub(super) fn widen_f16(bits: u16) -> f64 {
    let wide: Double = Half::from_bits(bits.into()).convert(&mut false).value;
    f64::from_bits(wide.to_bits() as u64)
}

pub(super) fn from_signed(value: i128, ty: ScalarType) -> Scalar {
    in_format!(ty, F => F::from_i128(value))
}

pub(super) fn from_unsigned(value: u128, ty: ScalarType) -> Scalar {
    in_format!(ty, F => F::from_u128(value))
}

pub(super) fn multiply_add(a: Scalar, b: Scalar, c: Scalar) -> Scalar {
    in_format!(a.ty(), F => F::from_bits(a.bits()).mul_add(F::from_bits(b.bits()), F::from_bits(c.bits())))
}
