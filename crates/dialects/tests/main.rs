//! Tests of each dialect through its text.

mod scalars;
mod structured;
