//! A record of edits, from which a driver of rewrites learns what to look at again.
//!
//! The module keeps it itself, so a rewrite may edit in any way and cannot forget to tell.

use super::{Block, Module, Op, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The operation was created or moved, or its operands, successors or attributes changed. It may be erased by now.
    Edited(Op),
    LostUse(Value),
    /// A branch to the block is gone.
    LostEdge(Block),
}

impl Module {
    /// Runs `edit`, and adds to `changes` what it does.
    pub fn watch<R>(&mut self, changes: &mut Vec<Change>, edit: impl FnOnce(&mut Self) -> R) -> R {
        assert!(self.journal.is_none(), "a module has one watcher at a time");
        self.journal = Some(std::mem::take(changes));
        let result = edit(self);
        *changes = self.journal.take().unwrap_or_default();
        result
    }

    pub(super) fn record(&mut self, change: Change) {
        if let Some(journal) = &mut self.journal {
            journal.push(change);
        }
    }
}
