//! Loopwright's LLVM IR front end.
//!
//! A [`Unit`] knows of a module's text only what its loops need. [`Unit::regions`] finds their nests,
//! [`Unit::lower`] makes a region a function with `scf.while` loops and pointers, as the C front end does, and
//! [`Unit::splice`] puts the call of a kernel in front of the original loops. All other text stays as it is.

mod debug;
mod flow;
mod function;
mod lex;
mod limits;
mod lower;
mod operation;
mod promises;
mod regions;
mod splice;
mod types;
mod unit;

pub use debug::Origin;
pub use function::Function;
pub use lower::{Errno, Lowered};
pub use regions::Region;
pub use splice::{Call, Replacement};
pub use unit::Unit;
