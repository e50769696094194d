//! What an operation and everything inside it do besides computing values.

use loopwright_ir::definition::{Effect, EffectKind, Effects, FlowPoint};
use loopwright_ir::{Module, Op, Traits, Walk};

/// The effects of `op` and of what it holds, in the order of the text. `None` means that it may do anything.
pub fn effects(module: &Module, op: Op) -> Option<Vec<Effect>> {
    let mut found = Vec::new();
    let is_known = all_effects(module, op, |effect| {
        found.push(effect);
        true
    });
    is_known.then_some(found)
}

/// Whether every effect of `op` and of what it holds is known, and satisfies `accept`. It stops at the first that fails.
pub fn all_effects(module: &Module, op: Op, mut accept: impl FnMut(Effect) -> bool) -> bool {
    let mut visit = |each: Op| match module.stated_effects(each) {
        Effects::Unknown => Walk::Stop,
        Effects::None => Walk::Skip,
        Effects::OfRegions => Walk::Enter,
        Effects::Listed(list) if list(module, each).into_iter().all(&mut accept) => Walk::Enter,
        Effects::Listed(_) => Walk::Stop,
    };
    if module.regions(op).is_empty() { visit(op) != Walk::Stop } else { module.walk(op, visit) }
}

/// Whether `op` neither reads, writes, allocates nor frees. It may still be undefined for some operands.
pub fn is_pure(module: &Module, op: Op) -> bool {
    all_effects(module, op, |_| false)
}

/// Whether `op` has no effects but reads.
pub fn only_reads(module: &Module, op: Op) -> bool {
    all_effects(module, op, |effect| effect.kind == EffectKind::Read)
}

/// Whether `op` may change what a read gives.
pub fn may_write(module: &Module, op: Op) -> bool {
    !all_effects(module, op, |effect| !matches!(effect.kind, EffectKind::Write | EffectKind::Free))
}

/// Whether `op` may be run where it was not: it is pure, defined for all operands, and sure to end.
pub fn is_speculatable(module: &Module, op: Op) -> bool {
    let is_total = |each| !module.has(each, Traits::MAY_TRAP) && !may_repeat_regions(module, each);
    is_pure(module, op) && module.walk(op, |each| if is_total(each) { Walk::Enter } else { Walk::Stop })
}

/// Whether something in the regions of `op` may run more than once each time that `op` runs.
pub fn may_repeat_regions(module: &Module, op: Op) -> bool {
    if module.regions(op).is_empty() {
        return false;
    }
    let Some(flows) = module.def(op).and_then(|def| def.region_flow) else { return true };
    flows(module, op).iter().any(|flow| flow.from != FlowPoint::Outside && flow.to != FlowPoint::Outside)
        || module.child_blocks(op).any(|block| !module.incoming(block).is_empty())
}

/// Whether `op` can be erased once nothing uses its results.
pub fn is_removable(module: &Module, op: Op) -> bool {
    !module.has(op, Traits::TERMINATOR) && !module.has(op, Traits::SYMBOL) && !may_write(module, op)
}

/// Whether `op` can be erased as it stands.
pub fn is_trivially_dead(module: &Module, op: Op) -> bool {
    module.results(op).iter().all(|&result| module.uses(result).is_empty()) && is_removable(module, op)
}

/// Whether `op` itself, and not what it holds or calls, allocates on the heap.
pub fn allocates_on_heap(module: &Module, op: Op) -> bool {
    let Effects::Listed(list) = module.stated_effects(op) else { return false };
    list(module, op).iter().any(|effect| effect.kind == EffectKind::AllocateHeap)
}
