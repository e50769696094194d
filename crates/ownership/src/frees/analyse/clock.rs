//! A clock that ticks at each allocation, in the order of the code.
//!
//! Putting off a free costs no memory while the clock stands still. Only choices between two right placements use it.

use loopwright_analysis::blocks_in_cycles;
use loopwright_ir::{Block, Module, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::operations::{allocates, repeats_regions};
use crate::frees::channels::Target;

pub type Time = u32;

#[derive(Clone, Copy)]
struct Span {
    start: Time,
    end: Time,
}

pub struct Clock {
    spans: FxHashMap<Op, Span>,
    /// The operations that may run their regions more than once.
    loops: FxHashSet<Op>,
    /// For a block that several may branch to, the time at the end of its immediate dominator.
    forks: FxHashMap<Block, Time>,
    /// For a block on a cycle of branches, the time when the last cycle of its region ends.
    cycles: FxHashMap<Block, Time>,
}

pub(super) fn may_allocate(context: Context, op: Op) -> bool {
    let module = context.module;
    let is_call = module.def(op).is_some_and(|def| def.call.is_some());
    let gives_buffer = || module.results(op).iter().any(|&result| module.ty(result).is_memref());
    allocates(module, op)
        || is_call && context.callee(op).is_none() && gives_buffer()
        || context.possible_callees(op).any(|summary| summary.allocates)
}

impl Clock {
    pub(super) fn new(context: Context, ops: &[Op]) -> Self {
        let (module, mut spans, mut now) = (context.module, FxHashMap::default(), 0);
        for &op in ops {
            let start = now;
            now += Time::from(may_allocate(context, op));
            spans.insert(op, Span { start, end: now });
        }
        for &op in ops.iter().rev() {
            let end = spans[&op].end;
            if let Some(outer) = module.parent_op(op).and_then(|outer| spans.get_mut(&outer)) {
                outer.end = outer.end.max(end);
            }
        }
        let loops = ops.iter().copied().filter(|&op| repeats_regions(module, op)).collect();
        let mut clock = Self { spans, loops, forks: FxHashMap::default(), cycles: FxHashMap::default() };
        let mut regions = FxHashSet::<Region>::default();
        for &branch in ops.iter().filter(|&&op| !module.successors(op).is_empty()) {
            let (block, end) = (module.parent_block(branch).expect("it is in a block"), clock.spans[&branch].end);
            clock.forks.extend(context.program.dominance.children(block).iter().map(|&child| (child, end)));
            if let Some(region) = module.parent_region(block).filter(|&region| regions.insert(region)) {
                let blocks = blocks_in_cycles(module, region);
                let ends = blocks.iter().filter_map(|&block| clock.spans.get(&module.terminator(block)));
                let last = ends.map(|span| span.end).max().unwrap_or_default();
                clock.cycles.extend(blocks.into_iter().map(|block| (block, last)));
            }
        }
        clock
    }

    /// Whether `op` or something in it may allocate.
    pub fn ticks_in(&self, op: Op) -> bool {
        self.spans[&op].start != self.spans[&op].end
    }

    /// When the paths part that meet again at `target`.
    pub fn fork(&self, module: &Module, target: Target) -> Time {
        match target {
            Target::Results(op) => self.spans[&op].start,
            Target::Block(block) => match self.forks.get(&block) {
                Some(&time) => time,
                None => module.block_owner(block).map_or(0, |owner| self.spans[&owner].start),
            },
        }
    }

    /// Until when `user` keeps `value` alive: in a loop, that is to the end of the loop.
    pub fn needs(&self, module: &Module, user: Op, value: Value) -> Time {
        let (home, mut time) = (module.defining_block(value), self.spans[&user].end);
        for op in module.ancestors(user) {
            if self.loops.contains(&op) {
                time = time.max(self.spans[&op].end);
            }
            let Some(block) = module.parent_block(op).filter(|&block| Some(block) != home) else { break };
            time = time.max(self.cycles.get(&block).copied().unwrap_or_default());
            if module.parent_region(block) == home.and_then(|home| module.parent_region(home)) {
                break;
            }
        }
        time
    }
}
