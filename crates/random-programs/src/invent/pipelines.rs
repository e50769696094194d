//! Shapes for the single passes: chains of nests that pass arrays on, and nests with parts that do not vary.

use super::{Inventor, M, N, access};
use crate::index::Linear;
use crate::kernel::{Condition, Constraint};
use crate::number::Operator;

/// An array that a stage has set from `margin` to `margin` short of each extent.
#[derive(Clone)]
struct Product {
    array: usize,
    extents: Vec<Linear>,
    margin: i64,
}

impl Inventor<'_> {
    /// Stages that each read what an earlier one wrote or read: in step, shifted, transposed, summed or spread.
    pub fn pipeline(&mut self) {
        let extents: Vec<_> = (0..self.random.pick(&[1, 1, 2, 2, 2])).map(|_| self.extent()).collect();
        let mut products = vec![Product { array: self.array(extents.len()), extents, margin: 0 }];
        let count = self.random.within(2..=4);
        for stage in 1..=count {
            let position = if self.random.percent(70) { products.len() - 1 } else { self.random.below(products.len()) };
            let product = self.stage(&products[position].clone(), stage == count);
            if self.random.percent(12) {
                let touched = &products[self.random.below(products.len())];
                self.accumulate(access(touched.array, &vec![2.into(); touched.extents.len()]), self.constant(1));
            }
            products.push(product);
        }
    }

    fn stage(&mut self, input: &Product, is_last: bool) -> Product {
        let (kind, mut extents) = (self.random.below(12), input.extents.clone());
        let margin = input.margin + i64::from(kind < 3);
        match (kind, extents.len()) {
            (3 | 4, _) => extents.reverse(),
            (5 | 6, 2) => _ = extents.pop(),
            (5 | 6, _) => extents.push(self.extent()),
            _ => {}
        }
        let array = match self.random.below(10) {
            0 if extents == input.extents => input.array,
            1..7 if !is_last => self.scratch(extents.len()),
            _ => self.output(extents.len()),
        };
        let ranges: Vec<_> = extents.iter().map(|&extent| (margin.into(), extent - margin)).collect();
        self.repeat_all(&ranges, &mut |this, at| {
            let mut source = at[..at.len().min(input.extents.len())].to_vec();
            if source.len() < input.extents.len() {
                this.store(array, at, this.constant(1));
                let term = |this: &mut Self, k| this.load(input.array, &[at[0], k]);
                return this.reduce_into(access(array, at), margin, input.extents[1] - margin, term);
            }
            if kind == 3 || kind == 4 {
                source.reverse();
            }
            let mut terms = vec![this.load(input.array, &source)];
            if kind < 3 {
                let along = this.random.below(source.len());
                source[along] = source[along] + this.random.pick(&[-1, 1]);
                terms.insert(0, this.load(input.array, &source));
                terms.truncate(this.random.pick(&[1, 2, 2]));
            }
            let value = this.blend(terms);
            this.store(array, at, value);
        });
        Product { array, extents, margin }
    }

    /// An inner loop with a branch, a load, a store or a sum that only the sizes and the outer loop decide.
    pub fn switched_nest(&mut self) {
        let (target, source, row, marks) = (self.output(2), self.array(2), self.array(1), self.output(1));
        let (rows, columns) = (self.extent(), self.extent());
        self.repeat(0, rows, |this, i| {
            let initial = if this.random.percent(50) { vec![this.load(row, &[i])] } else { Vec::new() };
            let first = if this.random.percent(25) { i } else { 0.into() };
            let totals = this.fold(first, columns, initial, |this, j, sums| {
                let terms = vec![this.load(source, &[i, j]), this.load(row, &[i])];
                let value = this.blend(terms);
                let value = this.define(value);
                if this.random.percent(40) {
                    this.store(marks, &[i], this.load(row, &[i + 1]));
                }
                let bounds = [i - 3, Linear::size(N) - 9, Linear::size(M) - Linear::size(N), rows - i - 1];
                let test = Constraint { index: this.random.pick(&bounds).into(), equality: false };
                let set = |this: &mut Self, chance| {
                    if this.random.percent(chance) {
                        let scaled = this.scaled(value.clone(), 1);
                        this.store(target, &[i, j], scaled);
                    }
                    Vec::new()
                };
                if this.random.percent(60) {
                    this.branch(Condition::All(vec![test]), |this| set(this, 100), |this| set(this, 50));
                } else {
                    set(this, 100);
                }
                let operator = this.random.pick(&[Operator::Add, Operator::Add, Operator::Max]);
                sums.into_iter().map(|sum| sum.binary(operator, value.clone())).collect()
            });
            totals.into_iter().for_each(|total| this.accumulate(access(marks, &[i]), total));
        });
    }
}
