//! Dominance: which blocks, operations and values lie on every path to another.

use rustc_hash::FxHashMap;

use crate::{Block, Module, Op, Region, Traits, Value, ValueDef, Walk};

/// The dominator trees of the regions under one operation. It stays true until their branches or blocks change.
#[derive(Clone, Default)]
pub struct Dominance {
    /// The blocks of regions that have several; `None` if the entry does not reach them.
    nodes: FxHashMap<Block, Option<Node>>,
}

#[derive(Clone, Default)]
struct Node {
    dominator: Option<Block>,
    children: Vec<Block>,
    /// The blocks that it dominates have the `size` numbers from `first` on.
    first: usize,
    size: usize,
}

impl Dominance {
    pub fn new(module: &Module, root: Op) -> Self {
        let mut dominance = Self::default();
        module.walk(root, |op| {
            module.regions(op).iter().for_each(|&region| dominance.add_region(module, region));
            Walk::Enter
        });
        dominance
    }

    /// Whether the entry of its region reaches `block`.
    pub fn is_reachable(&self, block: Block) -> bool {
        !matches!(self.nodes.get(&block), Some(None))
    }

    /// The blocks whose immediate dominator is `block`.
    pub fn children(&self, block: Block) -> &[Block] {
        self.node(block).map_or(&[], |node| &node.children)
    }

    /// `None` for the entry of a region, and for a block that is not reachable.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.node(block)?.dominator
    }

    /// For two blocks of one region. A block dominates itself, and all that are unreachable.
    pub fn block_dominates(&self, first: Block, second: Block) -> bool {
        match (self.node(first), self.node(second)) {
            (Some(first), Some(second)) => (first.first..first.first + first.size).contains(&second.first),
            _ => first == second || !self.is_reachable(second),
        }
    }

    /// Whether `user` may use `value`.
    pub fn value_dominates(&self, module: &Module, value: Value, user: Op) -> bool {
        match module.value_def(value) {
            ValueDef::Result(op, _) => self.op_dominates(module, op, user),
            ValueDef::Argument(block, _) => {
                ancestor_beside(module, user, block).is_some_and(|(_, other)| self.block_dominates(block, other))
            }
        }
    }

    /// Whether `first` has finished whenever `second` starts, so that `second` may use its results.
    pub fn op_dominates(&self, module: &Module, first: Op, second: Op) -> bool {
        let Some(block) = module.parent_block(first) else { return false };
        let Some((second, other)) = ancestor_beside(module, second, block) else { return false };
        if block == other {
            module.is_before(first, second) || is_graph(module, block)
        } else {
            self.block_dominates(block, other)
        }
    }

    fn node(&self, block: Block) -> Option<&Node> {
        self.nodes.get(&block)?.as_ref()
    }

    pub(crate) fn add_region(&mut self, module: &Module, region: Region) {
        let Some(entry) = module.entry_block(region).filter(|&entry| module.next_block(entry).is_some()) else {
            return;
        };
        let search = Search::new(module, entry);
        let (blocks, dominators) = (&search.blocks, search.immediate_dominators(module));
        let mut nodes = vec![Node { size: 1, ..Node::default() }; blocks.len()];
        for number in (1..blocks.len()).rev() {
            nodes[dominators[number]].size += nodes[number].size;
        }
        let mut next_free = vec![1; blocks.len()];
        for (number, &dominator) in dominators.iter().enumerate().skip(1) {
            nodes[number].first = next_free[dominator];
            nodes[number].dominator = Some(blocks[dominator]);
            nodes[dominator].children.push(blocks[number]);
            next_free[number] = next_free[dominator] + 1;
            next_free[dominator] += nodes[number].size;
        }
        self.nodes.extend(module.blocks(region).map(|block| (block, None)));
        self.nodes.extend(blocks.iter().copied().zip(nodes.into_iter().map(Some)));
    }
}

/// `op` or the ancestor of it that is in the same region as `block`, and its block.
fn ancestor_beside(module: &Module, op: Op, block: Block) -> Option<(Op, Block)> {
    let region = module.parent_region(block);
    let mut places = module.ancestors(op).filter_map(|op| Some((op, module.parent_block(op)?)));
    places.find(|&(_, other)| module.parent_region(other) == region)
}

/// Whether order means nothing in `block`. That is taken to be so in the only block of an unknown operation's region.
fn is_graph(module: &Module, block: Block) -> bool {
    let Some(region) = module.parent_region(block) else { return false };
    let is_alone = module.entry_block(region) == Some(block) && module.next_block(block).is_none();
    is_alone
        && module
            .region_owner(region)
            .is_some_and(|op| module.def(op).is_none() || module.has(op, Traits::GRAPH_REGIONS))
}

/// A depth-first search of a region, which numbers the blocks in the order that it finds them.
struct Search {
    blocks: Vec<Block>,
    parents: Vec<usize>,
    numbers: FxHashMap<Block, usize>,
}

impl Search {
    fn new(module: &Module, entry: Block) -> Self {
        let mut search = Self { blocks: Vec::new(), parents: Vec::new(), numbers: FxHashMap::default() };
        let mut pending = vec![(entry, 0)];
        while let Some((block, parent)) = pending.pop() {
            let number = search.blocks.len();
            if *search.numbers.entry(block).or_insert(number) == number {
                search.blocks.push(block);
                search.parents.push(parent);
                let successors = module.last_op(block).map_or(&[][..], |last| module.successors(last));
                pending.extend(successors.iter().rev().map(|&successor| (successor, number)));
            }
        }
        search
    }

    /// Lengauer and Tarjan's algorithm with path compression, which takes O(e log n) steps on any graph.
    fn immediate_dominators(&self, module: &Module) -> Vec<usize> {
        let count = self.blocks.len();
        let mut forest =
            Forest { ancestors: self.parents.clone(), best: (0..count).collect(), semi: (0..count).collect() };
        let mut dominators = vec![0; count];
        let mut buckets = vec![Vec::new(); count];
        for number in (0..count).rev() {
            for waiting in std::mem::take(&mut buckets[number]) {
                let best = forest.lowest_above(waiting, number);
                dominators[waiting] = if forest.semi[best] < number { best } else { number };
            }
            let predecessors = module.incoming(self.blocks[number]).iter();
            for &predecessor in predecessors.filter_map(|&branch| self.numbers.get(&module.parent_block(branch)?)) {
                let best = forest.lowest_above(predecessor, number);
                forest.semi[number] = forest.semi[number].min(forest.semi[best]);
            }
            buckets[forest.semi[number]].push(number);
        }
        for number in 1..count {
            if dominators[number] != forest.semi[number] {
                dominators[number] = dominators[dominators[number]];
            }
        }
        dominators
    }
}

struct Forest {
    ancestors: Vec<usize>,
    best: Vec<usize>,
    semi: Vec<usize>,
}

impl Forest {
    /// Among `start` and its ancestors with numbers above `floor`, the one with the least semidominator.
    fn lowest_above(&mut self, start: usize, floor: usize) -> usize {
        let mut path = vec![start];
        while let Some(&last) = path.last().filter(|&&last| last > floor && self.ancestors[last] > floor) {
            path.push(self.ancestors[last]);
        }
        for pair in path.windows(2).rev() {
            let (child, ancestor) = (pair[0], pair[1]);
            if self.semi[self.best[ancestor]] < self.semi[self.best[child]] {
                self.best[child] = self.best[ancestor];
            }
            self.ancestors[child] = self.ancestors[ancestor];
        }
        self.best[start]
    }
}
