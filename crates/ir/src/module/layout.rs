//! Program order: the linked lists of operations in blocks and of blocks in regions.

use std::iter::successors;

use cranelift_entity::packed_option::{PackedOption, ReservedValue};

use super::{Block, Change, Module, Op, Region};

#[derive(Clone)]
pub(super) struct Links<T: ReservedValue, Parent: ReservedValue> {
    parent: PackedOption<Parent>,
    previous: PackedOption<T>,
    next: PackedOption<T>,
}

#[derive(Clone)]
pub(super) struct Ends<T: ReservedValue> {
    first: PackedOption<T>,
    last: PackedOption<T>,
}

impl<T: ReservedValue, Parent: ReservedValue> Default for Links<T, Parent> {
    fn default() -> Self {
        Self { parent: None.into(), previous: None.into(), next: None.into() }
    }
}

impl<T: ReservedValue> Default for Ends<T> {
    fn default() -> Self {
        Self { first: None.into(), last: None.into() }
    }
}

/// Defines `$link` and `$unlink` for the list of `$items` that each of `$parents` holds.
macro_rules! linked_list {
    ($link:ident, $unlink:ident, $items:ident: $Item:ty, $parents:ident: $Parent:ty) => {
        fn $link(&mut self, item: $Item, parent: $Parent, next: Option<$Item>) {
            let previous = next.map_or(self.$parents[parent].$items.last, |next| self.$items[next].links.previous);
            self.$items[item].links = Links { parent: parent.into(), previous, next: next.into() };
            match previous.expand() {
                Some(previous) => self.$items[previous].links.next = item.into(),
                None => self.$parents[parent].$items.first = item.into(),
            }
            match next {
                Some(next) => self.$items[next].links.previous = item.into(),
                None => self.$parents[parent].$items.last = item.into(),
            }
        }

        /// Takes it out of its list, if it is in one. It stays whole, and can be inserted elsewhere.
        pub fn $unlink(&mut self, item: $Item) {
            let Links { parent, previous, next } = std::mem::take(&mut self.$items[item].links);
            let Some(parent) = parent.expand() else { return };
            match previous.expand() {
                Some(previous) => self.$items[previous].links.next = next,
                None => self.$parents[parent].$items.first = next,
            }
            match next.expand() {
                Some(next) => self.$items[next].links.previous = previous,
                None => self.$parents[parent].$items.last = previous,
            }
        }
    };
}

/// The gap in order numbers after an operation that is appended, and after one that is squeezed in.
const WIDE_GAP: u64 = 1 << 32;
const NARROW_GAP: u64 = 1 << 8;

impl Module {
    linked_list!(link_op, detach_op, ops: Op, blocks: Block);
    linked_list!(link_block, detach_block, blocks: Block, regions: Region);

    /// Moves `op` into `block`, in front of `before` or else at the end.
    pub fn insert_op(&mut self, op: Op, block: Block, before: Option<Op>) {
        if before != Some(op) {
            self.detach_op(op);
            self.link_op(op, block, before);
            self.assign_order(op);
            self.record(Change::Edited(op));
        }
    }

    pub fn move_before(&mut self, op: Op, anchor: Op) {
        self.insert_op(op, self.parent_block(anchor).expect("the anchor is in a block"), Some(anchor));
    }

    pub fn move_after(&mut self, op: Op, anchor: Op) {
        self.insert_op(op, self.parent_block(anchor).expect("the anchor is in a block"), self.next_op(anchor));
    }

    /// Moves `block` into `region`, in front of `before` or else at the end.
    pub fn insert_block(&mut self, block: Block, region: Region, before: Option<Block>) {
        if before != Some(block) {
            self.detach_block(block);
            self.link_block(block, region, before);
        }
    }

    fn assign_order(&mut self, op: Op) {
        let low = self.previous_op(op).map_or(0, |previous| self.ops[previous].order);
        let Some(next) = self.next_op(op) else {
            self.ops[op].order = low + WIDE_GAP;
            return;
        };
        let gap = self.ops[next].order - low;
        if gap > 1 {
            self.ops[op].order = low + (gap / 2).min(NARROW_GAP);
            return;
        }
        // Spread out the shortest run of following operations that has room for the square of its length, which
        // keeps repeated insertion at one place cheap.
        let mut run = vec![op];
        let step = loop {
            let length = run.len() as u64;
            match self.next_op(run[run.len() - 1]) {
                None => break WIDE_GAP,
                Some(next) if self.ops[next].order - low > 4 * length * length => {
                    break (self.ops[next].order - low) / (length + 1);
                }
                Some(next) => run.push(next),
            }
        };
        for (member, count) in run.into_iter().zip(1..) {
            self.ops[member].order = low + count * step;
        }
    }

    /// Whether `first` comes before `second`, which is in the same block.
    pub fn is_before(&self, first: Op, second: Op) -> bool {
        debug_assert_eq!(self.parent_block(first), self.parent_block(second));
        self.ops[first].order < self.ops[second].order
    }

    pub fn parent_block(&self, op: Op) -> Option<Block> {
        self.ops[op].links.parent.expand()
    }

    pub fn parent_region(&self, block: Block) -> Option<Region> {
        self.blocks[block].links.parent.expand()
    }

    pub fn region_owner(&self, region: Region) -> Option<Op> {
        self.regions[region].parent
    }

    pub fn block_owner(&self, block: Block) -> Option<Op> {
        self.region_owner(self.parent_region(block)?)
    }

    pub fn parent_op(&self, op: Op) -> Option<Op> {
        self.block_owner(self.parent_block(op)?)
    }

    pub fn next_op(&self, op: Op) -> Option<Op> {
        self.ops[op].links.next.expand()
    }

    pub fn previous_op(&self, op: Op) -> Option<Op> {
        self.ops[op].links.previous.expand()
    }

    pub fn first_op(&self, block: Block) -> Option<Op> {
        self.blocks[block].ops.first.expand()
    }

    pub fn last_op(&self, block: Block) -> Option<Op> {
        self.blocks[block].ops.last.expand()
    }

    /// The last operation of a block that is known to have one.
    pub fn terminator(&self, block: Block) -> Op {
        self.last_op(block).expect("the block ends in a terminator")
    }

    pub fn ops(&self, block: Block) -> impl Iterator<Item = Op> {
        successors(self.first_op(block), |&op| self.next_op(op))
    }

    /// The operations that follow `op` in its block.
    pub fn ops_after(&self, op: Op) -> impl Iterator<Item = Op> {
        successors(self.next_op(op), |&op| self.next_op(op))
    }

    /// The operations that precede `op` in its block, nearest first.
    pub fn ops_before(&self, op: Op) -> impl Iterator<Item = Op> {
        successors(self.previous_op(op), |&op| self.previous_op(op))
    }

    /// The operations of a block but its last.
    pub fn ops_before_terminator(&self, block: Block) -> impl Iterator<Item = Op> {
        self.ops(block).filter(|&op| self.next_op(op).is_some())
    }

    pub fn entry_block(&self, region: Region) -> Option<Block> {
        self.regions[region].blocks.first.expand()
    }

    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].links.next.expand()
    }

    pub fn blocks(&self, region: Region) -> impl Iterator<Item = Block> {
        successors(self.entry_block(region), |&block| self.next_block(block))
    }
}
