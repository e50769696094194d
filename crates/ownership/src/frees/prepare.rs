//! Rewrites the few forms that flags cannot travel through, or that free under conditions of their own.

use loopwright_dialects::{cf, scf};
use loopwright_ir::{Builder, Diagnostic, Module, Op};
use loopwright_transforms::make_loop_sequential;

use crate::stages::lower_deallocations;

pub fn prepare(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    lower_deallocations(module, root)?;
    for op in module.descendants(root) {
        let has_buffers = module.results(op).iter().any(|&result| module.ty(result).is_memref());
        // Each region of an `scf.reduce` combines one value, so a memref cannot take a flag along.
        if let Some(parallel) = module.cast::<scf::Parallel>(op).filter(|_| has_buffers) {
            make_loop_sequential(module, parallel);
        } else if module.def(op).is_none_or(|def| def.branch.is_none()) && !module.successors(op).is_empty() {
            separate_unknown_edges(module, op);
        }
    }
    Ok(())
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
