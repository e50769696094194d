//! The `llvm` dialect.

dialect! { LlvmOp {} }
