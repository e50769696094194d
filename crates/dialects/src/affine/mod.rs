//! The `affine` dialect.

dialect! { AffineOp {} }
