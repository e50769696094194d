//! Walks up and down the nesting of operations.

use std::iter::successors;

use rustc_hash::FxHashSet;

use super::{Block, Module, Op, Value};

/// What a walk does after visiting an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Walk {
    Enter,
    Skip,
    Stop,
}

impl Module {
    /// Visits `root` and what it holds in the order of the text. Returns whether the walk reached the end.
    pub fn walk(&self, root: Op, mut visit: impl FnMut(Op) -> Walk) -> bool {
        let mut pending = vec![root];
        while let Some(op) = pending.pop() {
            if op != root {
                pending.extend(self.next_op(op));
            }
            match visit(op) {
                Walk::Stop => return false,
                Walk::Skip => {}
                Walk::Enter => {
                    let start = pending.len();
                    pending.extend(self.child_blocks(op).filter_map(|block| self.first_op(block)));
                    pending[start..].reverse();
                }
            }
        }
        true
    }

    /// `root` and all that it holds, in the order of the text.
    pub fn descendants(&self, root: Op) -> Vec<Op> {
        let mut ops = Vec::new();
        self.walk(root, |op| {
            ops.push(op);
            Walk::Enter
        });
        ops
    }

    /// The blocks of all the regions of `op`.
    pub fn child_blocks(&self, op: Op) -> impl Iterator<Item = Block> {
        self.regions(op).iter().flat_map(|&region| self.blocks(region))
    }

    /// The operations that stand directly in the regions of `op`.
    pub fn children(&self, op: Op) -> impl Iterator<Item = Op> {
        self.child_blocks(op).flat_map(|block| self.ops(block))
    }

    /// `op`, its parent, and so on outwards.
    pub fn ancestors(&self, op: Op) -> impl Iterator<Item = Op> {
        successors(Some(op), |&op| self.parent_op(op))
    }

    /// Whether `inner` is `outer` or lies inside it.
    pub fn contains(&self, outer: Op, inner: Op) -> bool {
        self.ancestors(inner).any(|op| op == outer)
    }

    /// Whether `value` is defined in one of the regions of `op`, at any depth.
    pub fn is_defined_inside(&self, value: Value, op: Op) -> bool {
        self.enclosing_op(value).is_some_and(|owner| self.contains(op, owner))
    }

    /// The values that `roots` and what they hold use but do not define, in order of first use.
    pub fn captures(&self, roots: &[Op]) -> Vec<Value> {
        let ops: Vec<Op> = roots.iter().flat_map(|&root| self.descendants(root)).collect();
        let mut seen = FxHashSet::default();
        for &op in &ops {
            seen.extend(self.results(op));
            seen.extend(self.child_blocks(op).flat_map(|block| self.arguments(block)));
        }
        ops.iter().flat_map(|&op| self.operands(op)).copied().filter(|&value| seen.insert(value)).collect()
    }
}
