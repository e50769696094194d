//! Reads or computes again what another optimiser has made a loop carry, so that only arrays tie its iterations.
//!
//! ```text
//! x = a[i]; for k: { x += b[k]; a[i] = x }          =>    for k: a[i] += b[k]
//! for k: { x = f(k); a[i] = x }; g(x)                =>    for k: a[i] = f(k); g(a[i])
//! x = a[0]; for j in 1..n: { x = f(x); a[j] = x }    =>    for j in 1..n: a[j] = f(a[j - 1])
//! p = a; for j in 1..n: { f(p); p = a + j }          =>    for j in 1..n: f(a + j - 1)
//! ```
//!
//! Arrays behind different arguments are taken to be apart. The guard tests that of each that is written.

use loopwright_dialects::arith::IntBinaryKind::SubI;
use loopwright_dialects::arith::{IntBinary, Overflow};
use loopwright_dialects::llvm::{self, DataLayout};
use loopwright_dialects::{func, scf};
use loopwright_ir::{Builder, Mapping, Module, Op, OpView, Value};

use super::linear::Reader;
use super::pointers::root;
use crate::carried::slice;
use crate::rewrite::is_hoistable;

pub fn reload(module: &mut Module, function: func::Func) {
    for op in module.descendants(function.op()).into_iter().rev() {
        if let Some(for_op) = module.cast::<scf::For>(op) {
            for position in 0..for_op.inits(module).len() {
                recompute_carried(module, for_op, position)
                    .or_else(|| reload_carried(module, function, for_op, position))
                    .or_else(|| reload_result(module, function, for_op, position));
            }
        }
    }
}

/// The address at which `op` leaves or finds `value`.
fn holder(module: &Module, op: Op, value: Value) -> Option<Value> {
    let stored =
        module.cast::<llvm::Store>(op).filter(|store| store.value(module) == value).map(|store| store.address(module));
    stored
        .or(module.cast::<llvm::Load>(op).filter(|load| load.result(module) == value).map(|load| load.address(module)))
}

/// Whether `op`, or anything in it, may change the `value` that lies at `address`.
fn may_change(module: &Module, function: func::Func, op: Op, address: Value, value: Value) -> bool {
    let argument = |pointer| {
        let table = |&pointer: &Value| Some(root(module, module.defined_by::<llvm::Load>(pointer)?.address(module)));
        std::iter::successors(Some(root(module, pointer)), table)
            .take(2)
            .find(|own| function.arguments(module).contains(own))
    };
    let bytes = |value| DataLayout::of(module.ty(value)).map_or(i64::MAX, |layout| layout.bytes);
    module.descendants(op).into_iter().filter_map(|inner| module.cast::<llvm::Store>(inner)).any(|store| {
        let distance = Reader::exact(module).plus(store.address(module), 1).plus(address, -1).constant();
        let is_beside = distance.is_some_and(|ahead| ahead >= bytes(value) || ahead <= -bytes(store.value(module)));
        !is_beside && argument(address).zip(argument(store.address(module))).is_none_or(|(own, other)| own == other)
    })
}

/// The addresses that certainly hold `value` when `op` is reached, as far as the straight way there shows.
fn holders_before(module: &Module, function: func::Func, op: Op, value: Value) -> Vec<Value> {
    let is_branch = |outer: &Op| *outer == op || module.cast::<scf::If>(*outer).is_some();
    let earlier = |outer| module.ops_before(outer);
    let way: Vec<_> = module.ancestors(op).take_while(is_branch).flat_map(earlier).collect();
    let still_held = |(steps, &op): (usize, &Op)| {
        holder(module, op, value)
            .filter(|&address| !way[..steps].iter().any(|&later| may_change(module, function, later, address, value)))
    };
    way.iter().enumerate().filter_map(still_held).collect()
}

/// Whether `value` would have been `first` in the iteration before the loop's first.
fn starts_at(module: &Module, for_op: scf::For, value: Value, first: Value) -> bool {
    module.constant_integer(for_op.step(module)).is_some_and(|step| {
        let before = Reader::exact(module).plus_at(
            value,
            1,
            for_op.induction_variable(module),
            for_op.lower_bound(module),
            -step,
        );
        before.plus(first, -1).constant() == Some(0)
    })
}

/// Computes at the top of a loop's body what `value` was one iteration before, if the counter alone decides it.
fn previous<'m>(module: &'m mut Module, for_op: scf::For, value: Value) -> Option<(Builder<'m>, Value)> {
    let (op, body, variable, step) =
        (for_op.op(), for_op.body(module), for_op.induction_variable(module), for_op.step(module));
    let mut inside = slice(module, [value]);
    inside.retain(|&source| source != variable && module.is_defined_inside(source, op));
    inside
        .iter()
        .all(|&source| module.defining_op(source).is_some_and(|own| is_hoistable(module, own)))
        .then_some(())?;
    let ops: Vec<_> =
        module.ops(body).filter(|&own| module.results(own).iter().any(|result| inside.contains(result))).collect();
    let (mut top, mut mapping) = (Builder::at_start(module, body, module.location(op).clone()), Mapping::default());
    mapping.insert(variable, IntBinary::build(&mut top, SubI, variable, step));
    for own in ops {
        // In the first iteration these are values that the source never computes.
        let copy = top.copy(own, &mut mapping);
        if Overflow::of(&top, copy) != Overflow::NONE {
            Overflow::NONE.set(&mut top, copy);
        }
    }
    Some((top, mapping.value(value)))
}

fn recompute_carried(module: &mut Module, for_op: scf::For, position: usize) -> Option<()> {
    let (argument, yielded) = (for_op.iter_args(module)[position], for_op.yielded(module)[position]);
    (!module.uses(argument).is_empty() && starts_at(module, for_op, yielded, for_op.inits(module)[position]))
        .then_some(())?;
    let (mut top, earlier) = previous(module, for_op, yielded)?;
    top.replace_uses(argument, earlier);
    Some(())
}

fn reload_carried(module: &mut Module, function: func::Func, for_op: scf::For, position: usize) -> Option<()> {
    let (op, argument, result) = (for_op.op(), for_op.iter_args(module)[position], for_op.results(module)[position]);
    let ty = Some(module.ty(argument)).filter(|&ty| !module.uses(argument).is_empty() && !llvm::is_pointer(ty))?;
    let firsts = holders_before(module, function, op, for_op.inits(module)[position]);
    let lasts =
        holders_before(module, function, module.terminator(for_op.body(module)), for_op.yielded(module)[position]);
    let address = lasts.into_iter().find(|&last| firsts.iter().any(|&first| starts_at(module, for_op, last, first)))?;
    let (mut top, earlier) = previous(module, for_op, address)?;
    let loaded = llvm::Load::build(&mut top, earlier, ty);
    module.replace_uses(argument, loaded);
    if !module.is_defined_inside(address, op) {
        let last = llvm::Load::build(&mut Builder::after(module, op), address, ty);
        module.replace_uses(result, last);
    }
    Some(())
}

/// For a value that no iteration takes from the one before, in a loop that certainly runs.
fn reload_result(module: &mut Module, function: func::Func, for_op: scf::For, position: usize) -> Option<()> {
    let (op, argument, result) = (for_op.op(), for_op.iter_args(module)[position], for_op.results(module)[position]);
    let [lower, upper] =
        [for_op.lower_bound(module), for_op.upper_bound(module)].map(|own| module.constant_integer(own));
    let is_only_result = module.uses(argument).is_empty() && !module.uses(result).is_empty();
    (is_only_result && !llvm::is_pointer(module.ty(result)) && (0..upper?).contains(&lower?)).then_some(())?;
    let lasts =
        holders_before(module, function, module.terminator(for_op.body(module)), for_op.yielded(module)[position]);
    let (address, ty) = (lasts.into_iter().find(|&last| !module.is_defined_inside(last, op))?, module.ty(result));
    let last = llvm::Load::build(&mut Builder::after(module, op), address, ty);
    module.replace_uses(result, last);
    Some(())
}
