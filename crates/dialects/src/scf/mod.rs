//! The `scf` dialect.

dialect! { ScfOp {} }
