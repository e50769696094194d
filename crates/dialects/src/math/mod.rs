//! The `math` dialect: the functions of a mathematical library, on scalars, vectors and tensors.

mod float;
mod integer;
mod library;

pub use float::{
    ClampF, Classify, ClassifyKind, FPowI, FloatBinary, FloatBinaryKind, FloatUnary, FloatUnaryKind, Fma, SinCos,
};
pub use integer::{IPowI, IntUnary, IntUnaryKind};
pub use library::{RealFunction, is_errno};

dialect! { MathOp { ClampF, Classify, FPowI, FloatBinary, FloatUnary, Fma, IPowI, IntUnary, SinCos } }
