//! Transformations of `scf.for` loops and their accesses. None asks whether it is legal: its caller has proved that.

mod access;
mod cost;
mod forward;
mod hoist;
mod jam;
mod promote;
mod steps;
mod threads;
mod vectorise;

pub use access::{ElementAccess, is_number, new_scalar};
pub use cost::{cost, is_slow};
pub use forward::forward_stores;
pub use hoist::{fixed_values, hoist_invariants, is_hoistable, remove_dead_code, tidy};
pub use jam::unroll_and_jam;
pub use promote::promote_to_registers;
pub use steps::exact;
pub use threads::run_on_threads;
pub use vectorise::vectorise;
