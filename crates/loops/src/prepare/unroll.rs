//! Writes out inner loops of a few iterations, such as those over a filter's taps or a pixel's channels.
//!
//! As loops they would be all overhead wherever a schedule put them, and would keep a longer loop from being innermost.

use loopwright_analysis::may_write;
use loopwright_ir::{Module, Op, OpView};

use super::is_variable;
use crate::region::is_loop;
use crate::rewrite::{ElementAccess, Loop, unroll_fully};

/// The most iterations of any loop, and of one that only accumulates and so could not be a vector loop itself.
const MAX_TRIPS: u64 = 3;
const MAX_ACCUMULATING_TRIPS: u64 = 7;
const MAX_UNROLLED_OPS: usize = 600;

/// Returns the name of each loop inside `nest` that it wrote out.
pub(super) fn unroll_short_loops(module: &mut Module, nest: Op) -> Vec<String> {
    let mut names = Vec::new();
    for op in module.descendants(nest).into_iter().skip(1).rev() {
        let Some(for_op) = module.cast::<Loop>(op) else { continue };
        if let Some(trips) = for_op.constant_trips(module).filter(|&trips| is_short(module, for_op, trips)) {
            names.push(for_op.name(module));
            unroll_fully(module, for_op, trips);
        }
    }
    names.reverse();
    names
}

/// Whether the loop has few iterations, and its body is straight code.
fn is_short(module: &Module, for_op: Loop, trips: u64) -> bool {
    let inside = &module.descendants(for_op.op())[1..];
    let is_straight = |&op: &Op| {
        !is_loop(module, op) && !is_variable(module, op) && (module.regions(op).is_empty() || !may_write(module, op))
    };
    let stores = inside.iter().filter_map(|&op| ElementAccess::of(module, op)).filter(|access| access.stored.is_some());
    let accumulates = stores.flat_map(|store| store.indices).all(|index| !module.is_defined_inside(index, for_op.op()));
    let most = if accumulates { MAX_ACCUMULATING_TRIPS } else { MAX_TRIPS };
    trips <= most && trips as usize * inside.len() <= MAX_UNROLLED_OPS && inside.iter().all(is_straight)
}
