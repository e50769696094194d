//! Moves invariant computations out of loops, and drops those that nothing uses.

use loopwright_analysis::{is_speculatable, is_trivially_dead};
use loopwright_dialects::{arith, memref};
use loopwright_ir::{Module, Op, Traits};

/// Moves in front of `outer` whatever it holds that is the same in every iteration and safe to run anyway.
pub fn hoist_invariants(module: &mut Module, outer: Op) {
    for op in module.descendants(outer).into_iter().skip(1) {
        if is_hoistable(module, op)
            && module.operands(op).iter().all(|&operand| !module.is_defined_inside(operand, outer))
        {
            module.move_before(op, outer);
        }
    }
}

/// Whether `op` may run earlier, and where it did not run at all.
pub fn is_hoistable(module: &Module, op: Op) -> bool {
    let divides_by_constant = |op: arith::IntBinary| {
        op.kind(module).divides() && module.constant_integer(op.rhs(module)).is_some_and(|by| by > 0)
    };
    let is_known_dimension = |op: memref::Dim| {
        let rank = module.ty(op.source(module)).as_memref().map_or(0, |ty| ty.rank() as i64);
        module.constant_integer(op.index(module)).is_some_and(|dimension| (0..rank).contains(&dimension))
    };
    module.regions(op).is_empty()
        && !module.has(op, Traits::TERMINATOR)
        && (is_speculatable(module, op)
            || module.cast(op).is_some_and(divides_by_constant)
            || module.cast(op).is_some_and(is_known_dimension))
}

pub fn remove_dead_code(module: &mut Module, root: Op) {
    for op in module.descendants(root).into_iter().skip(1).rev() {
        if is_trivially_dead(module, op) {
            module.erase_op(op);
        }
    }
}
