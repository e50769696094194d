//! The C types that have a counterpart in the IR, and the conversions between them.

use loopwright_dialects::arith::{self, CastKind, FloatPredicate, IntPredicate};
use loopwright_dialects::llvm;
use loopwright_ir::{Type as IrType, Value};

use super::{Lowerer, Lowering};
use crate::types::{Integer, Qualifiers, Real, Type, TypeKind};

/// `_Bool` is an `i8` that is 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Integer(Integer),
    Float,
    Double,
    Pointer,
}

/// A value, with what its type in the IR does not say.
#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Value,
    pub scalar: Scalar,
}

pub const INT: Scalar = Scalar::Integer(Integer::INT);
pub const LONG: Scalar = Scalar::Integer(Integer::LONG);

impl Scalar {
    pub fn ir(self) -> IrType {
        match self {
            Self::Integer(integer) => IrType::integer(integer.bits()),
            Self::Float => IrType::f32(),
            Self::Double => IrType::f64(),
            Self::Pointer => llvm::pointer_type(),
        }
    }

    /// The C type in which a kernel takes it.
    pub fn spelling(self) -> &'static str {
        match self {
            Self::Integer(integer) => ["signed char", "short", "int", "long"][(integer.bits() / 8).ilog2() as usize],
            Self::Float => "float",
            Self::Double => "double",
            Self::Pointer => "void *",
        }
    }

    /// The usual arithmetic conversions.
    pub fn common(self, other: Self) -> Self {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Self::Integer(a.common(b)),
            (Self::Pointer, _) | (_, Self::Pointer) => Self::Pointer,
            (Self::Double, _) | (_, Self::Double) => Self::Double,
            _ => Self::Float,
        }
    }

    pub fn of(self, value: Value) -> Operand {
        Operand { value, scalar: self }
    }
}

impl Lowerer<'_, '_> {
    /// What a value of this type is. An array's value is its address.
    pub(super) fn scalar(&self, ty: Type) -> Lowering<Scalar> {
        let types = &self.unit.typing.types;
        let (what, advice) = match (types.as_integer(ty), types.kind(ty)) {
            (Some(integer), _) if integer.bits() <= 64 => return Ok(Scalar::Integer(integer)),
            (_, TypeKind::Pointer(_) | TypeKind::Array(..)) => return Ok(Scalar::Pointer),
            (_, &TypeKind::Real(real)) => return self.real(real),
            (Some(_), _) => ("a 128-bit integer", "integers of up to 64 bits are understood"),
            (_, TypeKind::Complex(_)) => ("a complex number", "compute the real and imaginary parts separately"),
            (_, TypeKind::Vector(..)) => ("a vector", "write it with scalars, and Loopwright vectorises it"),
            (_, TypeKind::Function { .. }) => ("the address of a function", ""),
            (_, TypeKind::Record(_)) => ("a whole struct or union", "use its members one by one"),
            (_, TypeKind::Unknown(what)) if what.contains(' ') => (*what, ""),
            (_, TypeKind::Unknown(name)) => return self.stop(format!("it uses the type `{name}`"), ""),
            _ => ("a value of an incomplete type", ""),
        };
        self.stop(format!("it uses {what}"), advice)
    }

    pub(super) fn real(&self, real: Real) -> Lowering<Scalar> {
        if let Some(index) = self.unit.flow.directives.floating_point {
            let reason = "it computes with floats, and a pragma in this file governs how that is done";
            let advice = "move the code that needs the pragma to another file";
            return Err(self.unit.stopped_by(&self.unit.tokens.pragmas[index], reason, Some(advice)).into());
        }
        match real {
            _ if self.unit.target.has_excess_precision => {
                self.stop("floats are computed with excess precision (FLT_EVAL_METHOD is not 0)", "use -mfpmath=sse")
            }
            Real::Float => Ok(Scalar::Float),
            Real::Double => Ok(Scalar::Double),
            Real::LongDouble => self.stop("it uses `long double`", "`float` and `double` are understood"),
            Real::Half | Real::Quad => {
                self.stop("it uses a 16-bit or 128-bit float", "`float` and `double` are understood")
            }
        }
    }

    /// Stops at an object whose every access must happen as written.
    pub(super) fn check_plain(&self, ty: Type) -> Lowering<()> {
        if ty.qualifiers.contains(Qualifiers::VOLATILE) {
            self.stop(
                "it accesses a `volatile` object, which must be done in order",
                "if one access is enough, use a plain copy",
            )
        } else if ty.qualifiers.contains(Qualifiers::ATOMIC) {
            self.stop(
                "it accesses an `_Atomic` object, which must be done in order",
                "if one access is enough, use a plain copy",
            )
        } else if ty.qualifiers.contains(Qualifiers::ADDRESS_SPACE) {
            self.stop("it accesses another address space", "")
        } else {
            Ok(())
        }
    }

    pub(super) fn number(&mut self, value: i128, scalar: Scalar) -> Lowering<Operand> {
        Ok(scalar.of(match scalar {
            Scalar::Integer(_) => arith::Constant::integer(&mut self.builder(), value as i64, scalar.ir()),
            Scalar::Float | Scalar::Double => arith::Constant::float(&mut self.builder(), value as f64, scalar.ir()),
            Scalar::Pointer => {
                return self
                    .stop("it uses a null pointer as a value", "a nest may test for one, but not store or pass one");
            }
        }))
    }

    pub(super) fn convert(&mut self, Operand { value, scalar: from }: Operand, to: Scalar) -> Lowering<Value> {
        use Scalar::{Double, Float, Pointer};
        let kind = match (from, to) {
            _ if from == to => return Ok(value),
            (_, Scalar::Integer(Integer::BOOL)) => {
                let truth = self.truth(from.of(value))?;
                return Ok(self.widen_truth(truth, to).value);
            }
            (Pointer, _) => {
                let address = llvm::PtrToInt::build(&mut self.builder(), value);
                return self.convert(LONG.of(address), to);
            }
            (_, Pointer) if self.module.constant_integer(value) == Some(0) => {
                return self.number(0, to).map(|null| null.value);
            }
            (_, Pointer) => return self.stop("it makes a pointer from an integer", "do that outside the loop"),
            (Scalar::Integer(from), Scalar::Integer(to)) if from.bits() == to.bits() => return Ok(value),
            (Scalar::Integer(from), Scalar::Integer(to)) if from.bits() > to.bits() => CastKind::TruncI,
            (Scalar::Integer(from), Scalar::Integer(_)) => {
                if from.is_signed {
                    CastKind::ExtSI
                } else {
                    CastKind::ExtUI
                }
            }
            (Scalar::Integer(from), _) => {
                if from.is_signed {
                    CastKind::SIToFP
                } else {
                    CastKind::UIToFP
                }
            }
            // Out of range this is undefined, but image code relies on the hosts, which convert to a wider type and wrap.
            (_, Scalar::Integer(integer)) if integer.bits() < 32 || integer == Integer::UNSIGNED => {
                let wide = if integer.bits() < 32 { INT } else { LONG };
                let value = self.convert(from.of(value), wide)?;
                return self.convert(wide.of(value), to);
            }
            (_, Scalar::Integer(to)) => {
                if to.is_signed {
                    CastKind::FPToSI
                } else {
                    CastKind::FPToUI
                }
            }
            (_, Double) => CastKind::ExtF,
            (_, Float) => CastKind::TruncF,
        };
        Ok(arith::Cast::build(&mut self.builder(), kind, value, to.ir()))
    }

    /// Whether it is other than zero, as an `i1`.
    pub(super) fn truth(&mut self, operand: Operand) -> Lowering<Value> {
        let scalar = if operand.scalar == Scalar::Pointer { LONG } else { operand.scalar };
        let widened = self.module.defined_by::<arith::Cast>(operand.value).map(|cast| cast.input(&self.module));
        if let Some(truth) = widened.filter(|&input| self.module.ty(input) == IrType::i1()) {
            return Ok(truth);
        }
        let (value, zero) = (self.convert(operand, scalar)?, self.number(0, scalar)?.value);
        Ok(match scalar {
            Scalar::Integer(_) => arith::CmpI::build(&mut self.builder(), IntPredicate::Ne, value, zero),
            _ => arith::CmpF::build(&mut self.builder(), FloatPredicate::Une, value, zero),
        })
    }

    /// An `i1` as the integer 0 or 1.
    pub(super) fn widen_truth(&mut self, truth: Value, integer: Scalar) -> Operand {
        integer.of(arith::Cast::build(&mut self.builder(), CastKind::ExtUI, truth, integer.ir()))
    }
}
