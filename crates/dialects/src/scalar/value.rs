//! One number of a type that Loopwright computes with, or poison.

use loopwright_ir::{FloatKind, Type, TypeKind};

use super::rounding;
use crate::arith::RoundingMode;

/// The types that have a meaning. `index` is `Integer(64)`, and signedness plays no part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarType {
    /// Of 1 to 128 bits.
    Integer(u8),
    F16,
    BF16,
    F32,
    F64,
}

impl ScalarType {
    pub const BOOL: Self = Self::Integer(1);
    pub const INDEX: Self = Self::Integer(64);

    pub fn of(ty: Type) -> Option<Self> {
        match *ty.kind() {
            TypeKind::Index => Some(Self::INDEX),
            TypeKind::Integer { width: width @ 1..=128, .. } => Some(Self::Integer(width as u8)),
            TypeKind::Float(FloatKind::F16) => Some(Self::F16),
            TypeKind::Float(FloatKind::BF16) => Some(Self::BF16),
            TypeKind::Float(FloatKind::F32) => Some(Self::F32),
            TypeKind::Float(FloatKind::F64) => Some(Self::F64),
            _ => None,
        }
    }

    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Self::Integer(width) => width.into(),
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::Integer(_))
    }
}

/// Two scalars are equal if their types and bits are, so a NaN equals itself and the two zeros differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    /// Two words, low first, because a `u128` would be aligned to 16 bytes. Bits above the width are zero.
    words: [u64; 2],
    ty: ScalarType,
    is_poison: bool,
}

impl Scalar {
    /// The low bits of `bits`, as many as `ty` has.
    #[inline]
    pub fn from_bits(bits: u128, ty: ScalarType) -> Self {
        let bits = bits & (u128::MAX >> (128 - ty.width()));
        Self { words: [bits as u64, (bits >> 64) as u64], ty, is_poison: false }
    }

    /// `value` wrapped to the integer type `ty`.
    #[inline]
    pub fn integer(value: i128, ty: ScalarType) -> Self {
        Self::from_bits(value as u128, ty)
    }

    #[inline]
    pub fn index(value: i64) -> Self {
        Self::integer(value.into(), ScalarType::INDEX)
    }

    #[inline]
    pub fn bool(value: bool) -> Self {
        Self::from_bits(value.into(), ScalarType::BOOL)
    }

    /// `value` rounded to the nearest number of the float type `ty`.
    #[inline]
    pub fn float(value: f64, ty: ScalarType) -> Self {
        match ty {
            ScalarType::F64 => Self::from_bits(value.to_bits().into(), ty),
            ScalarType::F32 => Self::from_bits((value as f32).to_bits().into(), ty),
            _ => rounding::from_f64(value, ty, RoundingMode::ToNearestEven),
        }
    }

    /// Its bits read as zero.
    pub fn poison(ty: ScalarType) -> Self {
        Self { words: [0; 2], ty, is_poison: true }
    }

    /// Reads at most 16 little-endian bytes.
    pub fn from_bytes(bytes: &[u8], ty: ScalarType) -> Self {
        let mut all = [0; 16];
        all[..bytes.len()].copy_from_slice(bytes);
        Self::from_bits(u128::from_le_bytes(all), ty)
    }

    #[inline]
    pub fn ty(self) -> ScalarType {
        self.ty
    }

    #[inline]
    pub fn is_poison(self) -> bool {
        self.is_poison
    }

    /// The bits, which for an integer are its unsigned value.
    #[inline]
    pub fn bits(self) -> u128 {
        u128::from(self.words[0]) | u128::from(self.words[1]) << 64
    }

    /// The signed value of an integer: `true` is -1.
    #[inline]
    pub fn signed(self) -> i128 {
        let unused = 128 - self.ty.width();
        (self.bits() << unused) as i128 >> unused
    }

    /// The value of a float, exactly, or the signed value of an integer, rounded.
    #[inline]
    pub fn to_f64(self) -> f64 {
        let bits = self.words[0];
        match self.ty {
            ScalarType::F64 => f64::from_bits(bits),
            ScalarType::F32 => f32::from_bits(bits as u32).into(),
            ScalarType::F16 => rounding::widen_f16(bits as u16),
            ScalarType::BF16 => f32::from_bits((bits as u32) << 16).into(),
            ScalarType::Integer(_) => self.signed() as f64,
        }
    }
}
