//! Masks that are true in a box at the origin, and false elsewhere.

use loopwright_ir::definition::attributes::I64ArrayAttr;
use loopwright_ir::definition::types::INDEX;
use loopwright_ir::definition::{Effects, Syntax, TypeConstraint};
use loopwright_ir::{Attribute, Builder, Module, Op, OpState, Type, Value, op};

use super::{fold, require, vector_type};

pub(super) const MASK: TypeConstraint =
    TypeConstraint::new("a vector of i1", |ty| ty.as_vector().is_some_and(|vector| vector.element == Type::i1()));

op! {
    /// True where each index is below its size, which is signed and may lie outside the vector.
    CreateMask = "vector.create_mask"
    operands { sizes: Many(INDEX) }
    results { result: One(MASK) }
    where {
        syntax: Syntax::Format("$sizes attr-dict `:` type($result)"),
        verify: Some(CreateMask::verify),
        effects: Effects::None,
        fold: Some(fold::create_mask),
    }
}

impl CreateMask {
    pub fn build(builder: &mut Builder, sizes: &[Value], ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(sizes).results(&[ty]))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let rank = vector_type(module, Self(op).result(module)).shape.len();
        require(Self(op).sizes(module).len() == rank.max(1), "needs one size for each dimension")
    }
}

op! {
    /// True where each index is below its size.
    ConstantMask = "vector.constant_mask"
    results { result: One(MASK) }
    attributes { sizes = "mask_dim_sizes": One(I64ArrayAttr) }
    where {
        syntax: Syntax::Format("$sizes attr-dict `:` type($result)"),
        verify: Some(ConstantMask::verify),
        effects: Effects::None,
        fold: Some(fold::constant_mask),
    }
}

impl ConstantMask {
    pub fn build(builder: &mut Builder, sizes: &[i64], ty: Type) -> Value {
        let sizes = Attribute::dense_array(Type::i64(), sizes.to_vec());
        builder.create_value(OpState::new(Self::DEF).results(&[ty]).attribute("mask_dim_sizes", sizes))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (sizes, vector) = (Self(op).sizes(module), vector_type(module, Self(op).result(module)));
        require(sizes.len() == vector.shape.len().max(1), "needs one size for each dimension")?;
        for (dimension, &size) in sizes.iter().enumerate() {
            let extent = vector.shape.get(dimension).copied().unwrap_or(1);
            require((0..=extent).contains(&size), "needs sizes between zero and those of the vector")?;
            let is_partial = size != 0 && size != extent;
            require(!(is_partial && vector.scalable[dimension]), "must set all or none of a scalable dimension")?;
        }
        require(!sizes.contains(&0) || sizes.iter().all(|&size| size == 0), "needs all sizes to be zero if one is")
    }
}
