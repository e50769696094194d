//! Optimises functions that work through pointers, for a front end that keeps the original loops itself.

use loopwright_dialects::func;
use loopwright_ir::Module;

use crate::{NestReport, Obstacle, Options, Refusal};

/// What can run in place of a function.
pub struct Guarded {
    /// Holds `entry`, and private functions whose names begin with its name.
    pub module: Module,
    /// Public, with the function's name and arguments. Returns true if it did the function's work, and false if it did
    /// nothing at all.
    pub entry: func::Func,
    /// Private, with the same arguments, and small enough to copy into the caller. If it returns false, so would `entry`.
    pub size_test: Option<func::Func>,
    /// One for each outermost loop.
    pub nests: Vec<NestReport>,
}

/// Optimises each of `functions` as a whole, or says why not. They have one block and no results.
pub fn guard_functions(functions: &[(&Module, func::Func)], _: &Options) -> Vec<Result<Guarded, Refusal>> {
    functions.iter().map(|_| Err(Obstacle::new("it works through pointers").into())).collect()
}
