//! The `arith` dialect.

dialect! { ArithOp {} }
