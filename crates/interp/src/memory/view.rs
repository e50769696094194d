//! A memref at run time: which bytes of which buffer its elements are.

use std::rc::Rc;

use loopwright_ir::{AffineBinary, AffineExpr, AffineMap, Layout, MemRefType, Op, Strided};
use smallvec::{SmallVec, smallvec};

use super::{Buffer, Element};
use crate::error::Outcome;

/// Sizes, strides or indices.
pub(crate) type Extents = SmallVec<[i64; 4]>;

#[derive(Clone)]
pub(crate) struct View {
    pub buffer: Rc<Buffer>,
    pub element: Element,
    /// The byte of the buffer from which positions count.
    pub base: i64,
    pub shape: Shape,
    /// The operation that gave it this shape.
    pub origin: Op,
}

/// Maps indices to a position, which counts elements.
#[derive(Clone, PartialEq)]
pub(crate) struct Shape {
    pub offset: i64,
    pub sizes: Extents,
    pub strides: Extents,
    /// A layout that has no strides. Then `offset` and `strides` play no part in positions.
    map: Option<Rc<MappedLayout>>,
}

/// The results of the map index a dense array that is just large enough for them.
#[derive(PartialEq)]
struct MappedLayout {
    map: AffineMap,
    symbols: Extents,
    strides: Extents,
}

impl Shape {
    pub(crate) fn strided(offset: i64, sizes: Extents, strides: Extents) -> Self {
        Self { offset, sizes, strides, map: None }
    }

    pub(crate) fn dense(sizes: Extents) -> Self {
        Self::strided(0, sizes.clone(), row_major(&sizes))
    }

    /// The shape of a new buffer of type `ty`, with the least and one past the greatest of its positions.
    ///
    /// `None` if the layout is unknown, divides by what is not positive, or overflows.
    pub(crate) fn of_allocation(ty: &MemRefType, sizes: Extents, symbols: &[i64]) -> Option<(Self, i64, i64)> {
        let shape = match (&ty.layout, ty.strided()) {
            (Layout::Identity, _) => {
                let count = count(&sizes)?;
                return Some((Self::dense(sizes), 0, count));
            }
            (Layout::Strided(Strided { strides, offset }), _) => {
                let mut symbols = symbols.iter().copied();
                let offset = offset.or_else(|| symbols.next())?;
                Self::strided(
                    offset,
                    sizes,
                    strides.iter().map(|stride| stride.or_else(|| symbols.next())).collect::<Option<_>>()?,
                )
            }
            (Layout::Map(map), _) if map.symbols() != symbols.len() => return None,
            (Layout::Map(map), Some(_)) => {
                let at = |unit| {
                    map.results()[0]
                        .evaluate(&(0..ty.rank()).map(|dim| (Some(dim) == unit).into()).collect::<Extents>(), symbols)
                };
                let offset = at(None)?;
                Self::strided(
                    offset,
                    sizes,
                    (0..ty.rank()).map(|dim| at(Some(dim))?.checked_sub(offset)).collect::<Option<_>>()?,
                )
            }
            (Layout::Map(map), None) => {
                let extent = |result| bounds(result, &sizes, symbols)?.1.max(0).checked_add(1);
                let extents: Extents = map.results().iter().map(extent).collect::<Option<_>>()?;
                let layout = MappedLayout { map: map.clone(), symbols: symbols.into(), strides: row_major(&extents) };
                return Some((Self { map: Some(Rc::new(layout)), ..Self::dense(sizes) }, 0, count(&extents)?));
            }
            (Layout::Other(_), _) => return None,
        };
        let (mut first, mut last) = (shape.offset, shape.offset);
        for (&size, &stride) in shape.sizes.iter().zip(&shape.strides) {
            let end = if stride < 0 { &mut first } else { &mut last };
            *end = end.checked_add(stride.checked_mul((size - 1).max(0))?)?;
        }
        let end = if shape.sizes.contains(&0) { 0 } else { last.checked_add(1)?.max(0) };
        Some((shape, first.min(0), end))
    }

    /// Wraps as an address does. The indices need not lie inside the sizes.
    #[inline]
    pub(crate) fn position(&self, indices: &[i64]) -> i64 {
        match &self.map {
            None => dot(indices, &self.strides).wrapping_add(self.offset),
            Some(layout) => layout.position(indices),
        }
    }

    /// The first dimension whose index lies outside its size.
    #[inline]
    pub(crate) fn outside(&self, indices: &[i64]) -> Option<usize> {
        indices.iter().zip(&self.sizes).position(|(index, &size)| !(0..size).contains(index))
    }

    pub(crate) fn has_strides(&self) -> bool {
        self.map.is_none()
    }

    /// Whether the elements follow each other in row-major order.
    pub(crate) fn is_contiguous(&self) -> bool {
        let mut dimensions = self.sizes.iter().zip(self.strides.iter().zip(row_major(&self.sizes)));
        self.has_strides() && dimensions.all(|(&size, (&stride, dense))| size == 1 || stride == dense)
    }
}

impl MappedLayout {
    fn position(&self, indices: &[i64]) -> i64 {
        let results = self.map.results().iter().map(|result| result.evaluate(indices, &self.symbols));
        dot(&results.collect::<Option<Extents>>().expect("`bounds` found every divisor positive"), &self.strides)
    }
}

/// Bounds on `expression` for indices within `sizes`.
fn bounds(expression: &AffineExpr, sizes: &[i64], symbols: &[i64]) -> Option<(i64, i64)> {
    let AffineExpr::Binary(operator, parts) = expression else {
        return match expression {
            AffineExpr::Dim(dimension) => Some((0, (sizes[*dimension as usize] - 1).max(0))),
            _ => expression.evaluate(&[], symbols).map(|value| (value, value)),
        };
    };
    let (lhs, rhs) = (bounds(&parts.0, sizes, symbols)?, bounds(&parts.1, sizes, symbols)?);
    match operator {
        AffineBinary::Add => Some((lhs.0.checked_add(rhs.0)?, lhs.1.checked_add(rhs.1)?)),
        AffineBinary::Mul => {
            let corners = [
                lhs.0.checked_mul(rhs.0)?,
                lhs.0.checked_mul(rhs.1)?,
                lhs.1.checked_mul(rhs.0)?,
                lhs.1.checked_mul(rhs.1)?,
            ];
            Some((corners.into_iter().min()?, corners.into_iter().max()?))
        }
        _ if rhs.0 <= 0 || !parts.1.is_symbolic() => None,
        AffineBinary::Mod => Some((0, rhs.0 - 1)),
        _ => Some((operator.evaluate(lhs.0, rhs.0)?, operator.evaluate(lhs.1, rhs.0)?)),
    }
}

#[inline]
fn dot(indices: &[i64], strides: &[i64]) -> i64 {
    indices.iter().zip(strides).fold(0, |sum, (&index, &stride)| sum.wrapping_add(index.wrapping_mul(stride)))
}

pub(crate) fn row_major(sizes: &[i64]) -> Extents {
    let mut strides: Extents = smallvec![1; sizes.len()];
    for dimension in (1..sizes.len()).rev() {
        strides[dimension - 1] = strides[dimension].wrapping_mul(sizes[dimension]);
    }
    strides
}

/// The number of elements, unless it overflows.
pub(crate) fn count(sizes: &[i64]) -> Option<i64> {
    if sizes.contains(&0) { Some(0) } else { sizes.iter().try_fold(1_i64, |count, &size| count.checked_mul(size)) }
}

/// Visits the indices within `sizes` in row-major order.
pub(crate) fn for_each_index(sizes: &[i64], mut visit: impl FnMut(&[i64]) -> Outcome) -> Outcome {
    if sizes.iter().any(|&size| size <= 0) {
        return Ok(());
    }
    let mut indices: Extents = smallvec![0; sizes.len()];
    loop {
        visit(&indices)?;
        let Some(last) = (0..sizes.len()).rfind(|&at| indices[at] + 1 < sizes[at]) else { return Ok(()) };
        indices[last] += 1;
        indices[last + 1..].fill(0);
    }
}

impl View {
    pub(crate) fn address(&self) -> i64 {
        (self.buffer.address as i64).wrapping_add(self.base)
    }

    /// The byte of the buffer where the element at `position` starts.
    #[inline]
    pub(crate) fn byte(&self, position: i64) -> i64 {
        self.base.wrapping_add(position.wrapping_mul(self.element.size as i64))
    }

    pub(crate) fn reshaped(&self, shape: Shape, origin: Op) -> Self {
        Self { buffer: self.buffer.clone(), element: self.element, base: self.base, shape, origin }
    }
}
