//! The optimiser against the checked interpreter, which also finds races and stray accesses in what it generates.

mod blocks;
mod branches;
mod c_harness;
mod gpu;
mod guards;
mod harness;
mod nests;
mod obstacles;
mod raising;
mod reductions;
mod schedules;
mod stencils;
mod streams;
mod temporaries;
