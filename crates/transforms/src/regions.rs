//! Moves the contents of a structured operation into the one that replaces it.

use loopwright_ir::{Module, Op, Region};

/// Moves the blocks of `source` into `target`, in place of those that it has.
pub(crate) fn move_blocks(module: &mut Module, source: Region, target: Region) {
    while let Some(block) = module.entry_block(target) {
        module.erase_block(block);
    }
    while let Some(block) = module.entry_block(source) {
        module.insert_block(block, target, None);
    }
}

/// Gives `new` the blocks and the uses of `old`, which has the same regions and results, and erases `old`.
pub(crate) fn replace_keeping_regions(module: &mut Module, old: Op, new: Op) {
    for (source, target) in module.regions(old).to_vec().into_iter().zip(module.regions(new).to_vec()) {
        move_blocks(module, source, target);
    }
    let results = module.results(new).to_vec();
    module.replace_op(old, &results);
}
