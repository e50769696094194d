//! The buffers through which a slice passes values to its consumer, made as small as one iteration needs.

use loopwright_dialects::affine::{self, AppliedMap};
use loopwright_dialects::arith::Constant;
use loopwright_dialects::memref::{Alloc, Dealloc, Dim, Mixed};
use loopwright_ir::{Attribute, Builder, Layout, MemRefType, Module, Op, OpView, Type, TypeKind, Use, Value};

use super::FusionOptions;
use crate::Obstacle;
use crate::affine::Run;
use crate::affine::buffers::{allocation, erase_if_only_freed, static_bytes};
use crate::affine::dependence::{Accesses, comes_before};
use crate::affine::memory::Remapping;
use crate::model::Condition;
use crate::rewrite::{affine_element, erase_unused_indices};

/// For each dimension, the first subscript and the length of the part that is in use. `None` stands for all of it.
type Windows = Vec<Option<(AppliedMap, i64)>>;

/// The operations that use `buffer` other than to free it, if it is allocated in sight.
fn users(module: &Module, buffer: Value) -> Option<impl Iterator<Item = Op>> {
    allocation(module, buffer)
        .map(|_| module.uses(buffer).iter().map(|each| each.op).filter(|&op| module.cast::<Dealloc>(op).is_none()))
}

fn accesses_directly(module: &Module, op: Op, buffer: Value) -> bool {
    affine_element(module, op).is_some_and(|access| access.memref == buffer)
}

/// Whether nothing outside `nests` can see what `buffer` holds.
pub(super) fn is_read_only_by(module: &Module, buffer: Value, nests: &[Op]) -> bool {
    let is_blind =
        |op| module.cast::<affine::Store>(op).is_some() || nests.iter().any(|&nest| module.contains(nest, op));
    users(module, buffer).is_some_and(|mut all| all.all(|op| accesses_directly(module, op, buffer) && is_blind(op)))
}

/// Whether `buffer` is unset when the first of `nests` begins, and nothing else touches it.
pub(super) fn is_fresh(module: &Module, buffer: Value, nests: &[Op]) -> bool {
    let is_own = |op| accesses_directly(module, op, buffer) && nests.iter().any(|&nest| module.contains(nest, op));
    module.defining_block(buffer) == module.parent_block(nests[0])
        && users(module, buffer).is_some_and(|mut all| all.all(is_own))
}

/// Erases `producer` if it writes only what nobody reads, and then the buffers that nothing uses.
pub(super) fn erase_if_unread(module: &mut Module, producer: Op, written: &[Value]) {
    if written.iter().all(|&buffer| is_read_only_by(module, buffer, &[producer])) {
        module.erase_op(producer);
        written.iter().for_each(|&buffer| erase_if_only_freed(module, buffer));
    }
}

/// Gives the fused nest a buffer of its own in place of `buffer`. No value passes through it between iterations of `chain`.
pub(super) fn make_private(run: &mut Run, chain: &[affine::For], buffer: Value, options: &FusionOptions) {
    let rank = run.module.ty(buffer).as_memref().map_or(0, MemRefType::rank);
    let found = Accesses::of(run.module, run.analysis, &[chain[0].op()])
        .and_then(|all| windows(run.module, &all, chain, buffer));
    replace(run.module, chain[0].op(), buffer, &found.unwrap_or_else(|_| vec![None; rank]), options);
}

/// Replaces `buffer` by a smaller one, if only single iterations of `chain` pass values through it.
pub(super) fn shrink(run: &mut Run, chain: &[affine::For], buffer: Value, options: &FusionOptions) {
    let (module, nest) = (&*run.module, chain[0].op());
    let is_inside = |op| module.contains(chain[chain.len() - 1].op(), op);
    if !is_fresh(module, buffer, &[nest])
        || !users(module, buffer).is_some_and(|mut all| all.all(is_inside))
        || !run.analysis.has_distinct_elements(module, buffer)
    {
        return;
    }
    let found = Accesses::of(module, run.analysis, &[nest]).and_then(|all| {
        let later = comes_before(&all.slot(0, chain.len()), &all.slot(1, chain.len()));
        all.forbid(module, |a, b| {
            if a.memref() == Some(buffer) && a.is_write && !b.is_write { later.clone() } else { Condition::FALSE }
        })?;
        windows(module, &all, chain, buffer)
    });
    if let Some(windows) = found.ok().filter(|windows| windows.iter().any(Option::is_some)) {
        replace(run.module, nest, buffer, &windows, options);
        erase_if_only_freed(run.module, buffer);
    }
}

fn windows(module: &Module, accesses: &Accesses, chain: &[affine::For], buffer: Value) -> Result<Windows, Obstacle> {
    let outer: Vec<_> = chain.iter().map(|each| each.induction_variable(module)).collect();
    let chosen: Vec<_> = accesses.list.iter().filter(|access| access.memref() == Some(buffer)).collect();
    let is_known = chosen.iter().all(|access| access.is_direct(module) && access.loops.starts_with(&outer));
    let window = |(dimension, size): (usize, Option<i64>)| {
        let window = if is_known { accesses.window(module, &chosen, dimension, &outer)? } else { None };
        let window = window.filter(|window| size.is_none_or(|size| window.length < size));
        Ok(window
            .and_then(|window| Some((accesses.space.indices.as_map(module, &[window.start], &outer)?, window.length))))
    };
    module.ty(buffer).shape().unwrap_or_default().into_iter().enumerate().map(window).collect()
}

fn replace(module: &mut Module, nest: Op, buffer: Value, windows: &Windows, options: &FusionOptions) {
    let private = allocate(&mut Builder::before(module, nest), buffer, windows, options);
    // A program that leaves its frees to a later pass must not have any.
    let is_never_freed = module.defined_by::<Alloc>(buffer).is_some()
        && module.uses(buffer).iter().all(|each| accesses_directly(module, each.op, buffer));
    if !is_never_freed {
        Dealloc::build(&mut Builder::after(module, nest), private);
    }
    let zero = AppliedMap::constant(0);
    let starts = windows.iter().map(|window| window.as_ref().map_or(&zero, |(start, _)| start));
    let remapping = Remapping::shifted(AppliedMap::concatenate(starts));
    let is_own = |each: Use| module.contains(nest, each.op) && accesses_directly(module, each.op, buffer);
    let accesses = remapping.check(module, buffer, is_own).expect("loads and stores can be remapped");
    remapping.apply(module, accesses, private);
    erase_unused_indices(module, module.descendants(nest));
}

fn allocate(builder: &mut Builder, buffer: Value, windows: &Windows, options: &FusionOptions) -> Value {
    let old = builder.ty(buffer).as_memref().expect("only ranked memrefs are indexed");
    let size = |(dimension, window): (usize, &Option<(AppliedMap, i64)>)| match window {
        Some((_, length)) => Mixed::Static(*length),
        None => Dim::known_size(builder, buffer, dimension).unwrap_or_else(|| {
            let dimension = Constant::index(builder, dimension as i64);
            Mixed::Dynamic(Dim::build(builder, buffer, dimension))
        }),
    };
    let sizes: Vec<_> = windows.iter().enumerate().map(size).collect();
    let shape: Vec<_> = sizes.iter().map(|size| size.as_static()).collect();
    let is_small = static_bytes(Type::memref(shape.clone(), old.element, Layout::Identity))
        .is_some_and(|bytes| bytes <= options.fast_bytes);
    let memory_space = match options.fast_space.filter(|_| is_small) {
        Some(space) => (space != 0).then(|| Attribute::integer(space.into(), Type::i64())),
        None => old.memory_space.clone(),
    };
    let ty =
        Type::new(TypeKind::MemRef(MemRefType { shape, element: old.element, layout: Layout::Identity, memory_space }));
    let private = Alloc::build(builder, ty, &sizes.iter().filter_map(|size| size.as_value()).collect::<Vec<_>>());
    builder.copy_value_name(buffer, private);
    private
}
