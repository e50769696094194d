//! The intrinsics and the functions of libm whose meaning we know.

use loopwright_dialects::arith::{self, IntBinary, IntBinaryKind};
use loopwright_dialects::math::{self, FloatUnaryKind, IntUnaryKind, RealFunction};
use loopwright_ir::{Diagnostic, Type as IrType, Value};

use super::{Errno, Lowerer, Lowering};
use crate::function::Instruction;
use crate::operation::Operation;
use crate::unit::Symbol;

#[derive(Clone, Copy)]
enum Known {
    /// It tells LLVM something, and does nothing.
    Hint,
    Lifetime,
    Identity,
    Bulk {
        copies: bool,
    },
    Real(RealFunction),
    MultiplyAdd,
    Integers(IntBinaryKind),
    Bits(IntUnaryKind),
    /// `a - b`, or zero if that is negative.
    SaturatingDifference,
}

fn intrinsic(name: &str) -> Option<Known> {
    use arith::FloatBinaryKind::{MaxNumF, MaximumF, MinNumF, MinimumF};
    let mut parts = name.strip_prefix("llvm.")?.split('.');
    Some(match (parts.next()?, parts.next().unwrap_or_default()) {
        ("dbg" | "assume" | "prefetch" | "donothing", _) | ("experimental", "noalias") => Known::Hint,
        ("lifetime", _) => Known::Lifetime,
        ("expect", _) => Known::Identity,
        (kind @ ("memset" | "memcpy"), next) if next.starts_with('p') && next != "pattern" => {
            Known::Bulk { copies: kind == "memcpy" }
        }
        ("fmuladd", _) => Known::MultiplyAdd,
        ("minnum" | "minimumnum", _) => Known::Real(RealFunction::Arithmetic(MinNumF)),
        ("maxnum" | "maximumnum", _) => Known::Real(RealFunction::Arithmetic(MaxNumF)),
        ("minimum", _) => Known::Real(RealFunction::Arithmetic(MinimumF)),
        ("maximum", _) => Known::Real(RealFunction::Arithmetic(MaximumF)),
        ("roundeven", _) => Known::Real(RealFunction::Unary(FloatUnaryKind::RoundEven)),
        ("smin", _) => Known::Integers(IntBinaryKind::MinSI),
        ("smax", _) => Known::Integers(IntBinaryKind::MaxSI),
        ("umin", _) => Known::Integers(IntBinaryKind::MinUI),
        ("umax", _) => Known::Integers(IntBinaryKind::MaxUI),
        ("usub", "sat") => Known::SaturatingDifference,
        ("abs", _) => Known::Bits(IntUnaryKind::AbsI),
        ("ctpop", _) => Known::Bits(IntUnaryKind::CtPop),
        ("ctlz", _) => Known::Bits(IntUnaryKind::Ctlz),
        ("cttz", _) => Known::Bits(IntUnaryKind::Cttz),
        (name, _) => Known::Real(RealFunction::named(name)?),
    })
}

/// With the type of its arguments.
fn of_library(name: &str) -> Option<(RealFunction, IrType)> {
    let single = || Some((RealFunction::named(name.strip_suffix('f')?)?, IrType::f32()));
    RealFunction::named(name).map(|function| (function, IrType::f64())).or_else(single)
}

/// Whether a nest might hold a call of this function.
pub(crate) fn is_known_function(name: &str) -> bool {
    intrinsic(name).is_some_and(|known| !matches!(known, Known::Lifetime)) || of_library(name).is_some()
}

impl<'t> Lowerer<'_, 't> {
    pub(super) fn call(&mut self, instruction: &Instruction<'t>) -> Lowering<Option<Value>> {
        let name = self.function.callee(instruction).unwrap_or_default();
        let known = intrinsic(name).or_else(|| self.library_function(instruction, name));
        let known = known.ok_or_else(|| self.unknown_call(instruction))?;
        if matches!(known, Known::Hint) {
            return Ok(None);
        }
        let call = self.function.operation(instruction).ok_or_else(|| self.unreadable())?;
        match known {
            Known::Lifetime => self.lifetime(&call).map(|()| None),
            Known::Bulk { copies } => self.bulk(&call, copies).map(|()| None),
            _ => self.function_of_numbers(known, &call).map(Some),
        }
    }

    pub(super) fn unknown_call(&self, instruction: &Instruction) -> Diagnostic {
        match self.function.callee(instruction) {
            Some(name) if name.starts_with("llvm.") => {
                self.obstacle(format!("it calls `{name}`, which Loopwright does not model"))
            }
            Some(name) => {
                let obstacle = self.obstacle(format!("it calls `{name}`, which may touch any memory"));
                obstacle.with_help("have the call inlined when the IR is made")
            }
            None => self.obstacle("it makes an indirect call or jump, or holds assembly"),
        }
    }

    fn library_function(&mut self, call: &Instruction<'t>, name: &str) -> Option<Known> {
        let (unit, (function, ty)) = (self.unit, of_library(name)?);
        let Symbol::Declared(declared) = unit.symbols.get(name)? else { return None };
        let attribute =
            |name| unit.attribute_among(self.function.cursor(call).0, name).or(unit.attribute_among(declared, name));
        let switches = ["\"no-builtins\"".into(), format!("\"no-builtin-{name}\"")];
        let is_own = attribute("nobuiltin").is_some()
            || switches.iter().any(|each| unit.attribute(self.function, each).is_some());
        (!is_own && self.function.operation(call)?.ty.ir() == Some(ty)).then_some(())?;
        if attribute("readnone").is_none() && attribute("memory") != Some("none") {
            self.errno =
                self.errno.max(if name.starts_with("sqrt") { Errno::SetByRootsToo } else { Errno::SetByOthers });
        }
        Some(Known::Real(function))
    }

    fn function_of_numbers(&mut self, known: Known, call: &Operation<'t>) -> Lowering<Value> {
        let (ty, has_fma) = (self.ir_type(&call.ty)?, self.has_fma);
        let (count, takes_floats) = match known {
            Known::Real(function) => (function.parameter_count(), true),
            Known::MultiplyAdd => (3, true),
            Known::Integers(_) | Known::SaturatingDifference => (2, false),
            _ => (1, false),
        };
        let is_typed = |own: &&[crate::operation::Operand]| {
            own.iter().all(|each| each.ty == call.ty) && if takes_floats { ty.is_float() } else { ty.is_integer() }
        };
        let operands = call.operands.get(..count).filter(is_typed).ok_or_else(|| self.unreadable())?;
        let values = operands.iter().map(|operand| self.value(operand)).collect::<Lowering<Vec<_>>>()?;
        let builder = &mut self.builder();
        let result = match known {
            Known::Real(function) => function.build(builder, ty, &values),
            Known::MultiplyAdd if has_fma => math::Fma::build(builder, values[0], values[1], values[2]),
            Known::MultiplyAdd => {
                let product = arith::FloatBinary::build(builder, arith::FloatBinaryKind::MulF, values[0], values[1]);
                arith::FloatBinary::build(builder, arith::FloatBinaryKind::AddF, product, values[2])
            }
            Known::Integers(kind) => return Ok(IntBinary::build(builder, kind, values[0], values[1])),
            Known::SaturatingDifference => {
                let larger = IntBinary::build(builder, IntBinaryKind::MaxUI, values[0], values[1]);
                return Ok(IntBinary::build(builder, IntBinaryKind::SubI, larger, values[1]));
            }
            Known::Bits(kind) => return Ok(math::IntUnary::build(builder, kind, values[0])),
            _ => return Ok(values[0]),
        };
        self.add_fast_math(call, result);
        Ok(result)
    }
}
