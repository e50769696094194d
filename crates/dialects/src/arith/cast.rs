//! Conversions between integers, `index` and floats.

use loopwright_ir::definition::types::{ANY, is_signless};
use loopwright_ir::definition::{AttributeDef, Effects, Syntax};
use loopwright_ir::{Builder, Module, Op, OpState, Traits, Type, Value, op};

use super::constraints::{FLOAT_LIKE, verify_same_shape};
use super::integer::OVERFLOW_FLAGS;
use super::{FastMath, Overflow, RoundingMode};
use crate::scalar::fold;

const FASTMATH: AttributeDef =
    AttributeDef { keeps_empty: true, ..AttributeDef::new::<FastMath>("fastmath", "fastmath", true) };
const ROUNDING: AttributeDef = AttributeDef::new::<RoundingMode>("roundingmode", "rounding_mode", true);

op! {
    /// A value converted to another type of the same shape.
    Cast(CastKind) {
        ExtUI = "arith.extui" { attributes: &[] },
        ExtSI = "arith.extsi" { attributes: &[] },
        ExtF = "arith.extf" {
            attributes: &[FASTMATH],
            syntax: Syntax::Format("$input (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($result)"),
        },
        TruncI = "arith.trunci" {
            attributes: OVERFLOW_FLAGS,
            syntax: Syntax::Format("$input (`overflow` `` $overflow^)? attr-dict `:` type($input) `to` type($result)"),
        },
        TruncF = "arith.truncf" {
            attributes: &[ROUNDING, FASTMATH],
            syntax: Syntax::Format(
                "$input ($rounding_mode^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($result)",
            ),
        },
        UIToFP = "arith.uitofp" { attributes: &[] },
        SIToFP = "arith.sitofp" { attributes: &[] },
        FPToUI = "arith.fptoui" { attributes: &[] },
        FPToSI = "arith.fptosi" { attributes: &[] },
        IndexCast = "arith.index_cast" { attributes: &[] },
        IndexCastUI = "arith.index_castui" { attributes: &[] },
        Bitcast = "arith.bitcast" { attributes: &[] },
    }
    operands { input: One(ANY) }
    results { result: One(ANY) }
    attributes {
        overflow = "overflowFlags": Optional(Overflow),
        rounding_mode = "roundingmode": Optional(RoundingMode),
        fastmath: Optional(FastMath),
    }
    where {
        traits: Traits::ELEMENTWISE,
        syntax: Syntax::Format("$input attr-dict `:` type($input) `to` type($result)"),
        verify: Some(Cast::verify),
        effects: Effects::None,
        fold: Some(fold),
    }
}

impl Cast {
    pub fn build(builder: &mut Builder, kind: CastKind, input: Value, ty: Type) -> Value {
        builder.create_value(OpState::new(kind.def()).operands(&[input]).results(&[ty]))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let cast = Self(op);
        cast.kind(module).check(module.ty(cast.input(module)), module.ty(cast.result(module)))
    }
}

impl CastKind {
    fn check(self, from: Type, to: Type) -> Result<(), String> {
        verify_same_shape(from, to)?;
        if from.is_memref() && !matches!(self, Self::IndexCast | Self::IndexCastUI | Self::Bitcast) {
            return Err("takes a scalar, vector or tensor, not a memref".into());
        }
        let (from, to) = (from.element_or_self(), to.element_or_self());
        let integers = is_signless(from) && is_signless(to);
        let floats = from.is_float() && to.is_float();
        let is_number = |ty: Type| is_signless(ty) || ty.is_float();
        let (holds, rule) = match self {
            Self::ExtUI | Self::ExtSI => (integers && from.width() < to.width(), "a signless integer to a wider one"),
            Self::TruncI => (integers && from.width() > to.width(), "a signless integer to a narrower one"),
            Self::ExtF => (floats && from.width() < to.width(), "a float to a wider one"),
            Self::TruncF => (floats && from.width() > to.width(), "a float to a narrower one"),
            Self::UIToFP | Self::SIToFP => (is_signless(from) && to.is_float(), "a signless integer to a float"),
            Self::FPToUI | Self::FPToSI => (from.is_float() && is_signless(to), "a float to a signless integer"),
            Self::IndexCast | Self::IndexCastUI => (
                from.is_index() && is_signless(to) || is_signless(from) && to.is_index(),
                "between index and a signless integer",
            ),
            Self::Bitcast => (
                is_number(from) && is_number(to) && from.width() == to.width(),
                "between signless integers and floats of one width",
            ),
        };
        if holds { Ok(()) } else { Err(format!("must convert {rule}")) }
    }
}

op! {
    /// A float widened and multiplied, or divided and narrowed, by the power of two that is the exponent of `scale`.
    ScalingCast(ScalingCastKind) {
        ExtF = "arith.scaling_extf" {
            attributes: &[FASTMATH],
            syntax: Syntax::Format(
                "$input `,` $scale (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `,` type($scale) `to` type($result)",
            ),
        },
        TruncF = "arith.scaling_truncf" {},
    }
    operands { input: One(FLOAT_LIKE), scale: One(FLOAT_LIKE) }
    results { result: One(FLOAT_LIKE) }
    attributes { rounding_mode = "roundingmode": Optional(RoundingMode), fastmath: Optional(FastMath) }
    where {
        traits: Traits::ELEMENTWISE,
        syntax: Syntax::Format(
            "$input `,` $scale ($rounding_mode^)? (`fastmath` `` $fastmath^)? attr-dict \
             `:` type($input) `,` type($scale) `to` type($result)",
        ),
        verify: Some(ScalingCast::verify),
        effects: Effects::None,
        fold: Some(fold),
    }
}

impl ScalingCast {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let cast = Self(op);
        let (from, scale) = (module.ty(cast.input(module)), module.ty(cast.scale(module)));
        if scale.element().is_some() {
            verify_same_shape(from, scale)?;
        }
        let plain = match cast.kind(module) {
            ScalingCastKind::ExtF => CastKind::ExtF,
            ScalingCastKind::TruncF => CastKind::TruncF,
        };
        plain.check(from, module.ty(cast.result(module)))
    }
}
