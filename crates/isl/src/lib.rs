//! A small safe binding to the system's libisl.
//!
//! Every object borrows its [`Context`], and neither can leave its thread. Objects are made from isl's own notation,
//! and results that a caller must look into come back as plain Rust values. Methods never consume their arguments.

#[macro_use]
mod binding;

mod ast;
mod context;
mod schedule;
mod sets;

pub use ast::{Expr, Node, Operator};
pub use context::{Context, Error, Result, version};
pub use schedule::{Row, Schedule, ScheduleTree};
pub use sets::{Map, Set, UnionMap, UnionSet};
