//! The `memref` dialect: allocating buffers, viewing them and accessing their elements.

mod access;
mod allocation;
mod atomic;
mod casts;
pub(crate) mod constraints;
mod dma;
mod global;
mod metadata;
mod mixed;
mod reshapes;
mod slices;
mod syntax;

pub use access::{Copy, Load, Prefetch, Store};
pub(crate) use allocation::check_symbols;
pub use allocation::{
    Alloc, Alloca, AllocaScope, AllocaScopeReturn, Dealloc, Realloc, allocas_outlive_iterations, element_bytes,
};
pub use atomic::{AtomicRmw, AtomicYield, GenericAtomicRmw};
pub use casts::{AssumeAlignment, Cast, DistinctObjects, MemorySpaceCast};
pub use constraints::shapes_may_agree;
pub use constraints::{AlignmentAttr, ReassociationAttr};
pub(crate) use constraints::{may_agree, spell_list};
pub use dma::{DmaPlace, DmaStart, DmaTransfer, DmaWait};
pub use global::{GetGlobal, Global};
pub use metadata::{Dim, ExtractAlignedPointerAsIndex, ExtractStridedMetadata, Rank};
pub use mixed::{Mixed, Slice};
pub use reshapes::{CollapseShape, ExpandShape, Reshape};
pub(crate) use reshapes::{check_groups, group_size};
pub use slices::{ReinterpretCast, SubView, Transpose, View};
pub(crate) use syntax::{
    EXPAND_SHAPE, STATIC_LISTS, SUBVIEW, parse_conversion, parse_hints, parse_lists, print_conversion, print_hints,
    print_lists,
};

dialect! {
    MemRefOp {
        Alloc, Alloca, AllocaScope, AllocaScopeReturn, AssumeAlignment, AtomicRmw, AtomicYield, Cast, CollapseShape,
        Copy, Dealloc, Dim, DistinctObjects, DmaStart, DmaWait, ExpandShape, ExtractAlignedPointerAsIndex,
        ExtractStridedMetadata, GenericAtomicRmw, GetGlobal, Global, Load, MemorySpaceCast, Prefetch, Rank, Realloc,
        ReinterpretCast, Reshape, Store, SubView, Transpose, View,
    }
}
