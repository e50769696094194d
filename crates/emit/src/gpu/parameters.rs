//! How a kernel's arguments pass from the host to a device. `lw_argument` in the run time is the other side of this.

use loopwright_dialects::gpu;
use loopwright_ir::{Module, Value};

/// What stands first for an argument. A memref's offset, sizes and strides follow, where its type leaves them open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Scalar,
    /// A pointer to a whole buffer of the device.
    Buffer,
    /// A pointer to a buffer, and the bytes from there to the memref's elements.
    MemRef,
}

impl Passing {
    pub fn of(module: &Module, kernel: gpu::Func, argument: Value) -> Self {
        match module.ty(argument).is_memref() {
            false => Self::Scalar,
            true if kernel.has_separate_buffers(module) => Self::Buffer,
            true => Self::MemRef,
        }
    }

    pub fn constant(self) -> &'static str {
        ["LW_SCALAR", "LW_BUFFER", "LW_MEMREF"][self as usize]
    }
}
