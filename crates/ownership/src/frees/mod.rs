//! Frees each heap buffer once, right after the last use of any of its aliases.
//!
//! A *holder* is a memref that is no view of another. When a holder dies, its buffer is freed if the function owns it
//! and no living holder has the same one. That is reference counting, done at compile time: both conditions follow from
//! the definitions of the holders alone, so they are constants, or `i1` flags that travel beside the memrefs.
//!
//! `analyse` finds where holders die, `decide` turns the conditions into constants and flags, and `rewrite` edits.

mod analyse;
pub(crate) mod channels;
mod decide;
mod prepare;
mod program;
mod report;
pub(crate) mod rewrite;
mod warnings;

use loopwright_ir::{Diagnostic, Module, Op};

use program::Program;
pub use report::{BufferReport, End, EndKind};

#[derive(Clone, Copy, Debug, Default)]
pub struct FreeOptions {
    /// Gives every function the convention of a public one, for callers that are added later.
    pub expose_private_functions: bool,
    /// Writes each free as a `bufferization.dealloc`, for later stages to simplify and lower.
    pub as_dealloc_operations: bool,
    /// Whether to find out what becomes of each buffer.
    pub report: bool,
}

#[derive(Debug, Default)]
pub struct Findings {
    pub warnings: Vec<Diagnostic>,
    /// Empty unless [`FreeOptions::report`] is set.
    pub buffers: Vec<BufferReport>,
}

/// Places the frees of the whole program in `root`, in place of those that it has for the same buffers.
pub fn free_buffers(module: &mut Module, root: Op, options: &FreeOptions) -> Result<Findings, Diagnostic> {
    prepare::prepare(module, root);
    let program = Program::new(module, root, options);
    let analyses = analyse::analyse(module, &program);
    let plan = decide::decide(module, &program, &analyses);
    let findings = Findings {
        warnings: warnings::warnings(module, &program, &analyses, &plan),
        buffers: if options.report { report::buffer_reports(module, &program, &analyses, &plan) } else { Vec::new() },
    };
    rewrite::rewrite(module, program, &plan, options)?;
    Ok(findings)
}
