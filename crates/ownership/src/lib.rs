//! Who owns each buffer: where it is allocated, and where it is freed.

mod frees;
mod hoisting;
mod stages;

pub use frees::{BufferReport, End, EndKind, Findings, FreeOptions, free_buffers};
pub use hoisting::{
    StackOptions, allocate_less, hoist_buffers, hoist_buffers_from_loops, make_variables, promote_buffers_to_stack,
};
pub use stages::{
    expand_clones, expand_realloc, lower_deallocations, optimize_allocation_liveness, simplify_deallocations,
};
