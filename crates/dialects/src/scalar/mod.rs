//! What each scalar operation computes. The folds and the interpreter both take their answers from here.

mod constants;
mod convert;
mod float;
mod fold;
mod identities;
mod integer;
mod libm;
mod operation;
mod rounding;
mod value;

pub use constants::{dense_elements, elements, elements_attribute};
pub(crate) use fold::{fold, has_constants, lanes, small_count};
pub use operation::{ScalarOp, UndefinedBehaviour};
pub use value::{Scalar, ScalarType};
