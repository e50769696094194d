//! Compares two mapped schedules of one kernel, by their inner loops and their threads.

use crate::locality::{Nest, Stride};
use crate::model::{Model, StatementId};
use crate::schedule::{Member, Tree};

/// In instructions: an access that misses the cache, and the wait for the result of the iteration before.
const SCATTERED_COST: f64 = 4.0;
const WAIT_COST: f64 = 4.0;

/// What vectors, threads, and blocks with both are taken to gain.
const VECTOR_GAIN: f64 = 3.0;
const THREAD_GAIN: f64 = 2.0;
const BLOCK_GAIN: f64 = 30.0;

/// The comparison does not see reuse in tiles, so a rival must win by a margin.
const MARGIN: f64 = 0.6;

/// Whether some inner loop that does much of the work is not a vector loop over neighbouring elements.
pub fn has_slow_loop(tree: &Tree, model: &Model) -> bool {
    let deepest = model.deepest(&tree.statements());
    let is_slow = |(statement, members): &(StatementId, Vec<&Member>)| {
        !runs_in_blocks(members)
            && (members.last().is_some_and(|inner| !inner.role.is_vector) || scattered(model, *statement, members) > 0)
    };
    tree.paths().iter().any(|path| deepest.contains(&path.0) && is_slow(path))
}

pub fn is_clearly_faster(rival: &Tree, tree: &Tree, model: &Model) -> bool {
    time(rival, model) < MARGIN * time(tree, model)
}

fn time(tree: &Tree, model: &Model) -> f64 {
    let of_statement = |(statement, members): (StatementId, Vec<&Member>)| {
        let cost = f64::from(model.statements[statement].cost);
        let any = |has: fn(&Member) -> bool| members.iter().any(|member| has(member));
        let arithmetic = match () {
            () if any(|member| member.role.is_vector) => cost / VECTOR_GAIN,
            () if any(|member| member.role.jam.is_some()) => cost,
            () => cost + WAIT_COST,
        };
        let instances = model.work(&[statement]).typical() as f64 / cost;
        if runs_in_blocks(&members) {
            return instances * cost / BLOCK_GAIN;
        }
        let threads = if any(|member| member.role.threads.is_some()) { THREAD_GAIN } else { 1.0 };
        instances * (arithmetic + SCATTERED_COST * scattered(model, statement, &members) as f64) / threads
    };
    tree.paths().into_iter().map(of_statement).sum()
}

fn runs_in_blocks(members: &[&Member]) -> bool {
    members.iter().any(|member| member.role.block.is_some())
}

/// How many of a statement's accesses jump from one iteration of its inner loop to the next.
fn scattered(model: &Model, statement: StatementId, members: &[&Member]) -> usize {
    let own: Vec<_> = members.iter().map(|member| member.restricted(&[statement])).collect();
    let Some((inner, outer)) = own.split_last() else { return 0 };
    let nest = Nest { model, outer, band: std::slice::from_ref(inner) };
    nest.strides(0).iter().filter(|(_, stride)| *stride == Stride::Scattered).count()
}
