//! Moves an allocation along its route.
//!
//! A moved allocation runs where it did not. If its size is dynamic, that may be negative or huge just there, so the
//! size becomes 0 unless the old place is going to be reached.

use loopwright_analysis::{is_speculatable, view_source};
use loopwright_dialects::affine::{self, MinMaxKind, is_valid_symbol};
use loopwright_dialects::arith::{CmpI, Constant, IntPredicate, Select};
use loopwright_dialects::memref::{Alloca, Dim, element_bytes};
use loopwright_dialects::{KnownOp, scf};
use loopwright_ir::{Builder, Layout, MemRefType, Module, Op, OpView, Traits, Value};
use loopwright_transforms::expand_extremum;

use super::Survey;
use super::buffer::Buffer;
use super::route::{Reach, Step};
use super::stack::FRAME_BYTES;

/// A heap buffer that may be larger than this is allocated only where it is sure to be needed.
const LARGEST_SPECULATED: u64 = 256 << 20;

/// The most operations that move along to compute the sizes.
const MOST_MOVED: usize = 64;

/// Moves the allocation, and its free, along `route`. Returns whether it moved; on failure nothing has changed.
pub(super) fn follow(
    module: &mut Module,
    survey: &Survey,
    buffer: &Buffer,
    route: &[Step],
) -> Result<bool, &'static str> {
    let Some(&Step { to, .. }) = route.last() else { return Ok(false) };
    let free = match buffer.frees[..] {
        [] => None,
        [free]
            if buffer.has_own_frees(module, &survey.aliases)
                && module.parent_block(free) == module.parent_block(buffer.op)
                && module.contains(to, free) =>
        {
            Some(free)
        }
        _ => return Err("it is not freed once, in the block that allocates it, in a structured loop"),
    };
    let guards = if is_harmless(module, buffer) { &[] } else { route };
    let guards: Vec<_> = guards.iter().filter(|step| step.reach != Reach::Always).collect();
    check_guards(module, buffer, &guards, to)?;
    let conditions = guards.iter().flat_map(|step| match step.reach {
        Reach::If(condition, _) => vec![condition],
        _ => module.operands(step.to).to_vec(),
    });
    let inputs: Vec<_> = module.operands(buffer.op).iter().copied().chain(conditions).collect();
    let mut moving = Vec::new();
    if !inputs.into_iter().all(|input| can_provide(module, survey, input, to, &mut moving, 0)) {
        return Err("its size, or whether it is needed, is known too late");
    }

    moving.into_iter().for_each(|op| module.move_before(op, to));
    module.move_before(buffer.op, to);
    guards.into_iter().for_each(|step| guard_sizes(&mut Builder::before(module, buffer.op), buffer, step));
    if let Some(free) = free {
        module.set_operands(free, &[buffer.memref]);
        module.move_after(free, to);
    }
    Ok(true)
}

/// Whether the allocation may run where it did not: its size is modest, or it is on the heap and no larger than a
/// dense memref that exists.
fn is_harmless(module: &Module, buffer: &Buffer) -> bool {
    let is_on_stack = module.cast::<Alloca>(buffer.op).is_some();
    if let Some(bytes) = buffer.most_bytes(module) {
        return bytes <= if is_on_stack { FRAME_BYTES } else { LARGEST_SPECULATED };
    }
    let dense = |memref| module.ty(memref).as_memref().filter(|ty| ty.layout == Layout::Identity);
    let measured = |&size: &Value| constant_dimension(module, module.defining_op(size)?);
    let sizes = module.operands(buffer.op);
    let (Some(own), Some((model, _))) = (dense(buffer.memref), sizes.first().and_then(measured)) else { return false };
    let fits = |ty: &MemRefType| {
        ty.shape == own.shape
            && element_bytes(own.element).is_some_and(|bytes| Some(bytes) <= element_bytes(ty.element))
    };
    let dynamic =
        (0..).zip(&own.shape).filter(|(_, size)| size.is_none()).map(|(dimension, _)| Some((model, dimension)));
    !is_on_stack && dense(model).is_some_and(fits) && sizes.iter().map(measured).eq(dynamic)
}

/// The memref and the dimension that `op` measures, if it is sure to have that dimension.
fn constant_dimension(module: &Module, op: Op) -> Option<(Value, i64)> {
    let dim = module.cast::<Dim>(op)?;
    let (source, dimension) = (dim.source(module), module.constant_integer(dim.index(module))?);
    (0..module.ty(source).as_memref()?.rank() as i64).contains(&dimension).then_some((source, dimension))
}

fn check_guards(module: &Module, buffer: &Buffer, guards: &[&Step], to: Op) -> Result<(), &'static str> {
    let sizes = module.operands(buffer.op);
    let is_dense = module.ty(buffer.memref).as_memref().is_some_and(|ty| ty.layout == Layout::Identity);
    if !guards.is_empty() && (sizes.is_empty() || !is_dense || guards.iter().any(|step| step.reach == Reach::Sometimes))
    {
        return Err("it may be too large to allocate where it is not needed");
    }
    // `memref.dim` is an affine symbol if the size that it gives is one, and that must stay so.
    let is_measured = |user| {
        module.cast::<Dim>(user).is_some()
            || module.results(user).iter().any(|&each| view_source(module, each).is_some())
    };
    let stays_symbol = |step: &&Step| match step.reach {
        Reach::If(condition, _) => is_valid_symbol(module, condition),
        _ => module.operands(step.to).iter().all(|&bound| is_valid_symbol(module, bound)),
    };
    let is_at_top = module.parent_op(to).is_some_and(|outer| module.has(outer, Traits::AFFINE_SCOPE));
    let holds_affine =
        || module.descendants(to).into_iter().any(|op| matches!(KnownOp::of(module, op), Some(KnownOp::Affine(_))));
    if !is_at_top
        && !guards.iter().all(stays_symbol)
        && buffer.users(module).any(is_measured)
        && (holds_affine() || !module.successors(to).is_empty())
    {
        return Err("its size would cease to be an affine symbol");
    }
    Ok(())
}

/// Whether `value` can be had in front of `to`, if the operations that this adds to `moving` go there in that order.
fn can_provide(module: &Module, survey: &Survey, value: Value, to: Op, moving: &mut Vec<Op>, depth: usize) -> bool {
    if survey.is_available(module, value, to) {
        return true;
    }
    let Some(op) = module.defining_op(value).filter(|_| depth + moving.len() < MOST_MOVED) else { return false };
    if moving.contains(&op) {
        return true;
    }
    let can_move = module.regions(op).is_empty()
        && (is_speculatable(module, op) || constant_dimension(module, op).is_some())
        && module.operands(op).iter().all(|&operand| can_provide(module, survey, operand, to, moving, depth + 1));
    moving.extend(can_move.then_some(op));
    can_move
}

/// Makes the sizes 0 where `step` does not lead back to the old place.
fn guard_sizes(builder: &mut Builder, buffer: &Buffer, step: &Step) {
    let (condition, is_reached) = match step.reach {
        Reach::If(condition, wanted) => (condition, wanted),
        _ => (runs_at_all(builder, step.to), true),
    };
    let zero = Constant::index(builder, 0);
    let sizes = builder.operands(buffer.op).to_vec();
    let guard = |size| {
        let (first, second) = if is_reached { (size, zero) } else { (zero, size) };
        Select::build(builder, condition, first, second)
    };
    let sizes: Vec<_> = sizes.into_iter().map(guard).collect();
    builder.set_operands(buffer.op, &sizes);
}

fn runs_at_all(builder: &mut Builder, for_loop: Op) -> Value {
    if let Some(it) = builder.cast::<scf::For>(for_loop) {
        let below = it.predicate(builder);
        let (lower, upper) = (it.lower_bound(builder), it.upper_bound(builder));
        return CmpI::build(builder, below, lower, upper);
    }
    let it = affine::For::wrap(for_loop);
    let bounds = [(MinMaxKind::Max, it.lower_bound(builder)), (MinMaxKind::Min, it.upper_bound(builder))];
    let [lower, upper] = bounds.map(|(kind, bound)| expand_extremum(builder, kind, &bound));
    CmpI::build(builder, IntPredicate::Slt, lower, upper)
}
