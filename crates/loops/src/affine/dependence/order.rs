//! Whether a new order of iterations keeps every dependence. The loops in question are the outermost of one root.

use loopwright_ir::{Module, Op};

use super::{Access, Accesses, Place};
use crate::Obstacle;
use crate::model::{Condition, Index};

pub fn all_equal(first: &[Index], second: &[Index]) -> Condition {
    Condition::all(first.iter().zip(second).map(|(a, b)| match (a.clone() - b.clone()).as_constant() {
        Some(0) => Condition::TRUE,
        Some(_) => Condition::FALSE,
        None => Condition::equal(a.clone(), b.clone()),
    }))
}

/// The lexicographic order, on as many functions as both have.
pub fn comes_before(first: &[Index], second: &[Index]) -> Condition {
    let decided_at = |depth: usize| {
        all_equal(&first[..depth], second).and(&Condition::less(first[depth].clone(), second[depth].clone()))
    };
    Condition::any((0..first.len().min(second.len())).map(decided_at))
}

impl Accesses<'_> {
    /// Fails with two accesses that may conflict while `reversed` holds of them, the first in slot 0 and the second in
    /// slot 1.
    pub fn forbid(&self, module: &Module, reversed: impl Fn(&Access, &Access) -> Condition) -> Result<(), Obstacle> {
        for first in &self.list {
            for second in self.list.iter().filter(|second| first.is_write || second.is_write) {
                let when = reversed(first, second);
                if when == Condition::FALSE {
                    continue;
                }
                // Nothing may overtake a check, which may be what keeps it within its memref.
                let meet = match first.is_check {
                    true => first.domain.and(&self.in_slot(1, &second.domain)),
                    false => self.conflict(module, first, second),
                };
                if self.space.is_possible(&when.and(&meet))? {
                    return Err(dependence(module, first, second));
                }
            }
        }
        Ok(())
    }

    /// That the loop at `depth` may run its iterations in any order.
    pub fn check_parallel(&self, module: &Module, depth: usize) -> Result<(), Obstacle> {
        let (first, second) = (self.slot(0, depth + 1), self.slot(1, depth + 1));
        let carried = all_equal(&first[..depth], &second).and(&comes_before(&first[depth..], &second[depth..]));
        self.forbid(module, |_, _| carried.clone())
    }

    /// That no dependence within the first `depth` loops runs backwards in the loop `next`, unless one of the loops
    /// `outside` has already put it in order.
    pub fn check_forwards(
        &self,
        module: &Module,
        depth: usize,
        outside: &[usize],
        next: usize,
    ) -> Result<(), Obstacle> {
        let (first, second) = (self.slot(0, depth), self.slot(1, depth));
        let tied = outside.iter().map(|&each| Condition::equal(first[each].clone(), second[each].clone()));
        let backwards = Condition::less(second[next].clone(), first[next].clone());
        let reversed = Condition::all(tied.chain([backwards, comes_before(&first[..next], &second)]));
        self.forbid(module, |_, _| reversed.clone())
    }

    /// That iterations of the outermost loop that are less than `reach` apart may go through the loops `shared` together.
    /// Between those, each `stage` is done for all of them, in their order, before the next.
    pub fn check_lockstep(
        &self,
        module: &Module,
        reach: i128,
        is_shared: impl Fn(Op) -> bool,
        stage: impl Fn(Op) -> usize,
    ) -> Result<(), Obstacle> {
        let is_shared = |variable| module.enclosing_op(variable).is_some_and(&is_shared);
        self.forbid(module, |a, b| {
            let common = a.loops.iter().zip(&b.loops).skip(1).take_while(|&(a, b)| a == b && is_shared(*a)).count();
            let (first, second) = (self.slot(0, common + 1), self.slot(1, common + 1));
            let is_earlier_stage = (stage(b.op) < stage(a.op)).then(|| all_equal(&first[1..], &second[1..]));
            Condition::all([
                Condition::any(is_earlier_stage.into_iter().chain([comes_before(&second[1..], &first[1..])])),
                Condition::less(first[0].clone(), second[0].clone()),
                Condition::less(second[0].clone(), first[0].clone() + reach),
            ])
        })
    }
}

/// Says that `second` must come after `first`.
pub fn dependence(module: &Module, first: &Access, second: &Access) -> Obstacle {
    let describe = |access: &Access| {
        let line = module.position(access.op).map_or(String::new(), |position| format!(" at line {}", position.line));
        let action = match &access.place {
            Place::Elements { memref, .. } => {
                let name = module.spelling(*memref).unwrap_or("memory".into());
                format!("{} {name}", if access.is_write { "write to" } else { "read of" })
            }
            Place::Exposed | Place::Outside => format!("`{}`", module.name(access.op)),
        };
        format!("the {action}{line}")
    };
    let reason = match first.op == second.op {
        true => format!("{} may depend on an earlier run of itself", describe(second)),
        false => format!("{} may depend on {}", describe(second), describe(first)),
    };
    Obstacle::new(reason).at(module, second.op)
}
