//! Puts a barrier before and behind each loop or branch that holds one.
//!
//! Drivers for CPUs cut a kernel at its barriers, and run each piece for all threads. Where a piece can be entered both
//! from a loop and past it, PoCL 3.1 lets all threads take the first thread's side of a branch, even a test of bounds.

use loopwright_dialects::gpu::{self, Barrier};
use loopwright_ir::{Builder, Module, Op, OpView};

/// All threads of a group must reach whatever holds a barrier.
pub fn enclose_barriers(module: &mut Module, kernel: gpu::Func) {
    let is_barrier = |module: &Module, op: Op| module.cast::<Barrier>(op).is_some();
    for op in module.descendants(kernel.op()) {
        if op == kernel.op()
            || is_barrier(module, op)
            || !module.descendants(op).into_iter().any(|inner| is_barrier(module, inner))
        {
            continue;
        }
        if !module.previous_op(op).is_some_and(|other| is_barrier(module, other)) {
            Barrier::build(&mut Builder::before(module, op));
        }
        if !module.next_op(op).is_some_and(|other| is_barrier(module, other)) {
            Barrier::build(&mut Builder::after(module, op));
        }
    }
}
