//! Loopwright's polyhedral loop optimiser.

mod options;
mod report;

pub use options::{Cpu, FloatingPoint, Options};
pub use report::{NestReport, Obstacle, Outcome, Step};
