//! The meaning of the conversions between types.

use super::{Scalar, ScalarType, float, rounding};
use crate::arith::{CastKind, FloatBinaryKind, Overflow, RoundingMode, ScalingCastKind};

pub(super) fn cast(kind: CastKind, input: Scalar, to: ScalarType, overflow: Overflow, mode: RoundingMode) -> Scalar {
    // Up to here an integer is an exact `f64`, so going through one rounds only once.
    const EXACT: u128 = 1 << f64::MANTISSA_DIGITS;
    match kind {
        CastKind::ExtUI | CastKind::IndexCastUI | CastKind::Bitcast => Scalar::from_bits(input.bits(), to),
        CastKind::ExtSI | CastKind::IndexCast => Scalar::integer(input.signed(), to),
        CastKind::TruncI => {
            let result = Scalar::from_bits(input.bits(), to);
            let wraps = overflow.contains(Overflow::NSW) && result.signed() != input.signed()
                || overflow.contains(Overflow::NUW) && result.bits() != input.bits();
            if wraps { Scalar::poison(to) } else { result }
        }
        CastKind::ExtF | CastKind::TruncF => round(input, to, mode),
        CastKind::SIToFP if input.signed().unsigned_abs() <= EXACT => Scalar::float(input.signed() as i64 as f64, to),
        CastKind::UIToFP if input.bits() <= EXACT => Scalar::float(input.bits() as u64 as f64, to),
        CastKind::SIToFP => rounding::from_signed(input.signed(), to),
        CastKind::UIToFP => rounding::from_unsigned(input.bits(), to),
        CastKind::FPToSI | CastKind::FPToUI => {
            let (whole, half) = (input.to_f64().trunc(), (1_u128 << (to.width() - 1)) as f64);
            match kind {
                CastKind::FPToSI if (-half..half).contains(&whole) => Scalar::integer(whole as i128, to),
                CastKind::FPToUI if (0.0..2.0 * half).contains(&whole) => Scalar::from_bits(whole as u128, to),
                _ => Scalar::poison(to),
            }
        }
    }
}

fn round(input: Scalar, to: ScalarType, mode: RoundingMode) -> Scalar {
    match mode {
        RoundingMode::ToNearestEven => Scalar::float(input.to_f64(), to),
        _ => rounding::from_f64(input.to_f64(), to, mode),
    }
}

/// Multiplies or divides in the wider of the two types.
pub(super) fn scale(kind: ScalingCastKind, input: Scalar, scale: Scalar, to: ScalarType, mode: RoundingMode) -> Scalar {
    let factor = power_of_two(scale);
    match kind {
        ScalingCastKind::ExtF => {
            float::binary(FloatBinaryKind::MulF, round(input, to, mode), Scalar::float(factor, to))
        }
        ScalingCastKind::TruncF => {
            round(float::binary(FloatBinaryKind::DivF, input, Scalar::float(factor, input.ty())), to, mode)
        }
    }
}

/// The `f8E8M0FNU` that has the exponent field of `scale` as an `f32`. That format has no zero and no infinity.
fn power_of_two(scale: Scalar) -> f64 {
    match (scale.to_f64() as f32).to_bits() >> 23 & 0xff {
        0xff => f64::NAN,
        field => f64::from_bits(u64::from(field + 1023 - 127) << 52),
    }
}
