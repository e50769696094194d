//! Calls: of the unit's own functions, which are inlined, and of the library functions whose meaning we know.

use loopwright_dialects::arith::{self, IntBinaryKind};
use loopwright_dialects::math::{self, ClassifyKind, FloatBinaryKind, IntUnaryKind, RealFunction};
use loopwright_ir::{Attribute as IrAttribute, Value};

use super::places::Place;
use super::scalars::{INT, LONG, Operand, Scalar};

use super::{Lowerer, Lowering};
use crate::flow::{Jumps, Usage};
use crate::lex::Operator;
use crate::library::{self, BUILTIN_PREFIX, Builtin};
use crate::syntax::{Attribute, Decl, Expr, ExprKind, Function};
use crate::types::{Integer, TypeKind};

/// A function with more expressions than this is not inlined.
const MAX_INLINED: usize = 1000;

pub enum Returned {
    Nothing,
    Value(Operand),
    Place(Place),
}

enum Passed {
    Values(Vec<Operand>),
    Borrowed(Place),
}

impl<'u> Lowerer<'u, '_> {
    pub(super) fn call_for_value(&mut self, call: Expr, callee: Expr, arguments: &[Expr]) -> Lowering<Operand> {
        match self.call(call, callee, arguments)? {
            Returned::Value(operand) => Ok(operand),
            Returned::Place(place) => self.load(place),
            Returned::Nothing => self.unknown(call),
        }
    }

    pub(super) fn call_for_place(&mut self, call: Expr, callee: Expr, arguments: &[Expr]) -> Lowering<Place> {
        let Returned::Place(place) = self.call(call, callee, arguments)? else { return self.unknown(call) };
        Ok(place)
    }

    pub(super) fn call(&mut self, call: Expr, callee: Expr, arguments: &[Expr]) -> Lowering<Returned> {
        let (unit, callee) = (self.unit, self.unit.typing.chosen(callee));
        let is_function = matches!(unit.typing.types.kind(self.type_of(callee)), TypeKind::Function { .. });
        let (name, declaration, arguments) = match (unit.typing.callees.get(&call), &unit.tree.expressions[callee].kind)
        {
            (Some(Some(chosen)), _) => {
                (unit.name(chosen.function), Some(chosen.function), &arguments[chosen.skipped..])
            }
            (Some(None), _) => {
                return self
                    .stop("Loopwright cannot tell which overloaded function it calls", "call one by its own name");
            }
            (_, &ExprKind::Undeclared(name)) => (unit.tokens.name(name), None, arguments),
            (_, &ExprKind::Name(declaration)) if is_function => (unit.name(declaration), Some(declaration), arguments),
            _ => return self.stop("it calls a function through a pointer", "call a `static` function by its name"),
        };
        let entity = declaration.map(|declaration| unit.tree.declarations[declaration].entity);
        let definition =
            entity.and_then(|entity| unit.flow.definitions.get(&entity)).map(|&index| &unit.tree.functions[index]);
        let is_own = |function: &Function| !unit.is_in_system_header(unit.tree.statements[function.body].first);
        match (Builtin::named(&name), definition) {
            (Some(builtin), _) if !definition.is_some_and(is_own) => {
                self.check_is_library(&name, builtin, declaration)?;
                match (builtin, arguments.try_into()) {
                    (Builtin::Memory { copies }, Ok(arguments)) => {
                        self.fill_or_copy(&name, copies, arguments).map(Returned::Value)
                    }
                    _ => self.builtin(call, builtin, arguments),
                }
            }
            (_, Some(function)) => self.inline(call, function, arguments),
            _ if loopwright_dialects::math::is_errno(&name) => self.stop("it uses `errno`", "set it before the loop, and test it after"),
            _ if library::is_failed_assertion(&name) => self.stop(
                "it holds an `assert`, which may end the program",
                "compile with -DNDEBUG, or test before the loop",
            ),
            _ if library::is_floating_environment(&name) => self
                .stop(format!("it uses the floating-point environment, through `{name}`"), "do that outside the loop"),
_ if declaration.is_some_and(|own| unit.is_in_system_header(unit.tree.declarations[own].token)) => self.stop(
format!("it calls `{name}`, which is not among the library functions that Loopwright knows"),
"move the call out of the loop; most of <math.h> is known, so it may also be written with other functions"),
            _ => self.stop(
                format!("it calls `{name}`, which may do anything"),
                "move the call out of the loop; or, if the function only computes, define it as `static` in this file",
            ),
        }
    }

    /// Stops unless the name is declared as the standard declares it.
    fn check_is_library(&self, name: &str, builtin: Builtin, declaration: Option<Decl>) -> Lowering<()> {
        if name.starts_with(BUILTIN_PREFIX) {
            return Ok(());
        }
        let size = Scalar::Integer(Integer::SIZE);
        // The result, then the parameters.
        let standard = match builtin {
            Builtin::Real(function, real) => vec![self.real(real)?; function.parameter_count() + 1],
            Builtin::RoundByMode(real) => vec![self.real(real)?; 2],
            Builtin::RoundToInteger { from, to, .. } => vec![Scalar::Integer(to), self.real(from)?],
            Builtin::Absolute(integer) => vec![Scalar::Integer(integer); 2],
            Builtin::Memory { copies } => {
                vec![Scalar::Pointer, Scalar::Pointer, if copies { Scalar::Pointer } else { INT }, size]
            }
            _ => unreachable!("the others have only the compiler's names"),
        };
        let unit = self.unit;
        let is_standard = |function: Decl| {
            let TypeKind::Function { result, parameters: Some(parameters) } =
                unit.typing.types.kind(unit.typing.declarations[function])
            else {
                return false;
            };
            let data = &unit.tree.declarations[function];
            let is_renamed = unit.flow.usage[data.entity].intersects(Usage::RENAMED | Usage::REPLACEABLE);
            let declared = [result].into_iter().chain(parameters.iter()).map(|&ty| self.scalar(ty));
            declared.eq(standard.into_iter().map(Ok))
                && !is_renamed
                && !unit.is_static(function)
                && !data.is_automatic()
        };
        if !declaration.is_some_and(is_standard) {
            return self.stop(
                format!("it calls `{name}`, which is not declared as the standard has it"),
                "include its header",
            );
        }
        if !self.unit.target.is_builtin(name) {
            return self.stop(
                format!("it calls `{name}`, which may do anything under -fno-builtin"),
                "compile without that flag",
            );
        }
        Ok(())
    }

    fn builtin(&mut self, call: Expr, builtin: Builtin, arguments: &[Expr]) -> Lowering<Returned> {
        let operands = self.unordered(arguments.iter().copied(), Self::value)?;
        let is_real = |operand: Operand| matches!(operand.scalar, Scalar::Float | Scalar::Double);
        Ok(Returned::Value(match (builtin, &operands[..]) {
            (Builtin::Real(function, real), _) if operands.len() == function.parameter_count() => {
                let scalar = self.real(real)?;
                let values: Vec<_> =
                    operands.iter().map(|&operand| self.convert(operand, scalar)).collect::<Lowering<_>>()?;
                let result = match function {
                    RealFunction::Binary(FloatBinaryKind::PowF) => {
                        let known = [0, 1].map(|index| self.known_real(operands[index]));
                        self.power(scalar.of(values[0]), values[1], known)?
                    }
                    _ => scalar.of(function.build(&mut self.builder(), scalar.ir(), &values)),
                };
                self.fold_by_host(call, result)
            }
            (Builtin::Classify(kind), &[operand]) if is_real(operand) => {
                let truth = math::Classify::build(&mut self.builder(), kind, operand.value);
                self.widen_truth(truth, INT)
            }
            (Builtin::InfinitySign, &[operand]) if is_real(operand) => self.infinity_sign(operand)?,
            (Builtin::Absolute(integer), &[operand]) => {
                let value = self.convert(operand, Scalar::Integer(integer))?;
                Scalar::Integer(integer).of(math::IntUnary::build(&mut self.builder(), IntUnaryKind::AbsI, value))
            }
            (Builtin::CountBits(kind, integer), &[operand]) => {
                let value = self.convert(operand, Scalar::Integer(integer))?;
                let count = Scalar::Integer(integer).of(math::IntUnary::build(&mut self.builder(), kind, value));
                INT.of(self.convert(count, INT)?)
            }
            (Builtin::RoundByMode(real), &[operand]) => self.round(operand, real, true)?,
            (Builtin::RoundToInteger { by_mode, from, to }, &[operand]) => {
                let rounded = self.round(operand, from, by_mode)?;
                self.whole_number(rounded, to)?
            }
            (Builtin::Expect, &[operand, ..]) => LONG.of(self.convert(operand, LONG)?),
            (Builtin::AssumeAligned, &[operand, ..]) => operand,
            (Builtin::Prefetch, _) => return Ok(Returned::Nothing),
            _ => return self.unknown(call),
        }))
    }

    /// The value of a literal, which may be negated.
    fn known_real(&self, Operand { value, scalar }: Operand) -> Option<f64> {
        // `const double p = 2` converts an integer.
        if let Some(cast) = self
            .module
            .defined_by::<arith::Cast>(value)
            .filter(|cast| cast.kind(&self.module) == arith::CastKind::SIToFP)
        {
            let small =
                self.module.constant_integer(cast.input(&self.module)).filter(|integer| (-2..=2).contains(integer));
            return small.map(|integer| integer as f64);
        }
        let negation = self.module.defined_by::<arith::NegF>(value);
        let size = match self.module.constant(negation.map_or(value, |negation| negation.operand(&self.module)))? {
            IrAttribute::Float(bits, ty) if ty == Scalar::Float.ir() => f32::from_bits(bits as u32).into(),
            IrAttribute::Float(bits, _) => f64::from_bits(bits),
            integer => {
                let Scalar::Integer(ty) = scalar else { return None };
                ty.wrap(integer.as_integer()?.into()) as f64
            }
        };
        Some(if negation.is_some() { -size } else { size })
    }

    /// Rewrites what the host compiler rewrites, since the library's result may differ in its last bit.
    fn power(&mut self, base: Operand, exponent: Value, known: [Option<f64>; 2]) -> Lowering<Operand> {
        let one = self.number(1, base.scalar)?;
        let is_clang = self.unit.target.is_clang;
        let builder = &mut self.builder();
        Ok(base.scalar.of(match known {
            [_, Some(-1.0)] => arith::FloatBinary::build(builder, arith::FloatBinaryKind::DivF, one.value, base.value),
            [_, Some(0.0)] => one.value,
            [_, Some(1.0)] => base.value,
            [_, Some(2.0)] => arith::FloatBinary::build(builder, arith::FloatBinaryKind::MulF, base.value, base.value),
            [Some(2.0), _] if is_clang => math::FloatUnary::build(builder, math::FloatUnaryKind::Exp2, exponent),
            _ => math::FloatBinary::build(builder, FloatBinaryKind::PowF, base.value, exponent),
        }))
    }

    fn infinity_sign(&mut self, operand: Operand) -> Lowering<Operand> {
        let (zero, minus_one, one) = (self.number(0, INT)?, self.number(-1, INT)?, self.number(1, INT)?);
        let is_negative = self.compare(Operator::Less, operand, zero)?;
        let sign = arith::Select::build(&mut self.builder(), is_negative, minus_one.value, one.value);
        let is_infinite = math::Classify::build(&mut self.builder(), ClassifyKind::IsInf, operand.value);
        let is_infinite = self.widen_truth(is_infinite, INT).value;
        Ok(INT.of(self.integer_operation(IntBinaryKind::MulI, sign, is_infinite, false)))
    }

    fn inline(&mut self, call: Expr, function: &'u Function, arguments: &[Expr]) -> Lowering<Returned> {
        let (unit, types) = (self.unit, &self.unit.typing.types);
        let has_type = |ty| *types.kind(ty) != TypeKind::Void;
        let parameters: Vec<Decl> =
            function.parameters.iter().copied().filter(|&own| has_type(unit.typing.declarations[own])).collect();
        self.check_is_inlinable(function, parameters.len() == arguments.len())?;
        let passed =
            self.unordered(arguments.iter().zip(&parameters), |this, (&argument, &own)| this.pass(argument, own))?;
        let start = self.access_count();
        for (parameter, passed) in parameters.into_iter().zip(passed) {
            let body = unit.tree.statements[function.body].first;
            self.evaluate_lengths(unit.typing.declarations[parameter], function.first, body)?;
            self.borrowed.remove(&parameter);
            match passed {
                Passed::Borrowed(place) => drop(self.borrowed.insert(parameter, place)),
                Passed::Values(values) => self.declare(parameter).and_then(|place| self.store_all(place, values))?,
            }
        }
        let result = has_type(self.type_of(call)).then(|| self.temporary(call)).transpose()?;
        self.callees.push((function.declaration, result));
        self.at(self.token, |this| this.screen(function.body))?;
        self.body(&[function.body], Jumps::RETURNS)?;
        self.callees.pop();
        self.forget_own_accesses(function, start);
        Ok(result.map_or(Returned::Nothing, Returned::Place))
    }

    fn pass(&mut self, argument: Expr, parameter: Decl) -> Lowering<Passed> {
        let unit = self.unit;
        let lent = unit.flow.lent(&unit.tree, &unit.typing, argument, parameter).map(|lvalue| self.place(lvalue));
        Ok(match lent.transpose()? {
            Some(place) if place.is_in_cells() => Passed::Borrowed(place),
            Some(place) => Passed::Values(vec![self.address(place)?]),
            None => Passed::Values(self.values(argument, unit.typing.declarations[parameter])?),
        })
    }

    fn check_is_inlinable(&self, function: &Function, do_arguments_match: bool) -> Lowering<()> {
        let (unit, declaration) = (self.unit, &self.unit.tree.declarations[function.declaration]);
        let usage = unit.flow.usage[declaration.entity];
        let is_fixed = unit.is_static(function.declaration) || declaration.attributes.contains(&Attribute::Inline);
        let (why, advice) = if self.callees.iter().any(|&(callee, _)| callee == function.declaration)
            || std::ptr::eq(function, &unit.tree.functions[self.definition])
        {
            ("is recursive", "write it with a loop")
        } else if usage.contains(Usage::REPLACEABLE) || unit.target.is_interposable && !is_fixed {
            ("another definition may replace when the program is linked", "make it `static`")
        } else if usage.intersects(Usage::NO_INLINE | Usage::OWN_FLAGS) {
            ("has an attribute that forbids inlining it", "remove the attribute")
        } else if function.expressions.len() > MAX_INLINED {
            ("is too large to inline", "move the call out of the loop")
        } else if !do_arguments_match {
            ("does not take exactly these arguments", "give it a prototype without `...`")
        } else {
            return Ok(());
        };
        self.stop(format!("it calls `{}`, which {why}", unit.name(function.declaration)), advice)
    }
}
