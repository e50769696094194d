//! The arith, math, index, ub, llvm and vector dialects.

mod meaning;
mod text;
