//! The functions of the C library and the compiler's builtins whose meaning we know.

use loopwright_dialects::math::{ClassifyKind, IntUnaryKind, RealFunction};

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

pub const BUILTIN_PREFIX: &str = "__builtin_";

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
            _ => match RealFunction::named(name) {
                Some(function) => Some(Self::Real(function, Real::Double)),
                None => Some(Self::Real(RealFunction::named(name.strip_suffix('f')?)?, Real::Float)),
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

/// Whether `<fenv.h>` declares it.
pub fn is_floating_environment(name: &str) -> bool {
    name.starts_with("fe") && ["except", "exceptflag", "round", "env", "mode"].iter().any(|end| name.ends_with(end))
}

/// Whether the `assert` macro of some C library calls it.
pub fn is_failed_assertion(name: &str) -> bool {
    matches!(name, "__assert_fail" | "__assert_rtn" | "__assert" | "__assert_func")
}
