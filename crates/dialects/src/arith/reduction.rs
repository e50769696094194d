//! The ways in which atomic updates and reductions combine values.

use loopwright_ir::definition::EnumStorage;
use loopwright_ir::{Builder, Type, Value, enum_attribute};

use super::{FloatBinary, FloatBinaryKind, IntBinary, IntBinaryKind};
use crate::scalar::{Scalar, ScalarType};

enum_attribute! {
    /// How `memref.atomic_rmw` and the reductions of `affine.parallel` combine a value with the one they have.
    AtomicRmwKind: EnumStorage::Integer(Type::i64) => {
        AddF = "addf" 0, AddI = "addi" 1, AndI = "andi" 2, Assign = "assign" 3, MaximumF = "maximumf" 4,
        MaxNumF = "maxnumf" 5, MaxS = "maxs" 6, MaxU = "maxu" 7, MinimumF = "minimumf" 8, MinNumF = "minnumf" 9,
        MinS = "mins" 10, MinU = "minu" 11, MulF = "mulf" 12, MulI = "muli" 13, OrI = "ori" 14, XOrI = "xori" 15,
    }
}

impl AtomicRmwKind {
    /// The operation that combines the two values. `Assign` has none: it keeps the new one.
    pub fn operation(self) -> Option<BinaryKind> {
        use BinaryKind::{Float, Int};
        Some(match self {
            Self::Assign => return None,
            Self::AddF => Float(FloatBinaryKind::AddF),
            Self::MulF => Float(FloatBinaryKind::MulF),
            Self::MaximumF => Float(FloatBinaryKind::MaximumF),
            Self::MinimumF => Float(FloatBinaryKind::MinimumF),
            Self::MaxNumF => Float(FloatBinaryKind::MaxNumF),
            Self::MinNumF => Float(FloatBinaryKind::MinNumF),
            Self::AddI => Int(IntBinaryKind::AddI),
            Self::MulI => Int(IntBinaryKind::MulI),
            Self::AndI => Int(IntBinaryKind::AndI),
            Self::OrI => Int(IntBinaryKind::OrI),
            Self::XOrI => Int(IntBinaryKind::XOrI),
            Self::MaxS => Int(IntBinaryKind::MaxSI),
            Self::MaxU => Int(IntBinaryKind::MaxUI),
            Self::MinS => Int(IntBinaryKind::MinSI),
            Self::MinU => Int(IntBinaryKind::MinUI),
        })
    }

    /// Whether it combines scalars of type `ty`.
    pub fn applies_to(self, ty: Type) -> bool {
        match self.operation() {
            Some(BinaryKind::Float(_)) => ty.is_float(),
            Some(BinaryKind::Int(_)) => ty.is_integer() || ty.is_index(),
            None => ty.width().is_some(),
        }
    }

    /// Builds the combination of the value so far with a new one.
    pub fn build(self, builder: &mut Builder, old: Value, new: Value) -> Value {
        match self.operation() {
            Some(BinaryKind::Float(kind)) => FloatBinary::build(builder, kind, old, new),
            Some(BinaryKind::Int(kind)) => IntBinary::build(builder, kind, old, new),
            None => new,
        }
    }

    /// The value that leaves every other as it is, bit for bit: for `AddF` that is -0.0. `Assign` has none.
    pub fn identity(self, ty: ScalarType) -> Option<Scalar> {
        let sign_bit = 1 << (ty.width() - 1);
        Some(match self {
            Self::Assign => return None,
            Self::AddF => Scalar::float(-0.0, ty),
            Self::MulF => Scalar::float(1.0, ty),
            Self::MaximumF => Scalar::float(f64::NEG_INFINITY, ty),
            Self::MinimumF => Scalar::float(f64::INFINITY, ty),
            Self::MaxNumF | Self::MinNumF => Scalar::float(f64::NAN, ty),
            Self::AddI | Self::OrI | Self::XOrI | Self::MaxU => Scalar::integer(0, ty),
            Self::MulI => Scalar::integer(1, ty),
            Self::AndI | Self::MinU => Scalar::integer(-1, ty),
            Self::MaxS => Scalar::from_bits(sign_bit, ty),
            Self::MinS => Scalar::from_bits(sign_bit - 1, ty),
        })
    }

    /// What a reduction of `affine.parallel` starts from. It is the identity, but that a sum of floats starts at +0.0.
    pub fn initial_value(self, ty: ScalarType) -> Option<Scalar> {
        if self == Self::AddF { Some(Scalar::float(0.0, ty)) } else { self.identity(ty) }
    }
}

/// A binary operation on integers or on floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryKind {
    Int(IntBinaryKind),
    Float(FloatBinaryKind),
}
