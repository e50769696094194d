//! Finds the waits that may end a DMA transfer, which needs its buffers until then.

use loopwright_dialects::affine::{self, Access, AppliedMap};
use loopwright_dialects::memref;
use loopwright_ir::{Module, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::holders::{Holder, Holders};
use super::roles::{Role, memref_uses};

#[derive(Default)]
pub(super) struct Waits {
    /// By the holder of their tag. Of those in one block the last stands for all.
    lists: FxHashMap<Holder, Vec<Op>>,
    /// The holders whose buffers may be waited on under another name.
    shared: FxHashSet<Holder>,
}

impl Waits {
    pub fn new(context: Context, holders: &Holders, ops: &[Op]) -> Self {
        let (module, mut waits) = (context.module, Self::default());
        for (op, tag) in ops.iter().filter_map(|&op| Some((op, awaited_tag(module, op)?))) {
            let list = waits.lists.entry(holders.of(tag.memref)).or_default();
            list.pop_if(|last| module.parent_block(*last) == module.parent_block(op));
            list.push(op);
        }
        if !waits.lists.is_empty() {
            let uses = ops.iter().flat_map(|&op| memref_uses(module, context.program, op));
            let others = uses.filter(|(.., role)| {
                !matches!(role, Role::Accessed | Role::Viewed(_) | Role::Transferred | Role::Freed)
            });
            waits.shared.extend(others.map(|(_, value, _)| holders.of(value)));
        }
        waits
    }

    /// Waits that `buffer` can be kept for, after which the transfer of `start` has ended.
    pub fn ending(&self, context: Context, holders: &Holders, start: Op, buffer: Value) -> Option<Vec<Op>> {
        let (Context { module, program, .. }, tag) = (context, started_tag(context.module, start)?);
        let mut following = module.ops_after(start);
        if let Some(wait) = following.find(|&op| awaited_tag(module, op).as_ref() == Some(&tag)) {
            return Some(vec![wait]);
        }
        // Any wait on the tag may be the one. So all must be in sight, and the buffer the same for the tag's whole life.
        let holder = holders.of(tag.memref);
        let (tag, waits) = (holders[holder].value, self.lists.get(&holder)?);
        let is_local =
            module.defined_by::<memref::Alloc>(tag).is_some() || module.defined_by::<memref::Alloca>(tag).is_some();
        (is_local
            && !self.shared.contains(&holder)
            && program.is_steady_during(module, buffer, tag)
            && waits.iter().all(|&wait| program.reaches(module, buffer, wait)))
        .then(|| waits.clone())
    }
}

/// The tag of the transfer that `op` starts.
pub fn started_tag(module: &Module, op: Op) -> Option<Access> {
    if let Some(start) = module.cast::<memref::DmaStart>(op) {
        let tag = start.transfer(module).tag;
        return Some(Access { memref: tag.memref, subscripts: AppliedMap::identity(tag.indices) });
    }
    let [_, _, tag] = module.cast::<affine::DmaStart>(op)?.accesses(module);
    Some(tag)
}

fn awaited_tag(module: &Module, op: Op) -> Option<Access> {
    if let Some(wait) = module.cast::<memref::DmaWait>(op) {
        return Some(Access { memref: wait.tag(module), subscripts: AppliedMap::identity(wait.tag_indices(module)) });
    }
    Some(module.cast::<affine::DmaWait>(op)?.tag(module))
}
