//! What a slot holds while the program runs.

use std::rc::Rc;

use loopwright_dialects::scalar::{self, Scalar};
use loopwright_dialects::ub;
use loopwright_ir::{Attribute, Op, Type, TypeKind};

use crate::memory::View;

/// The most elements in one vector or tensor value.
pub(crate) const MAX_LANES: usize = 1 << 20;

#[derive(Clone)]
pub(crate) enum Value {
    /// Never the poison scalar. In the place of a vector, it is each element.
    Number(Scalar),
    /// Poison or an undefined value of any type, with the operation where it began.
    Poison(Op),
    /// The elements of a vector or tensor in row-major order: numbers and poison.
    Lanes(Rc<[Value]>),
    MemRef(Rc<View>),
    Function(Op),
}

impl Value {
    #[inline]
    pub(crate) fn index(value: i64) -> Self {
        Self::Number(Scalar::index(value))
    }

    /// What `op` computed.
    #[inline]
    pub(crate) fn computed(scalar: Scalar, op: Op) -> Self {
        if scalar.is_poison() { Self::Poison(op) } else { Self::Number(scalar) }
    }

    /// The constant that `op` gives, unless it is of a kind that has no meaning here.
    pub(crate) fn constant(attribute: &Attribute, op: Op) -> Option<Self> {
        if ub::is_poison(attribute) {
            return Some(Self::Poison(op));
        }
        let mut numbers: Vec<Self> = scalar::elements(attribute)?.map(Self::Number).collect();
        if numbers.len() == 1 { numbers.pop() } else { Some(Self::Lanes(numbers.into())) }
    }

    /// One element. A scalar, or poison as a whole, stands for each.
    #[inline]
    pub(crate) fn lane(&self, lane: usize) -> &Self {
        if let Self::Lanes(lanes) = self { &lanes[lane] } else { self }
    }
}

/// The number of elements in a vector or tensor type, saturated. An unknown number counts as too many.
pub(crate) fn lanes(ty: Type) -> Option<usize> {
    let size = |size: Option<i64>| size.and_then(|size| usize::try_from(size).ok()).unwrap_or(usize::MAX);
    match ty.kind() {
        TypeKind::Vector(vector) if vector.scalable.contains(&true) => Some(usize::MAX),
        TypeKind::Vector(vector) => Some(vector.shape.iter().map(|&n| size(Some(n))).fold(1, usize::saturating_mul)),
        TypeKind::Tensor { shape, .. } => Some(shape.iter().copied().map(size).fold(1, usize::saturating_mul)),
        TypeKind::UnrankedTensor { .. } => Some(usize::MAX),
        _ => None,
    }
}
