//! An order of a function's operations in which definitions come before their uses.

use std::ops::Range;

use loopwright_ir::{Block, Module, Op, reverse_post_order};
use rustc_hash::FxHashMap;

/// The blocks of `op`, each behind those that dominate it.
pub(super) fn ordered_blocks(module: &Module, op: Op) -> Vec<Block> {
    module.regions(op).iter().flat_map(|&region| reverse_post_order(module, region)).collect()
}

/// The place of each operation that can be reached, up to the place behind all that it holds.
pub(super) fn places(module: &Module, function: Op) -> FxHashMap<Op, Range<usize>> {
    fn number(module: &Module, op: Op, next: &mut usize, places: &mut FxHashMap<Op, Range<usize>>) {
        let start = *next;
        *next += 1;
        ordered_blocks(module, op)
            .into_iter()
            .flat_map(|block| module.ops(block))
            .for_each(|inner| number(module, inner, next, places));
        places.insert(op, start..*next);
    }
    let mut places = FxHashMap::default();
    number(module, function, &mut 0, &mut places);
    places
}
