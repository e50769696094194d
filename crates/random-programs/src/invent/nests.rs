//! Imperfect nests with no model in a real algorithm.

use super::{Inventor, LONG, M, N, SHORT};
use crate::index::{Division, Index, Linear, Term};
use crate::kernel::{Access, Scalar};

/// An array of a nest. Accesses mostly subscript each dimension by the same loop, which keeps dependences regular.
#[derive(Clone)]
struct Operand {
    array: usize,
    /// For each dimension, a level of the nest.
    levels: Vec<usize>,
}

struct Nest {
    depth: usize,
    outputs: Vec<Operand>,
    inputs: Vec<Operand>,
    /// Statements left to draw, beyond the one that each innermost loop gets.
    spare: usize,
}

impl Inventor<'_> {
    pub fn random_nest(&mut self) {
        let depth = self.random.pick(&[1, 2, 2, 2, 2, 3, 3, 3, 4]).min(4 - self.depth);
        let outputs = (0..self.random.within(1..=2)).map(|_| self.operand(depth, Self::output)).collect();
        let inputs = (0..self.random.within(1..=2)).map(|_| self.operand(depth, Self::array)).collect();
        let spare = self.random.below(4);
        self.level(&mut Nest { depth, outputs, inputs, spare }, &[]);
    }

    fn operand(&mut self, depth: usize, choose: fn(&mut Self, usize) -> usize) -> Operand {
        let rank = if self.random.percent(5) { 0 } else { self.random.pick(&[1, 2, 2, 2, 2, 3]).min(depth) };
        let mut levels: Vec<usize> = (0..depth).collect();
        self.random.shuffle(&mut levels);
        levels.truncate(rank);
        if self.random.percent(70) {
            levels.sort_unstable();
        }
        Operand { array: choose(self, rank), levels }
    }

    /// One loop inside those of `outer`.
    fn level(&mut self, nest: &mut Nest, outer: &[Linear]) {
        let innermost = outer.len() + 1 == nest.depth;
        let (lower, upper) = self.range(outer, innermost);
        let count = if self.random.percent(20) { self.random.pick(&[1, 1, 1, 2, 3]) } else { 0 };
        let initial = (0..count).map(|_| self.formula(nest, outer, Vec::new())).collect();
        let results = self.fold(lower, upper, initial, |this, variable, mut carried| {
            let variables = [outer, &[variable]].concat();
            this.extras(nest, &variables);
            if !innermost {
                this.level(nest, &variables);
            } else if count == 0 || this.random.percent(40) {
                this.statement(nest, &variables, carried.first().cloned());
            }
            this.extras(nest, &variables);
            if count > 1 && this.random.percent(50) {
                carried.rotate_left(1);
            }
            let advance = |(position, value): (usize, Scalar)| {
                if position > 0 && this.random.percent(40) {
                    return value;
                }
                let term = this.formula(nest, &variables, Vec::new());
                this.accumulated(value, term)
            };
            carried.into_iter().enumerate().map(advance).collect()
        });
        for result in results {
            if self.depth > 0 || self.random.percent(50) {
                self.statement(nest, outer, Some(result));
            }
        }
    }

    fn range(&mut self, outer: &[Linear], innermost: bool) -> (Linear, Linear) {
        let sizes: &[usize] = if innermost { &[N, M, LONG, LONG] } else { &[N, N, M, M, SHORT] };
        let size = Linear::size(self.random.pick(sizes));
        let start = self.random.pick(&[0, 0, 0, 0, 1, 1, 2, -3]).into();
        if outer.is_empty() || self.random.percent(70) {
            return (start, size - self.random.pick(&[0, 0, 0, 1, 2]));
        }
        let edge = self.random.pick(outer) + self.random.within(0..=1);
        self.random.pick(&[
            (start, edge),
            (start, edge),
            (edge, size),
            (edge, size),
            (start, size - edge),
            (edge, edge + 5),
        ])
    }

    /// What makes a nest imperfect: further statements, definitions, branches and loops.
    fn extras(&mut self, nest: &mut Nest, variables: &[Linear]) {
        while nest.spare > 0 && self.random.percent(35) {
            nest.spare -= 1;
            match self.random.below(8) {
                0 | 1 => {
                    let scalar = self.formula(nest, variables, Vec::new());
                    self.define(scalar);
                }
                2 | 3 if variables.len() < nest.depth => self.level(nest, variables),
                4 => self.conditional(nest, variables),
                _ => self.statement(nest, variables, None),
            }
        }
    }

    fn conditional(&mut self, nest: &mut Nest, variables: &[Linear]) {
        let data = self.formula(nest, variables, Vec::new());
        let condition = self.condition(&data);
        let count = self.random.pick(&[0, 0, 1, 2]);
        let nest = std::cell::RefCell::new(nest);
        let side = |this: &mut Self| {
            let nest = &mut **nest.borrow_mut();
            if variables.len() < nest.depth && this.random.percent(40) {
                this.level(nest, variables);
            } else if this.random.percent(70) {
                this.statement(nest, variables, None);
            }
            (0..count).map(|_| this.formula(nest, variables, Vec::new())).collect()
        };
        for result in self.branch(condition, side, side) {
            self.statement(&nest.borrow(), variables, Some(result));
        }
    }

    fn statement(&mut self, nest: &Nest, variables: &[Linear], ingredient: Option<Scalar>) {
        let output = &nest.outputs[self.random.below(nest.outputs.len())];
        let target = self.element_of(output, variables, 10);
        let scalar = self.formula(nest, variables, ingredient.into_iter().collect());
        // A plain store to an element that later iterations store to again would hide all but the last of them.
        if self.random.percent(if output.levels.len() < self.depth { 90 } else { 45 }) {
            let scalar = self.scaled(scalar, 2);
            self.accumulate(target, scalar);
        } else {
            self.assign(target, scalar);
        }
    }

    /// A blend of `terms` and a few more.
    fn formula(&mut self, nest: &Nest, variables: &[Linear], mut terms: Vec<Scalar>) -> Scalar {
        for _ in 0..self.random.within(1..=2) {
            let operands = if self.random.percent(30) { &nest.outputs } else { &nest.inputs };
            let operand = &operands[self.random.below(operands.len())];
            let access = self.element_of(operand, variables, 40);
            terms.push(self.read(&access));
        }
        if !self.visible.is_empty() && self.random.percent(40) {
            let latest = self.visible[self.visible.len().saturating_sub(2)..].to_vec();
            let value = self.random.pick(&latest);
            terms.push(self.value(value));
        }
        self.blend(terms)
    }

    /// An access in which each subscript has the given chance, in percent, of an offset.
    fn element_of(&mut self, operand: &Operand, variables: &[Linear], offsets: usize) -> Access {
        let subscript = |&level: &usize| {
            let Some(&variable) = variables.get(level) else { return Linear::from(self.random.within(0..=2)).into() };
            let offset = if self.random.percent(offsets) { self.random.pick(&[-2, -1, -1, 1, 1, 3]) } else { 0 };
            if self.noisy() { self.irregular(variable + offset) } else { (variable + offset).into() }
        };
        Access { array: operand.array, subscripts: operand.levels.iter().map(subscript).collect() }
    }

    fn irregular(&mut self, plain: Linear) -> Index {
        let (other, divisor) = (self.variable(), self.random.within(2..=5));
        match self.random.below(16) {
            0 | 1 => (self.extent() - 1 - plain).into(),
            2 => (plain * 2).into(),
            3 => (plain + other).into(),
            4 => (plain - other).into(),
            5 => other.into(),
            6 | 7 => Term::Divided(plain, Division::Modulo, divisor).into(),
            8 => Term::Divided(plain + other, Division::Floor, divisor).into(),
            9 => Term::Divided(plain - 3, Division::Floor, divisor).into(),
            10 => Index { linear: other, term: Some(Term::Divided(plain - 2, Division::Ceiling, divisor)) },
            11 => {
                Term::Divided(plain - 4, self.random.pick(&[Division::Truncated, Division::Remainder]), divisor).into()
            }
            12 => Term::Min(plain + 1, self.extent() - 1).into(),
            13 => Term::Max(plain - 1, 0.into()).into(),
            14 => Term::Min(plain, other).into(),
            _ => self.indirection(plain).into(),
        }
    }
}
