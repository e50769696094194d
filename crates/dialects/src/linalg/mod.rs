//! The `linalg` dialect: loop nests over tensors or memrefs that are described by indexing maps and a body.

mod bodies;
mod composite;
mod generic;
mod named;
mod relayout;
mod structured;
mod syntax;

pub use bodies::{Function, convert};
pub use composite::{Softmax, Winograd, WinogradKind};
pub use generic::{Broadcast, Generic, Index, Map, Reduce, Transpose, Yield};
pub use named::{Named, NamedKind};
pub use relayout::{Pack, Tiling, Unpack};
pub use structured::Structured;
pub(crate) use syntax::parse_traits;

dialect! {
    LinalgOp { Broadcast, Generic, Index, Map, Named, Pack, Reduce, Softmax, Transpose, Unpack, Winograd, Yield }
}
