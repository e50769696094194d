//! The `cf` dialect.

dialect! { CfOp {} }
