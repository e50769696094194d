//! The integers of some operations, what the code around them says of those, and the questions that isl answers.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use loopwright_dialects::affine::{self, AppliedMap};
use loopwright_dialects::scf;
use loopwright_ir::{Block, Module, Op, Traits, Value};
use loopwright_isl::{Context, Error, Expr, Operator, Result, Set};
use rustc_hash::FxHashMap;

use super::Analysis;
use super::indices::Indices;
use crate::arithmetic::{Scope, Variable};
use crate::model::notation::{FIRST, join, parameter_name};
use crate::model::{Atom, Condition, Index};

/// How many operations around the analysed ones tell about their parameters.
const MAX_SURROUNDINGS: usize = 8;
/// A projection takes milliseconds, unless remainders of remainders give isl such long numbers that its steps crawl.
const LONGEST_PROJECTION: Duration = Duration::from_secs(2);

/// The results of a bound, where they are affine.
type Bound = Vec<Option<Index>>;

/// The values that an induction variable takes.
#[derive(Clone)]
pub struct Counter {
    pub variable: Value,
    pub range: Condition,
    /// Whether it takes every value in `range`.
    pub is_exact: bool,
    pub first: Option<Index>,
    /// 1 if it is not a constant.
    pub step: i128,
}

/// A stretch of integers whose start moves with outer loops, and whose length does not.
#[derive(Clone)]
pub struct Window {
    pub start: Index,
    pub length: i64,
}

pub struct Space<'a> {
    pub indices: Indices,
    context: &'a Context,
    /// What holds of the parameters whenever the operations run.
    facts: Condition,
    answers: RefCell<FxHashMap<Condition, bool>>,
}

impl<'a> Space<'a> {
    /// `roots` stand in one block. The questions from now on share a budget of `steps`.
    pub fn new(module: &Module, analysis: &'a Analysis, roots: &[Op], steps: u32) -> Self {
        analysis.context.renew(steps);
        let (indices, context) = (Indices::new(roots), &analysis.context);
        let mut space = Self { indices, context, facts: Condition::TRUE, answers: RefCell::default() };
        let around = module.ancestors(roots[0]).take_while(|&op| !module.has(op, Traits::ISOLATED));
        for block in around.take(MAX_SURROUNDINGS).filter_map(|op| module.parent_block(op)) {
            let ranges = space.counters(module, block).into_iter().map(|counter| counter.range);
            space.facts = Condition::all(ranges.chain(space.guard(module, block)).chain([space.facts.clone()]));
        }
        space
    }

    /// The induction variables of `block`.
    pub(super) fn counters(&mut self, module: &Module, block: Block) -> Vec<Counter> {
        let (Some(owner), indices) = (module.block_owner(block), &mut self.indices) else { return Vec::new() };
        let mut of_maps = |lower: &AppliedMap, upper: &AppliedMap, step: i64| {
            (indices.exact_map(module, lower), indices.exact_map(module, upper), Some(step))
        };
        let ranges: Vec<_> = if let Some(for_op) = module.cast::<affine::For>(owner) {
            vec![of_maps(&for_op.lower_bound(module), &for_op.upper_bound(module), for_op.step(module))]
        } else if let Some(nest) = module.cast::<affine::Parallel>(owner) {
            nest.loops(module).iter().map(|each| of_maps(&each.lower, &each.upper, each.step)).collect()
        } else {
            let of_values = |[lower, upper, step]: [Value; 3]| {
                let step = module.constant_integer(step).filter(|&step| step > 0);
                (vec![indices.exact(module, lower)], vec![indices.exact(module, upper)], step)
            };
            scf_ranges(module, owner).into_iter().map(of_values).collect()
        };
        let counter = |(&variable, (lower, upper, step)): (&Value, (Bound, Bound, Option<i64>))| {
            let Some(own) = indices.value(module, variable) else {
                return Counter { variable, range: Condition::TRUE, is_exact: false, first: None, step: 1 };
            };
            indices.wrapping.add_loop(&own, &lower, &upper);
            let is_exact = step.is_some() && lower.iter().chain(&upper).all(Option::is_some);
            let first = lower.iter().cloned().collect::<Option<Vec<_>>>().map(Index::max_of);
            let step = step.map_or(1, i128::from);
            let on_grid =
                first.clone().filter(|_| step > 1).map(|first| Condition::Zero((own.clone() - first).modulo(step)));
            let lower = lower.into_iter().flatten().map(|bound| Condition::at_most(bound, own.clone()));
            let upper = upper.into_iter().flatten().map(|bound| Condition::less(own.clone(), bound));
            Counter { variable, range: Condition::all(lower.chain(upper).chain(on_grid)), is_exact, first, step }
        };
        module.arguments(block).iter().zip(ranges).map(counter).collect()
    }

    /// Exactly when `block` runs, if it is a side of a branch on functions.
    pub(super) fn guard(&mut self, module: &Module, block: Block) -> Option<Condition> {
        let owner = module.block_owner(block)?;
        let holds = match module.cast::<affine::If>(owner) {
            Some(branch) => Condition::all(
                self.indices.set(module, &branch.condition(module)).into_iter().collect::<Option<Vec<_>>>()?,
            ),
            None => self.indices.test(module, module.cast::<scf::If>(owner)?.condition(module))?,
        };
        Some(if module.entry_block(module.regions(owner)[0]) == Some(block) { holds } else { holds.negated() })
    }

    /// Whether some values of the counters and parameters satisfy `condition`.
    pub fn is_possible(&self, condition: &Condition) -> Result<bool> {
        if *condition == Condition::FALSE {
            return Ok(false);
        }
        if let Some(&known) = self.answers.borrow().get(condition) {
            return Ok(known);
        }
        let is_possible = !self.points(condition, None, &[])?.is_empty()?;
        self.answers.borrow_mut().insert(condition.clone(), is_possible);
        Ok(is_possible)
    }

    pub fn implies(&self, given: &Condition, claim: &Condition) -> Result<bool> {
        Ok(!self.is_possible(&given.and(&claim.negated()))?)
    }

    /// Whether the `compared` functions take under `cover` all the values that they take under `wanted`. Each is
    /// given with its own list of functions.
    pub fn is_covered(&self, wanted: (&Condition, &[Index]), cover: &[(Condition, Vec<Index>)]) -> Result<bool> {
        let values = |condition: &Condition, compared: &[Index]| {
            self.points(condition, Some(&[]), compared)?.project(compared.len())
        };
        let nothing = values(&Condition::FALSE, wanted.1)?;
        let all =
            cover.iter().try_fold(nothing, |all, (condition, compared)| all.union(&values(condition, compared)?))?;
        self.context.within(LONGEST_PROJECTION, || values(wanted.0, wanted.1)?.is_subset(&all))
    }

    /// Functions that are at most `function`, and functions that are at least it, wherever `condition` holds. They use
    /// the parameters and the first counters, whose induction variables are `outer`, and can be written as maps.
    pub fn bounds(
        &self,
        module: &Module,
        condition: &Condition,
        function: &Index,
        outer: &[Value],
    ) -> Result<[Vec<Index>; 2]> {
        let values = self.points(condition, Some(outer), std::slice::from_ref(function))?.project(1)?;
        let values = self.context.within(LONGEST_PROJECTION, || values.coalesce())?;
        let extremes = match self.context.within(LONGEST_PROJECTION, || values.generate_extremes()) {
            Err(Error::Quota) => return Err(Error::Quota),
            // There is no point, or no limit.
            Err(_) => return Ok(Default::default()),
            Ok(extremes) => extremes,
        };
        let variable = |name, value| Variable { name, value, magnitude: 1 };
        let parameters = self.indices.parameters.iter().enumerate();
        let scope = Scope {
            parameters: parameters.map(|(number, &value)| variable(parameter_name(number), value)).collect(),
            counters: outer
                .iter()
                .enumerate()
                .map(|(depth, &value)| variable(format!("{FIRST}{depth}"), value))
                .collect(),
            is_checked: false,
        };
        let mut found = [Vec::new(), Vec::new()];
        for (is_upper, extreme) in [false, true].into_iter().zip(&extremes) {
            let ordered = |bound: &Index, inner: &Index| match is_upper {
                true => Condition::at_most(inner.clone(), bound.clone()),
                false => Condition::at_most(bound.clone(), inner.clone()),
            };
            let candidates: BTreeSet<_> =
                pieces(extreme).into_iter().filter_map(|piece| scope.function(piece).ok()).collect();
            for candidate in candidates {
                if self.indices.as_map(module, std::slice::from_ref(&candidate), outer).is_some()
                    && self.implies(condition, &ordered(&candidate, function))?
                {
                    found[usize::from(is_upper)].push(candidate);
                }
            }
        }
        // The lesser of two functions is no single function, but a bound that holds for the whole last loop may be.
        if let Some((_, fewer)) = outer.split_last().filter(|_| found.iter().any(Vec::is_empty)) {
            let wider = self.bounds(module, condition, function, fewer)?;
            found.iter_mut().zip(wider).filter(|(own, _)| own.is_empty()).for_each(|(own, wider)| *own = wider);
        }
        Ok(found)
    }

    /// The shortest window that holds `function` wherever `condition` holds, with a start as in [`Self::bounds`].
    pub fn window(
        &self,
        module: &Module,
        condition: &Condition,
        function: &Index,
        outer: &[Value],
    ) -> Result<Option<Window>> {
        let [starts, _] = self.bounds(module, condition, function, outer)?;
        let mut windows = Vec::new();
        for start in starts {
            let reach = self.points(condition, None, &[function.clone() - start.clone()])?.maximum()?;
            windows.extend(reach.and_then(|reach| reach.checked_add(1)).map(|length| Window { start, length }));
        }
        Ok(windows.into_iter().min_by_key(|window| window.length))
    }

    /// The set of `[results..., variables...]`. Given `outer`, as many counters and all parameters are isl's parameters.
    fn points(&self, condition: &Condition, outer: Option<&[Value]>, results: &[Index]) -> Result<Set<'a>> {
        let condition = condition.and(&self.facts);
        let mut leaves: BTreeSet<_> = (0..outer.map_or(0, <[_]>::len)).map(Atom::Counter).collect();
        for function in condition.operands().into_iter().chain(results) {
            function.for_each_atom(&mut |atom| {
                leaves.extend(matches!(atom, Atom::Counter(_) | Atom::Parameter(_)).then(|| atom.clone()));
            });
        }
        let is_given =
            |leaf: &Atom| outer.is_some_and(|outer| !matches!(*leaf, Atom::Counter(depth) if depth >= outer.len()));
        let (given, free): (Vec<_>, Vec<_>) = leaves.into_iter().partition(is_given);
        let names = |leaves: Vec<Atom>| leaves.into_iter().map(|leaf| Index::from(leaf).notation(FIRST));
        let coordinates = join((0..results.len()).map(|number| format!("r{number}")).chain(names(free)), ", ");
        let equations =
            results.iter().enumerate().map(|(number, result)| format!(" and r{number} = {}", result.notation(FIRST)));
        let (given, when) = (join(names(given), ", "), condition.notation(FIRST));
        Set::parse(self.context, &format!("[{given}] -> {{ [{coordinates}] : {when}{} }}", join(equations, "")))
    }
}

/// The lower bound, upper bound and step of each loop of an `scf` operation that compares with signs.
fn scf_ranges(module: &Module, op: Op) -> Vec<[Value; 3]> {
    if let Some(for_op) = module.cast::<scf::For>(op).filter(|for_op| !for_op.is_unsigned(module)) {
        return vec![[for_op.lower_bound(module), for_op.upper_bound(module), for_op.step(module)]];
    }
    let Some(nest) = module.cast::<scf::Parallel>(op) else { return Vec::new() };
    let bounds = nest.lower_bounds(module).iter().zip(nest.upper_bounds(module)).zip(nest.steps(module));
    bounds.map(|((&lower, &upper), &step)| [lower, upper, step]).collect()
}

/// How many induction variables [`Space::counters`] finds in the body of `op`.
pub(super) fn counter_count(module: &Module, op: Op) -> usize {
    match module.cast::<affine::Parallel>(op) {
        Some(nest) => nest.induction_variables(module).len(),
        None if module.cast::<affine::For>(op).is_some() => 1,
        None => scf_ranges(module, op).len(),
    }
}

/// The expressions among which a piecewise one chooses.
fn pieces(expression: &Expr) -> Vec<&Expr> {
    match expression {
        Expr::Apply(Operator::Select, parts) => parts[1..].iter().flat_map(pieces).collect(),
        Expr::Apply(Operator::Min | Operator::Max, parts) => parts.iter().flat_map(pieces).collect(),
        _ => vec![expression],
    }
}
