//! The `memref` dialect.

dialect! { MemRefOp {} }
