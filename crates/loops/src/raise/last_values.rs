//! Keeps a variable that is read after the loops from putting their iterations in order.

use loopwright_analysis::may_write;
use loopwright_dialects::arith::IntBinaryKind::{AddI, AndI};
use loopwright_dialects::arith::{CmpI, IntBinary, IntPredicate};
use loopwright_dialects::{func, llvm, lw, memref, scf};
use loopwright_ir::{Builder, Mapping, Module, Op, OpView, Value};

use super::Wrapper;
use crate::arithmetic::reduce;
use crate::carried::{reads_memory, remove_unneeded, slice};
use crate::rewrite::{is_number, new_scalar};

/// Moves the stores to `exits` of values that depend on no memory, such as counters, into a function of their own.
/// What is left of the loops there is far shorter than they are, unless they touch no memory at all.
pub fn split_off_finish(module: &mut Module, wrapper: &mut Wrapper, exits: &[Value]) -> Option<func::Func> {
    let source = wrapper.source;
    let all = module.descendants(source.op()).into_iter().filter_map(|op| module.cast::<llvm::Store>(op));
    let (to_exits, others): (Vec<_>, Vec<_>) = all.partition(|store| exits.contains(&store.address(module)));
    let is_real_work = |value: Value| {
        let is_loop = |source: Value| module.defined_by::<scf::For>(source).is_some();
        reads_memory(module, [value])
            || takes_long(module, value)
            || others.is_empty() && slice(module, [value]).into_iter().any(is_loop) && !has_loads(module, source)
    };
    let (in_kernel, stores): (Vec<_>, Vec<_>) =
        to_exits.into_iter().partition(|store| is_real_work(store.value(module)));
    for &exit in exits {
        match in_kernel.iter().any(|store| store.address(module) == exit) {
            true => wrapper.stop_watching(exit),
            false => wrapper.note_late_write(exit),
        }
    }
    if stores.is_empty() {
        return None;
    }
    let finish = Builder::after(module, wrapper.entry.op()).copy(source.op(), &mut Mapping::default());

    for (old, new) in module.descendants(source.op()).into_iter().zip(module.descendants(finish)) {
        if stores.iter().any(|store| store.op() == old) {
            module.erase_op(old);
        } else if module.regions(new).is_empty() && may_write(module, new) {
            module.erase_op(new);
        }
    }
    remove_unneeded(module, func::Func::wrap(finish));
    Some(func::Func::wrap(finish))
}

fn has_loads(module: &Module, function: func::Func) -> bool {
    module.descendants(function.op()).into_iter().any(|op| module.cast::<llvm::Load>(op).is_some())
}

/// Whether computing `value` apart from the kernel would repeat the kernel's real work.
fn takes_long(module: &Module, value: Value) -> bool {
    let mut ops = slice(module, [value]).into_iter().filter_map(|source| module.defining_op(source));
    ops.any(|op| module.cast::<scf::While>(op).is_some() || lw::may_set_errno(module, op))
}

/// ```text
/// for i: for j: t = f(i, j)    =>    for i: for j: if i and j are the last: t = f(i, j)
/// ```
pub fn store_in_last_iteration(module: &mut Module, function: func::Func) {
    for op in module.descendants(function.op()) {
        let Some(outer) = module.cast::<scf::For>(op) else { continue };
        for position in 0..outer.inits(module).len() {
            let result = outer.results(module)[position];
            if !module.uses(result).is_empty()
                && is_number(module.ty(result))
                && let Some((loops, value)) = overwriting_loops(module, outer, position)
            {
                store_once(module, &loops, position, value);
            }
        }
    }
}

/// The rectangular nest that hands a carried value down unread, and what its innermost loop sets it to.
fn overwriting_loops(module: &Module, outer: scf::For, position: usize) -> Option<(Vec<scf::For>, Value)> {
    let (mut loops, mut position) = (vec![outer], position);
    loop {
        let for_op = loops[loops.len() - 1];
        let bounds = [for_op.lower_bound(module), for_op.upper_bound(module), for_op.step(module)];
        if for_op.is_unsigned(module) || bounds.iter().any(|&bound| module.is_defined_inside(bound, outer.op())) {
            return None;
        }
        let (argument, yielded) = (for_op.iter_args(module)[position], for_op.yielded(module)[position]);
        if module.uses(argument).is_empty() {
            return Some((loops, yielded));
        }
        let inner = module.defined_by::<scf::For>(yielded)?;
        position = inner.results(module).iter().position(|&result| result == yielded)?;
        let is_only_use = module.uses(argument).len() == 1 && module.uses(yielded).len() == 1;
        (is_only_use && inner.inits(module)[position] == argument).then(|| loops.push(inner))?;
    }
}

fn store_once(module: &mut Module, loops: &[scf::For], position: usize, value: Value) {
    let (outer, end): (_, Op) = (loops[0], module.terminator(loops[loops.len() - 1].body(module)));
    let builder = &mut Builder::before(module, outer.op());
    let variable = new_scalar(builder, builder.ty(value));
    memref::Store::build(builder, outer.inits(builder)[position], variable, &[]);

    let builder = &mut Builder::before(module, end);
    let is_last = |for_op: &scf::For| {
        let next = IntBinary::build(builder, AddI, for_op.induction_variable(builder), for_op.step(builder));
        CmpI::build(builder, IntPredicate::Sge, next, for_op.upper_bound(builder))
    };
    let tests = loops.iter().map(is_last).collect();
    let is_last = reduce(builder, AndI, tests).expect("there is a loop");
    let branch = scf::If::build(builder, is_last, &[], false);
    let inside = &mut builder.inside(branch.then_block(builder));
    memref::Store::build(inside, value, variable, &[]);
    scf::Yield::build(inside, &[]);

    let last = memref::Load::build(&mut Builder::after(module, outer.op()), variable, &[]);
    module.replace_uses(outer.results(module)[position], last);
}
