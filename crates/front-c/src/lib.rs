//! Loopwright's C front end.
//!
//! It reads what the host compiler's preprocessor prints, lowers [`Region`]s of loops to functions of the IR, and
//! splices calls of their optimised versions back into that text. It decides nothing about shapes or affinity, and leaves
//! the judging of a program to the host compiler.
//!
//! ```text
//! text ─ lex ─ parse ─ typing ─ flow ─ regions ─ lower ─ (optimiser) ─ splice ─ text
//! ```

mod flow;
mod lex;
mod library;
mod limits;
mod locate;
mod lower;
mod objc;
mod parse;
mod regions;
mod splice;
mod syntax;
mod target;
mod types;
mod typing;
mod unit;

pub use limits::check_limits;
pub use locate::ReadSource;
pub use lower::Lowered;
pub use objc::{Dialect, Translation, WarningKind};
pub use regions::Region;
pub use splice::{CallSite, Replacement};
pub use target::{Contraction, Target};
pub use unit::Unit;
