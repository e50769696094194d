//! An elementwise operation apart from its place in a module, and its evaluation.

use loopwright_ir::{Module, Op};

use super::{Scalar, ScalarType, convert, float, integer};
use crate::KnownOp;
use crate::arith::{self, ArithOp, AtomicRmwKind, BinaryKind, FloatPredicate, IntPredicate, Overflow, RoundingMode};
use crate::index::IndexOp;
use crate::math::{self, MathOp};
use crate::vector::VectorOp;

const NEAREST: RoundingMode = RoundingMode::ToNearestEven;

/// What an operation does to one element of each operand.
///
/// Fast-math flags play no part: they allow other answers, and the strict one is always among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarOp {
    IntBinary { kind: arith::IntBinaryKind, overflow: Overflow, is_exact: bool },
    AddUIExtended,
    MulExtended(arith::MulExtendedKind),
    IntUnary(math::IntUnaryKind),
    IPowI,
    CmpI(IntPredicate),
    FloatBinary(arith::FloatBinaryKind),
    NegF,
    CmpF(FloatPredicate),
    MathUnary(math::FloatUnaryKind),
    MathBinary(math::FloatBinaryKind),
    Fma,
    ClampF,
    FPowI,
    SinCos,
    Classify(math::ClassifyKind),
    Cast { kind: arith::CastKind, to: ScalarType, overflow: Overflow, rounding: RoundingMode },
    ScalingCast { kind: arith::ScalingCastKind, to: ScalarType, rounding: RoundingMode },
    Select,
}

/// Why an operation has no result, not even poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UndefinedBehaviour {
    #[error("division by zero")]
    DivisionByZero,
    #[error("signed division of the smallest integer by -1")]
    DivisionOverflow,
    #[error("division by an undefined value")]
    PoisonDivisor,
}

impl ScalarOp {
    /// `None` unless `op` is elementwise, and the elements of its operands and results all have a [`ScalarType`].
    pub fn of(module: &Module, op: Op) -> Option<Self> {
        let element = |&value| ScalarType::of(module.ty(value).element_or_self());
        if !module.operands(op).iter().chain(module.results(op)).all(|value| element(value).is_some()) {
            return None;
        }
        let to = element(module.results(op).first()?)?;
        Some(match KnownOp::of(module, op)? {
            KnownOp::Arith(op) => Self::of_arith(module, op, to)?,
            KnownOp::Math(op) => Self::of_math(module, op),
            KnownOp::Index(IndexOp::Binary(op)) => BinaryKind::Int(op.kind(module).to_arith()).into(),
            KnownOp::Index(IndexOp::Cmp(op)) => Self::CmpI(op.predicate(module)),
            KnownOp::Index(IndexOp::Cast(op)) => Self::cast(op.kind(module).to_arith(), to),
            KnownOp::Vector(VectorOp::Fma(_)) => Self::Fma,
            _ => return None,
        })
    }

    /// A conversion without flags.
    pub fn cast(kind: arith::CastKind, to: ScalarType) -> Self {
        Self::Cast { kind, to, overflow: Overflow::NONE, rounding: NEAREST }
    }

    fn of_arith(module: &Module, op: ArithOp, to: ScalarType) -> Option<Self> {
        Some(match op {
            ArithOp::Constant(_) => return None,
            ArithOp::IntBinary(op) => {
                let kind = op.kind(module);
                Self::IntBinary {
                    kind,
                    overflow: op.overflow(module).unwrap_or_default(),
                    is_exact: op.exact(module).is_some(),
                }
            }
            ArithOp::AddUIExtended(_) => Self::AddUIExtended,
            ArithOp::MulExtended(op) => Self::MulExtended(op.kind(module)),
            ArithOp::CmpI(op) => Self::CmpI(op.predicate(module)),
            ArithOp::FloatBinary(op) => Self::FloatBinary(op.kind(module)),
            ArithOp::NegF(_) => Self::NegF,
            ArithOp::CmpF(op) => Self::CmpF(op.predicate(module)),
            ArithOp::Cast(op) => Self::Cast {
                kind: op.kind(module),
                to,
                overflow: op.overflow(module).unwrap_or_default(),
                rounding: op.rounding_mode(module).unwrap_or(NEAREST),
            },
            ArithOp::ScalingCast(op) => {
                Self::ScalingCast { kind: op.kind(module), to, rounding: op.rounding_mode(module).unwrap_or(NEAREST) }
            }
            ArithOp::Select(_) => Self::Select,
        })
    }

    fn of_math(module: &Module, op: MathOp) -> Self {
        match op {
            MathOp::IntUnary(op) => Self::IntUnary(op.kind(module)),
            MathOp::IPowI(_) => Self::IPowI,
            MathOp::FloatUnary(op) => Self::MathUnary(op.kind(module)),
            MathOp::FloatBinary(op) => Self::MathBinary(op.kind(module)),
            MathOp::Fma(_) => Self::Fma,
            MathOp::ClampF(_) => Self::ClampF,
            MathOp::FPowI(_) => Self::FPowI,
            MathOp::SinCos(_) => Self::SinCos,
            MathOp::Classify(op) => Self::Classify(op.kind(module)),
        }
    }

    /// Result number `result`, for operands of the types that the operation's verifier accepts.
    pub fn evaluate(self, result: usize, operands: &[Scalar]) -> Result<Scalar, UndefinedBehaviour> {
        if operands.iter().any(|operand| operand.is_poison()) {
            return self.evaluate_with_poison(result, operands);
        }
        let x = operands[0];
        Ok(match self {
            Self::IntBinary { kind, overflow, is_exact } => integer::binary(kind, overflow, is_exact, x, operands[1])?,
            Self::AddUIExtended => integer::add_extended(x, operands[1])[result],
            Self::MulExtended(kind) => integer::multiply_extended(kind, x, operands[1])[result],
            Self::IntUnary(kind) => integer::unary(kind, x),
            Self::IPowI => integer::power(x, operands[1])?,
            Self::CmpI(predicate) => Scalar::bool(integer::compare(predicate, x, operands[1])),
            Self::FloatBinary(kind) => float::binary(kind, x, operands[1]),
            Self::NegF => float::negate(x),
            Self::CmpF(predicate) => Scalar::bool(float::compare(predicate, x, operands[1])),
            Self::MathUnary(kind) => float::unary_function(kind, x),
            Self::MathBinary(kind) => float::binary_function(kind, x, operands[1]),
            Self::Fma => float::multiply_add(x, operands[1], operands[2]),
            Self::ClampF => float::clamp(x, operands[1], operands[2]),
            Self::FPowI => float::integer_power(x, operands[1].signed()),
            Self::SinCos => float::unary_function([math::FloatUnaryKind::Sin, math::FloatUnaryKind::Cos][result], x),
            Self::Classify(kind) => Scalar::bool(float::classify(kind, x)),
            Self::Cast { kind, to, overflow, rounding } => convert::cast(kind, x, to, overflow, rounding),
            Self::ScalingCast { kind, to, rounding } => convert::scale(kind, x, operands[1], to, rounding),
            Self::Select => operands[if x.bits() != 0 { 1 } else { 2 }],
        })
    }

    /// Poison spreads to the result, unless `select` passes it over or it is a divisor.
    fn evaluate_with_poison(self, result: usize, operands: &[Scalar]) -> Result<Scalar, UndefinedBehaviour> {
        let ty = match self {
            Self::Select if !operands[0].is_poison() => {
                return Ok(operands[if operands[0].bits() != 0 { 1 } else { 2 }]);
            }
            Self::Select => operands[1].ty(),
            Self::IntBinary { kind, .. } if kind.divides() => match operands[1] {
                divisor if divisor.is_poison() => return Err(UndefinedBehaviour::PoisonDivisor),
                divisor if divisor.bits() == 0 => return Err(UndefinedBehaviour::DivisionByZero),
                divisor => divisor.ty(),
            },
            Self::CmpI(_) | Self::CmpF(_) | Self::Classify(_) => ScalarType::BOOL,
            Self::AddUIExtended if result == 1 => ScalarType::BOOL,
            Self::Cast { to, .. } | Self::ScalingCast { to, .. } => to,
            _ => operands[0].ty(),
        };
        Ok(Scalar::poison(ty))
    }
}

impl From<BinaryKind> for ScalarOp {
    fn from(kind: BinaryKind) -> Self {
        match kind {
            BinaryKind::Int(kind) => Self::IntBinary { kind, overflow: Overflow::NONE, is_exact: false },
            BinaryKind::Float(kind) => Self::FloatBinary(kind),
        }
    }
}

impl Scalar {
    /// One step of a reduction or an atomic update: this value so far, combined with a new one.
    #[must_use]
    pub fn combine(self, kind: AtomicRmwKind, new: Self) -> Self {
        let Some(operation) = kind.operation() else { return new };
        ScalarOp::from(operation).evaluate(0, &[self, new]).expect("no reduction divides")
    }
}
