//! The order in which control first reaches blocks: reverse post-order, where only the edge that closes a loop goes back.

use loopwright_ir::{Block, Module, Op, reverse_post_order};
use rustc_hash::FxHashMap;

pub(super) struct FlowOrder {
    /// The reachable operations inside the root, each before those in its regions.
    pub(super) ops: Vec<Op>,
    numbers: FxHashMap<Block, usize>,
}

impl FlowOrder {
    pub(super) fn new(module: &Module, root: Op) -> Self {
        let mut order = Self { ops: Vec::new(), numbers: FxHashMap::default() };
        order.add_regions(module, root);
        order
    }

    /// A block that was made after this order has no place in it, and closes no loop.
    pub(super) fn goes_back(&self, from: Block, to: Block) -> bool {
        self.numbers.get(&from).zip(self.numbers.get(&to)).is_some_and(|(from, to)| from >= to)
    }

    fn add_regions(&mut self, module: &Module, owner: Op) {
        for block in module.regions(owner).iter().flat_map(|&region| reverse_post_order(module, region)) {
            self.numbers.insert(block, self.numbers.len());
            for op in module.ops(block) {
                self.ops.push(op);
                self.add_regions(module, op);
            }
        }
    }
}
