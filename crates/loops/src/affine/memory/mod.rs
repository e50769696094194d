//! The single passes that change where values are kept, and how they are addressed.

mod access;
mod copies;
mod index_ops;
mod layouts;
mod pipeline;
mod raise;
mod remap;
mod scalrep;

pub(super) use access::AffineAccess;
pub use copies::{CopyOptions, generate_copies};
pub use index_ops::{IndexForm, expand_index_ops};
pub use layouts::normalize_memrefs;
pub use pipeline::pipeline_transfers;
pub use raise::raise_from_memref;
pub(super) use remap::Remapping;
pub use scalrep::replace_scalars;

use loopwright_ir::{Module, Value};

/// What a remark calls a memref.
fn name(module: &Module, memref: Value) -> String {
    module.spelling(memref).unwrap_or("the memref".into())
}
