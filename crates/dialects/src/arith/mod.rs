//! The `arith` dialect: constants, and integer and floating-point arithmetic on scalars, vectors and tensors.

mod attributes;
mod cast;
mod compare;
mod constant;
pub(crate) mod constraints;
mod float;
mod integer;
mod reduction;

pub use attributes::{FastMath, FloatPredicate, IntPredicate, Overflow, RoundingMode};
pub use cast::{Cast, CastKind, ScalingCast, ScalingCastKind};
pub use compare::{CmpF, CmpI, Select};
pub use constant::{Constant, materialize_constant};
pub use float::{FloatBinary, FloatBinaryKind, NegF};
pub use integer::{AddUIExtended, IntBinary, IntBinaryKind, MulExtended, MulExtendedKind};
pub use reduction::{AtomicRmwKind, BinaryKind};

use loopwright_ir::{Module, Op, Traits};

const COMMUTATIVE: Traits = Traits::ELEMENTWISE.union(Traits::COMMUTATIVE);

dialect! {
    ArithOp { AddUIExtended, Cast, CmpF, CmpI, Constant, FloatBinary, IntBinary, MulExtended, NegF, ScalingCast, Select }
}

/// Prints each result under the name that its table entry gives it, as in `%low, %high`.
pub(crate) fn declared_name(module: &Module, op: Op, result: usize) -> Option<String> {
    Some(module.def(op)?.results[result].name.into())
}
