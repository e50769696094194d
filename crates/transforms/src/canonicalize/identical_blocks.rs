//! Merges blocks that do the same to different values, by passing those values as arguments.

use loopwright_dialects::KnownOp;
use loopwright_ir::{Attributes, Block, Module, Op, OpName, Region, Type, Use, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::dead_code::drop_arguments;
use super::edges::{edges, is_branch, set_edges};

pub(super) fn merge(module: &mut Module, root: Op) -> bool {
    let ops = module.descendants(root);
    let blocks: Vec<Block> = ops.iter().flat_map(|&op| module.child_blocks(op)).collect();
    let mut group_numbers = FxHashMap::default();
    let mut groups: Vec<Vec<Block>> = Vec::new();
    for block in blocks {
        if let Some(shape) = Shape::of(module, block) {
            let number = *group_numbers.entry(shape).or_insert(groups.len());
            groups.resize(groups.len().max(number + 1), Vec::new());
            groups[number].push(block);
        }
    }
    let mut changed = false;
    let mut disturbed = FxHashSet::default();
    for group in groups.iter().filter(|group| group.len() > 1) {
        // A merge edits the branches into its blocks, and so the shapes of the blocks that hold those.
        if group.iter().all(|block| !disturbed.contains(block)) {
            let branches = group.iter().flat_map(|&block| module.incoming(block));
            disturbed.extend(branches.filter_map(|&branch| module.parent_block(branch)));
            changed |= merge_group(module, group);
        }
    }
    changed | drop_uniform_arguments(module, root)
}

/// All about a block but which values from outside it uses.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    region: Option<Region>,
    arguments: Vec<Type>,
    ops: Vec<(OpName, Attributes, Vec<Operand>, Vec<Type>)>,
    successors: Vec<Block>,
}

#[derive(PartialEq, Eq, Hash)]
enum Operand {
    /// Defined in the block, and numbered in the order of the text.
    Local(usize),
    Outside(Type),
}

impl Shape {
    /// `None` if the block must stay apart.
    fn of(module: &Module, block: Block) -> Option<Self> {
        let incoming = module.incoming(block);
        if incoming.is_empty() || !incoming.iter().all(|&op| is_branch(module, op)) {
            return None;
        }
        let defined = module.arguments(block).iter().chain(module.ops(block).flat_map(|op| module.results(op)));
        let locals: FxHashMap<Value, usize> = defined.copied().zip(0..).collect();
        if locals.keys().flat_map(|&value| module.uses(value)).any(|each| module.parent_block(each.op) != Some(block)) {
            return None;
        }
        let operand =
            |value: &Value| locals.get(value).map_or(Operand::Outside(module.ty(*value)), |&n| Operand::Local(n));
        let describe = |op: Op| {
            // An affine operation may not accept an argument where it accepted a constant or an induction variable.
            let is_plain = !matches!(KnownOp::of(module, op)?, KnownOp::Affine(_)) && module.regions(op).is_empty();
            let operands = module.operands(op).iter().map(operand).collect();
            is_plain
                .then(|| (module.name(op), module.attributes(op).clone(), operands, module.types(module.results(op))))
        };
        Some(Self {
            region: module.parent_region(block),
            arguments: module.types(module.arguments(block)),
            ops: module.ops(block).map(describe).collect::<Option<_>>()?,
            successors: module.successors(module.last_op(block)?).to_vec(),
        })
    }
}

/// Leads all edges into `group` to its first block.
fn merge_group(module: &mut Module, group: &[Block]) -> bool {
    let leader = group[0];
    let operands = |block| module.ops(block).flat_map(|op| module.operands(op)).copied().collect::<Vec<Value>>();
    let operands: Vec<Vec<Value>> = group.iter().map(|&block| operands(block)).collect();
    let uses =
        module.ops(leader).flat_map(|op| (0..module.operands(op).len() as u32).map(move |index| Use { op, index }));

    // One new argument for each distinct way that an operand varies over the group.
    let mut columns: FxHashMap<Vec<Value>, usize> = FxHashMap::default();
    let mut extra: FxHashMap<Block, Vec<Value>> = group.iter().map(|&block| (block, Vec::new())).collect();
    let mut varying = Vec::new();
    for (position, each) in uses.enumerate() {
        let column: Vec<Value> = operands.iter().map(|operands| operands[position]).collect();
        if module.defining_block(column[0]) == Some(leader) || column.iter().all(|&value| value == column[0]) {
            continue;
        }
        let next = columns.len();
        let number = *columns.entry(column.clone()).or_insert(next);
        if number == next {
            group.iter().zip(column).for_each(|(block, value)| extra.entry(*block).or_default().push(value));
        }
        varying.push((each, number));
    }

    let mut seen = FxHashSet::default();
    let mut branches: Vec<Op> = group.iter().flat_map(|&block| module.incoming(block)).copied().collect();
    branches.retain(|&branch| seen.insert(branch));
    if branches.iter().any(|&branch| module.parent_block(branch).is_some_and(|block| extra.contains_key(&block))) {
        return false;
    }
    let types = module.types(&extra[&leader]);
    let arguments: Vec<Value> = types.into_iter().map(|ty| module.add_argument(leader, ty)).collect();
    varying.into_iter().for_each(|(each, number)| module.set_operand(each, arguments[number]));
    for branch in branches {
        let mut edges = edges(module, branch);
        for edge in &mut edges {
            if let Some(values) = extra.get(&edge.target) {
                edge.arguments.extend(values);
                edge.target = leader;
            }
        }
        set_edges(module, branch, &edges);
    }
    group[1..].iter().for_each(|&block| module.erase_block(block));
    true
}

/// Replaces each argument that all edges give the same value.
fn drop_uniform_arguments(module: &mut Module, root: Op) -> bool {
    let ops = module.descendants(root);
    let mut arguments = Vec::new();
    // For each argument, what is passed to it, if that is always the same.
    let mut passed: FxHashMap<Value, Option<Value>> = FxHashMap::default();
    for &op in &ops {
        if !is_branch(module, op) {
            passed.extend(module.successors(op).iter().flat_map(|&b| module.arguments(b)).map(|&each| (each, None)));
        }
        for edge in edges(module, op) {
            for (&argument, value) in module.arguments(edge.target).iter().zip(edge.arguments) {
                arguments.push(argument);
                let only = passed.entry(argument).or_insert(Some(value));
                only.take_if(|only| *only != value);
            }
        }
    }
    let mut replaced: FxHashMap<Value, Value> = FxHashMap::default();
    for argument in arguments {
        let Some(Some(mut value)) = passed.remove(&argument) else { continue };
        while let Some(&later) = replaced.get(&value) {
            value = later;
        }
        if value != argument {
            module.replace_uses(argument, value);
            replaced.insert(argument, value);
        }
    }
    drop_arguments(module, &ops, |argument| replaced.contains_key(&argument))
}
