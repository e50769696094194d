//! The `vector` dialect.

dialect! { VectorOp {} }
