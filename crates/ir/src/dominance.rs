//! Dominance: which blocks, operations and values lie on every path to another.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{Block, DominatorTree, Module, Op, Region, Traits, Value, ValueDef, Walk};

/// The dominator trees of the regions under one operation. It stays true until their branches or blocks change.
#[derive(Clone, Default)]
pub struct Dominance {
    /// The blocks of regions that have several; `None` if the entry does not reach them.
    nodes: FxHashMap<Block, Option<Node>>,
}

#[derive(Clone)]
struct Node {
    dominator: Option<Block>,
    children: Vec<Block>,
    /// As in [`DominatorTree::spans`].
    span: Range<usize>,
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
            (Some(first), Some(second)) => first.span.contains(&second.span.start),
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
        if module.entry_block(region).and_then(|entry| module.next_block(entry)).is_none() {
            return;
        }
        let blocks: Vec<Block> = module.blocks(region).collect();
        let numbers: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
        let successors = |&block: &Block| {
            let targets = module.last_op(block).map_or(&[][..], |last| module.successors(last));
            targets.iter().filter_map(|target| numbers.get(target).copied()).collect()
        };
        let DominatorTree { reached, parents, spans } =
            DominatorTree::of(&Vec::from_iter(blocks.iter().map(successors)));
        let mut nodes: Vec<Option<Node>> = vec![None; blocks.len()];
        for number in reached {
            // The entry is its own parent, but has no node yet.
            let parent = nodes[parents[number]].as_mut();
            let dominator = parent.is_some().then_some(blocks[parents[number]]);
            parent.into_iter().for_each(|parent| parent.children.push(blocks[number]));
            nodes[number] = Some(Node { dominator, children: Vec::new(), span: spans[number].clone() });
        }
        self.nodes.extend(blocks.into_iter().zip(nodes));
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
