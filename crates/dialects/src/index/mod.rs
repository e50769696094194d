//! The `index` dialect.

dialect! { IndexOp {} }
