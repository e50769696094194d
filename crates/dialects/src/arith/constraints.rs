//! The type constraints of operations that apply to a scalar, or to each element of a vector or tensor.

use loopwright_ir::definition::TypeConstraint;
use loopwright_ir::definition::types::is_signless;
use loopwright_ir::{Type, TypeKind};

pub const INTEGER_LIKE: TypeConstraint =
    TypeConstraint::new("a signless integer or index, or a vector or tensor of them", |ty| {
        is_signless(lane(ty)) || lane(ty).is_index()
    });
pub const FLOAT_LIKE: TypeConstraint =
    TypeConstraint::new("a float, or a vector or tensor of floats", |ty| lane(ty).is_float());
pub const BOOL_LIKE: TypeConstraint =
    TypeConstraint::new("i1, or a vector or tensor of i1", |ty| lane(ty) == Type::i1());

/// The element of a vector or tensor; any other type is its own.
fn lane(ty: Type) -> Type {
    if ty.is_memref() { ty } else { ty.element_or_self() }
}

/// The type that has one `i1` for each element of `ty`.
pub fn bool_like(ty: Type) -> Option<Type> {
    Some(ty.with_element(Type::i1()))
}

/// Checks that two types are both scalars, or containers of one kind and shape.
pub fn verify_same_shape(a: Type, b: Type) -> Result<(), String> {
    use TypeKind::{MemRef, Tensor, UnrankedMemRef, UnrankedTensor, Vector};
    let same = match (a.kind(), b.kind()) {
        (Vector(a), Vector(b)) => a.shape == b.shape && a.scalable == b.scalable,
        (Tensor { shape: a, .. }, Tensor { shape: b, .. }) => a == b,
        (MemRef(a), MemRef(b)) => a.shape == b.shape,
        (UnrankedTensor { .. }, UnrankedTensor { .. }) | (UnrankedMemRef { .. }, UnrankedMemRef { .. }) => true,
        _ => a.element().is_none() && b.element().is_none(),
    };
    if same { Ok(()) } else { Err("needs its operands and results to have one shape".into()) }
}
