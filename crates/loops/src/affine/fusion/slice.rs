//! The iterations of the producer that run in one iteration of the consumer's outer loops.

use loopwright_dialects::affine::{self, AppliedMap};
use loopwright_ir::{OpView, Value};

use super::pair::{Link, Pair};
use crate::Obstacle;
use crate::affine::band::bounds;
use crate::affine::dependence::Counter;
use crate::model::{Condition, Index};

#[derive(Clone)]
pub(super) struct Slice {
    /// The induction variables of the consumer's outer loops.
    pub outer: Vec<Value>,
    /// One for each outer loop of the producer, which also keeps its own bounds.
    limits: Vec<Limits>,
}

/// Functions of the consumer's counters, in slot 0.
#[derive(Clone, Default)]
struct Limits {
    firsts: Vec<Index>,
    lasts: Vec<Index>,
}

impl Slice {
    /// A box around the iterations that are linked to the consumer's.
    pub fn needed(pair: &Pair, outer: &[Value], links: &[&Link]) -> Result<Self, Obstacle> {
        let linked = Condition::any(links.iter().map(|link| link.meet.clone()));
        let mut limits = Vec::new();
        for counter in pair.accesses.slot(1, pair.band.loops.len()) {
            let [firsts, lasts] = pair.accesses.space.bounds(pair.module, &linked, &counter, outer)?;
            limits.push(Limits { firsts, lasts });
        }
        Self { outer: outer.to_vec(), limits }.on_grid(pair)
    }

    /// Only the last of each range that moves with the consumer: earlier slices have done the others.
    pub fn leading_edge(&self, pair: &Pair) -> Result<Option<Self>, Obstacle> {
        let mut edge = self.clone();
        let mut differs = false;
        for limits in &mut edge.limits {
            if let Some(last) =
                limits.lasts.iter().find(|last| (0..self.outer.len()).any(|depth| last.uses_counter(depth)))
            {
                differs |= !limits.firsts.contains(last);
                *limits = Limits { firsts: vec![last.clone()], lasts: vec![last.clone()] };
            }
        }
        differs.then(|| edge.on_grid(pair)).transpose()
    }

    /// The n-th iteration of each loop goes with the n-th of the consumer's loop at the same depth.
    pub fn aligned(pair: &Pair, outer: &[Value]) -> Result<Option<Self>, Obstacle> {
        let (mut limits, mut own) = (vec![Limits::default(); pair.band.loops.len()], Vec::new());
        for (depth, (&theirs, ours)) in outer.iter().zip(pair.band.variables(pair.module)).enumerate() {
            let (theirs, ours) = (pair.accesses.counter(theirs), pair.accesses.counter(ours));
            let (Some(from), Some(to), true) = (&theirs.first, &ours.first, theirs.step == ours.step) else {
                return Ok(None);
            };
            own.push(Index::counter(depth) - from.clone() + to.at(&own));
            limits[depth] = Limits { firsts: vec![own[depth].clone()], lasts: vec![own[depth].clone()] };
        }
        let is_affine = pair.accesses.space.indices.as_map(pair.module, &own, outer).is_some();
        is_affine.then(|| Self { outer: outer.to_vec(), limits }.on_grid(pair)).transpose()
    }

    /// That the consumer runs the iteration in slot `consumer`, and its slice holds the producer's in slot `producer`.
    pub fn holds(&self, pair: &Pair, consumer: usize, producer: usize) -> Condition {
        let boxed = (0..self.limits.len()).map(|depth| self.within_limits(pair, depth, consumer, producer));
        Condition::all(
            boxed.chain([self.consumer_runs(pair, consumer), producer_runs(pair, self.limits.len(), producer)]),
        )
    }

    /// For each loop, the most iterations that it has in one slice, if there is a constant limit.
    pub fn lengths(&self, pair: &Pair) -> Result<Vec<Option<i64>>, Obstacle> {
        let (holds, mut lengths) = (self.holds(pair, 0, 1), Vec::new());
        for (counter, variable) in pair.accesses.slot(1, self.limits.len()).iter().zip(pair.band.variables(pair.module))
        {
            let window = pair.accesses.space.window(pair.module, &holds, counter, &self.outer)?;
            lengths.push(window.map(|window| (window.length - 1) / pair.accesses.counter(variable).step as i64 + 1));
        }
        Ok(lengths)
    }

    /// The bounds of each loop, by its induction variable. Those that others imply are left out.
    pub fn as_bounds(&self, pair: &Pair) -> Result<Vec<(Value, AppliedMap, AppliedMap)>, Obstacle> {
        let (module, space) = (pair.module, &pair.accesses.space);
        let (mut around, mut all) = (self.consumer_runs(pair, 0), Vec::new());
        for (depth, (limits, each)) in self.limits.iter().zip(&pair.band.loops).enumerate() {
            let (variable, own) = (each.induction_variable(module), producer_runs(pair, depth + 1, 1));
            let (counter, step) = (&pair.accesses.slot(1, depth + 1)[depth], pair.accesses.counter(variable).step);
            let limited = around.and(&self.within_limits(pair, depth, 0, 1));
            let on_grid =
                limits.firsts.first().map(|first| Condition::Zero((counter.clone() - first.clone()).modulo(step)));
            let keeps_own = limits.lasts.is_empty()
                || !on_grid.map_or(Ok(false), |grid| space.implies(&limited.and(&grid), &own))?;
            let given = if keeps_own { around.and(&own) } else { around.clone() };
            let firsts = essential(
                pair,
                &given,
                &limits.firsts,
                |first| Condition::at_most(first.clone(), counter.clone()),
                keeps_own,
            )?;
            let lasts = essential(
                pair,
                &given,
                &limits.lasts,
                |last| Condition::at_most(counter.clone(), last.clone()),
                keeps_own,
            )?;
            let (lower, upper) = bounds(module, affine::For::wrap(each.op()));
            let bound = |own: AppliedMap, added: Vec<Index>| {
                let added = space.indices.as_map(module, &added, &self.outer).expect("limits can be written as maps");
                if keeps_own { AppliedMap::concatenate([&own, &added]) } else { added }
            };
            all.push((variable, bound(lower, firsts), bound(upper, lasts.into_iter().map(|last| last + 1).collect())));
            around = limited.and(&own);
        }
        Ok(all)
    }

    fn consumer_runs(&self, pair: &Pair, slot: usize) -> Condition {
        pair.accesses
            .in_slot(slot, &Condition::all(self.outer.iter().map(|&each| pair.accesses.counter(each).range.clone())))
    }

    fn within_limits(&self, pair: &Pair, depth: usize, consumer: usize, producer: usize) -> Condition {
        let (outer, counter) =
            (pair.accesses.slot(consumer, self.outer.len()), &pair.accesses.slot(producer, depth + 1)[depth]);
        let firsts =
            self.limits[depth].firsts.iter().map(|first| Condition::at_most(first.at(&outer), counter.clone()));
        Condition::all(
            firsts.chain(
                self.limits[depth].lasts.iter().map(|last| Condition::at_most(counter.clone(), last.at(&outer))),
            ),
        )
    }

    /// A loop with a step must start at one of its own iterations. Another first value is rounded up, or else dropped.
    fn on_grid(mut self, pair: &Pair) -> Result<Self, Obstacle> {
        for (depth, variable) in pair.band.variables(pair.module).into_iter().enumerate() {
            let Counter { step, first: ref origin, .. } = *pair.accesses.counter(variable);
            if step == 1 {
                continue;
            }
            let counter = &pair.accesses.slot(1, depth + 1)[depth];
            let given = self.consumer_runs(pair, 0).and(&producer_runs(pair, depth + 1, 1));
            for first in std::mem::take(&mut self.limits[depth].firsts) {
                if pair
                    .accesses
                    .space
                    .implies(&given, &Condition::Zero((counter.clone() - first.clone()).modulo(step)))?
                {
                    self.limits[depth].firsts.push(first);
                } else if let Some(origin) = origin
                    && pair.accesses.space.indices.as_map(pair.module, std::slice::from_ref(origin), &[]).is_some()
                {
                    self.limits[depth]
                        .firsts
                        .push(origin.clone() + (first - origin.clone() + (step - 1)).floor(step) * step);
                }
            }
        }
        Ok(self)
    }
}

/// That the first `count` loops of the producer have the iteration in `slot`.
pub(super) fn producer_runs(pair: &Pair, count: usize, slot: usize) -> Condition {
    let ranges =
        pair.band.variables(pair.module).into_iter().take(count).map(|each| pair.accesses.counter(each).range.clone());
    pair.accesses.in_slot(slot, &Condition::all(ranges))
}

/// The `limits` that say more than `given` and the others do. The last one stays unless `may_be_empty`.
fn essential(
    pair: &Pair,
    given: &Condition,
    limits: &[Index],
    claim: impl Fn(&Index) -> Condition,
    may_be_empty: bool,
) -> Result<Vec<Index>, Obstacle> {
    let mut kept = limits.to_vec();
    for position in (0..kept.len()).rev() {
        let limit = kept.remove(position);
        let others = Condition::all(kept.iter().map(&claim));
        if kept.is_empty() && !may_be_empty || !pair.accesses.space.implies(&given.and(&others), &claim(&limit))? {
            kept.insert(position, limit);
        }
    }
    Ok(kept)
}
