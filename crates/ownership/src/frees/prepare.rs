//! Rewrites the few forms that flags cannot travel through, or that do two things at once.

use loopwright_dialects::{bufferization, cf, func, scf};
use loopwright_ir::{Builder, Module, Op, OpView};
use loopwright_transforms::make_loop_sequential;

pub fn prepare(module: &mut Module, root: Op) {
    for op in module.descendants(root) {
        if module.is_erased(op) {
            continue;
        }
        let has_buffers = module.results(op).iter().any(|&result| module.ty(result).is_memref());
        // Each region of an `scf.reduce` combines one value, so a memref cannot take a flag along.
        if let Some(parallel) = module.cast::<scf::Parallel>(op).filter(|_| has_buffers) {
            make_loop_sequential(module, parallel);
        } else if let Some(dealloc) = module.cast(op) {
            separate_results(module, dealloc);
        } else if let Some(call) = module.cast(op) {
            call_directly(module, call);
        } else if module.def(op).is_none_or(|def| def.branch.is_none()) && !module.successors(op).is_empty() {
            separate_unknown_edges(module, op);
        }
    }
}

/// Has a copy that retains everything give the results of `dealloc`, so that they outlive the loss of its frees.
fn separate_results(module: &mut Module, dealloc: bufferization::Dealloc) {
    let results = dealloc.updated_conditions(module).to_vec();
    if dealloc.frees_nothing(module) || results.iter().all(|&result| module.uses(result).is_empty()) {
        return;
    }
    let (memrefs, conditions): (Vec<_>, Vec<_>) = dealloc.entries(module).unzip();
    let retained = [dealloc.retained(module), &memrefs].concat();
    let query =
        bufferization::Dealloc::build(&mut Builder::before(module, dealloc.op()), &memrefs, &conditions, &retained);
    for (old, new) in results.into_iter().zip(query.updated_conditions(module).to_vec()) {
        module.replace_uses(old, new);
    }
}

/// A call by name gets flags in place of copies, and can hand over its arguments.
fn call_directly(module: &mut Module, call: func::CallIndirect) {
    let Some(constant) = module.defined_by::<func::Constant>(call.callee(module)) else { return };
    let (name, arguments) = (constant.function(module).to_vec(), call.arguments(module).to_vec());
    let types = module.types(call.results(module));
    let direct = func::Call::build(&mut Builder::before(module, call.op()), &name, &arguments, &types);
    let results = direct.results(module).to_vec();
    module.replace_op(call.op(), &results);
    if module.uses(constant.result(module)).is_empty() {
        module.erase_op(constant.op());
    }
}

/// Leads each edge of an unknown branch through a block of its own, so that its target can be given more arguments.
fn separate_unknown_edges(module: &mut Module, branch: Op) {
    let mut successors = module.successors(branch).to_vec();
    for target in &mut successors {
        if module.incoming(*target).len() == 1 || module.arguments(*target).is_empty() {
            continue;
        }
        let between = module.create_block(&module.types(module.arguments(*target)));
        module.insert_block(between, module.parent_region(*target).expect("a target is in a region"), Some(*target));
        let (arguments, location) = (module.arguments(between).to_vec(), module.location(branch).clone());
        cf::Br::build(&mut Builder::at_end(module, between, location), *target, &arguments);
        *target = between;
    }
    module.set_successors(branch, &successors);
}
