//! The functions of C's library that compute the same as an operation of `arith` or `math`.

use loopwright_dialects::arith::FloatBinaryKind as Arith;
use loopwright_dialects::math::{FloatBinaryKind as Binary, FloatUnaryKind as Unary, IntUnaryKind};
use loopwright_dialects::scalar::{ScalarOp, ScalarType};

use super::{External, Parameter, Signature};

pub(super) fn find(name: &str) -> Option<Signature> {
    let single = || Some((of_doubles(name.strip_suffix('f')?)?, ScalarType::F32));
    let ((operation, arity), ty) = match name {
        "abs" => ((ScalarOp::IntUnary(IntUnaryKind::AbsI), 1), ScalarType::Integer(32)),
        "labs" | "llabs" => ((ScalarOp::IntUnary(IntUnaryKind::AbsI), 1), ScalarType::Integer(64)),
        _ => of_doubles(name).map(|found| (found, ScalarType::F64)).or_else(single)?,
    };
    Some((External::Mathematics(operation), vec![Parameter::Number(ty); arity], Some(ty)))
}

/// The operation, and how many operands it takes.
fn of_doubles(name: &str) -> Option<(ScalarOp, usize)> {
    Some(match name {
        "fabs" => (ScalarOp::MathUnary(Unary::AbsF), 1),
        "rint" | "nearbyint" => (ScalarOp::MathUnary(Unary::RoundEven), 1),
        "atan2" => (ScalarOp::MathBinary(Binary::Atan2), 2),
        "copysign" => (ScalarOp::MathBinary(Binary::CopySign), 2),
        "pow" => (ScalarOp::MathBinary(Binary::PowF), 2),
        "fmod" => (ScalarOp::FloatBinary(Arith::RemF), 2),
        "fmax" => (ScalarOp::FloatBinary(Arith::MaxNumF), 2),
        "fmin" => (ScalarOp::FloatBinary(Arith::MinNumF), 2),
        "fma" => (ScalarOp::Fma, 3),
        _ => {
            let mut in_c = Unary::ALL.iter().filter(|kind| !matches!(kind, Unary::AbsF | Unary::Rsqrt));
            (ScalarOp::MathUnary(*in_c.find(|kind| kind.def().name.strip_prefix("math.") == Some(name))?), 1)
        }
    })
}
