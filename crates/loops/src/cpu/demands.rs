//! The sizes from which on a mapped schedule beats the original loops.

use super::{Achieved, WORK_FOR_THREADS};
use crate::Options;
use crate::model::{Estimate, Model, StatementId};
use crate::schedule::{Member, Tree};

/// Tiles and threads alone gain nothing on data that fits the first caches.
const LEAST_WORK_FOR_TILES: u32 = 1 << 16;

/// The instructions in one run of an innermost loop that outweigh its bounds and its scalar remainder.
const LEAST_WORK_IN_A_RUN: u32 = 64;

/// With this many, a run costs about as much as the original's, so threads still gain if the whole has enough work.
const LEAST_WORK_IN_A_RUN_ON_THREADS: u32 = 16;
const LEAST_WORK_IN_SHORT_RUNS: u32 = 5 * WORK_FOR_THREADS;

/// An amount that must be reached.
#[derive(Clone)]
pub struct Demand {
    pub amount: Estimate,
    pub least: u32,
}

impl Demand {
    /// Whether it is met, if that is known now.
    pub fn is_met(&self) -> Option<bool> {
        self.amount.known().map(|amount| amount >= self.least.into())
    }
}

/// The least work of the whole kernel.
pub fn least_work(tree: &Tree, achieved: &[Achieved], options: &Options) -> u32 {
    let speeds_up =
        |member: &&Member| member.role.is_vector || member.role.jam.is_some() || member.role.block.is_some();
    let is_faster = tree.paths().iter().any(|(_, members)| members.iter().any(speeds_up));
    match achieved.iter().find_map(|each| each.reduces) {
        _ if is_faster => 0,
        Some(ty) if ty.is_float() && achieved.iter().any(|each| each.lanes.is_some()) => 0,
        // Then only threads gain much.
        Some(_) if options.rival.vectorises => WORK_FOR_THREADS,
        Some(_) => 0,
        None => LEAST_WORK_FOR_TILES,
    }
}

/// That the inner loops of the deepest statements are long on average, or known to be long enough for threads. Jammed
/// loops gain even when they are short.
pub fn long_runs(tree: &Tree, model: &Model) -> Option<Demand> {
    let deepest = model.deepest(&tree.statements());
    let paths: Vec<_> = tree.paths().into_iter().filter(|(statement, _)| deepest.contains(statement)).collect();
    let runs: Vec<_> =
        paths.iter().map(|(statement, members)| run(model, *statement, members)).collect::<Option<_>>()?;
    let on_average = |least: u32| Demand { least: least * runs.len() as u32, amount: Estimate::Sum(runs.clone()) };
    let long = on_average(LEAST_WORK_IN_A_RUN);
    let needs_threads = long.is_met() == Some(false)
        && on_average(LEAST_WORK_IN_A_RUN_ON_THREADS).is_met() == Some(true)
        && paths.iter().all(|(_, members)| members[0].role.threads.is_some());
    Some(if needs_threads { Demand { least: LEAST_WORK_IN_SHORT_RUNS, amount: model.work(&deepest) } } else { long })
}

fn run(model: &Model, id: StatementId, members: &[&Member]) -> Option<Estimate> {
    let (statement, ranges, inner) = (&model.statements[id], model.counter_ranges(id), members.last()?);
    let levels = match members.iter().find_map(|member| member.role.block.as_ref()) {
        Some(block) => [&block.axes.depth[..], &[block.axes.column]].concat(),
        None if statement.hides_loop || members.iter().any(|member| member.role.jam.is_some()) => return None,
        None => vec![(0..ranges.len()).rfind(|&level| !inner.role.is_vector || inner.rows[&id].uses_counter(level))?],
    };
    let lengths = levels.into_iter().map(|level| Estimate::Count(ranges[level].count()));
    Some(Estimate::Product(lengths.chain([Estimate::number(statement.cost)]).collect()))
}
