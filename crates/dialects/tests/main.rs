//! Tests of each dialect through its text.

mod memref;
mod scalars;
mod structured;
mod text;
