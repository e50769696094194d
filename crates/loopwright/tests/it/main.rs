//! Tests of the `loopwright` program, run as a user runs it.

mod affine_cases;
mod affine_loops;
mod blocks;
mod build;
mod c_files;
mod cache;
mod cc;
mod doctor;
mod examples;
mod explain;
mod files;
mod frees;
mod harness;
mod input;
mod library;
mod llvm;
mod lsp;
mod manual;
mod memory_passes;
mod opt;
mod passes;
mod random;
mod run;
mod scalars;
mod tensors;
mod units;
