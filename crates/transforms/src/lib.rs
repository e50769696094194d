//! Loopwright's general passes over the IR.

mod approximate;
mod bufferize;
mod canonicalize;
mod cse;
mod fingerprint;
mod fuse;
mod inline;
mod kernels;
mod lower;
mod names;
mod regions;
mod retype;
mod symbol_dce;

pub use approximate::approximate_functions;
pub use bufferize::{Boundaries, BufferizeOptions, buffer_type, bufferize, has_tensors, settle_lent_buffers};
pub use canonicalize::{
    CanonicalizeOptions, RegionSimplify, canonical_bound, canonical_map, canonicalize, deallocation_patterns,
    simplify_affine, take_branch,
};
pub use cse::cse;
pub use fingerprint::Fingerprint;
pub use fuse::fuse_tensor_ops;
pub use inline::{InlineOptions, inline};
pub use kernels::{outline_kernel, outline_kernels};
pub use lower::{
    Expand, LoopKind, convert_elementwise_to_linalg, convert_linalg_to_loops, convert_scf_to_cf,
    expand_affine_expression, expand_condition, expand_extremum, expand_index_op, expand_map, generalize_named_ops,
    lower_affine, lower_complex, lower_vectors, make_loop_sequential, make_loops_sequential,
};
pub use symbol_dce::symbol_dce;
