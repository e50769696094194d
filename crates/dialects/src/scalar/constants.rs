//! Conversions between scalars and the attributes that hold numbers.

use std::sync::Arc;

use loopwright_ir::{Attribute, DenseElements, Type};

use super::{Scalar, ScalarType};
use crate::ub;

impl Scalar {
    /// The number that `attribute` is, or that each of its elements is.
    pub fn from_attribute(attribute: &Attribute) -> Option<Self> {
        let mut elements = elements(attribute)?;
        let first = elements.next()?;
        elements.all(|other| other == first).then_some(first)
    }

    /// The constant of type `ty` that is this scalar, or has it as each element.
    pub fn to_attribute(self, ty: Type) -> Attribute {
        if self.is_poison() {
            ub::poison()
        } else if ty.element().is_some() {
            dense(&[self], ty)
        } else if ty.is_float() {
            Attribute::Float(self.bits() as u64, ty)
        } else if self.ty().width() <= 64 {
            Attribute::Integer(self.signed() as i64, ty)
        } else {
            Attribute::Wide(Arc::new(self.bits().into()), ty)
        }
    }
}

/// The numbers of a number or a `dense` attribute, in row-major order. A splat gives one, which stands for all.
pub fn elements(attribute: &Attribute) -> Option<impl Iterator<Item = Scalar>> {
    let ty = ScalarType::of(attribute.ty()?.element_or_self())?;
    let (single, data) = match attribute {
        Attribute::Integer(value, _) => (Some(*value as u128), &[][..]),
        Attribute::Float(bits, _) => (Some((*bits).into()), &[][..]),
        Attribute::Wide(bits, _) => (Some(u128::try_from(&**bits).ok()?), &[][..]),
        Attribute::Dense(dense) => (None, &dense.data[..]),
        _ => return None,
    };
    let stored = data.chunks_exact(stored_bytes(ty)).map(move |bytes| Scalar::from_bytes(bytes, ty));
    Some(single.map(|bits| Scalar::from_bits(bits, ty)).into_iter().chain(stored))
}

/// The inverse of [`elements`]. No attribute is poison in some elements only.
pub fn elements_attribute(elements: &[Scalar], ty: Type) -> Option<Attribute> {
    let first = *elements.first()?;
    if elements.iter().all(|&other| other == first) {
        return Some(first.to_attribute(ty));
    }
    elements.iter().all(|element| !element.is_poison()).then(|| dense(elements, ty))
}

fn dense(elements: &[Scalar], ty: Type) -> Attribute {
    let bytes = |element: &Scalar| element.bits().to_le_bytes().into_iter().take(stored_bytes(element.ty()));
    let data = elements.iter().flat_map(bytes).collect();
    Attribute::Dense(Arc::new(DenseElements { ty, is_splat: elements.len() == 1, data }))
}

fn stored_bytes(ty: ScalarType) -> usize {
    ty.width().div_ceil(8) as usize
}
