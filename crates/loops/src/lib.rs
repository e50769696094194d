//! Loopwright's polyhedral loop optimiser.
//!
//! [`optimise`] finds the loop nests of a module (`region`) and copies each into a module of its own (`outline`).
//! There it is brought into a plain form (`prepare`), described (`model`), reordered (`schedule`, `cpu`, `gpu`), written
//! out as new loops (`generate`, `rewrite`) and given its run-time test (`guard`). The result is put back beside the
//! original loops, which run when the test fails.
//!
//! [`guard_functions`] does the same for regions of C, once their loops are counted (`raise`).
//! [`affine`] has the single passes of `loopwright opt`, which share `rewrite` with the optimiser.

pub mod affine;
mod arithmetic;
mod block;
mod carried;
mod contract;
mod cpu;
mod describe;
mod generate;
pub mod geometry;
mod gpu;
mod guard;
mod guarded;
mod kernel;
mod locality;
mod make;
mod model;
mod optimise;
mod options;
mod outline;
mod prepare;
mod raise;
mod region;
mod report;
mod rewrite;
mod rival;
mod schedule;

pub use guarded::{Guarded, guard_functions};
pub use kernel::Refusal;
pub use loopwright_isl::version as isl_version;
pub use optimise::{in_parallel, optimise};
pub use options::{Cpu, FloatingPoint, Options, Rival};
pub use region::is_loop;
pub use report::{NestReport, Obstacle, Outcome, Step};
