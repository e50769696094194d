//! The kinds of type and attribute that several memref operations demand, and the checks that they share.

use loopwright_ir::definition::{AttributeKind, TypeConstraint};
use loopwright_ir::{Attribute, Dim, Layout, MemRefType, Module, Type, TypeKind, Value};

use crate::shaped::items;

pub(super) const STRIDED: TypeConstraint =
    TypeConstraint::new("a memref with a strided layout", |ty| ty.as_memref().is_some_and(|ty| ty.strided().is_some()));
pub(super) const RANK_ONE: TypeConstraint =
    TypeConstraint::new("a memref of rank 1", |ty| ty.as_memref().is_some_and(|ty| ty.rank() == 1));

/// An alignment in bytes.
pub struct AlignmentAttr;

impl AttributeKind for AlignmentAttr {
    type Output<'a> = i64;
    const DESCRIPTION: &'static str = "an i64 that is a power of two";

    fn read(attribute: &Attribute) -> Option<i64> {
        let bytes = attribute.as_integer().filter(|_| attribute.ty() == Some(Type::i64()))?;
        (bytes > 0 && bytes.count_ones() == 1).then_some(bytes)
    }
}

/// For each dimension of a collapsed shape, the dimensions of the expanded shape that make it: `[[0, 1], [2]]`.
pub struct ReassociationAttr;

impl ReassociationAttr {
    pub fn attribute(groups: &[Vec<usize>]) -> Attribute {
        let dimension = |&dimension: &usize| Attribute::integer(dimension as i64, Type::i64());
        Attribute::Array(groups.iter().map(|group| Attribute::Array(group.iter().map(dimension).collect())).collect())
    }
}

impl AttributeKind for ReassociationAttr {
    type Output<'a> = Vec<Vec<usize>>;
    const DESCRIPTION: &'static str = "lists of dimensions, such as [[0, 1], [2]]";

    fn read(attribute: &Attribute) -> Option<Vec<Vec<usize>>> {
        let dimension =
            |item: &Attribute| item.as_integer().filter(|_| item.ty() == Some(Type::i64()))?.try_into().ok();
        items(attribute, |group| items(group, dimension))
    }
}

/// The type of a value that is constrained to be a ranked memref.
pub(crate) fn ranked(module: &Module, value: Value) -> &'static MemRefType {
    module.ty(value).as_memref().expect("the operation takes only a ranked memref here")
}

/// As upstream has it, `strided<[1]>` counts, because its map is `(d0) -> (d0)`.
pub(super) fn has_identity_layout(ty: &MemRefType) -> bool {
    match &ty.layout {
        Layout::Strided(strided) => strided.strides == [Some(1)] && strided.offset == Some(0),
        layout => *layout == Layout::Identity,
    }
}

pub(super) fn memory_space(ty: Type) -> Option<&'static Attribute> {
    match ty.kind() {
        TypeKind::MemRef(MemRefType { memory_space, .. }) | TypeKind::UnrankedMemRef { memory_space, .. } => {
            memory_space.as_ref()
        }
        _ => None,
    }
}

/// Whether the two could be equal when the program runs.
pub(crate) fn may_agree(a: Dim, b: Dim) -> bool {
    a.is_none() || b.is_none() || a == b
}

pub fn shapes_may_agree(a: &[Dim], b: &[Dim]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| may_agree(a, b))
}

/// A product is known if a factor is zero, and unknown if it overflows.
pub(super) fn product(a: Dim, b: Dim) -> Dim {
    if a == Some(0) || b == Some(0) { Some(0) } else { a?.checked_mul(b?) }
}

pub(super) fn spell(size: Dim) -> String {
    size.map_or_else(|| "?".into(), |size| size.to_string())
}

pub(crate) fn spell_list(sizes: &[Dim]) -> String {
    format!("[{}]", sizes.iter().map(|&size| spell(size)).collect::<Vec<_>>().join(", "))
}

pub(crate) fn check_dynamic_sizes(ty: &MemRefType, sizes: &[Value]) -> Result<(), String> {
    match (ty.shape.iter().filter(|size| size.is_none()).count(), sizes.len()) {
        (wanted, count) if wanted == count => Ok(()),
        (wanted, count) => Err(format!("needs one operand for each dynamic size: {wanted}, not {count}")),
    }
}

pub(super) fn check_same_space(source: Type, result: Type) -> Result<(), String> {
    if memory_space(source) == memory_space(result) {
        return Ok(());
    }
    Err("cannot change the memory space; use `memref.memory_space_cast` for that".into())
}

pub(super) fn check_same_element_and_space(source: Type, result: Type) -> Result<(), String> {
    if source.element() != result.element() {
        return Err("cannot change the element type".into());
    }
    check_same_space(source, result)
}
