//! The `builtin` dialect.

dialect! { BuiltinOp {} }
