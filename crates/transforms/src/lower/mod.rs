//! The lowerings of each dialect to simpler ones.

mod affine;
mod complex;
mod composites;
mod expressions;
mod globals;
mod linalg;
mod scf;
mod tensors;
mod vector_accesses;
mod vectors;
mod winograd;

pub use affine::{Expand, expand_index_op, lower_affine};
pub use complex::lower_complex;
pub use expressions::{expand_affine_expression, expand_condition, expand_extremum, expand_map};
pub(crate) use linalg::subscripts;
pub use linalg::{LoopKind, convert_linalg_to_loops, generalize_named_ops};
pub(crate) use scf::inline_execute_region;
pub use scf::{convert_scf_to_cf, make_loop_sequential, make_loops_sequential};
pub use tensors::convert_elementwise_to_linalg;
pub(crate) use tensors::{copy_body, decompose_tensor_ops, fill};
pub use vectors::lower_vectors;
