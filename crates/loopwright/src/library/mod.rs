//! The public library: all that `lib.rs` exports but `main`. No type of an inner crate appears in it.

mod argument;
mod builder;
mod compiled;
mod diagnostic;
mod element;
mod fit;
mod interpret;
mod layout;
mod module;
#[cfg(feature = "ndarray_0_17")]
mod ndarray;
mod options;
mod output;
mod packed;

pub use argument::Argument;
pub use builder::{Block, Builder, Operation, Value, symbol};
pub use compiled::Compiled;
pub use diagnostic::{Diagnostic, DiagnosticKind, Position};
pub use element::Element;
pub use module::Module;
pub use options::{FloatingPoint, Options, Target};
pub use output::Output;
