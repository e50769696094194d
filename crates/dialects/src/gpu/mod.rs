//! The `gpu` dialect: kernels, their launches, and the memory of a device.
//!
//! MLIR calls a group of threads a block, and the memory that they share the workgroup's.

mod asynchronous;
mod format;
mod function;
mod launch;
mod launch_syntax;
mod memory;
mod portable;
mod syntax;
mod threads;

pub use asynchronous::{Wait, is_token};
pub use format::{Conversion, Piece, Printf};
pub use function::{Api, Func, GpuModule, Return, mark_container};
pub use launch::{Grid, Launch, LaunchFunc, Terminator};
use loopwright_ir::{Attribute, Module, Op, Value};
pub use memory::{Alloc, Dealloc, HostRegistration, Memcpy, Memset, Space};
pub use portable::missing_on_device;
pub use threads::{Barrier, Coordinate, CoordinateKind, Dimension};

dialect! {
    GpuOp {
        Alloc, Barrier, Coordinate, Dealloc, Func, GpuModule, HostRegistration, Launch, LaunchFunc, Memcpy, Memset,
        Printf, Return, Terminator, Wait,
    }
}

/// MLIR keeps this outside the properties.
const WORKGROUP_COUNT: &str = "workgroup_attributions";

/// The first `count` arguments of a kernel's body, its workgroup's buffers and its private ones.
fn split_buffers(module: &Module, op: Op, count: usize) -> Option<[&[Value]; 3]> {
    let (arguments, buffers) = module.arguments(module.entry_block(module.regions(op)[0])?).split_at_checked(count)?;
    let count = module.attributes(op).get(WORKGROUP_COUNT).map_or(Some(0), Attribute::as_integer)?;
    let (workgroup, private) = buffers.split_at_checked(count.try_into().ok()?)?;
    Some([arguments, workgroup, private])
}

/// Whether `op` is, or lies in, code that runs on a device.
pub fn is_device_code(module: &Module, op: Op) -> bool {
    module
        .ancestors(op)
        .any(|outer| module.cast::<GpuModule>(outer).is_some() || module.cast::<Launch>(outer).is_some())
}
