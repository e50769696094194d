//! Erases the code that no local look can show to be dead: unreachable blocks, and values that only feed each other.

use loopwright_analysis::is_removable;
use loopwright_ir::{Block, Module, Op, Value, reverse_post_order};
use rustc_hash::{FxHashMap, FxHashSet};

use super::edges::{edges, is_branch, set_edges};

pub(crate) fn erase_unreachable_blocks(module: &mut Module, root: Op) -> bool {
    let mut unreachable: Vec<Block> = Vec::new();
    for region in module.descendants(root).into_iter().flat_map(|op| module.regions(op)) {
        let reached = FxHashSet::from_iter(reverse_post_order(module, *region));
        unreachable.extend(module.blocks(*region).filter(|block| !reached.contains(block)));
    }
    unreachable.iter().rev().for_each(|&block| module.erase_block(block));
    !unreachable.is_empty()
}

/// Erases the operations, and the arguments that branches fill, on which no effect or returned value depends.
pub(super) fn erase_unneeded(module: &mut Module, root: Op) -> bool {
    let needed = Needed::find(module, root);
    let ops = module.descendants(root);
    let mut changed = false;
    for &op in ops.iter().filter(|op| !needed.ops.contains(op)) {
        if !module.is_erased(op) {
            module.erase_op(op);
            changed = true;
        }
    }
    let ops = module.descendants(root);
    changed | drop_arguments(module, &ops, |argument| !needed.values.contains(&argument))
}

/// Drops the unwanted arguments of the blocks that `ops` branch to, and what is passed to them.
pub(super) fn drop_arguments(module: &mut Module, ops: &[Op], is_unwanted: impl Fn(Value) -> bool) -> bool {
    let mut shrunk = Vec::new();
    for &op in ops {
        let mut edges = edges(module, op);
        let before = shrunk.len();
        for edge in &mut edges {
            let mut arguments = module.arguments(edge.target).iter();
            edge.arguments.retain(|_| arguments.next().is_some_and(|&argument| !is_unwanted(argument)));
            if edge.arguments.len() < module.arguments(edge.target).len() {
                shrunk.push(edge.target);
            }
        }
        if shrunk.len() > before {
            set_edges(module, op, &edges);
        }
    }
    for &block in &shrunk {
        let arguments = module.arguments(block).to_vec();
        module.retain_arguments(block, |index| !is_unwanted(arguments[index]));
    }
    !shrunk.is_empty()
}

#[derive(Default)]
struct Needed {
    ops: FxHashSet<Op>,
    values: FxHashSet<Value>,
    pending_ops: Vec<Op>,
    pending_values: Vec<Value>,
    /// What branches pass to each argument that is not known to be needed.
    passed: FxHashMap<Value, Vec<Value>>,
}

impl Needed {
    fn find(module: &Module, root: Op) -> Self {
        let mut needed = Self { pending_ops: vec![root], ..Self::default() };
        loop {
            if let Some(op) = needed.pending_ops.pop() {
                needed.add_op(module, op);
            } else if let Some(value) = needed.pending_values.pop() {
                needed.add_value(module, value);
            } else {
                return needed;
            }
        }
    }

    fn add_value(&mut self, module: &Module, value: Value) {
        if self.values.insert(value) {
            self.pending_ops.extend(module.defining_op(value));
            self.pending_values.extend(self.passed.remove(&value).into_iter().flatten());
        }
    }

    fn add_op(&mut self, module: &Module, op: Op) {
        if !self.ops.insert(op) {
            return;
        }
        self.pending_ops.extend(module.children(op).filter(|&child| !is_removable(module, child)));
        let operands = module.operands(op);
        if !is_branch(module, op) {
            self.pending_values.extend(operands);
            self.pending_values.extend(module.successors(op).iter().flat_map(|&block| module.arguments(block)));
            return;
        }
        // What the branch uses more often than it passes on, it needs itself.
        let mut own_uses: FxHashMap<Value, usize> = FxHashMap::default();
        operands.iter().for_each(|&operand| *own_uses.entry(operand).or_default() += 1);
        for edge in edges(module, op) {
            for (&argument, value) in module.arguments(edge.target).iter().zip(edge.arguments) {
                own_uses.entry(value).and_modify(|count| *count -= 1);
                if self.values.contains(&argument) {
                    self.pending_values.push(value);
                } else {
                    self.passed.entry(argument).or_default().push(value);
                }
            }
        }
        self.pending_values.extend(operands.iter().filter(|operand| own_uses[operand] > 0));
    }
}
