//! Follows a function's loops for given sizes, and collects the subscripts that it uses.

use super::nest::*;
use super::values::MOST_UPDATES;

/// The narrowest counters hold it.
const LARGEST_COUNTER: i64 = 100;

/// One use of an element.
pub struct Touch {
    pub subscripts: Vec<i64>,
    /// Whether an unsigned variable is among them.
    pub is_unsigned: bool,
}

/// For each array its uses, or nothing if C would not compute the control or a subscript as mathematics does.
/// Both branches of a test on data count.
pub fn touches(nest: &Nest, sizes: &[i64]) -> Option<Vec<Vec<Touch>>> {
    let mut values = sizes.to_vec();
    values.resize(nest.variables.len(), 0);
    let mut walk = Walk { nest, values, touches: nest.arrays.iter().map(|_| Vec::new()).collect(), updates: 0 };
    walk.block(&nest.body)?;
    Some(walk.touches)
}

struct Walk<'a> {
    nest: &'a Nest,
    values: Vec<i64>,
    touches: Vec<Vec<Touch>>,
    updates: usize,
}

impl Walk<'_> {
    fn block(&mut self, block: &[Statement]) -> Option<()> {
        block.iter().try_for_each(|statement| match statement {
            Statement::Loop(a_loop) => self.a_loop(a_loop),
            Statement::Plain { accesses, .. } => self.touch(accesses),
            Statement::If { condition: Condition::OnIndices(left, relation, right), then, otherwise } => {
                let holds = self.compare(left, *relation, right)?;
                self.block(if holds { then } else { otherwise })
            }
            Statement::If { condition: Condition::OnData { accesses, .. }, then, otherwise } => {
                self.touch(accesses)?;
                self.block(then)?;
                self.block(otherwise)
            }
        })
    }

    fn a_loop(&mut self, a_loop: &Loop) -> Option<()> {
        let Loop { counter, relation, step, form, .. } = *a_loop;
        let (current, early) = (Affine::variable(counter, 0), if form == Form::StepInTest { step } else { 0 });
        self.values[counter] = self.value(&a_loop.start)?;
        while self.compare(&current, relation, &a_loop.bound)? {
            self.values[counter] += early;
            (self.value(&current)?.abs() <= LARGEST_COUNTER).then_some(())?;
            self.block(&a_loop.body)?;
            self.values[counter] += step - early;
        }
        Some(())
    }

    fn touch(&mut self, accesses: &[Access]) -> Option<()> {
        self.updates += 1;
        for Access { array, subscripts } in accesses {
            let is_unsigned = subscripts.iter().any(|subscript| self.is_unsigned(subscript));
            let subscripts = subscripts.iter().map(|subscript| self.value(subscript)).collect::<Option<_>>()?;
            self.touches[*array].push(Touch { subscripts, is_unsigned });
        }
        (self.updates < MOST_UPDATES).then_some(())
    }

    fn compare(&self, left: &Affine, relation: Relation, right: &Affine) -> Option<bool> {
        let is_unsigned = self.is_unsigned(left) || self.is_unsigned(right);
        let (left, right) = (self.value(left)?, self.value(right)?);
        (!is_unsigned || left.min(right) >= 0).then(|| relation.holds(left, right))
    }

    fn is_unsigned(&self, affine: &Affine) -> bool {
        affine.terms.iter().any(|&(_, variable)| self.nest.variables[variable].ty.is_unsigned())
    }

    fn value(&self, affine: &Affine) -> Option<i64> {
        let values = affine.terms.iter().map(|&(_, variable)| self.values[variable]);
        let sum = affine.terms.iter().map(|&(factor, variable)| factor * self.values[variable]).sum::<i64>()
            + affine.constant;
        (!self.is_unsigned(affine) || values.chain([sum]).all(|value| value >= 0)).then_some(sum)
    }
}
