//! Finds the waits that may end a DMA transfer, which needs its buffers until then.

use std::iter::successors;

use loopwright_ir::{Module, Op, Value};
use rustc_hash::FxHashMap;

use super::Context;
use super::holders::{Holder, Holders};
use super::roles::awaited_tag;

/// The last wait of each block, by the holder of its tag. `None` is for the tags that may be any.
pub(super) struct Waits(FxHashMap<Option<Holder>, Vec<Op>>);

impl Waits {
    pub fn new(module: &Module, holders: &Holders, ops: &[Op]) -> Self {
        let mut waits = FxHashMap::<_, Vec<Op>>::default();
        for (op, tag) in ops.iter().filter_map(|&op| Some((op, awaited_tag(module, op)?))) {
            let list = waits.entry(definite(holders, tag)).or_default();
            list.pop_if(|last| module.parent_block(*last) == module.parent_block(op));
            list.push(op);
        }
        Self(waits)
    }

    /// Waits that `buffer` can be kept for, after which the transfer of `start` has surely ended.
    pub fn ending(&self, context: Context, holders: &Holders, start: Op, tag: Value, buffer: Value) -> Option<Vec<Op>> {
        let Context { module, program, .. } = context;
        // A tag of one element has one transfer under way.
        let is_single = module.ty(tag).shape()?.iter().all(|&size| size == Some(1));
        let mut following = successors(module.next_op(start), |&op| module.next_op(op));
        if is_single && let Some(wait) = following.find(|&op| awaited_tag(module, op) == Some(tag)) {
            return Some(vec![wait]);
        }
        let own = self.0.get(&Some(definite(holders, tag)?))?;
        let all = own.iter().chain(self.0.get(&None).into_iter().flatten()).copied();
        let (later, others): (Vec<Op>, Vec<Op>) = all.partition(|&wait| program.reaches(module, buffer, wait));
        let follows =
            |&wait: &Op| module.parent_block(wait) == module.parent_block(start) && module.is_before(start, wait);
        (others.is_empty() || later.iter().any(follows)).then_some(later)
    }
}

/// The holder of `value`, unless it may have its buffer from another.
fn definite(holders: &Holders, value: Value) -> Option<Holder> {
    Some(holders.of(value)).filter(|&holder| holders[holder].inputs.is_empty())
}
