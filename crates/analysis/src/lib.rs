//! Facts about a program: effects, aliasing, calls and the uses of symbols.
//!
//! Operations are asked only through the interfaces of their table entries, and what is unknown may do anything.

mod alias;
mod calls;
mod effects;
mod graph;
mod symbols;

pub use alias::{Alias, Aliases, Arguments, Origin, Usage, same_elements_source, view_source};
pub use calls::{CallGraph, recursive_functions};
pub use effects::{
    all_effects, allocates_on_heap, effects, is_pure, is_removable, is_speculatable, is_trivially_dead,
    may_repeat_regions, may_write, only_reads,
};
pub use graph::{Component, all_blocks_in_cycles, blocks_in_cycles, components};
pub use symbols::{dead_symbols, symbols_used_by};
