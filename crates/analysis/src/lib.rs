//! Facts about a program: effects, aliasing, calls and the uses of symbols.
//!
//! Operations are asked only through the interfaces of their table entries, and what is unknown may do anything.

mod effects;

pub use effects::{
    all_effects, effects, is_pure, is_removable, is_speculatable, is_trivially_dead, may_repeat_regions, may_write,
    only_reads,
};
