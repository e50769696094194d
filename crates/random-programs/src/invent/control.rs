//! Loops, reductions and branches, each with its random variations.

use super::{Inventor, access};
use crate::index::{Division, Index, Linear, Term};
use crate::kernel::{Access, Carried, Condition, Constraint, Form, If, Loop, Scalar, Statement};
use crate::number::Operator;

impl Inventor<'_> {
    /// Runs `body` for about the range `lower..upper`.
    pub fn repeat(&mut self, lower: impl Into<Linear>, upper: Linear, body: impl FnOnce(&mut Self, Linear)) {
        self.fold(lower, upper, Vec::new(), |this, variable, _| {
            body(this, variable);
            Vec::new()
        });
    }

    /// Perfectly nested loops over `ranges`, outermost first. `body` gets a variable for each.
    pub fn repeat_all(&mut self, ranges: &[(Linear, Linear)], body: &mut dyn FnMut(&mut Self, &[Linear])) {
        let Some((&(lower, upper), inner)) = ranges.split_first() else { return body(self, &[]) };
        self.repeat(lower, upper, |this, outer| {
            this.repeat_all(inner, &mut |this, variables| body(this, &[&[outer], variables].concat()));
        });
    }

    /// A loop that carries values, and its results.
    pub fn fold(
        &mut self,
        lower: impl Into<Linear>,
        upper: Linear,
        initial: Vec<Scalar>,
        body: impl FnOnce(&mut Self, Linear, Vec<Scalar>) -> Vec<Scalar>,
    ) -> Vec<Scalar> {
        let (lower, variable) = (lower.into(), Linear::variable(self.depth));
        let variable = if self.noisy() { lower + upper - 1 - variable } else { variable };
        let (lower, upper) = self.bounds(lower, upper);
        let carry = |initial: Scalar| {
            let element = initial.element;
            Carried { initial, argument: self.new_value(element), result: self.new_value(element) }
        };
        let carried: Vec<Carried> = initial.into_iter().map(carry).collect();
        self.depth += 1;
        let body = self.block(|this| {
            this.visible.extend(carried.iter().map(|carried| carried.argument));
            let arguments = carried.iter().map(|carried| this.value(carried.argument)).collect();
            body(this, variable, arguments)
        });
        self.depth -= 1;
        self.loops += 1;
        self.visible.extend(carried.iter().map(|carried| carried.result));
        let results = carried.iter().map(|carried| self.value(carried.result)).collect();
        let form = if self.noisy() { self.random.pick(&[Form::Affine, Form::Scf, Form::Narrow]) } else { self.form };
        let step = if self.noisy() { self.random.pick(&[2, 2, 3, 5]) } else { 1 };
        let parallel = self.parallel && carried.is_empty() && self.random.percent(70);
        self.statements.push(Statement::Loop(Loop {
            number: self.loops,
            form,
            lower,
            upper,
            step,
            parallel,
            carried,
            body,
        }));
        results
    }

    fn bounds(&mut self, lower: Linear, upper: Linear) -> (Vec<Index>, Vec<Index>) {
        let (mut lowers, mut uppers) = (vec![Index::from(lower)], vec![Index::from(upper)]);
        if !self.noisy() && !self.noisy() {
            return (lowers, uppers);
        }
        let (outer, reach) = (self.variable(), self.random.within(1..=9));
        match self.random.below(12) {
            0 | 1 => lowers[0] = (lower - self.random.within(1..=4)).into(),
            2 | 3 => lowers.push((outer - reach).into()),
            4 | 5 => uppers.push((outer + reach).into()),
            6 | 7 => {
                lowers.push((outer - reach).into());
                uppers.push((outer + self.random.within(1..=9)).into());
            }
            8 => uppers.push(self.extent().into()),
            9 => uppers[0] = Term::Divided(upper + outer, Division::Ceiling, 2).into(),
            10 => lowers.push(Term::Divided(outer - 3, Division::Floor, 2).into()),
            // Empty, or backwards.
            _ => uppers[0] = (lower - self.random.within(0..=2)).into(),
        }
        (lowers, uppers)
    }

    /// The variable of some enclosing loop, or a constant outside all loops.
    pub fn variable(&mut self) -> Linear {
        if self.depth == 0 { 2.into() } else { Linear::variable(self.random.below(self.depth)) }
    }

    /// Accumulates `term` over a range, in an iteration argument or in a scalar on the stack.
    pub fn reduce(
        &mut self,
        lower: impl Into<Linear>,
        upper: Linear,
        initial: Scalar,
        term: impl FnOnce(&mut Self, Linear) -> Scalar,
    ) -> Scalar {
        if self.random.percent(35) {
            let sum = access(self.scratch(0), &[]);
            self.write(sum.clone(), initial);
            self.repeat(lower, upper, |this, variable| {
                let term = term(this, variable);
                this.accumulate(sum.clone(), term);
            });
            return self.define(self.read(&sum));
        }
        let mut results = self.fold(lower, upper, vec![initial], |this, variable, mut sums| {
            let term = term(this, variable);
            vec![this.accumulated(sums.remove(0), term)]
        });
        results.remove(0)
    }

    /// Accumulates `term` over a range into `target`, either in place or on the side.
    pub fn reduce_into(
        &mut self,
        target: Access,
        lower: impl Into<Linear>,
        upper: Linear,
        term: impl FnOnce(&mut Self, Linear) -> Scalar,
    ) {
        if self.random.percent(40) {
            let sum = self.reduce(lower, upper, self.read(&target), term);
            return self.assign(target, sum);
        }
        self.repeat(lower, upper, |this, variable| {
            let term = term(this, variable);
            this.accumulate(target, term);
        });
    }

    pub fn accumulate(&mut self, target: Access, term: Scalar) {
        let sum = self.accumulated(self.read(&target), term);
        self.assign(target, sum);
    }

    /// A sum of floats shows its order by its rounding. One of integers does not, so most become recurrences.
    pub fn accumulated(&mut self, sum: Scalar, term: Scalar) -> Scalar {
        let plain = self.random.percent(if self.element.is_float() { 75 } else { 25 });
        let sum = if plain { sum } else { self.scaled(sum, 1) };
        sum.binary(self.random.pick(&[Operator::Add, Operator::Add, Operator::Subtract]), term)
    }

    /// Stores about `scalar`, perhaps under a condition.
    pub fn assign(&mut self, target: Access, scalar: Scalar) {
        let scalar = self.garnished(scalar);
        if !self.noisy() {
            return self.write(target, scalar);
        }
        let other = self.random.percent(50).then(|| (target.clone(), self.scaled(self.read(&target), 1)));
        let condition = self.condition(&scalar);
        self.branch(
            condition,
            |this| {
                this.write(target, scalar);
                Vec::new()
            },
            |this| {
                other.into_iter().for_each(|(target, scalar)| this.write(target, scalar));
                Vec::new()
            },
        );
    }

    pub fn branch(
        &mut self,
        condition: Condition,
        then: impl FnOnce(&mut Self) -> Vec<Scalar>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Scalar>,
    ) -> Vec<Scalar> {
        let (then, otherwise) = (self.block(then), self.block(otherwise));
        let results: Vec<usize> = then.yields.iter().map(|scalar| self.new_value(scalar.element)).collect();
        self.visible.extend(&results);
        let values = results.iter().map(|&result| self.value(result)).collect();
        self.statements.push(Statement::If(If { condition, then, otherwise, results }));
        values
    }

    /// A test of the loop variables, or of `data`.
    pub fn condition(&mut self, data: &Scalar) -> Condition {
        if self.random.percent(30) {
            return Condition::Less(data.clone(), self.constant(0));
        }
        Condition::All((0..self.random.pick(&[1, 1, 2])).map(|_| self.constraint()).collect())
    }

    fn constraint(&mut self) -> Constraint {
        let (i, j, shift) = (self.variable(), self.variable(), self.random.within(0..=3));
        let (index, equality) = match self.random.below(7) {
            0 => ((i - shift - 1).into(), false),
            1 => ((self.extent() - i - shift - 2).into(), false),
            2 => ((i - j + shift - 1).into(), false),
            3 => ((self.extent() - i - j).into(), false),
            4 => ((i * 2 - j - shift).into(), false),
            5 => ((if i == j { i - shift } else { i - j }).into(), true),
            _ => (Term::Divided(i + shift, Division::Modulo, self.random.within(2..=3)).into(), true),
        };
        Constraint { index, equality }
    }
}
