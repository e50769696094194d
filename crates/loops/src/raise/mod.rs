//! Brings a function as a front end writes it, with variables in memory and `scf.while` loops, into counted loops.
//!
//! What must be computed before the loops moves to a [`Wrapper`], and reaches them as more arguments. Loads and stores
//! through pointers remain: `prepare` makes them accesses to memrefs.

mod bounds;
mod counted;
mod entry_tests;
mod errno;
mod exit_test;
mod increment;
mod inductions;
mod last_values;
mod lift;
mod linear;
mod local_arrays;
mod pointers;
mod reach;
mod reload;
mod screen;
mod tables;
mod variables;
mod wrapper;

use loopwright_dialects::{func, llvm, lw, scf};
use loopwright_ir::{Module, OpView};
use loopwright_transforms::{CanonicalizeOptions, canonicalize, cse};

pub use screen::screen_operations;
pub use wrapper::Wrapper;

use crate::region::MAX_OPS;
use crate::{Obstacle, Options, carried, contract};

/// Returns the function, if one is needed, that sets the variables whose last values follow from the sizes alone.
pub fn raise(module: &mut Module, wrapper: &mut Wrapper, options: &Options) -> Result<Option<func::Func>, Obstacle> {
    let source = wrapper.source;
    errno::pin_calls(module, source);
    let exits = variables::promote(module, wrapper);
    simplify(module, source)?;
    lift::count_loops(module, wrapper)?;
    simplify(module, source)?;
    if lw::take_optimised(module, source.op()) {
        // A branch around a loop may hold its first load, which is needed only until that is moved into the loop.
        for undo in [entry_tests::remove, reload::reload, entry_tests::remove] {
            undo(module, source);
            simplify(module, source)?;
        }
    }
    if !wrapper.tables.is_empty() {
        tables::unroll_subscripts(module, wrapper);
        simplify(module, source)?;
        tables::fold_loads(module, wrapper);
        simplify(module, source)?;
    }
    if module.descendants(source.op()).into_iter().any(|op| module.cast::<llvm::Alloca>(op).is_some()) {
        local_arrays::unroll_subscripts(module, source.op());
        simplify(module, source)?;
        local_arrays::split(module, source.op())?;
        variables::promote_allocas(module, source);
        simplify(module, source)?;
    }
    for op in module.descendants(source.op()).into_iter().rev() {
        if let Some(for_op) = module.cast::<scf::For>(op) {
            inductions::close(module, for_op, None);
            errno::hoist_calls(module, for_op);
        }
    }
    pointers::simplify_differences(module, source);
    simplify(module, source)?;
    // Closed forms have made more addresses and divisors fixed.
    lift::count_loops(module, wrapper)?;
    wrapper.merge_stale(module);

    let finish = last_values::split_off_finish(module, wrapper, &exits);
    simplify(module, source)?;
    screen::screen_size(module, source, MAX_OPS)?;
    if !options.always {
        screen::screen_gain(module, source, options)?;
    }
    last_values::store_in_last_iteration(module, source);
    carried::remove_unneeded(module, source);
    lift::lift_floats(module, wrapper);
    contract::fuse_multiply_adds(module, source.op(), options);
    Ok(finish)
}

fn simplify(module: &mut Module, function: func::Func) -> Result<(), Obstacle> {
    carried::remove_unneeded(module, function);
    cse(module, function.op())?;
    canonicalize(module, function.op(), &CanonicalizeOptions::default())?;
    for op in module.descendants(function.op()) {
        if module.cast::<lw::Assume>(op).is_some_and(|own| module.constant_integer(own.condition(module)) == Some(-1)) {
            module.erase_op(op);
        }
    }
    Ok(cse(module, function.op())?)
}
