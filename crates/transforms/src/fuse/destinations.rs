//! Chooses the tensors that nests write to, so that bufferisation needs fewer buffers and copies.

use loopwright_dialects::indexing::is_permutation;
use loopwright_dialects::linalg::Structured;
use loopwright_dialects::tensor::{CollapseShape, Empty, ExpandShape, ExtractSlice, InsertSlice};
use loopwright_ir::{Builder, Module, Op, Use, Value, require};

use super::{elementwise_producer, empty_like, only_moves, rebuild_into};
use crate::names::replace_keeping_names;

/// An output that starts as a fill or a broadcast which others share gets its own, which is no dearer than a copy.
pub(super) fn restart(builder: &mut Builder, nest: Structured) -> Option<()> {
    for index in nest.inputs(builder).len()..builder.operands(nest.op()).len() {
        let mut operand = Use { op: nest.op(), index: index as u32 };
        if let Some(view) = builder
            .defined_by::<CollapseShape>(builder.operands(nest.op())[index])
            .filter(|view| builder.uses(view.result(builder)).len() == 1)
        {
            operand = view.source_use();
        }
        let start = builder.operands(operand.op)[operand.index as usize];
        let Some(producer) = elementwise_producer(builder, start).filter(|&producer| only_moves(builder, producer))
        else {
            continue;
        };
        if builder.uses(start).len() > 1 || builder.parent_block(producer.op()) != builder.parent_block(operand.op) {
            let builder = &mut Builder::before(builder, operand.op);
            let empty = empty_like(builder, start);
            let own = rebuild_into(builder, producer, empty);
            builder.set_operand(operand, own);
        }
    }
    Some(())
}

/// A result that is inserted into a new tensor, as by a pad or a concatenation, is computed in that place.
pub(super) fn write_into_slice(builder: &mut Builder, nest: Structured) -> Option<()> {
    let result = builder.results(nest.op())[0];
    elementwise_producer(builder, result)?;
    builder.defined_by::<Empty>(nest.outputs(builder)[0])?;
    let users: Vec<Op> = users_beside(builder, result, nest.op()).collect::<Option<_>>()?;
    let first = users.into_iter().reduce(|first, other| if builder.is_before(other, first) { other } else { first })?;
    let insert = builder
        .cast::<InsertSlice>(first)
        .filter(|insert| insert.source(builder) == result && is_new(builder, insert.dest(builder), first))?;
    let builder = &mut Builder::before(builder, first);
    let place = ExtractSlice::build(builder, insert.dest(builder), &insert.slice(builder), builder.ty(result));
    let placed = rebuild_into(builder, nest, place);
    replace_keeping_names(builder, nest.op(), &[placed]);
    Some(())
}

/// Whether `tensor` is made beside `user` and for it alone, so that nothing keeps it from being written.
fn is_new(module: &Module, tensor: Value, user: Op) -> bool {
    let Some(op) = module.defining_op(tensor).filter(|&op| module.parent_block(op) == module.parent_block(user)) else {
        return false;
    };
    let is_made = module.cast::<Empty>(op).is_some()
        || module.cast::<InsertSlice>(op).is_some()
        || Structured::of(module, op).is_some();
    is_made && module.uses(tensor).len() == 1
}

/// For each use of `tensor`, the operation that holds it in the block of `anchor`.
fn users_beside(module: &Module, tensor: Value, anchor: Op) -> impl DoubleEndedIterator<Item = Option<Op>> {
    let beside = move |user: &Use| {
        module.ancestors(user.op).find(|&outer| module.parent_block(outer) == module.parent_block(anchor))
    };
    module.uses(tensor).iter().map(beside)
}

/// An elementwise nest overwrites an input that it is the last to use. If another tensor turns out to need that
/// buffer, bufferisation gives the nest a new one, as it would have anyway.
pub(super) fn reuse_input(builder: &mut Builder, nest: Structured) -> Option<()> {
    let (result, maps) = (builder.results(nest.op())[0], nest.indexing_maps(builder));
    elementwise_producer(builder, result)?;
    builder.defined_by::<Empty>(nest.outputs(builder)[0])?;
    let fits = |&(&input, map): &(&Value, &loopwright_ir::AffineMap)| {
        let is_no_later = |user: Op| user == nest.op() || builder.is_before(user, nest.op());
        builder.ty(input) == builder.ty(result)
            && Some(map) == maps.last()
            && is_permutation(map)
            && is_temporary(builder, input, nest.op())
            && users_beside(builder, input, nest.op()).rev().all(|user| user.is_some_and(is_no_later))
    };
    let input = *nest.inputs(builder).iter().zip(&maps).find(fits)?.0;
    require(!only_moves(builder, nest))?;
    nest.set_outputs(builder, &[input]);
    Some(())
}

/// Whether a nest beside `user` made `tensor`, in a buffer that it fills.
fn is_temporary(module: &Module, tensor: Value, user: Op) -> bool {
    let reshaped = module.defined_by::<ExpandShape>(tensor).map(|view| view.source(module));
    let made = reshaped.or_else(|| Some(module.defined_by::<CollapseShape>(tensor)?.source(module))).unwrap_or(tensor);
    let nest = module
        .defining_op(made)
        .filter(|&op| module.parent_block(op) == module.parent_block(user))
        .and_then(|op| Structured::of(module, op));
    nest.and_then(|nest| nest.destination_of(module, made))
        .is_some_and(|output| module.defined_by::<ExtractSlice>(output).is_none())
}
