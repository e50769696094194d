//! Turns the model's functions and isl's expressions into operations, once it is shown that they fit 64 bits.

use loopwright_dialects::arith::IntBinaryKind::{self, AddI, AndI, FloorDivSI, MaxSI, MinSI, MulI, OrI, ShRSI, SubI};
use loopwright_dialects::arith::{Cast, CastKind, CmpI, Constant, IntBinary, IntPredicate, Overflow, Select};
use loopwright_dialects::{lw, scf};
use loopwright_ir::{Builder, Mapping, Type, Value};
use loopwright_isl::{Expr, Operator};

use crate::Obstacle;
use crate::model::notation::parameter_name;
use crate::model::{Atom, Condition, Estimate, Index, Model, SAFE_MAGNITUDE};
use crate::rewrite::exact;

/// An `index` value that functions may use.
#[derive(Clone)]
pub struct Variable {
    /// isl's name for it.
    pub name: String,
    pub value: Value,
    /// Bounds its absolute value.
    pub magnitude: u128,
}

/// The parameters, and the counters of the loops around the place where operations are being built.
#[derive(Clone)]
pub struct Scope {
    pub parameters: Vec<Variable>,
    pub counters: Vec<Variable>,
    /// Whether the magnitudes are known to hold. Until the guard has checked them, sums and products may wrap.
    pub is_checked: bool,
}

type Result<T> = std::result::Result<T, Obstacle>;

impl Scope {
    /// `mapping` gives the values that stand for the kernel's arguments here.
    pub fn new(builder: &mut Builder, model: &Model, mapping: &Mapping, is_checked: bool) -> Self {
        let mut mapping = mapping.clone();
        model.parameters.iter().for_each(|parameter| copy_definition(builder, parameter.value, &mut mapping));
        let variable = |(number, parameter): (usize, &crate::model::Parameter)| Variable {
            name: parameter_name(number),
            value: convert(builder, mapping.value(parameter.value), Type::index()),
            magnitude: parameter.magnitude,
        };
        Self {
            parameters: model.parameters.iter().enumerate().map(variable).collect(),
            counters: Vec::new(),
            is_checked,
        }
    }

    pub fn magnitude(&self, index: &Index) -> Result<u128> {
        let magnitude = index.magnitude(&|atom| self.variable(atom).magnitude);
        if magnitude < SAFE_MAGNITUDE {
            Ok(magnitude)
        } else {
            Err(Obstacle::new("its new index arithmetic could overflow"))
        }
    }

    fn variable(&self, leaf: &Atom) -> &Variable {
        match leaf {
            Atom::Counter(depth) => &self.counters[*depth],
            Atom::Parameter(number) => &self.parameters[*number],
            _ => unreachable!("only leaves are variables"),
        }
    }

    /// Reads an integer expression of isl's.
    pub fn function(&self, expression: &Expr) -> Result<Index> {
        let (operator, operands) = match expression {
            Expr::Integer(value) => return Ok(i128::from(*value).into()),
            Expr::Name(name) => {
                let find = |variables: &[Variable]| variables.iter().rposition(|variable| variable.name == *name);
                let leaf = find(&self.counters).map(Atom::Counter).or(find(&self.parameters).map(Atom::Parameter));
                return leaf.map(Index::from).ok_or_else(unexpected);
            }
            Expr::Apply(Operator::Select, parts) => {
                let parts = (self.test(&parts[0])?, self.function(&parts[1])?, self.function(&parts[2])?);
                return Ok(Atom::Select(Box::new(parts)).into());
            }
            Expr::Apply(operator, operands) => (operator, operands),
        };
        let operands = operands.iter().map(|operand| self.function(operand)).collect::<Result<Vec<_>>>()?;
        let constant = |operand: &Index| operand.as_constant().ok_or_else(unexpected);
        let function = match (operator, &operands[..]) {
            (Operator::Min, _) => Index::min_of(operands),
            (Operator::Max, _) => Index::max_of(operands),
            (Operator::Negate, [a]) => -a.clone(),
            (Operator::Add, [a, b]) => a.clone() + b.clone(),
            (Operator::Subtract, [a, b]) => a.clone() - b.clone(),
            (Operator::Multiply, [a, b]) if a.as_constant().is_some() => b.clone() * constant(a)?,
            (Operator::Multiply, [a, b]) => a.clone() * constant(b)?,
            (Operator::Divide, [a, b]) => a.floor(constant(b)?),
            (Operator::Remainder, [a, b]) => a.modulo(constant(b)?),
            _ => return Err(unexpected()),
        };
        self.magnitude(&function)?;
        Ok(function)
    }

    /// Reads a condition of isl's.
    pub fn test(&self, expression: &Expr) -> Result<Condition> {
        let (operator, a, b) = match expression {
            Expr::Integer(truth) => return Ok(if *truth == 0 { Condition::FALSE } else { Condition::TRUE }),
            Expr::Apply(operator, operands) if operands.len() == 2 => (operator, &operands[0], &operands[1]),
            _ => return Err(unexpected()),
        };
        Ok(match operator {
            Operator::And => self.test(a)?.and(&self.test(b)?),
            Operator::Or => Condition::any([self.test(a)?, self.test(b)?]),
            Operator::Equal => Condition::equal(self.function(a)?, self.function(b)?),
            Operator::AtMost => Condition::at_most(self.function(a)?, self.function(b)?),
            Operator::Less => Condition::less(self.function(a)?, self.function(b)?),
            Operator::AtLeast => Condition::at_most(self.function(b)?, self.function(a)?),
            Operator::Greater => Condition::less(self.function(b)?, self.function(a)?),
            _ => return Err(unexpected()),
        })
    }

    /// Adds up the terms from the outermost in, so that partial sums can leave inner loops, and the constant last, so
    /// that neighbouring subscripts share the rest.
    pub fn value(&self, builder: &mut Builder, index: &Index) -> Result<Value> {
        self.magnitude(index)?;
        let mut sum = None;
        for (atom, by) in index.terms() {
            let mut term = self.atom(builder, atom)?;
            let subtracts = *by < 0 && sum.is_some();
            let factor = if subtracts { -by } else { *by };
            if factor != 1 {
                let factor = Constant::index(builder, factor as i64);
                term = self.combine(builder, MulI, term, factor);
            }
            sum = Some(sum.map_or(term, |sum| self.combine(builder, if subtracts { SubI } else { AddI }, sum, term)));
        }
        if let Some(sum) = sum.filter(|_| index.offset() == 0) {
            return Ok(sum);
        }
        let offset = Constant::index(builder, index.offset() as i64);
        Ok(sum.map_or(offset, |sum| self.combine(builder, AddI, sum, offset)))
    }

    fn combine(&self, builder: &mut Builder, kind: IntBinaryKind, lhs: Value, rhs: Value) -> Value {
        if self.is_checked { exact(builder, kind, lhs, rhs) } else { IntBinary::build(builder, kind, lhs, rhs) }
    }

    fn atom(&self, builder: &mut Builder, atom: &Atom) -> Result<Value> {
        Ok(match atom {
            Atom::Counter(_) | Atom::Parameter(_) => self.variable(atom).value,
            Atom::Floor(dividend, divisor) => {
                let dividend = self.value(builder, dividend)?;
                let (kind, by) = if divisor.count_ones() == 1 {
                    (ShRSI, divisor.ilog2().into())
                } else {
                    (FloorDivSI, *divisor as i64)
                };
                let by = Constant::index(builder, by);
                IntBinary::build(builder, kind, dividend, by)
            }
            Atom::Min(parts) | Atom::Max(parts) => {
                let values = parts.iter().map(|part| self.value(builder, part)).collect::<Result<Vec<_>>>()?;
                reduce(builder, if matches!(atom, Atom::Min(_)) { MinSI } else { MaxSI }, values).expect("it has parts")
            }
            Atom::Select(parts) => {
                let (test, yes, no) =
                    (self.truth(builder, &parts.0)?, self.value(builder, &parts.1)?, self.value(builder, &parts.2)?);
                Select::build(builder, test, yes, no)
            }
        })
    }

    pub fn truth(&self, builder: &mut Builder, condition: &Condition) -> Result<Value> {
        let is_conjunction = matches!(condition, Condition::All(_));
        Ok(match condition {
            Condition::NonNegative(index) | Condition::Zero(index) => {
                let predicate =
                    if matches!(condition, Condition::Zero(_)) { IntPredicate::Eq } else { IntPredicate::Sge };
                let (value, zero) = (self.value(builder, index)?, Constant::index(builder, 0));
                CmpI::build(builder, predicate, value, zero)
            }
            Condition::All(parts) | Condition::Any(parts) => {
                let values = parts.iter().map(|part| self.truth(builder, part)).collect::<Result<Vec<_>>>()?;
                reduce(builder, if is_conjunction { AndI } else { OrI }, values)
                    .unwrap_or_else(|| Constant::bool(builder, is_conjunction))
            }
        })
    }

    /// Whether one estimate is at least another.
    pub fn is_at_least(&self, builder: &mut Builder, estimate: &Estimate, least: &Estimate) -> Result<Value> {
        let (estimate, least) = (self.estimate(builder, estimate)?, self.estimate(builder, least)?);
        Ok(CmpI::build(builder, IntPredicate::Sge, estimate, least))
    }

    /// The threads for `work`, which are 1 unless it reaches `needed`.
    pub fn threads(&self, builder: &mut Builder, work: &Estimate, needed: &Estimate) -> Result<Value> {
        let pays = self.is_at_least(builder, work, needed)?;
        let branch = scf::If::build(builder, pays, &[Type::index()], true);
        let inside = &mut builder.inside(branch.then_block(builder));
        let work = self.estimate(inside, work)?;
        let work = convert(inside, work, Type::index());
        let threads = lw::Threads::build(inside, work);
        scf::Yield::build(inside, &[threads]);
        let inside = &mut builder.inside(branch.else_block(builder).expect("it was built with one"));
        let one = Constant::index(inside, 1);
        scf::Yield::build(inside, &[one]);
        Ok(branch.results(builder)[0])
    }

    /// An estimate in few operations. It may wrap, and is anything if a count is negative.
    pub fn rough_estimate(&self, builder: &mut Builder, estimate: &Estimate) -> Result<Value> {
        let (parts, kind, neutral) = match estimate {
            Estimate::Count(index) => return self.value(builder, index),
            Estimate::Sum(parts) => (parts, AddI, 0),
            Estimate::Product(parts) => (parts, MulI, 1),
        };
        let values = parts.iter().map(|part| self.rough_estimate(builder, part)).collect::<Result<_>>()?;
        Ok(reduce(builder, kind, values).unwrap_or_else(|| Constant::index(builder, neutral)))
    }

    fn estimate(&self, builder: &mut Builder, estimate: &Estimate) -> Result<Value> {
        let wide = Type::integer(128);
        let (parts, kind, neutral) = match estimate {
            Estimate::Count(index) => {
                let count = self.value(builder, &Index::max_of([index.clone(), 0.into()]))?;
                return Ok(convert(builder, count, wide));
            }
            Estimate::Sum(parts) => (parts, AddI, 0),
            Estimate::Product(parts) => (parts, MulI, 1),
        };
        let ceiling = Constant::integer(builder, Estimate::CEILING as i64, wide);
        parts.iter().try_fold(Constant::integer(builder, neutral, wide), |total, part| {
            let part = self.estimate(builder, part)?;
            let total = IntBinary::build(builder, kind, total, part);
            Ok(IntBinary::build(builder, MinSI, total, ceiling))
        })
    }
}

/// Builds `body` in a branch, unless the condition is known.
pub fn only_if(
    builder: &mut Builder,
    scope: &Scope,
    condition: &Condition,
    body: impl FnOnce(&mut Builder) -> Result<()>,
) -> Result<()> {
    if *condition == Condition::TRUE {
        return body(builder);
    } else if *condition != Condition::FALSE {
        let holds = scope.truth(builder, condition)?;
        let branch = scf::If::build(builder, holds, &[], false);
        let inside = &mut builder.inside(branch.then_block(builder));
        body(inside)?;
        scf::Yield::build(inside, &[]);
    }
    Ok(())
}

pub fn is_several(builder: &mut Builder, count: Value) -> Value {
    let one = Constant::index(builder, 1);
    CmpI::build(builder, IntPredicate::Sgt, count, one)
}

fn unexpected() -> Obstacle {
    Obstacle::new("isl generated an expression of an unknown form")
}

pub fn reduce(builder: &mut Builder, kind: IntBinaryKind, values: Vec<Value>) -> Option<Value> {
    values.into_iter().reduce(|total, next| IntBinary::build(builder, kind, total, next))
}

/// Applies one operation after another to `start`, each with its right operand.
pub fn chain(builder: &mut Builder, start: Value, steps: &[(IntBinaryKind, Value)]) -> Value {
    steps.iter().fold(start, |value, &(kind, operand)| IntBinary::build(builder, kind, value, operand))
}

/// Sign-extends or truncates between `index` and an integer type.
pub fn convert(builder: &mut Builder, value: Value, ty: Type) -> Value {
    if builder.ty(value) == ty { value } else { Cast::build(builder, CastKind::IndexCast, value, ty) }
}

/// Copies the operations that compute `value` from values that are already mapped. The copies may run where the
/// originals do not, so they wrap where those would give poison.
pub fn copy_definition(builder: &mut Builder, value: Value, mapping: &mut Mapping) {
    if let Some(op) = builder.defining_op(value).filter(|_| mapping.get(value).is_none()) {
        for operand in builder.captures(&[op]) {
            copy_definition(builder, operand, mapping);
        }
        let copy = builder.copy(op, mapping);
        if Overflow::of(builder, copy) != Overflow::NONE {
            Overflow::NONE.set(builder, copy);
        }
    }
}
