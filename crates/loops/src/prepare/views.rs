//! Looks through views, so that every access names a whole array, and gives each array rows that are contiguous.

use loopwright_dialects::arith::{IntBinary, IntBinaryKind};
use loopwright_dialects::func;
use loopwright_dialects::memref;
use loopwright_ir::{Builder, Layout, MemRefType, Module, Op, OpView, Type, TypeKind, Value};

use super::is_variable;
use crate::Obstacle;
use crate::rewrite::{ElementAccess, is_number};

/// How a value of the source becomes the kernel's argument.
#[derive(Clone, Default)]
pub struct Arrangement {
    /// The order into which its dimensions are transposed.
    pub order: Option<Vec<usize>>,
    /// Whether its last stride, which its type leaves open, is checked to be one.
    pub assumes_unit_stride: bool,
}

pub(super) fn fold(module: &mut Module, root: Op) {
    for op in module.descendants(root) {
        while let Some(access) = ElementAccess::of(module, op)
            && let Some((source, indices)) = in_source(&mut Builder::before(module, op), &access)
        {
            access.redirect(module, source, &indices);
        }
    }
}

/// The same element in the memref that the accessed one is a view of.
fn in_source(builder: &mut Builder, access: &ElementAccess) -> Option<(Value, Vec<Value>)> {
    if let Some(cast) = builder.defined_by::<memref::Cast>(access.memref) {
        let source = cast.source(builder);
        return builder.ty(source).as_memref().map(|_| (source, access.indices.clone()));
    }
    if let Some(transpose) = builder.defined_by::<memref::Transpose>(access.memref) {
        let mut indices = access.indices.clone();
        transpose
            .order(builder)
            .into_iter()
            .zip(&access.indices)
            .for_each(|(dimension, &index)| indices[dimension] = index);
        return Some((transpose.source(builder), indices));
    }
    let view = builder.defined_by::<memref::SubView>(access.memref)?;
    let (slice, mut own) = (view.slice(builder), access.indices.iter());
    let mut indices = Vec::new();
    for (dimension, is_kept) in view.kept_dimensions(builder).into_iter().enumerate() {
        let [mut index, stride] =
            [slice.offsets[dimension], slice.strides[dimension]].map(|part| part.materialize(builder));
        if is_kept {
            let distance = IntBinary::build(builder, IntBinaryKind::MulI, *own.next()?, stride);
            index = IntBinary::build(builder, IntBinaryKind::AddI, index, distance);
        }
        indices.push(index);
    }
    Some((view.source(builder), indices))
}

/// Refuses memrefs that the model could not follow.
pub(super) fn check_uses(module: &Module, function: func::Func) -> Result<(), Obstacle> {
    for op in module.descendants(function.op()) {
        let refuse = |reason: String| Err(Obstacle::new(reason).at(module, op));
        let Some(access) = ElementAccess::of(module, op) else {
            let mut values = module.operands(op).iter().chain(module.results(op));
            if !is_variable(module, op) && values.any(|&value| module.ty(value).is_memref()) {
                return refuse(format!("`{}` makes, chooses or inspects a memref inside the loop", module.name(op)));
            }
            continue;
        };
        let ty = module.ty(access.memref).as_memref().expect("only ranked memrefs are indexed");
        if !is_number(ty.element) {
            return refuse(format!("it accesses elements of type {}", ty.element));
        }
        if ty.strided().is_none() {
            return refuse(format!("the layout of {} is not given by strides", module.ty(access.memref)));
        }
    }
    Ok(())
}

/// Changes the type of each array argument to one whose last stride is one, where that is or may be so.
pub(super) fn arrange_arguments(module: &mut Module, function: func::Func) -> Vec<Arrangement> {
    function
        .arguments(module)
        .to_vec()
        .into_iter()
        .map(|argument| arrange(module, argument).unwrap_or_default())
        .collect()
}

fn arrange(module: &mut Module, argument: Value) -> Option<Arrangement> {
    let ty = module.ty(argument).as_memref()?;
    let mut layout = ty.strided()?;
    let user = module.uses(argument).first()?.op;
    let last = layout.strides.last_mut().filter(|stride| **stride != Some(1))?;
    let Some(unit) = ty.strided()?.strides.iter().rposition(|&stride| stride == Some(1)) else {
        last.replace(1).is_none().then_some(())?;
        module.set_type(
            argument,
            Type::new(TypeKind::MemRef(MemRefType { layout: Layout::Strided(layout), ..ty.clone() })),
        );
        return Some(Arrangement { order: None, assumes_unit_stride: true });
    };
    let order: Vec<_> = (0..ty.rank()).filter(|&dimension| dimension != unit).chain([unit]).collect();
    let transposed = memref::Transpose::build(&mut Builder::before(module, user), argument, &order);
    module.set_type(argument, module.ty(transposed));
    module.erase_op(module.defining_op(transposed)?);
    for access in module.uses(argument).iter().filter_map(|each| ElementAccess::of(module, each.op)).collect::<Vec<_>>()
    {
        let indices: Vec<_> = order.iter().map(|&dimension| access.indices[dimension]).collect();
        access.redirect(module, argument, &indices);
    }
    Some(Arrangement { order: Some(order), assumes_unit_stride: false })
}
