//! The `affine` dialect: loops, branches and accesses whose bounds, conditions and subscripts are affine maps.

mod access_syntax;
mod applied;
mod control;
mod dma;
mod indices;
mod memory;
mod parallel;
mod syntax;
mod validity;

pub use applied::{AppliedMap, AppliedSet, MapOperands};
pub use control::{For, If, Yield};
pub use dma::{DmaStart, DmaStride, DmaWait};
pub use indices::{Apply, DelinearizeIndex, LinearizeIndex, MinMax, MinMaxKind};
pub use memory::{Access, Load, Prefetch, Store, VectorLoad, VectorStore};
pub use parallel::{Parallel, ParallelLoop};
pub use validity::{Role, Roles, have_valid_roles, is_valid_symbol, verify_roles};

dialect! {
    AffineOp {
        Apply, DelinearizeIndex, DmaStart, DmaWait, For, If, LinearizeIndex, Load, MinMax, Parallel, Prefetch, Store,
        VectorLoad, VectorStore, Yield,
    }
}
