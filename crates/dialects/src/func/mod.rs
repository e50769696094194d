//! The `func` dialect.

dialect! { FuncOp {} }
