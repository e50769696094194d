//! The `vector` dialect.

mod accumulate;
mod arithmetic;
mod elements;
mod fold;
mod mask;
mod memory;
mod print;
mod rearrange;
mod scalable;
mod syntax;
mod transfer;

pub use accumulate::{Accumulation, AccumulationStep, Contract, MultiReduction, OuterProduct, Scan};
pub use arithmetic::{BitCast, CombiningKind, Fma, Reduction, Step, reinterpret};
pub use elements::{Broadcast, Extract, FromElements, Insert, POISON_INDEX, Position, Shuffle, ToElements};
pub use mask::{ConstantMask, CreateMask, Mask, Yield};
pub use memory::{CompressStore, ExpandLoad, Gather, Load, MaskedLoad, MaskedStore, Scatter, Store, TypeCast};
pub use print::{Print, Punctuation};
pub use rearrange::{
    Deinterleave, ExtractStridedSlice, InsertStridedSlice, Interleave, ShapeCast, Transpose, picked_lanes,
};
pub use scalable::{ScalableExtract, ScalableInsert, VScale};
pub use transfer::{Transfer, TransferRead, TransferWrite};

use loopwright_ir::{Module, Type, TypeKind, Value, VectorType};

use crate::shaped::require;

dialect! {
    VectorOp {
        BitCast, Broadcast, CompressStore, ConstantMask, Contract, CreateMask, Deinterleave, ExpandLoad, Extract,
        ExtractStridedSlice, Fma, FromElements, Gather, Insert, InsertStridedSlice, Interleave, Load, Mask, MaskedLoad,
        MaskedStore, MultiReduction, OuterProduct, Print, Reduction, ScalableExtract, ScalableInsert, Scan, Scatter,
        ShapeCast, Shuffle, Step, Store, ToElements, TransferRead, TransferWrite, Transpose, TypeCast, VScale, Yield,
    }
}

/// The type of a value that a constraint has shown to be a vector.
fn vector_type(module: &Module, value: Value) -> &'static VectorType {
    module.ty(value).as_vector().expect("the constraint holds")
}

/// The number of elements, with scalable dimensions at their least. `None` if it overflows.
fn element_count(vector: &VectorType) -> Option<usize> {
    vector.shape.iter().try_fold(1_usize, |count, &size| count.checked_mul(size as usize))
}

fn is_fixed(vector: &VectorType) -> bool {
    !vector.scalable.contains(&true)
}

/// Each size, and whether it is scalable.
fn dimensions(vector: &VectorType) -> impl DoubleEndedIterator<Item = (i64, bool)> {
    vector.shape.iter().copied().zip(vector.scalable.iter().copied())
}

fn with_dimensions(dimensions: impl IntoIterator<Item = (i64, bool)>, element: Type) -> Type {
    let (shape, scalable) = dimensions.into_iter().unzip();
    Type::new(TypeKind::Vector(VectorType { shape, scalable, element }))
}

/// The indices of each lane of a vector of this shape, in order.
pub fn lane_indices(shape: &[i64]) -> impl Iterator<Item = Vec<i64>> {
    let indices = move |mut lane: i64| {
        let mut indices = vec![0; shape.len()];
        for (index, size) in indices.iter_mut().zip(shape).rev() {
            (*index, lane) = (lane % size, lane / size);
        }
        indices
    };
    (0..shape.iter().product()).map(indices)
}

/// The inverse of [`lane_indices`].
pub fn lane_at(shape: &[i64], indices: impl IntoIterator<Item = i64>) -> usize {
    shape.iter().zip(indices).fold(0, |outer, (size, index)| outer * size + index) as usize
}
