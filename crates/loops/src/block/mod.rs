//! Runs a contraction in blocks: tiles of its result stay in vector registers while packed operands stream past.
//!
//! A contraction updates one element for each *row* and *column*, along a *depth* of one or more loops, from operands
//! that each ignore the row or the column. Any operator will do. Each element takes its updates in the source's order.
//!
//! ```text
//! for each task, a chunk of the columns and rows           threads
//!   for each chunk of the depth
//!     pack the column operands in panels                   second-level cache
//!     for each strip of rows
//!       pack the row operands that need it                 first-level cache
//!       for each panel: load a tile, update it, store it   registers
//! ```

mod formula;
mod panels;
mod plan;
mod registers;
mod sizes;
mod tasks;
mod writer;

pub use formula::{Formula, Operand, Source};
pub use plan::{Axes, Block, contractions};
pub use tasks::{Nest, Tasks, try_blocks};
