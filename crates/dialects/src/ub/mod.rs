//! The `ub` dialect.

dialect! { UbOp {} }
