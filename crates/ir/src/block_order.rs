//! Reverse post-order, in which each block follows those that dominate it.

use rustc_hash::FxHashSet;

use crate::{Block, Module, Region};

/// The blocks that the entry of `region` reaches.
pub fn reverse_post_order(module: &Module, region: Region) -> Vec<Block> {
    let Some(entry) = module.entry_block(region) else { return Vec::new() };
    if module.next_block(entry).is_none() {
        return vec![entry];
    }
    let visit = |block| (block, module.last_op(block).map_or(&[][..], |last| module.successors(last)));
    let (mut finished, mut seen, mut path) = (Vec::new(), FxHashSet::from_iter([entry]), vec![visit(entry)]);
    while let Some((block, rest)) = path.last_mut() {
        match rest.split_off_last() {
            Some(&next) => path.extend(seen.insert(next).then(|| visit(next))),
            None => {
                finished.push(*block);
                path.pop();
            }
        }
    }
    finished.reverse();
    finished
}
