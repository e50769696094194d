//! The `linalg` dialect: loop nests over tensors or memrefs that are described by indexing maps and a body.

mod bodies;
mod generic;
mod named;
mod relayout;
mod softmax;
mod structured;
mod syntax;
mod winograd;

pub use bodies::{Function, convert};
pub use generic::{Broadcast, Generic, Index, Map, Reduce, Transpose, Yield};
pub use named::{Named, NamedKind};
pub use relayout::{Pack, Tiling, Unpack};
pub use softmax::Softmax;
pub use structured::Structured;
pub(crate) use syntax::parse_traits;
pub use winograd::{TileLayout, TileTransform, Winograd, WinogradKind};

dialect! {
    LinalgOp { Broadcast, Generic, Index, Map, Named, Pack, Reduce, Softmax, Transpose, Unpack, Winograd, Yield }
}
