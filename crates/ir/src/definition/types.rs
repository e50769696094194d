//! What a definition can demand of the types of operands and results.

use crate::{Attribute, Module, Op, OpDef, Signedness, Type, TypeKind};

pub struct TypeConstraint {
    /// Completes "must be ...".
    pub description: &'static str,
    pub accepts: fn(Type) -> bool,
    /// The only type that is accepted, which the text can therefore leave out.
    pub only: Option<fn() -> Type>,
}

impl TypeConstraint {
    pub const fn new(description: &'static str, accepts: fn(Type) -> bool) -> Self {
        Self { description, accepts, only: None }
    }
}

/// A relation between the types of operand groups, result groups and typed attributes, given by their names.
pub enum TypeRule {
    /// All have one type.
    Same(&'static [&'static str]),
    /// `to` has the type that `derive` makes of the type of `from`.
    Derived { from: &'static str, to: &'static str, derive: fn(Type) -> Option<Type> },
}

/// A part of an operation that has types, by its position in the definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Typed {
    Operands(usize),
    Results(usize),
    Attribute(usize),
}

impl Typed {
    pub(crate) fn named(def: &OpDef, name: &str) -> Option<Self> {
        let among = |groups: &[super::ValueGroup]| groups.iter().position(|group| group.name == name);
        let attribute = || def.attributes.iter().position(|each| each.accessor == name || each.name == name);
        let values = among(def.operands).map(Self::Operands).or_else(|| among(def.results).map(Self::Results));
        values.or_else(|| attribute().map(Self::Attribute))
    }

    pub(crate) fn types<'m>(self, module: &'m Module, op: Op, def: &OpDef) -> impl Iterator<Item = Type> + use<'m> {
        let (values, attribute) = match self {
            Self::Operands(group) => (module.operand_group(op, group), None),
            Self::Results(group) => (module.result_group(op, group), None),
            Self::Attribute(index) => (&[][..], module.attributes(op).get(def.attributes[index].name)),
        };
        values.iter().map(|&value| module.ty(value)).chain(attribute.and_then(Attribute::ty))
    }
}

pub fn is_signless(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Integer { signedness: Signedness::Signless, .. })
}

pub const ANY: TypeConstraint = TypeConstraint::new("any type", |_| true);
pub const INDEX: TypeConstraint =
    TypeConstraint { description: "index", accepts: Type::is_index, only: Some(Type::index) };
pub const I1: TypeConstraint =
    TypeConstraint { description: "i1", accepts: |ty| ty == Type::i1(), only: Some(Type::i1) };
pub const SIGNLESS_OR_INDEX: TypeConstraint =
    TypeConstraint::new("a signless integer or index", |ty| is_signless(ty) || ty.is_index());
pub const MEMREF: TypeConstraint = TypeConstraint::new("a ranked memref", |ty| ty.as_memref().is_some());
pub const ANY_MEMREF: TypeConstraint = TypeConstraint::new("a memref", Type::is_memref);
pub const VECTOR: TypeConstraint = TypeConstraint::new("a vector", |ty| ty.as_vector().is_some());
