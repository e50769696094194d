//! What each scalar operation computes. The folds and the interpreter both take their answers from here.

mod constants;
mod rounding;
mod value;

pub use constants::{elements, elements_attribute};
pub use value::{Scalar, ScalarType};
