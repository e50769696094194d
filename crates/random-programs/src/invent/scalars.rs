//! Arithmetic that depends on every operand and on their order, and keeps floats near one.

use super::{Inventor, access};
use crate::index::{Linear, Term};
use crate::kernel::{Access, Expression, Scalar, Statement, Storage};
use crate::number::{Element, Function, Number, Operator};

impl Inventor<'_> {
    pub fn constant(&self, value: i64) -> Scalar {
        Scalar::constant(self.element, Number::Integer(value))
    }

    /// A factor for one of `terms` addends. An integer one is odd, so that it loses no bit.
    pub fn weight(&mut self, terms: usize) -> Number {
        if !self.element.is_float() {
            return Number::Integer(self.random.pick(&[3, 5, 7, 11, -3, -9]));
        }
        let magnitude = self.random.within(75..=99) as f64 / 100.0 / terms as f64;
        self.element.convert(Number::Float(if self.random.percent(25) { -magnitude } else { magnitude }))
    }

    pub fn scaled(&mut self, scalar: Scalar, terms: usize) -> Scalar {
        if terms == 1 && !self.kernel.arguments.is_empty() && self.random.percent(40) {
            let (argument, _) = self.random.pick(&self.kernel.arguments);
            return scalar * self.value(argument);
        }
        scalar * Scalar::constant(self.element, self.weight(terms))
    }

    /// A weighted sum of at least one term.
    pub fn blend(&mut self, terms: Vec<Scalar>) -> Scalar {
        let count = terms.len();
        let terms: Vec<Scalar> = terms.into_iter().map(|term| self.scaled(term, count)).collect();
        let third = if self.element.is_float() { Operator::Add } else { Operator::Xor };
        let operators = [Operator::Add, Operator::Add, Operator::Subtract, third];
        let sum = terms.into_iter().reduce(|sum, term| sum.binary(self.random.pick(&operators), term));
        sum.expect("a blend has a term")
    }

    /// A product that is small enough to be fed back into its own factors.
    pub fn product(&mut self, left: Scalar, right: Scalar) -> Scalar {
        if self.element.is_float() { self.scaled(left, 4) * right } else { left * right }
    }

    /// Divides by something that grows with `pivot` and is at least one.
    pub fn quotient(&mut self, dividend: Scalar, pivot: Scalar) -> Scalar {
        if self.element.is_float() {
            return dividend.binary(Operator::Divide, pivot.unary(Function::Absolute) + self.constant(1));
        }
        let divisor = pivot.binary(Operator::Max, self.constant(2)).binary(Operator::Min, self.constant(7));
        dividend.binary(Operator::Divide, divisor)
    }

    /// Usually `scalar` itself, else `scalar` combined with something else.
    pub fn garnished(&mut self, scalar: Scalar) -> Scalar {
        if !self.noisy() && !self.noisy() {
            return scalar;
        }
        let other = self.ingredient();
        let other = self.scaled(other, 4);
        match self.random.below(8) {
            0 => {
                let scalar = self.define(scalar);
                let sum = scalar.clone() + other.clone();
                Scalar::new(self.element, Expression::Select([scalar.clone(), other, sum, self.scaled(scalar, 1)]))
            }
            1 => {
                let scalar = self.define(scalar);
                let (condition, sum) = (self.condition(&scalar), scalar.clone() + other);
                self.branch(condition, |_| vec![sum], |this| vec![this.scaled(scalar, 1)]).remove(0)
            }
            2 => self.quotient(scalar, other),
            3 if self.element.is_float() => scalar + other.unary(Function::Absolute).unary(Function::SquareRoot),
            4 if self.element.is_float() => scalar.unary(Function::Negate),
            _ => scalar + other,
        }
    }

    /// A value from an enclosing block, a loop variable, or an indirect read.
    pub fn ingredient(&mut self) -> Scalar {
        match self.random.below(8) {
            0..5 if !self.visible.is_empty() => {
                let value = self.random.pick(&self.visible);
                self.value(value)
            }
            7 => {
                let position = self.variable();
                let subscripts = vec![self.indirection(position).into()];
                let array = self.array(1);
                self.read(&Access { array, subscripts })
            }
            _ => {
                let index = self.variable() * self.random.within(1..=3) + self.variable();
                let element = if self.element.is_float() { Element::I32 } else { self.element };
                rescale(Scalar::new(element, Expression::Index(Box::new(index.into()))), self.element)
            }
        }
    }

    /// A subscript that is read from a table at `position`.
    pub fn indirection(&mut self, position: Linear) -> Term {
        let table = self.new_array(Element::I32, 1, Storage::Argument);
        let value = self.new_value(Element::I32);
        let entry = Scalar::new(Element::I32, Expression::Load(access(table, &[position])));
        self.statements.push(Statement::Define(value, entry));
        Term::Data { value, modulus: self.random.within(3..=11) }
    }
}

/// Converts between integers, which use all their bits, and floats, which stay near one.
pub fn rescale(scalar: Scalar, to: Element) -> Scalar {
    let from = scalar.element;
    match (from.is_float(), to.is_float()) {
        (false, true) => scalar.convert(Element::I8).convert(to) * Scalar::constant(to, Number::Float(0.007)),
        (true, false) => (scalar * Scalar::constant(from, Number::Float(1999.0))).convert(Element::I32).convert(to),
        _ => scalar.convert(to),
    }
}
