//! Who owns each buffer and each counted reference: where it is allocated or retained, and where it is freed or released.

mod frees;
mod hoisting;
mod references;
mod stages;
mod storage;

pub use frees::{BufferReport, End, EndKind, Findings, FreeOptions, free_buffers};
pub use hoisting::{
    StackOptions, allocate_less, hoist_buffers, hoist_buffers_from_loops, make_variables, promote_buffers_to_stack,
};
pub use references::{place_references, verify_references};
pub use stages::{
    expand_clones, expand_realloc, lower_deallocations, optimize_allocation_liveness, simplify_deallocations,
};
pub use storage::share_storage;
