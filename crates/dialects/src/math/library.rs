//! The functions of C's `<math.h>` that are one operation each.

use loopwright_ir::{Builder, Type, Value};

use super::{FloatBinary, FloatBinaryKind, FloatUnary, FloatUnaryKind, Fma};
use crate::arith::{self, FloatBinaryKind as Arithmetic};

#[derive(Clone, Copy)]
pub enum RealFunction {
    Infinity,
    Unary(FloatUnaryKind),
    Binary(FloatBinaryKind),
    Arithmetic(Arithmetic),
    Fma,
}

impl RealFunction {
    pub fn parameter_count(self) -> usize {
        match self {
            Self::Infinity => 0,
            Self::Unary(_) => 1,
            Self::Binary(_) | Self::Arithmetic(_) => 2,
            Self::Fma => 3,
        }
    }

    /// By the name of its `double` version.
    pub fn named(name: &str) -> Option<Self> {
        use FloatUnaryKind::*;
        #[rustfmt::skip]
        const UNARY: &[(&str, FloatUnaryKind)] = &[
            ("fabs", AbsF), ("ceil", Ceil), ("floor", Floor), ("round", Round), ("trunc", Trunc), ("sqrt", Sqrt),
            ("cbrt", Cbrt), ("exp", Exp), ("exp2", Exp2), ("expm1", ExpM1), ("log", Log), ("log2", Log2), ("log10", Log10),
            ("log1p", Log1p), ("sin", Sin), ("cos", Cos), ("tan", Tan), ("asin", Asin), ("acos", Acos), ("atan", Atan),
            ("sinh", Sinh), ("cosh", Cosh), ("tanh", Tanh), ("asinh", Asinh), ("acosh", Acosh), ("atanh", Atanh),
            ("erf", Erf), ("erfc", Erfc),
        ];
        Some(match name {
            "pow" => Self::Binary(FloatBinaryKind::PowF),
            "atan2" => Self::Binary(FloatBinaryKind::Atan2),
            "copysign" => Self::Binary(FloatBinaryKind::CopySign),
            "fmod" => Self::Arithmetic(Arithmetic::RemF),
            "fmin" => Self::Arithmetic(Arithmetic::MinNumF),
            "fmax" => Self::Arithmetic(Arithmetic::MaxNumF),
            "fma" => Self::Fma,
            _ => Self::Unary(UNARY.iter().find(|(own, _)| *own == name)?.1),
        })
    }

    /// `ty` is that of the arguments and the result.
    pub fn build(self, builder: &mut Builder, ty: Type, arguments: &[Value]) -> Value {
        match self {
            Self::Infinity => arith::Constant::float(builder, f64::INFINITY, ty),
            Self::Unary(kind) => FloatUnary::build(builder, kind, arguments[0]),
            Self::Binary(kind) => FloatBinary::build(builder, kind, arguments[0], arguments[1]),
            Self::Arithmetic(kind) => arith::FloatBinary::build(builder, kind, arguments[0], arguments[1]),
            Self::Fma => Fma::build(builder, arguments[0], arguments[1], arguments[2]),
        }
    }
}

/// Whether the `errno` macro of some C library calls it.
pub fn is_errno(name: &str) -> bool {
    matches!(name, "__errno_location" | "__error" | "__errno" | "_errno")
}
