//! Tests of the `loopwright` program, run as a user runs it.

mod files;
mod harness;
mod input;
mod opt;
