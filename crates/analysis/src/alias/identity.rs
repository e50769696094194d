//! Whether two memrefs show the same buffer at one moment, which can be known where their origins alone do not tell.
//!
//! A buffer differs from every memref that was there before it was allocated. So the younger of the two is replaced by
//! each thing that it may be, and two of the same age are replaced together, edge by edge. A pair that is met again
//! adds nothing: by induction over the run, it is whatever the other cases agree on.

use loopwright_ir::{Dominance, Module, Value, ValueDef};
use smallvec::SmallVec;

use super::{Alias, Aliases, Origin};

/// How many pairs one question may look at.
const BUDGET: usize = 64;

type Pairs = SmallVec<[(Value, Value); 8]>;

pub(super) fn compare(aliases: &Aliases, module: &Module, first: Value, second: Value) -> Alias {
    let (mut pending, mut seen) = (Pairs::from_slice(&[(first, second)]), Pairs::new());
    let mut verdict = None;
    while let Some((a, b)) = pending.pop() {
        let (a, b) = (aliases.underlying(module, a), aliases.underlying(module, b));
        if seen.contains(&(a, b)) {
            continue;
        }
        seen.push((a, b));
        let found = step(aliases, module, a, b, &mut pending);
        if found == Some(Alias::May)
            || found.zip(verdict).is_some_and(|(a, b)| a != b)
            || seen.len() + pending.len() > BUDGET
        {
            return Alias::May;
        }
        verdict = verdict.or(found);
    }
    verdict.unwrap_or(Alias::May)
}

/// Gives what holds in the cases that can be decided now, if there are any, and adds the others to `pending`.
fn step(aliases: &Aliases, module: &Module, a: Value, b: Value, pending: &mut Pairs) -> Option<Alias> {
    if a == b {
        return Some(Alias::Must);
    }
    if !aliases.may_share_origin(module, a, b) {
        return Some(Alias::No);
    }
    let (Some(first), Some(second)) = (aliases.nodes.get(&a), aliases.nodes.get(&b)) else { return Some(Alias::May) };
    if first.sources.len().max(second.sources.len()) > BUDGET {
        return Some(Alias::May);
    }
    if matches!(first.own, Some(Origin::Global(_))) && first.own == second.own {
        return Some(Alias::Must);
    }
    if first.own.is_none() && second.own.is_none() && arrive_together(module, a, b) {
        pending.extend(first.sources.iter().copied().zip(second.sources.iter().copied()));
        return None;
    }
    let dominance = aliases.dominance.get_or_init(|| Dominance::new(module, module.root()));
    let (older, younger) = match (is_older(module, dominance, a, b), is_older(module, dominance, b, a)) {
        (true, false) => (a, second),
        (false, true) => (b, first),
        _ => return Some(Alias::May),
    };
    pending.extend(younger.sources.iter().map(|&source| (older, source)));
    younger.own.map(|own| if matches!(own, Origin::Allocation(_)) { Alias::No } else { Alias::May })
}

/// Whether each edge that gives one its value gives the other its value too.
fn arrive_together(module: &Module, a: Value, b: Value) -> bool {
    match (module.value_def(a), module.value_def(b)) {
        (ValueDef::Argument(first, _), ValueDef::Argument(second, _)) => first == second,
        (ValueDef::Result(first, _), ValueDef::Result(second, _)) => {
            first == second && !module.regions(first).is_empty()
        }
        _ => false,
    }
}

/// Whether `old` has its value before `young` gets its own.
fn is_older(module: &Module, dominance: &Dominance, old: Value, young: Value) -> bool {
    let start = match module.value_def(young) {
        ValueDef::Result(op, _) => Some(op).filter(|&op| module.defining_op(old) != Some(op)),
        ValueDef::Argument(block, _) => module.first_op(block).filter(|_| module.defining_block(old) != Some(block)),
    };
    start.is_some_and(|start| dominance.value_dominates(module, old, start))
}
