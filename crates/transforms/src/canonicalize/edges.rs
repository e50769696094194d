//! The edges of a branch: where each leads, and what it passes.

use loopwright_dialects::cf::Switch;
use loopwright_ir::{Block, Module, Op, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Edge {
    pub(super) target: Block,
    pub(super) arguments: Vec<Value>,
}

pub(super) fn is_branch(module: &Module, op: Op) -> bool {
    module.def(op).is_some_and(|def| def.branch.is_some())
}

/// One for each successor; none if `op` is not known to be a branch.
pub(super) fn edges(module: &Module, op: Op) -> Vec<Edge> {
    let Some(branch) = module.def(op).and_then(|def| def.branch) else { return Vec::new() };
    let passed = |successor| module.operands(op)[(branch.operands)(module, op, successor)].to_vec();
    module.successors(op).iter().zip(0..).map(|(&target, index)| Edge { target, arguments: passed(index) }).collect()
}

/// Gives a branch as many edges as it has.
pub(super) fn set_edges(module: &mut Module, op: Op, edges: &[Edge]) {
    let targets: Vec<Block> = edges.iter().map(|edge| edge.target).collect();
    if targets != module.successors(op) {
        module.set_successors(op, &targets);
    }
    let passed: Vec<&[Value]> = edges.iter().map(|edge| edge.arguments.as_slice()).collect();
    // One edge at a time would take the square of the number of cases.
    if let Some(switch) = module.cast::<Switch>(op) {
        return switch.set_arguments(module, passed[0], &passed[1..]);
    }
    let branch = module.def(op).and_then(|def| def.branch).expect("only a branch has edges");
    for (index, values) in passed.into_iter().enumerate() {
        (branch.set_operands)(module, op, index, values);
    }
}
