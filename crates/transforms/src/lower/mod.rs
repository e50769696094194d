//! The lowerings from `affine` to `scf`, and from `scf` to `cf`.

mod affine;
mod expressions;
mod scf;

pub use affine::{Expand, expand_index_op, lower_affine};
pub use expressions::{expand_affine_expression, expand_condition, expand_extremum, expand_map};
pub(crate) use scf::inline_execute_region;
pub use scf::{convert_scf_to_cf, make_loop_sequential, make_loops_sequential};
