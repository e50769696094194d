//! Evaluating affine expressions and the index arithmetic of the affine dialect.

use loopwright_dialects::affine::{AppliedMap, DelinearizeIndex, LinearizeIndex, MinMaxKind};
use loopwright_dialects::memref::Mixed;
use loopwright_ir::{AffineBinary, AffineExpr, Op, OpView};

use super::{Machine, Purpose};
use crate::code::{Expression, Slot};
use crate::error::{Error, Outcome};
use crate::memory::{Extents, View};
use crate::value::Value;

/// Why an expression has no value.
enum Stuck<'v> {
    Poison(&'v Value),
    Divisor,
    /// Its value is no `index`. Passes compose and simplify affine maps as if that never happened.
    Overflow,
    DividendOverflow,
}

fn narrow(value: i128) -> Result<i64, Stuck<'static>> {
    value.try_into().map_err(|_| Stuck::Overflow)
}

#[inline(always)]
fn apply(operator: AffineBinary, lhs: i128, rhs: i128) -> Result<i128, Stuck<'static>> {
    match operator {
        AffineBinary::Add => lhs.checked_add(rhs).ok_or(Stuck::Overflow),
        AffineBinary::Mul => lhs.checked_mul(rhs).ok_or(Stuck::Overflow),
        _ => {
            let dividend = narrow(lhs).map_err(|_| Stuck::DividendOverflow)?;
            operator.evaluate(dividend, narrow(rhs)?).map(i128::from).ok_or(Stuck::Divisor)
        }
    }
}

fn exact_value(expression: &AffineExpr, dims: &[i64], symbols: &[i64]) -> Result<i128, Stuck<'static>> {
    match expression {
        AffineExpr::Binary(operator, parts) => {
            apply(*operator, exact_value(&parts.0, dims, symbols)?, exact_value(&parts.1, dims, symbols)?)
        }
        leaf => Ok(leaf.evaluate(dims, symbols).expect("it has no division").into()),
    }
}

impl Machine<'_> {
    #[inline(always)]
    fn evaluate(&self, expression: &Expression) -> Result<i64, Stuck<'_>> {
        narrow(self.sum(expression)?)
    }

    #[inline(always)]
    fn sum(&self, expression: &Expression) -> Result<i128, Stuck<'_>> {
        let mut sum = expression.constant;
        for &(factor, slot) in &expression.terms {
            match self.at(slot) {
                Value::Number(number) => {
                    sum = apply(AffineBinary::Add, sum, i128::from(factor) * i128::from(number.bits() as i64))?
                }
                poison => return Err(Stuck::Poison(poison)),
            }
        }
        if expression.nonlinear.is_empty() { Ok(sum) } else { self.add_nonlinear(sum, expression) }
    }

    fn add_nonlinear(&self, mut sum: i128, expression: &Expression) -> Result<i128, Stuck<'_>> {
        for (factor, operator, [lhs, rhs]) in &expression.nonlinear {
            let value = apply(*operator, self.sum(lhs)?, self.sum(rhs)?)?;
            sum = apply(AffineBinary::Add, sum, apply(AffineBinary::Mul, (*factor).into(), value)?)?;
        }
        Ok(sum)
    }

    #[cold]
    fn stuck(&self, stuck: Stuck, purpose: Purpose, op: Op) -> Box<Error> {
        match stuck {
            Stuck::Poison(value) => self.poisoned(value, purpose, op),
            Stuck::Divisor => self.undefined(op, "affine division by a number that is not positive"),
            Stuck::Overflow => self.undefined(op, "affine expression that overflows 64 bits"),
            Stuck::DividendOverflow => self.undefined(op, "affine division of a number that overflows 64 bits"),
        }
    }

    pub(super) fn extreme(&self, expressions: &[Expression], kind: MinMaxKind, op: Op) -> Outcome<Value> {
        let mut best = None;
        for expression in expressions {
            match self.evaluate(expression) {
                Ok(value) => best = Some(best.map_or(value, |best| kind.choose(best, value))),
                Err(Stuck::Poison(poison)) => return Ok(poison.clone()),
                Err(Stuck::Overflow) => return Ok(Value::Poison(op)),
                Err(stuck) => return Err(self.stuck(stuck, Purpose::Index, op)),
            }
        }
        Ok(best.map_or(Value::Poison(op), Value::index))
    }

    pub(super) fn satisfies(&self, constraints: &[(Expression, bool)], op: Op) -> Outcome<bool> {
        constraints.iter().try_fold(true, |all, (expression, is_equality)| {
            let value = self.evaluate(expression).map_err(|stuck| self.stuck(stuck, Purpose::Branch, op))?;
            Ok(all && if *is_equality { value == 0 } else { value >= 0 })
        })
    }

    /// The memref in a slot, and the position of the element that `subscripts` name.
    #[inline(always)]
    pub(super) fn element(&self, memref: Slot, subscripts: &[Expression], op: Op) -> Outcome<(&View, i64)> {
        let view = self.view(self.at(memref), op)?;
        Ok((view, self.memory.locate(view, &self.indices(subscripts, op)?, op)?))
    }

    #[inline(always)]
    pub(super) fn indices(&self, subscripts: &[Expression], op: Op) -> Outcome<Extents> {
        let mut indices = Extents::new();
        for subscript in subscripts {
            indices.push(self.evaluate(subscript).map_err(|stuck| self.stuck(stuck, Purpose::Index, op))?);
        }
        Ok(indices)
    }

    /// The subscripts of an operation that is run through its view.
    pub(super) fn subscripts(&self, applied: &AppliedMap, op: Op) -> Outcome<Extents> {
        let dims = self.integers(applied.dims(), Purpose::Index, op)?;
        let symbols = self.integers(applied.symbols(), Purpose::Index, op)?;
        let indices = applied.results().iter().map(|result| narrow(exact_value(result, &dims, &symbols)?));
        indices.collect::<Result<_, _>>().map_err(|stuck| self.stuck(stuck, Purpose::Index, op))
    }

    /// Gives every result of `op` the first poison among its operands, and returns whether there was any.
    fn passes_poison(&mut self, op: Op) -> bool {
        let module = self.module;
        let mut operands = module.operands(op).iter().map(|&operand| self.get(operand));
        let Some(poison) = operands.find(|value| matches!(value, Value::Poison(_))).cloned() else { return false };
        module.results(op).iter().for_each(|&result| self.set(result, poison.clone()));
        true
    }

    fn basis(&self, basis: &[Mixed], op: Op) -> Outcome<Extents> {
        let sizes = self.sizes(basis, op)?;
        match sizes.iter().find(|&&size| size <= 0) {
            Some(size) => Err(self.undefined(op, format!("basis with the size {size}, which is not positive"))),
            None => Ok(sizes),
        }
    }

    pub(super) fn delinearize(&mut self, split: DelinearizeIndex) -> Outcome {
        let (module, op) = (self.module, split.op());
        if self.passes_poison(op) {
            return Ok(());
        }
        let (digits, basis) = (split.multi_index(module), self.basis(&split.inner_basis(module), op)?);
        let mut rest = self.integer(split.linear_index(module), Purpose::Index, op)?;
        for (&digit, &size) in digits.iter().rev().zip(basis.iter().rev()) {
            self.set(digit, Value::index(rest.rem_euclid(size)));
            rest = rest.div_euclid(size);
        }
        digits.iter().take(1).for_each(|&first| self.set(first, Value::index(rest)));
        Ok(())
    }

    pub(super) fn linearize(&mut self, join: LinearizeIndex) -> Outcome {
        let (module, op) = (self.module, join.op());
        if self.passes_poison(op) {
            return Ok(());
        }
        let (digits, basis) =
            (self.integers(join.multi_index(module), Purpose::Index, op)?, self.sizes(&join.basis(module), op)?);
        let (mut sum, mut weight, mut is_disjoint) = (0_i64, 1_i64, true);
        let mut sizes = basis.iter().rev();
        for &digit in digits.iter().rev() {
            sum = sum.wrapping_add(digit.wrapping_mul(weight));
            if let Some(&size) = sizes.next() {
                is_disjoint &= (0..size).contains(&digit);
                weight = weight.wrapping_mul(size);
            }
        }
        let is_broken_promise = join.is_disjoint(module) && !is_disjoint;
        self.set(join.linear_index(module), if is_broken_promise { Value::Poison(op) } else { Value::index(sum) });
        Ok(())
    }
}
