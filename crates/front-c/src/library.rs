//! The functions of the C library and the compiler's builtins whose meaning we know.

use loopwright_dialects::arith::FloatBinaryKind as Arithmetic;
use loopwright_dialects::math::{ClassifyKind, FloatBinaryKind, FloatUnaryKind, IntUnaryKind};

use crate::types::{Integer, Rank, Real};

#[derive(Clone, Copy)]
pub enum Builtin {
    /// All its parameters and its result have this type.
    Real(RealFunction, Real),
    /// Takes any float, and gives an `int`.
    Classify(ClassifyKind),
    /// -1 or 1 for an infinity, and 0 for anything else.
    InfinitySign,
    Absolute(Integer),
    /// `rint`, which rounds as the current mode says.
    RoundByMode(Real),
    /// `lrint`, or else `lround`, and their kin.
    RoundToInteger {
        by_mode: bool,
        from: Real,
        to: Integer,
    },
    /// Takes this type, and gives an `int`.
    CountBits(IntUnaryKind, Integer),
    /// Gives its first argument as a `long`.
    Expect,
    /// Gives its first argument as a `void *`.
    AssumeAligned,
    Prefetch,
    /// `memcpy`, or else `memset`.
    Memory {
        copies: bool,
    },
}

#[derive(Clone, Copy)]
pub enum RealFunction {
    Infinity,
    Unary(FloatUnaryKind),
    Binary(FloatBinaryKind),
    Arithmetic(Arithmetic),
    Fma,
}

pub const BUILTIN_PREFIX: &str = "__builtin_";

impl RealFunction {
    pub fn parameter_count(self) -> usize {
        match self {
            Self::Infinity => 0,
            Self::Unary(_) => 1,
            Self::Binary(_) | Self::Arithmetic(_) => 2,
            Self::Fma => 3,
        }
    }
}

impl Builtin {
    pub fn named(name: &str) -> Option<Self> {
        match name.strip_prefix(BUILTIN_PREFIX) {
            Some(name) => Self::of_compiler(name).or_else(|| Self::of_library(name)),
            None => Self::of_library(name),
        }
    }

    fn of_library(name: &str) -> Option<Self> {
        let absolute = |rank| Some(Self::Absolute(Integer { rank, is_signed: true }));
        match name {
            "memcpy" | "memset" => Some(Self::Memory { copies: name == "memcpy" }),
            "rint" => Some(Self::RoundByMode(Real::Double)),
            "rintf" => Some(Self::RoundByMode(Real::Float)),
            "lrint" | "lrintf" | "llrint" | "llrintf" | "lround" | "lroundf" | "llround" | "llroundf" => {
                let from = if name.ends_with('f') { Real::Float } else { Real::Double };
                let to =
                    Integer { rank: if name.starts_with("ll") { Rank::LongLong } else { Rank::Long }, is_signed: true };
                Some(Self::RoundToInteger { by_mode: name.contains("rint"), from, to })
            }
            "abs" => absolute(Rank::Int),
            "labs" => absolute(Rank::Long),
            "llabs" => absolute(Rank::LongLong),
            _ => match real_function(name) {
                Some(function) => Some(Self::Real(function, Real::Double)),
                None => Some(Self::Real(real_function(name.strip_suffix('f')?)?, Real::Float)),
            },
        }
    }

    fn of_compiler(name: &str) -> Option<Self> {
        let counted = if name.ends_with('l') { Integer::SIZE } else { Integer::UNSIGNED };
        Some(match name {
            "inf" | "huge_val" => Self::Real(RealFunction::Infinity, Real::Double),
            "inff" | "huge_valf" => Self::Real(RealFunction::Infinity, Real::Float),
            "isnan" => Self::Classify(ClassifyKind::IsNaN),
            "isfinite" => Self::Classify(ClassifyKind::IsFinite),
            "isnormal" => Self::Classify(ClassifyKind::IsNormal),
            "isinf_sign" => Self::InfinitySign,
            "popcount" | "popcountl" | "popcountll" => Self::CountBits(IntUnaryKind::CtPop, counted),
            "clz" | "clzl" | "clzll" => Self::CountBits(IntUnaryKind::Ctlz, counted),
            "ctz" | "ctzl" | "ctzll" => Self::CountBits(IntUnaryKind::Cttz, counted),
            "expect" | "expect_with_probability" => Self::Expect,
            "assume_aligned" => Self::AssumeAligned,
            "prefetch" => Self::Prefetch,
            _ => return None,
        })
    }
}

/// By the name of its `double` version.
fn real_function(name: &str) -> Option<RealFunction> {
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
        "pow" => RealFunction::Binary(FloatBinaryKind::PowF),
        "atan2" => RealFunction::Binary(FloatBinaryKind::Atan2),
        "copysign" => RealFunction::Binary(FloatBinaryKind::CopySign),
        "fmod" => RealFunction::Arithmetic(Arithmetic::RemF),
        "fmin" => RealFunction::Arithmetic(Arithmetic::MinNumF),
        "fmax" => RealFunction::Arithmetic(Arithmetic::MaxNumF),
        "fma" => RealFunction::Fma,
        _ => RealFunction::Unary(UNARY.iter().find(|(own, _)| *own == name)?.1),
    })
}

/// Whether the `errno` macro of some C library calls it.
pub fn is_errno(name: &str) -> bool {
    matches!(name, "__errno_location" | "__error" | "__errno" | "_errno")
}

/// Whether `<fenv.h>` declares it.
pub fn is_floating_environment(name: &str) -> bool {
    name.starts_with("fe") && ["except", "exceptflag", "round", "env", "mode"].iter().any(|end| name.ends_with(end))
}

/// Whether the `assert` macro of some C library calls it.
pub fn is_failed_assertion(name: &str) -> bool {
    matches!(name, "__assert_fail" | "__assert_rtn" | "__assert" | "__assert_func")
}
