//! The loops that branches make of a function's blocks, and the ways forward between those.
//!
//! A branch *back* goes to a block that dominates it. Whatever is used after that was defined before the loop, or is
//! defined anew, if only as an argument. So only the ways forward lead from a write to a read of the old tensor.

use std::ops::Range;

use loopwright_ir::{Block, Dominance, Module, Op, Use};
use rustc_hash::{FxHashMap, FxHashSet};

use super::order::ordered_blocks;

/// A search that has seen more blocks than this takes its goal to be reachable.
const MOST_SEARCHED: usize = 256;

/// A block's place in an order in which only the branches back go to earlier ones.
pub(super) type Number = usize;

pub(super) struct Flow {
    numbers: FxHashMap<Block, Number>,
    /// The place of each block's first operation.
    starts: Vec<usize>,
    forward: Vec<Vec<Number>>,
    /// For each block, the header of the innermost loop that holds it; for each header, that of the next loop out. The
    /// entry stands for the function.
    innermost: Vec<Number>,
    outer: FxHashMap<Number, Number>,
}

impl Flow {
    /// `None` if the function has just one block, or a cycle with two entrances.
    pub(super) fn of(module: &Module, function: Op, places: &FxHashMap<Op, Range<usize>>) -> Option<Self> {
        let blocks = Some(ordered_blocks(module, function)).filter(|blocks| blocks.len() > 1)?;
        let (dominance, count) = (Dominance::new(module, function), blocks.len());
        let numbers: FxHashMap<Block, Number> = blocks.iter().copied().zip(0..).collect();
        let [mut forward, mut earlier, mut latches] = [(); 3].map(|()| vec![Vec::new(); count]);
        for (from, &block) in blocks.iter().enumerate() {
            for target in module.successors(module.last_op(block)?) {
                let to = numbers[target];
                if from < to {
                    forward[from].push(to);
                    earlier[to].push(from);
                } else if dominance.block_dominates(*target, block) {
                    latches[to].push(from);
                } else {
                    return None;
                }
            }
        }
        // Inner loops come first, and each then counts as its header alone.
        let (mut innermost, mut outer) = (vec![0; count], FxHashMap::default());
        for (header, mut pending) in latches.into_iter().enumerate().rev().filter(|(_, own)| !own.is_empty()) {
            innermost[header] = header;
            while let Some(block) = pending.pop() {
                let headers = std::iter::successors(Some(innermost[block]), |each| outer.get(each).copied());
                match headers.last().expect("it has a first") {
                    0 => {
                        innermost[block] = header;
                        pending.extend(&earlier[block]);
                    }
                    inner if inner != header => {
                        outer.insert(inner, header);
                        pending.extend(&earlier[inner]);
                    }
                    _ => {}
                }
            }
        }
        let start = |&block: &Block| Some(places[&module.ops(block).next()?].start);
        Some(Self { starts: blocks.iter().map(start).collect::<Option<_>>()?, numbers, forward, innermost, outer })
    }

    /// The block that holds the operation at this place.
    pub(super) fn block_at(&self, place: usize) -> Number {
        self.starts.partition_point(|&start| start <= place).saturating_sub(1)
    }

    /// The header of the innermost loop around a block, or 0.
    pub(super) fn header(&self, block: Number) -> Number {
        self.innermost[block]
    }

    /// Whether the loop of `header` is that of `inner`, or holds it.
    pub(super) fn holds(&self, header: Number, inner: Number) -> bool {
        header == 0 || self.loops_around(inner).any(|each| each == header)
    }

    /// The headers of the loops that hold a block, from the innermost out.
    pub(super) fn loops_around(&self, block: Number) -> impl Iterator<Item = Number> {
        let innermost = Some(self.innermost[block]).filter(|&header| header != 0);
        std::iter::successors(innermost, |each| self.outer.get(each).copied())
    }

    /// The block that a branch between the function's blocks sends `operand` to, and the number of that edge.
    pub(super) fn target(&self, module: &Module, operand: Use) -> Option<(Number, usize)> {
        let (branch, targets) = (module.def(operand.op)?.branch?, module.successors(operand.op));
        let sends = |&edge: &usize| (branch.operands)(module, operand.op, edge).contains(&(operand.index as usize));
        let edge = (0..targets.len()).find(sends)?;
        Some((*self.numbers.get(&targets[edge])?, edge))
    }

    /// Whether the two are one block, or branches forward may lead from the first to the second.
    pub(super) fn reaches(&self, from: Number, to: Number) -> bool {
        let (mut pending, mut seen) = (vec![from], FxHashSet::default());
        while let Some(block) = pending.pop() {
            if block == to || seen.len() > MOST_SEARCHED {
                return true;
            }
            pending.extend(self.forward[block].iter().filter(|&&next| next <= to && seen.insert(next)));
        }
        false
    }
}
