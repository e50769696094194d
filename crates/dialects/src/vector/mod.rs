//! The part of the `vector` dialect that vectorised loops need, and `vector.print`.

mod arithmetic;
mod elements;
mod fold;
mod mask;
mod memory;
mod print;
mod syntax;

pub use arithmetic::{BitCast, CombiningKind, Fma, Reduction, Step, reinterpret};
pub use elements::{Broadcast, Extract, FromElements, Insert, POISON_INDEX, Position, Shuffle, ToElements};
pub use mask::{ConstantMask, CreateMask};
pub use memory::{Gather, Load, MaskedLoad, MaskedStore, Scatter, Store};
pub use print::{Print, Punctuation};

use loopwright_ir::{Module, Value, VectorType};

dialect! {
    VectorOp {
        BitCast, Broadcast, ConstantMask, CreateMask, Extract, Fma, FromElements, Gather, Insert, Load, MaskedLoad,
        MaskedStore, Print, Reduction, Scatter, Shuffle, Step, Store, ToElements,
    }
}

/// The type of a value that a constraint has shown to be a vector.
fn vector_type(module: &Module, value: Value) -> &'static VectorType {
    module.ty(value).as_vector().expect("the constraint holds")
}

/// The error `message`, unless the rule holds.
fn require(holds: bool, message: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message.into()) }
}

/// The number of elements, with scalable dimensions at their least. `None` if it overflows.
fn element_count(vector: &VectorType) -> Option<usize> {
    vector.shape.iter().try_fold(1_usize, |count, &size| count.checked_mul(size as usize))
}

fn is_fixed(vector: &VectorType) -> bool {
    !vector.scalable.contains(&true)
}
