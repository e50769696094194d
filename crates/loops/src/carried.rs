//! The values that loops carry and branches return: what they depend on, and how to add and remove them.

use loopwright_analysis::may_write;
use loopwright_dialects::{func, llvm, scf};
use loopwright_ir::{Block, Builder, Module, Op, OpView, Traits, Type, Value};
use rustc_hash::FxHashSet;

/// `roots` and all the values that decide them, through operands and through the control of loops and branches.
pub fn slice(module: &Module, roots: impl IntoIterator<Item = Value>) -> FxHashSet<Value> {
    let (mut found, mut pending) = (FxHashSet::default(), Vec::from_iter(roots));
    while let Some(value) = pending.pop() {
        if !found.insert(value) {
            continue;
        }
        let Some(op) = module.value_owner(value) else {
            continue;
        };
        pending.extend(control(module, op));
        let flows = module.def(op).and_then(|def| def.region_flow).map(|flows| flows(module, op)).unwrap_or_default();
        for flow in flows {
            let position = flow.receivers.iter().position(|&receiver| receiver == value);
            pending.extend(position.map(|position| module.operands(flow.sender)[flow.operands.start + position]));
        }
    }
    found
}

/// Whether any of `values` depends on what memory holds.
pub fn reads_memory(module: &Module, values: impl IntoIterator<Item = Value>) -> bool {
    slice(module, values).into_iter().any(|value| module.defined_by::<llvm::Load>(value).is_some())
}

/// The operands of `op`, without those that it only passes on; for a `while` loop, its condition.
pub fn control(module: &Module, op: Op) -> Vec<Value> {
    if let Some(while_op) = module.cast::<scf::While>(op) {
        return vec![while_op.condition(module).condition(module)];
    }
    let passed = module.cast::<scf::For>(op).map_or(0, |for_op| for_op.inits(module).len());
    module.operands(op)[..module.operands(op).len() - passed].to_vec()
}

/// Erases all that no write depends on, also values that only feed each other around loops.
pub fn remove_unneeded(module: &mut Module, function: func::Func) {
    let ops = module.descendants(function.op());
    let writes = ops.iter().filter(|&&op| module.regions(op).is_empty() && may_write(module, op));
    let kept: FxHashSet<Op> = writes.flat_map(|&op| module.ancestors(op)).collect();
    let needed = slice(module, kept.iter().flat_map(|&op| control(module, op)));
    for &op in &ops[1..] {
        let is_needed = kept.contains(&op) || module.results(op).iter().any(|result| needed.contains(result));
        if !is_needed && !module.is_erased(op) && !module.has(op, Traits::TERMINATOR) {
            module.erase_op(op);
        }
    }
    for op in ops.into_iter().skip(1).rev() {
        if !module.is_erased(op) && !module.regions(op).is_empty() {
            trim(module, op, &needed);
        }
    }
}

fn trim(module: &mut Module, op: Op, needed: &FxHashSet<Value>) {
    let flags = |values: &[Value]| values.iter().map(|value| needed.contains(value)).collect::<Vec<_>>();
    let blocks: Vec<Block> = module.child_blocks(op).collect();
    let mut results = flags(module.results(op));
    // The results of a loop stand for the last arguments of its body.
    if module.cast::<scf::If>(op).is_none() {
        let arguments = flags(module.arguments(blocks[blocks.len() - 1]));
        results.iter_mut().rev().zip(arguments.into_iter().rev()).for_each(|(result, argument)| *result |= argument);
    }
    let is_while = module.cast::<scf::While>(op).is_some();
    let inits = if is_while { flags(module.arguments(blocks[0])) } else { results.clone() };
    if !inits.contains(&false) && !results.contains(&false) {
        return;
    }
    let is_kept = |position: usize, count: usize, last: &[bool]| {
        (position + last.len()).checked_sub(count).is_none_or(|position| last[position])
    };
    let filtered = |values: &[Value], last: &[bool]| -> Vec<_> {
        (0..values.len()).filter(|&position| is_kept(position, values.len(), last)).map(|at| values[at]).collect()
    };
    for (number, &block) in blocks.iter().enumerate() {
        let (received, sent) = if number == 0 { (&inits, &results) } else { (&results, &inits) };
        let (end, count) = (module.terminator(block), module.arguments(block).len());
        module.set_operands(end, &filtered(module.operands(end), sent));
        if count > 0 {
            module.retain_arguments(block, |position| is_kept(position, count, received));
        }
    }
    let operands = filtered(module.operands(op), if module.cast::<scf::If>(op).is_some() { &[] } else { &inits });
    rebuild(module, op, &operands, &filtered(module.results(op), &results), &[]);
}

/// Replaces `op` by one with the same regions. Its results stand for `kept`, and then have the `added` types.
pub fn rebuild(module: &mut Module, op: Op, operands: &[Value], kept: &[Value], added: &[Type]) -> Op {
    let mut state = module.state_of(op);
    state.operands = operands.into();
    state.result_types = module.types(kept).into_iter().chain(added.iter().copied()).collect();
    state.regions = module.regions(op).into();
    let new = Builder::before(module, op).create(state);
    for (&old, new) in kept.iter().zip(module.results(new).to_vec()) {
        module.replace_uses(old, new);
    }
    module.erase_op(op);
    new
}
