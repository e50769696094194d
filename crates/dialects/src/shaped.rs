//! What the operations on tensors, memrefs and vectors alike need to know of shapes.

use loopwright_ir::definition::{AttributeKind, TypeConstraint};
use loopwright_ir::{Attribute, Builder, Dim, Module, Type, TypeKind, Value};

use crate::arith::Constant;
use crate::memref::{self, Mixed};
use crate::tensor;

pub(crate) const TENSOR: TypeConstraint = TypeConstraint::new("a tensor", Type::is_tensor);
pub(crate) const RANKED_TENSOR: TypeConstraint =
    TypeConstraint::new("a ranked tensor", |ty| matches!(ty.kind(), TypeKind::Tensor { .. }));
pub(crate) const ARRAY: TypeConstraint = TypeConstraint::new("a ranked memref or tensor", is_array);

pub fn is_array(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::MemRef(_) | TypeKind::Tensor { .. })
}

/// The error `message`, unless the rule holds.
pub(crate) fn require(holds: bool, message: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message.into()) }
}

/// The sizes that the type of `value` gives it. A scalar has none.
pub fn shape(module: &Module, value: Value) -> Vec<Dim> {
    module.ty(value).shape().unwrap_or_default()
}

/// The number of elements. `None` if a size is dynamic or the product overflows.
pub fn element_count(shape: &[Dim]) -> Option<i64> {
    shape.iter().try_fold(1_i64, |count, &size| count.checked_mul(size?))
}

/// The size of a dimension of a ranked tensor or memref, which is asked for only if its type does not give it.
pub fn size(builder: &mut Builder, array: Value, dimension: usize) -> Mixed {
    if let Some(size) = shape(builder, array)[dimension] {
        return Mixed::Static(size);
    }
    let is_tensor = builder.ty(array).is_tensor();
    let known = if is_tensor { tensor::Dim::known_size } else { memref::Dim::known_size };
    if let Some(known @ Mixed::Dynamic(_)) = known(builder, array, dimension) {
        return known;
    }
    let index = Constant::index(builder, dimension as i64);
    Mixed::Dynamic(if is_tensor { tensor::Dim::build } else { memref::Dim::build }(builder, array, index))
}

pub fn sizes(builder: &mut Builder, array: Value) -> Vec<Mixed> {
    (0..shape(builder, array).len()).map(|dimension| size(builder, array, dimension)).collect()
}

/// Those of `sizes` that `shape` leaves open, as values.
pub fn open_sizes(builder: &mut Builder, shape: &[Dim], sizes: &[Mixed]) -> Vec<Value> {
    shape.iter().zip(sizes).filter(|(stated, _)| stated.is_none()).map(|(_, size)| size.materialize(builder)).collect()
}

/// `array` is ranked.
pub(crate) fn check_indices(module: &Module, array: Value, indices: &[Value]) -> Result<(), String> {
    let ty = module.ty(array);
    // Every access is checked after every pass, so a memref's shape is not copied.
    match (ty.as_memref().map_or_else(|| shape(module, array).len(), |ty| ty.rank()), indices.len()) {
        (rank, count) if rank == count => Ok(()),
        (rank, count) => Err(format!("needs one index for each dimension: {rank}, not {count}")),
    }
}

pub(crate) fn check_dynamic_sizes(ty: Type, sizes: &[Value]) -> Result<(), String> {
    let (wanted, given) = (ty.shape().unwrap_or_default().iter().filter(|size| size.is_none()).count(), sizes.len());
    require(wanted == given, &format!("needs one operand for each `?`: {wanted}, not {given}"))
}

/// Whether the two could have one shape when the program runs.
pub(crate) fn may_have_same_shape(a: Type, b: Type) -> bool {
    a.shape().zip(b.shape()).is_none_or(|(a, b)| memref::shapes_may_agree(&a, &b))
}

/// Whether `list` names different dimensions of a shape of this rank.
pub(crate) fn are_dimensions(list: &[i64], rank: usize) -> bool {
    list.iter()
        .enumerate()
        .all(|(at, dimension)| (0..rank as i64).contains(dimension) && !list[..at].contains(dimension))
}

pub(crate) fn is_permutation(list: &[i64], rank: usize) -> bool {
    list.len() == rank && are_dimensions(list, rank)
}

/// `[1, 2]`, which unlike an `array<i64>` holds attributes.
pub struct IntegersAttr;

impl AttributeKind for IntegersAttr {
    type Output<'a> = Vec<i64>;
    const DESCRIPTION: &'static str = "a list of integers";

    fn read(attribute: &Attribute) -> Option<Vec<i64>> {
        items(attribute, Attribute::as_integer)
    }
}

/// What `read` makes of each item of an array attribute.
pub(crate) fn items<T>(attribute: &Attribute, read: impl Fn(&Attribute) -> Option<T>) -> Option<Vec<T>> {
    if let Attribute::Array(items) = attribute { items.iter().map(read).collect() } else { None }
}
