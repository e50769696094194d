//! Adds slots to channels, for flags and addresses.

use loopwright_dialects::func;
use loopwright_ir::{Module, Op, OpView, Type, Value};

use crate::frees::channels::{Sender, Target};
use crate::frees::program::Function;

pub fn add_receiver(module: &mut Module, target: Target, ty: Type) -> Value {
    match target {
        Target::Block(block) => module.add_argument(block, ty),
        Target::Results(op) => module.add_result(op, ty),
    }
}

/// Makes `sender` pass `flags` behind what it passes already.
pub fn add_operands(module: &mut Module, Sender { op, successor, .. }: Sender, flags: &[Value]) {
    let def = module.def(op).expect("only known operations send");
    if let Some((edge, branch)) = successor.zip(def.branch) {
        let passed = [&module.operands(op)[(branch.operands)(module, op, edge)], flags].concat();
        (branch.set_operands)(module, op, edge, &passed);
    } else {
        let last = def.operands.len() - 1;
        module.set_operand_group(op, last, &[module.operand_group(op, last), flags].concat());
    }
}

/// Removes what `branch` passes along one edge, and returns it.
pub fn take_passed(module: &mut Module, branch: Op, edge: usize) -> Vec<Value> {
    let Some(interface) = module.def(branch).and_then(|def| def.branch) else { return Vec::new() };
    let passed = module.operands(branch)[(interface.operands)(module, branch, edge)].to_vec();
    (interface.set_operands)(module, branch, edge, &[]);
    passed
}

/// Records in the type of `function` that it has further flags among its arguments and its results.
pub fn declare(module: &mut Module, function: &Function, arguments: usize, results: usize) {
    function.view.extend_type(module, &vec![Type::i1(); arguments], &vec![Type::i1(); results]);
    for call in &function.calls {
        func::extend_dictionaries(module, call.op(), arguments, results);
    }
}
