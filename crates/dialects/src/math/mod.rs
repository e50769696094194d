//! The `math` dialect.

dialect! { MathOp {} }
