//! The optimiser against the checked interpreter, which also finds races and stray accesses in what it generates.

mod c_harness;
mod guards;
mod raising;
mod harness;
mod obstacles;
mod schedules;
