//! Conversions between scalars and the attributes that hold numbers.

use std::sync::Arc;

use loopwright_ir::{Attribute, DenseElements, Module, Type};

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

/// The elements of a `dense`, `dense_resource` or `sparse` attribute, in the form of the first.
pub fn dense_elements(module: &Module, attribute: &Attribute) -> Result<Arc<DenseElements>, String> {
    /// The most bytes that a `sparse` attribute may stand for.
    const LARGEST: usize = 1 << 30;
    let unreadable = || "its elements are not numbers".to_owned();
    let ty = attribute.ty().ok_or_else(unreadable)?;
    let parts = 1 + usize::from(ty.element_or_self().complex_part().is_some());
    let width = parts * DenseElements::scalar_bytes(DenseElements::scalar_type(ty).ok_or_else(unreadable)?);
    let shape: Vec<i64> = ty.shape().into_iter().flatten().flatten().collect();
    let size = shape.iter().try_fold(width, |bytes, &size| bytes.checked_mul(size as usize));
    let data = match attribute {
        Attribute::Dense(dense) => return Ok(dense.clone()),
        Attribute::DenseResource(key, _) => match module.resource(key) {
            Some(blob) if Some(blob.len()) == size => blob.to_vec(),
            Some(blob) => {
                return Err(format!(
                    "the resource `{key}` has {} bytes, which is not the size of a `{ty}`",
                    blob.len()
                ));
            }
            None => return Err(format!("the file's `dialect_resources` do not hold `{key}`")),
        },
        Attribute::Sparse(sparse) => {
            let mut data = vec![0; size.filter(|&bytes| bytes <= LARGEST).ok_or("it stands for more than 1 GiB")?];
            let indices: Vec<i64> =
                elements(&sparse.indices).ok_or_else(unreadable)?.map(|index| index.signed() as i64).collect();
            let count = sparse.indices.ty().and_then(|ty| *ty.shape()?.first()?).unwrap_or(0) as usize;
            let (values, mut indices) = (dense_elements(module, &sparse.values)?, indices.iter().cycle());
            for value in values.data.chunks(width).cycle().take(count) {
                let first = width
                    * shape.iter().zip(&mut indices).fold(0, |outer, (size, index)| outer * size + index) as usize;
                data.get_mut(first..first + width).ok_or("an index lies outside its shape")?.copy_from_slice(value);
            }
            data
        }
        _ => return Err(unreadable()),
    };
    Ok(Arc::new(DenseElements { ty, is_splat: data.len() == width, data }))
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
