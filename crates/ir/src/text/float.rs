//! Floats of every kind, to and from the `f64` by way of which MLIR reads them, and their shortest safe spelling.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

use crate::FloatKind;

struct Encoding {
    exponent_bits: u32,
    fraction_bits: u32,
    bias: i32,
    specials: Specials,
}

#[derive(Clone, Copy, PartialEq)]
enum Specials {
    /// The largest exponent holds the infinities and NaNs.
    Ieee,
    /// There is no infinity, and all ones are NaN.
    NanIsAllOnes,
    /// There is no infinity, and what would be negative zero is NaN.
    NanIsNegativeZero,
    Finite,
}

impl FloatKind {
    fn encoding(self) -> Encoding {
        use Specials::{Finite, Ieee, NanIsAllOnes, NanIsNegativeZero};
        let (exponent_bits, fraction_bits, bias, specials) = match self {
            Self::F16 => (5, 10, 15, Ieee),
            Self::BF16 => (8, 7, 127, Ieee),
            Self::TF32 => (8, 10, 127, Ieee),
            Self::F32 => (8, 23, 127, Ieee),
            Self::F64 => (11, 52, 1023, Ieee),
            Self::F80 => (15, 63, 16383, Ieee),
            Self::F128 => (15, 112, 16383, Ieee),
            Self::F4E2M1FN => (2, 1, 1, Finite),
            Self::F6E2M3FN => (2, 3, 1, Finite),
            Self::F6E3M2FN => (3, 2, 3, Finite),
            Self::F8E3M4 => (3, 4, 3, Ieee),
            Self::F8E4M3 => (4, 3, 7, Ieee),
            Self::F8E4M3FN => (4, 3, 7, NanIsAllOnes),
            Self::F8E4M3FNUZ => (4, 3, 8, NanIsNegativeZero),
            Self::F8E4M3B11FNUZ => (4, 3, 11, NanIsNegativeZero),
            Self::F8E5M2 => (5, 2, 15, Ieee),
            Self::F8E5M2FNUZ => (5, 2, 16, NanIsNegativeZero),
            Self::F8E8M0FNU => (8, 0, 127, NanIsAllOnes),
        };
        Encoding { exponent_bits, fraction_bits, bias, specials }
    }

    /// The bits of the nearest value, ties to even. What is too large becomes infinite, NaN or the largest value.
    pub(super) fn encode(self, value: f64) -> u128 {
        let encoding = self.encoding();
        let Encoding { exponent_bits, fraction_bits, specials, .. } = encoding;
        let all_ones = (1_u128 << (exponent_bits + fraction_bits)) - 1;
        let magnitude = if value.is_finite() { encoding.round(value.abs()) } else { u128::MAX };
        let magnitude = match specials {
            Specials::Ieee => magnitude.min(all_ones >> fraction_bits << fraction_bits),
            Specials::NanIsNegativeZero if magnitude > all_ones => return all_ones + 1,
            Specials::NanIsNegativeZero if magnitude == 0 => return 0,
            _ => magnitude.min(all_ones),
        };
        let sign = u128::from(value.is_sign_negative()) << (self.width() - 1);
        match self {
            Self::F8E8M0FNU => magnitude,
            // The leading bit of its significand is stored.
            Self::F80 => {
                sign | magnitude >> 63 << 64 | u128::from(magnitude >> 63 != 0) << 63 | magnitude & ((1 << 63) - 1)
            }
            _ => sign | magnitude,
        }
    }

    /// The `f64` that encodes as `bits`, if they are a finite number that one does.
    fn decode(self, bits: u128) -> Option<f64> {
        let Encoding { exponent_bits, fraction_bits, bias, specials } = self.encoding();
        let exponent_start = fraction_bits + u32::from(self == Self::F80);
        let (largest_exponent, largest_fraction) = ((1 << exponent_bits) - 1, (1 << fraction_bits) - 1);
        let (exponent, fraction) = (bits >> exponent_start & largest_exponent, bits & largest_fraction);
        let is_special = match specials {
            Specials::Ieee => exponent == largest_exponent,
            Specials::NanIsAllOnes => exponent == largest_exponent && fraction == largest_fraction,
            Specials::NanIsNegativeZero | Specials::Finite => false,
        };
        let is_normal = exponent != 0 || fraction_bits == 0;
        let significand = fraction | u128::from(is_normal) << fraction_bits;
        let scale = if is_normal { exponent as i32 } else { 1 } - bias - fraction_bits as i32;
        let magnitude = f64::from_bits(Double::from_u128(significand).value.scalbn(scale).to_bits() as u64);
        let value = if bits >> (exponent_start + exponent_bits) == 0 { magnitude } else { -magnitude };
        (!is_special && value.is_finite() && self.encode(value) == bits).then_some(value)
    }

    /// The decimal number that MLIR writes for `bits`, if there is one that reads back as them.
    pub(super) fn decimal(self, bits: u128) -> Option<String> {
        let value = Double::from_bits(self.decode(bits)?.to_bits().into());
        let reads_back =
            |text: &String| text.contains('.') && text.parse().is_ok_and(|value| self.encode(value) == bits);
        let digits = 2 + (self.encoding().fraction_bits as usize + 1) * 59 / 196;
        let padding = 0;
        Some(format!("{value:#padding$.6}"))
            .filter(reads_back)
            .or_else(|| Some(format!("{value:.digits$}")).filter(reads_back))
    }
}

impl Encoding {
    /// The exponent and fraction of a finite value that is not negative, as if the exponent had no upper bound.
    fn round(&self, value: f64) -> u128 {
        let (exponent, fraction) = ((value.to_bits() >> 52) as i32, u128::from(value.to_bits() & ((1 << 52) - 1)));
        let (significand, scale) =
            if exponent == 0 { (fraction, -1074) } else { (fraction | 1 << 52, exponent - 1075) };
        let Some(top_bit) = significand.checked_ilog2() else { return 0 };
        // A kind without a fraction has no zero and no subnormals, so its exponents start one lower.
        let has_zero = self.fraction_bits != 0;
        let least_exponent = i32::from(has_zero) - self.bias;
        let exponent = (scale + top_bit as i32).max(least_exponent);
        let dropped = (exponent - self.fraction_bits as i32 - scale).min(100);
        let rounded = if dropped <= 0 {
            significand << -dropped
        } else {
            (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped
        };
        ((((exponent - least_exponent) as u128) << self.fraction_bits) + rounded).saturating_sub(u128::from(!has_zero))
    }
}
