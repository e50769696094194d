//! The checked interpreter: the meaning of every operation, and the oracle for every pass.
//!
//! [`run`] turns each function that the program reaches into flat code over numbered slots (`prepare`), and steps
//! through it (`machine`) over a memory that knows which bytes are alive, which are set and who touched them last.

mod code;
mod datum;
mod error;
mod machine;
mod memory;
mod prepare;
mod runner;
mod tensor;
mod value;

use std::io::Write;

use loopwright_ir::Module;

pub use datum::Datum;
pub use error::{Error, Fault, FaultKind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// Whether a heap buffer that is neither freed nor returned by the entry is a fault.
    pub check_leaks: bool,
    /// Whether an element that is handed back without a value, in a result or an argument, is a fault.
    pub check_unset_results: bool,
    /// What `lw.enabled` gives.
    pub guards_enabled: bool,
    /// The most bytes that the program's live buffers may hold together.
    pub max_memory: u64,
    /// The most calls that may be under way at once.
    pub max_call_depth: usize,
    /// The most branches, iterations and calls that the program may take.
    pub max_steps: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            check_leaks: false,
            check_unset_results: false,
            guards_enabled: true,
            max_memory: 2 << 30,
            max_call_depth: 100_000,
            max_steps: None,
        }
    }
}

/// What a run took from the heap. The entry's arguments, globals and stack buffers do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HeapUse {
    pub allocations: u64,
    /// The most bytes that were allocated at one time.
    pub peak_bytes: u64,
}

/// Runs the function `entry` of a verified module, and returns its results and how it used the heap.
///
/// The arrays among `arguments` are updated with what the function wrote to them. `out` and `log` get what the
/// program prints to standard output and to standard error.
pub fn run(
    module: &Module,
    entry: &[u8],
    arguments: &mut [Datum],
    options: &Options,
    out: &mut dyn Write,
    log: &mut dyn Write,
) -> Result<(Vec<Datum>, HeapUse), Error> {
    machine::run(module, entry, arguments, options, out, log).map_err(|error| *error)
}
