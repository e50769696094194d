//! Moves each `memref.dealloc` up its block, to just behind the last use of any memref that may show its buffer.

use loopwright_analysis::{Aliases, Arguments, Origin, Usage};
use loopwright_dialects::{affine, memref};
use loopwright_ir::definition::Effects;
use loopwright_ir::{Block, Module, Op, Value};
use rustc_hash::FxHashMap;

pub fn optimize_allocation_liveness(module: &mut Module, roots: &[Op]) {
    let aliases = Aliases::new(module, Arguments::MayOverlap);
    let blocks: Vec<_> =
        roots.iter().flat_map(|&root| module.descendants(root)).flat_map(|op| module.child_blocks(op)).collect();
    let is_transfer =
        |op| module.cast::<memref::DmaStart>(op).is_some() || module.cast::<affine::DmaStart>(op).is_some();
    let has_transfers = module.descendants(module.root()).into_iter().any(is_transfer);
    for block in blocks {
        if module.ops(block).any(|op| module.cast::<memref::Dealloc>(op).is_some()) {
            free_sooner(module, &aliases, block, has_transfers);
        }
    }
}

fn free_sooner(module: &mut Module, aliases: &Aliases, block: Block, has_transfers: bool) {
    let ops: Vec<_> = module.ops(block).collect();
    // Positions in `ops`: of the last use of each allocation, and of the last operation that may use any.
    let (mut last_use, mut last_of_all) = (FxHashMap::<Origin, usize>::default(), None);
    // The free that was last moved behind each position, so that frees keep their order.
    let mut tails = FxHashMap::default();
    for (position, &op) in ops.iter().enumerate() {
        if let Some(dealloc) = module.cast::<memref::Dealloc>(op) {
            let Some(origins) = followed_origins(module, aliases, dealloc.memref(module)) else { continue };
            let last = origins.iter().map(|origin| last_use.get(origin).copied()).fold(last_of_all, Option::max);
            match tails.insert(last, op).or(last.map(|last| ops[last])) {
                Some(anchor) => module.move_after(op, anchor),
                None if position > 0 => module.move_before(op, module.first_op(block).expect("it holds this free")),
                None => {}
            }
            continue;
        }
        for inner in module.descendants(op) {
            let memrefs = module.operands(inner).iter().chain(module.results(inner));
            for &memref in memrefs.filter(|&&value| module.ty(value).is_memref()) {
                match aliases.origins(module, memref) {
                    Some(origins) => last_use.extend(origins.iter().map(|&origin| (origin, position))),
                    None => last_of_all = Some(position),
                }
            }
            // A transfer uses its buffers until it is waited for, which a callee may do.
            let is_opaque = matches!(module.stated_effects(inner), Effects::Unknown);
            if has_transfers
                && (is_opaque
                    || module.cast::<memref::DmaWait>(inner).is_some()
                    || module.cast::<affine::DmaWait>(inner).is_some())
            {
                last_of_all = Some(position);
            }
        }
    }
}

/// The allocations that `memref` may show, if every use of them can be seen. An address that is compared could be
/// given to another buffer too soon.
fn followed_origins<'a>(module: &Module, aliases: &'a Aliases, memref: Value) -> Option<&'a [Origin]> {
    let stays = |&result: &Value| {
        !module.ty(result).is_memref() || !aliases.usage(result).intersects(Usage::ESCAPED | Usage::COMPARED)
    };
    let is_followed =
        |origin: &Origin| matches!(origin, Origin::Allocation(site) if module.results(*site).iter().all(stays));
    aliases.origins(module, memref).filter(|origins| !origins.is_empty() && origins.iter().all(is_followed))
}
