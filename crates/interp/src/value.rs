//! What a slot holds while the program runs.

use std::rc::Rc;

use loopwright_dialects::scalar::{self, Scalar, ScalarType};
use loopwright_dialects::ub;
use loopwright_ir::{Attribute, DenseElements, Module, Op, Type, TypeKind};

use crate::Options;
use crate::memory::{Extents, View};
use crate::tensor::Tensor;

/// The most elements in one vector.
pub(crate) const MAX_LANES: usize = 1 << 20;

#[derive(Clone)]
pub(crate) enum Value {
    /// Never the poison scalar. In the place of a vector, it is each element.
    Number(Scalar),
    /// Poison or an undefined value of any type, with the operation where it began.
    Poison(Op),
    /// The elements of a vector in row-major order, or the parts of a complex number: numbers and poison.
    Lanes(Rc<[Value]>),
    Tensor(Rc<Tensor>),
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

    /// The constant that `op` gives. The error says why it has no meaning here.
    pub(crate) fn constant(
        module: &Module,
        attribute: &Attribute,
        ty: Type,
        op: Op,
        options: &Options,
    ) -> Result<Self, String> {
        let sizes =
            ty.shape().filter(|_| ty.is_tensor()).and_then(|shape| shape.into_iter().collect::<Option<Extents>>());
        sizes.iter().try_for_each(|sizes| Tensor::check_count(sizes, options))?;
        let elements = match attribute {
            _ if ub::is_poison(attribute) => vec![Self::Poison(op)],
            _ if attribute.ty().is_some_and(|own| own.element().is_some()) => Self::elements(module, attribute)?,
            _ => vec![Self::Number(
                Scalar::from_attribute(attribute).ok_or("it is no number that can be computed with")?,
            )],
        };
        Ok(match (sizes, &elements[..]) {
            (Some(sizes), _) => Tensor::new(sizes, elements).into(),
            (None, [only]) => only.clone(),
            (None, _) => Self::Lanes(elements.into()),
        })
    }

    /// The elements that an attribute holds. A single one stands for all.
    pub(crate) fn elements(module: &Module, attribute: &Attribute) -> Result<Vec<Self>, String> {
        let dense = scalar::dense_elements(module, attribute)?;
        let stored = DenseElements::scalar_type(dense.ty)
            .and_then(|ty| Some((ScalarType::of(ty)?, DenseElements::scalar_bytes(ty))));
        let (ty, bytes) = stored.ok_or("its elements cannot be computed with")?;
        let parts = 1 + usize::from(dense.ty.element_or_self().complex_part().is_some());
        Ok(dense.data.chunks(parts * bytes).map(|element| Self::from_bytes(element, ty, parts)).collect())
    }

    /// A number, or a complex one whose two parts share the bytes.
    pub(crate) fn from_bytes(bytes: &[u8], ty: ScalarType, parts: usize) -> Self {
        let number = |bytes| Self::Number(Scalar::from_bytes(bytes, ty));
        if parts == 1 { number(bytes) } else { Self::Lanes(bytes.chunks(bytes.len() / parts).map(number).collect()) }
    }

    /// One element. A scalar, or poison as a whole, stands for each.
    #[inline]
    pub(crate) fn lane(&self, lane: usize) -> &Self {
        match self {
            Self::Lanes(lanes) => &lanes[lane],
            Self::Tensor(tensor) => tensor.get(lane),
            _ => self,
        }
    }
}

/// The type and the number of the parts of a number, which has two if it is complex.
pub(crate) fn parts_of(ty: Type) -> Option<(ScalarType, usize)> {
    let (part, count) = ty.complex_part().map_or((ty, 1), |part| (part, 2));
    Some((ScalarType::of(part)?, count))
}

/// The number of elements in a vector type, saturated. An unknown number counts as too many.
pub(crate) fn lanes(ty: Type) -> Option<usize> {
    let size = |size: Option<i64>| size.and_then(|size| usize::try_from(size).ok()).unwrap_or(usize::MAX);
    match ty.kind() {
        TypeKind::Vector(vector) if vector.scalable.contains(&true) => Some(usize::MAX),
        TypeKind::Vector(vector) => Some(vector.shape.iter().map(|&n| size(Some(n))).fold(1, usize::saturating_mul)),
        _ => None,
    }
}
