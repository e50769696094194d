//! `--affine-super-vectorize`: runs one loop of each nest in the lanes of 1-D vectors.

use loopwright_dialects::affine;
use loopwright_ir::{Op, OpView};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Run;
use super::band::check_range;
use super::dependence::Accesses;
use super::normalize::promote_single_iteration;
use super::parallelize::reductions;
use crate::Obstacle;
use crate::rewrite::{Loop, VectorPlan, composing, remove_dead_code};

pub struct VectorizeOptions {
    /// A loop with a constant number of iterations gets no more lanes than that.
    pub lanes: u32,
    /// The only dimension, counted from the last, along which a vectorised loop may move its accesses.
    pub varying_dimension: Option<usize>,
    pub reductions: bool,
}

pub fn vectorize(run: &mut Run, options: &VectorizeOptions) {
    let loops = run.all::<affine::For>();
    let (mut settled, mut obstacles) = (FxHashSet::default(), FxHashMap::default());
    // Inner loops come first, but one that moves whole vectors comes before any that does not.
    for is_choosy in [true, false] {
        for &for_op in loops.iter().rev() {
            if settled.contains(&for_op.op()) || obstacles.contains_key(&for_op.op()) {
                continue;
            }
            match plan(run, for_op, options) {
                Ok((plan, _)) if is_choosy && !plan.has_contiguous_access() => {}
                Ok((plan, lanes)) => match check(run, for_op, lanes) {
                    Ok(()) => {
                        settled.extend(run.module.ancestors(for_op.op()).chain(run.module.descendants(for_op.op())));
                        apply(run, for_op.op(), &plan, lanes);
                    }
                    Err(obstacle) => _ = obstacles.insert(for_op.op(), obstacle),
                },
                Err(obstacle) => _ = obstacles.insert(for_op.op(), obstacle),
            }
        }
    }
    for op in loops.into_iter().map(OpView::op).filter(|op| !settled.contains(op)) {
        run.report(op, "vectorised", obstacles.remove(&op).map_or(Ok(()), Err));
    }
}

fn plan(run: &Run, for_op: affine::For, options: &VectorizeOptions) -> Result<(VectorPlan, u32), Obstacle> {
    let (module, source) = (&*run.module, Loop::from(for_op));
    let lanes = match source.constant_trips(module) {
        Some(..2) => return Err(Obstacle::new("it has fewer than 2 iterations")),
        trips => {
            trips.and_then(|trips| u32::try_from(trips).ok()).map_or(options.lanes, |trips| trips.min(options.lanes))
        }
    };
    check_range(module, for_op, lanes.into())?;
    let reductions = reductions(module, source, options.reductions, "vectorize-reductions")?;
    let plan = VectorPlan::new(module, source, reductions).map_err(|op| {
        Obstacle::new(format!("its lanes cannot go through `{}` together", module.name(op))).at(module, op)
    })?;
    let strays = |moves: &Vec<Option<i64>>, wanted| {
        moves.iter().rev().enumerate().any(|(at, &by)| at != wanted && by != Some(0))
    };
    if let Some(wanted) =
        options.varying_dimension.filter(|&wanted| plan.moves.iter().any(|moves| strays(moves, wanted)))
    {
        return Err(Obstacle::new(format!("it moves an access along another dimension than {wanted}")));
    }
    if !plan.has_vectors() {
        return Err(Obstacle::new("nothing in it has a vector form"));
    }
    Ok((plan, lanes))
}

fn check(run: &mut Run, for_op: affine::For, lanes: u32) -> Result<(), Obstacle> {
    let module = &*run.module;
    let stages: FxHashMap<_, _> = module.descendants(for_op.op()).into_iter().zip(0..).collect();
    let reach = i128::from(lanes) * i128::from(for_op.step(module));
    Accesses::of(module, run.analysis, &[for_op.op()])?.check_lockstep(module, reach, |_| true, |op| stages[&op])?;
    run.grow(for_op.op(), lanes.into())
}

fn apply(run: &mut Run, op: Op, plan: &VectorPlan, lanes: u32) {
    let groups = composing(run.module, op, |module| {
        let groups = plan.apply(module, lanes);
        // The lanes' own addresses, where one vector access stands for them all.
        remove_dead_code(module, groups.whole.op());
        groups
    });
    groups.rest.into_iter().for_each(|rest| _ = promote_single_iteration(run.module, rest));
}
