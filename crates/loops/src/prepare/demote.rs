//! Moves the values that loops carry, and that branches with effects return, into variables.
//!
//! ```text
//! r = for i iter_args(x = a) { yield f(x) }    =>    v = a; for i { v = f(v) }; r = v
//! ```
//!
//! The model then sees them as it sees any other memory.

use loopwright_analysis::may_write;
use loopwright_dialects::{memref, scf};
use loopwright_ir::{Block, Builder, Module, Op, OpView, Value};
use rustc_hash::FxHashSet;

use crate::Obstacle;
use crate::region::is_loop;
use crate::rewrite::{is_number, new_scalar};

pub(super) fn demote(module: &mut Module, root: Op) -> Result<(), Obstacle> {
    let mut carried = FxHashSet::default();
    for op in module.descendants(root) {
        let holds_loop = || module.descendants(op).iter().any(|&inner| is_loop(module, inner));
        let for_op = module.cast::<scf::For>(op);
        let is_wanted =
            for_op.is_some() || module.cast::<scf::If>(op).is_some() && (may_write(module, op) || holds_loop());
        if module.is_erased(op) || module.results(op).is_empty() || !is_wanted {
            continue;
        }
        if let Some(ty) = module.types(module.results(op)).into_iter().find(|&ty| !is_number(ty)) {
            return Err(Obstacle::new(format!("it carries a value of type {ty}")).at(module, op));
        }
        let variables = match for_op {
            Some(for_op) => carry_in_variables(module, for_op, &mut carried),
            None => module
                .types(module.results(op))
                .into_iter()
                .map(|ty| new_scalar(&mut Builder::before(module, op), ty))
                .collect(),
        };
        for block in module.child_blocks(op).collect::<Vec<_>>() {
            store_yielded(module, block, &variables);
        }
        load_results(module, op, &variables);
    }
    Ok(())
}

/// Sets the variables before the loop, and reads them at the top of its body.
fn carry_in_variables(module: &mut Module, for_op: scf::For, carried: &mut FxHashSet<Value>) -> Vec<Value> {
    let mut variables = Vec::new();
    for position in 0..for_op.inits(module).len() {
        let (init, argument) = (for_op.inits(module)[position], for_op.iter_args(module)[position]);
        let variable = match handed_through(module, for_op, position).filter(|(variable, _)| carried.contains(variable))
        {
            Some((variable, store)) => {
                module.erase_op(store);
                variable
            }
            None => {
                let builder = &mut Builder::before(module, for_op.op());
                let variable = new_scalar(builder, builder.ty(init));
                builder.copy_value_name(argument, variable);
                memref::Store::build(builder, init, variable, &[]);
                variable
            }
        };
        let top = &mut Builder::at_start(module, for_op.body(module), module.location(for_op.op()).clone());
        let current = memref::Load::build(top, variable, &[]);
        module.replace_uses(argument, current);
        carried.insert(variable);
        variables.push(variable);
    }
    module.retain_arguments(for_op.body(module), |position| position == 0);
    variables
}

/// The variable of the loop around, with the store to it, if this loop alone takes its value and gives the next.
fn handed_through(module: &Module, for_op: scf::For, position: usize) -> Option<(Value, Op)> {
    let (init, result) = (for_op.inits(module)[position], for_op.results(module)[position]);
    let (load, &[_], &[only_use]) = (module.defined_by::<memref::Load>(init)?, module.uses(init), module.uses(result))
    else {
        return None;
    };
    let store = module.cast::<memref::Store>(only_use.op)?;
    let is_beside = |op: Op| module.parent_block(op) == module.parent_block(for_op.op());
    (load.memref(module) == store.memref(module) && is_beside(load.op()) && is_beside(store.op()))
        .then(|| (load.memref(module), store.op()))
}

fn store_yielded(module: &mut Module, block: Block, variables: &[Value]) {
    let end = module.terminator(block);
    for (value, &variable) in module.operands(end).to_vec().into_iter().zip(variables) {
        memref::Store::build(&mut Builder::before(module, end), value, variable, &[]);
    }
    module.set_operands(end, &[]);
}

/// Replaces `op` by one without results, followed by loads.
fn load_results(module: &mut Module, op: Op, variables: &[Value]) {
    let mut state = module.state_of(op);
    state.operands.truncate(state.operands.len() - module.cast::<scf::For>(op).map_or(0, |_| variables.len()));
    state.result_types.clear();
    state.regions = module.regions(op).into();
    let builder = &mut Builder::before(module, op);
    builder.create(state);
    let results: Vec<_> = variables.iter().map(|&variable| memref::Load::build(builder, variable, &[])).collect();
    module.replace_op(op, &results);
}
