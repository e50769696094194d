//! Decides which tensors may lie in the buffer of the memref that they were made from.
//!
//! `restrict` only allows it. Passes move the reads of a tensor and put one tensor in the place of another, which is
//! right only if no element changes while any tensor of the function is still to be used.

use loopwright_analysis::may_repeat_regions;
use loopwright_dialects::bufferization::{MaterializeInDestination, ToTensor};
use loopwright_dialects::func::Return;
use loopwright_ir::definition::{EffectKind, Effects};
use loopwright_ir::{Module, Op, OpView, Traits};

use super::order::places;

/// Takes `restrict` from each `to_tensor` that must be a copy after all.
pub fn settle_lent_buffers(module: &mut Module, root: Op) {
    for function in
        module.descendants(root).into_iter().filter(|&op| module.has(op, Traits::FUNCTION)).collect::<Vec<_>>()
    {
        let ops = module.descendants(function);
        let lent: Vec<ToTensor> = ops.iter().filter_map(|&op| module.cast::<ToTensor>(op)).collect();
        if lent.is_empty() {
            continue;
        }
        let places = places(module, function);
        let ops: Vec<Op> = ops.into_iter().filter(|op| *op != function && places.contains_key(op)).collect();
        let users =
            || ops.iter().copied().filter(|&op| module.operands(op).iter().any(|&value| module.ty(value).is_tensor()));
        let last_use = users().map(|op| places[&op].start).max().unwrap_or(0);
        let has_blocks = module.child_blocks(function).nth(1).is_some();
        // The end of all that may run after a write which may come before a use.
        let reach = |op: Op| {
            let repeats = |&outer: &Op| {
                outer != op && if outer == function { has_blocks } else { may_repeat_regions(module, outer) }
            };
            let around =
                module.ancestors(op).take_while(|&outer| module.contains(function, outer)).filter(repeats).last();
            let reads_first = around.is_none() && module.cast::<MaterializeInDestination>(op).is_some();
            let place = &places[&around.unwrap_or(op)];
            (place.start + usize::from(reads_first) <= last_use).then_some(place.end)
        };
        let is_returned = users().any(|op| module.cast::<Return>(op).is_some());
        let end = ops.iter().copied().filter(|&op| changes_memory(module, op)).filter_map(reach).max().unwrap_or(0);
        for to in
            lent.into_iter().filter(|to| is_returned || places.get(&to.op()).is_some_and(|place| place.start < end))
        {
            to.make_copy(module);
        }
    }
}

/// Whether `op` itself may write or free a memref.
fn changes_memory(module: &Module, op: Op) -> bool {
    match module.stated_effects(op) {
        Effects::Listed(list) => list(module, op)
            .iter()
            .any(|effect| effect.on.is_some() && matches!(effect.kind, EffectKind::Write | EffectKind::Free)),
        Effects::Unknown => !matches!(module.name(op).dialect(), "tensor" | "bufferization"),
        Effects::None | Effects::OfRegions => false,
    }
}
