//! Patterns that move what is known about a memref into its type, see through casts, and drop needless buffers.

use loopwright_analysis::{all_effects, effects};
use loopwright_dialects::memref::{
    Alloc, Alloca, AllocaScope, Cast, Copy, Dealloc, Dim, DmaStart, ExtractStridedMetadata, Load, Mixed, Prefetch,
    ReinterpretCast, Slice, Store, SubView, View,
};
use loopwright_dialects::{affine, arith, vector};
use loopwright_ir::definition::EffectKind;
use loopwright_ir::{Builder, MemRefType, Module, Op, OpView, Pattern, Rewritten, Type, TypeKind, Value, require};

pub(super) fn patterns() -> Vec<Pattern> {
    vec![
        Pattern::new(access_before_cast::<Load>),
        Pattern::new(access_before_cast::<Store>),
        Pattern::new(access_before_cast::<Dealloc>),
        Pattern::new(access_before_cast::<Prefetch>),
        Pattern::new(access_before_cast::<DmaStart>),
        Pattern::new(access_before_cast::<affine::Load>),
        Pattern::new(access_before_cast::<affine::Store>),
        Pattern::new(access_before_cast::<vector::Load>),
        Pattern::new(access_before_cast::<vector::Store>),
        Pattern::new(cast_once),
        Pattern::new(size_before_cast),
        Pattern::new(metadata_before_cast),
        Pattern::new(constant_metadata),
        Pattern::new(erase_idle_copy),
        Pattern::new(copy_before_cast),
        Pattern::new(erase_unread_buffer::<Alloc>),
        Pattern::new(erase_unread_buffer::<Alloca>),
        Pattern::new(static_alloc),
        Pattern::new(static_alloca),
        Pattern::new(static_view),
        Pattern::new(static_subview),
        Pattern::new(whole_subview),
        Pattern::new(idle_reinterpret_cast),
        Pattern::new(reinterpret_base),
        Pattern::new(static_reinterpret_cast),
        Pattern::new(inline_idle_scope),
    ]
}

fn ranked(module: &Module, memref: Value) -> &'static MemRefType {
    module.ty(memref).as_memref().expect("the operation takes only a ranked memref here")
}

/// The ranked memref that `memref` is a ranked cast of.
fn cast_source(module: &Module, memref: Value) -> Option<Value> {
    let source = module.defined_by::<Cast>(memref)?.source(module);
    module.ty(memref).as_memref().and(module.ty(source).as_memref()).map(|_| source)
}

/// The memref that `memref` is a cast of, if the cast only forgets sizes, strides or the offset.
fn more_static_source(module: &Module, memref: Value) -> Option<Value> {
    let source = cast_source(module, memref)?;
    let mut pairs = stated(module, source)?.into_iter().zip(stated(module, memref)?);
    pairs.all(|(before, after)| after.is_none() || before == after).then_some(source)
}

/// The offset, the sizes and the strides in the type of a strided memref.
fn stated(module: &Module, memref: Value) -> Option<Vec<Option<i64>>> {
    let ty = ranked(module, memref);
    let layout = ty.strided()?;
    Some([&[layout.offset], &ty.shape[..], &layout.strides].concat())
}

fn replace_operand(module: &mut Module, op: Op, old: Value, new: Value) -> Rewritten {
    let operands: Vec<Value> = module.operands(op).iter().map(|&each| if each == old { new } else { each }).collect();
    module.set_operands(op, &operands);
    Some(())
}

/// Accesses the source of a cast, unless the cast tells the innermost stride, which vectors depend on.
fn access_before_cast<V: OpView>(builder: &mut Builder, access: V) -> Rewritten {
    let innermost_stride = |memref| ranked(builder, memref).strided()?.strides.pop()?;
    let mut memrefs = effects(builder, access.op())?.into_iter().filter_map(|effect| effect.on);
    let (memref, source) = memrefs.find_map(|memref| {
        let source = cast_source(builder, memref)?;
        innermost_stride(memref)
            .is_none_or(|stride| innermost_stride(source) == Some(stride))
            .then_some((memref, source))
    })?;
    replace_operand(builder, access.op(), memref, source)
}

/// A cast of a cast that only forgets starts from the first source.
fn cast_once(builder: &mut Builder, cast: Cast) -> Rewritten {
    let between = cast.source(builder);
    let source = more_static_source(builder, between)?;
    require(Cast::is_compatible(builder.ty(source), builder.ty(cast.result(builder))))?;
    replace_operand(builder, cast.op(), between, source)
}

fn size_before_cast(builder: &mut Builder, dim: Dim) -> Rewritten {
    let memref = dim.source(builder);
    let source = cast_source(builder, memref)?;
    replace_operand(builder, dim.op(), memref, source)
}

fn metadata_before_cast(builder: &mut Builder, metadata: ExtractStridedMetadata) -> Rewritten {
    let memref = metadata.source(builder);
    let source = more_static_source(builder, memref)?;
    replace_operand(builder, metadata.op(), memref, source)
}

/// The offset, sizes and strides that the type states are constants.
fn constant_metadata(builder: &mut Builder, metadata: ExtractStridedMetadata) -> Rewritten {
    let results = [&[metadata.offset(builder)], metadata.sizes(builder), metadata.strides(builder)].concat();
    let mut changed = false;
    for (result, stated) in results.into_iter().zip(stated(builder, metadata.source(builder))?) {
        if let Some(number) = stated.filter(|_| !builder.uses(result).is_empty()) {
            let constant = arith::Constant::index(builder, number);
            builder.replace_uses(result, constant);
            changed = true;
        }
    }
    require(changed)
}

/// A copy to itself, or of no elements.
fn erase_idle_copy(builder: &mut Builder, copy: Copy) -> Rewritten {
    let (source, target) = (copy.source(builder), copy.target(builder));
    let is_empty = |memref| builder.ty(memref).as_memref().is_some_and(|ty| ty.shape.contains(&Some(0)));
    require(source == target || is_empty(source) || is_empty(target))?;
    builder.erase_op(copy.op());
    Some(())
}

fn copy_before_cast(builder: &mut Builder, copy: Copy) -> Rewritten {
    let sides = [copy.source(builder), copy.target(builder)];
    let (memref, source) = [(sides[0], sides[1]), (sides[1], sides[0])].into_iter().find_map(|(memref, other)| {
        let source = cast_source(builder, memref)?;
        let other = builder.ty(other).shape().unwrap_or_default();
        let mut sizes = ranked(builder, source).shape.iter().zip(other);
        sizes.all(|(&a, b)| a.zip(b).is_none_or(|(a, b)| a == b)).then_some((memref, source))
    })?;
    replace_operand(builder, copy.op(), memref, source)
}

/// Erases an allocation that is only stored into and freed.
fn erase_unread_buffer<V: OpView>(builder: &mut Builder, allocation: V) -> Rewritten {
    let &[buffer] = builder.results(allocation.op()) else { return None };
    let is_blind = |op| {
        builder.cast::<Dealloc>(op).is_some() || builder.cast::<Store>(op).is_some_and(|it| it.value(builder) != buffer)
    };
    require(builder.uses(buffer).iter().all(|each| is_blind(each.op)))?;
    while let Some(&user) = builder.uses(buffer).last() {
        builder.erase_op(user.op);
    }
    builder.erase_op(allocation.op());
    Some(())
}

/// `list` with the constants that are at least `least` made static.
fn with_constants(module: &Module, list: &[Mixed], least: i64) -> Vec<Mixed> {
    list.iter()
        .map(|&item| item.constant(module).filter(|&number| number >= least).map_or(item, Mixed::Static))
        .collect()
}

fn slice_with_constants(module: &Module, slice: &Slice) -> Slice {
    Slice {
        offsets: with_constants(module, &slice.offsets, 0),
        sizes: with_constants(module, &slice.sizes, 0),
        // The least integer marks a dynamic entry, and a layout has no stride of zero.
        strides: with_constants(module, &slice.strides, 1),
    }
}

/// The type of `memref` and its dynamic sizes, if some of `sizes` can become static.
fn with_static_sizes(module: &Module, memref: Value, sizes: &[Mixed]) -> Option<(Type, Vec<Value>)> {
    let better = with_constants(module, sizes, 0);
    require(better != sizes)?;
    let shape: Vec<_> = better.iter().map(|size| size.as_static()).collect();
    shape.iter().flatten().try_fold(1_i64, |count, &size| count.checked_mul(size))?;
    let ty = Type::new(TypeKind::MemRef(MemRefType { shape, ..ranked(module, memref).clone() }));
    Some((ty, better.into_iter().filter_map(Mixed::as_value).collect()))
}

/// Puts `new`, cast back to the old type, in the place of `old`. If constants have shown `new` to be out of bounds it
/// is dropped instead: the program is still valid, and may never get there.
fn replace_with_cast(builder: &mut Builder, old: Value, mut new: Value) -> Rewritten {
    let (old_op, new_op, ty) = (builder.defining_op(old)?, builder.defining_op(new)?, builder.ty(old));
    let is_valid = builder.def(new_op)?.verify.is_none_or(|verify| verify(builder, new_op).is_ok());
    if !is_valid || !Cast::is_compatible(builder.ty(new), ty) {
        builder.erase_op(new_op);
        return None;
    }
    builder.copy_value_name(old, new);
    if builder.ty(new) != ty {
        new = Cast::build(builder, new, ty);
    }
    builder.replace_op(old_op, &[new]);
    Some(())
}

fn static_alloc(builder: &mut Builder, alloc: Alloc) -> Rewritten {
    let (old, alignment) = (alloc.memref(builder), alloc.alignment(builder));
    let (ty, sizes) = with_static_sizes(builder, old, &alloc.sizes(builder))?;
    let symbols = alloc.symbol_operands(builder).to_vec();
    let new = Alloc::build_with(builder, ty, &sizes, &symbols, alignment);
    replace_with_cast(builder, old, new)
}

fn static_alloca(builder: &mut Builder, alloca: Alloca) -> Rewritten {
    let (old, alignment) = (alloca.memref(builder), alloca.alignment(builder));
    let (ty, sizes) = with_static_sizes(builder, old, &alloca.sizes(builder))?;
    let symbols = alloca.symbol_operands(builder).to_vec();
    let new = Alloca::build_with(builder, ty, &sizes, &symbols, alignment);
    replace_with_cast(builder, old, new)
}

fn static_view(builder: &mut Builder, view: View) -> Rewritten {
    let (old, source, shift) = (view.result(builder), view.source(builder), view.byte_shift(builder));
    if let Some(buffer) = more_static_source(builder, source).filter(|&it| builder.defined_by::<Alloc>(it).is_some()) {
        require(ranked(builder, buffer).layout == ranked(builder, source).layout)?;
        return replace_operand(builder, view.op(), source, buffer);
    }
    let (ty, sizes) = with_static_sizes(builder, old, &view.sizes(builder))?;
    let new = View::build(builder, source, shift, ty, &sizes);
    replace_with_cast(builder, old, new)
}

/// Makes constant offsets, sizes and strides static, and takes the view of the source of a cast.
fn static_subview(builder: &mut Builder, subview: SubView) -> Rewritten {
    let (old, source, slice) = (subview.result(builder), subview.source(builder), subview.slice(builder));
    let better_source = more_static_source(builder, source).unwrap_or(source);
    let better_slice = slice_with_constants(builder, &slice);
    require(better_source != source || better_slice != slice)?;
    let ty =
        SubView::infer_reduced_type(ranked(builder, better_source), &better_slice, &subview.kept_dimensions(builder));
    let new = SubView::build_with_type(builder, better_source, &better_slice, ty);
    replace_with_cast(builder, old, new)
}

/// A view of all of its source is a cast.
fn whole_subview(builder: &mut Builder, subview: SubView) -> Rewritten {
    let (source, slice, ty) = (subview.source(builder), subview.slice(builder), builder.ty(subview.result(builder)));
    let all_are = |list: &[Mixed], number| list.iter().all(|&item| item == Mixed::Static(number));
    let mut sizes = slice.sizes.iter().zip(&ranked(builder, source).shape);
    require(all_are(&slice.offsets, 0) && all_are(&slice.strides, 1))?;
    require(sizes.all(|(size, &extent)| extent.is_some() && size.as_static() == extent))?;
    require(Cast::is_compatible(builder.ty(source), ty))?;
    let new = Cast::build(builder, source, ty);
    builder.replace_op(subview.op(), &[new]);
    Some(())
}

/// A type that states the offset and all sizes and strides leaves nothing to reinterpret.
fn idle_reinterpret_cast(builder: &mut Builder, cast: ReinterpretCast) -> Rewritten {
    let (source, result) = (cast.source(builder), cast.result(builder));
    require(builder.ty(source) == builder.ty(result) && stated(builder, source)?.iter().all(Option::is_some))?;
    builder.replace_op(cast.op(), &[source]);
    Some(())
}

/// A reinterpretation uses only the base buffer, which casts and other reinterpretations pass on.
fn reinterpret_base(builder: &mut Builder, cast: ReinterpretCast) -> Rewritten {
    let source = cast.source(builder);
    let earlier = builder.defined_by::<ReinterpretCast>(source).map(|earlier| earlier.source(builder));
    let base = earlier.or_else(|| Some(builder.defined_by::<Cast>(source)?.source(builder)))?;
    replace_operand(builder, cast.op(), source, base)
}

fn static_reinterpret_cast(builder: &mut Builder, cast: ReinterpretCast) -> Rewritten {
    let (old, source, slice) = (cast.result(builder), cast.source(builder), cast.slice(builder));
    let better = slice_with_constants(builder, &slice);
    require(better != slice)?;
    let new = ReinterpretCast::build(builder, source, better.offsets[0], &better.sizes, &better.strides);
    replace_with_cast(builder, old, new)
}

/// A scope in which nothing can allocate on the stack is only its body.
fn inline_idle_scope(builder: &mut Builder, scope: AllocaScope) -> Rewritten {
    require(all_effects(builder, scope.op(), |effect| effect.kind != EffectKind::AllocateStack))?;
    let body = scope.body(builder);
    let results = builder.inline_block_before(body, &[], scope.op());
    builder.replace_op(scope.op(), &results);
    Some(())
}
