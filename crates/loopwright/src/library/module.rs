//! A verified module, and its passes.

use std::fmt;
use std::sync::Arc;

use loopwright_ir::{self as ir, Name, PrintOptions};

use super::compiled::Compiled;
use super::diagnostic::{Diagnostic, Result, protected};
use super::options::Options;
use crate::cli::Compilation;
use crate::host::Host;
use crate::opt::run_pipeline;
use crate::pipeline::{Program, parse_options};
use crate::source::Source;

/// A valid MLIR module. It displays as MLIR text.
#[derive(Clone)]
pub struct Module {
    pub(super) inner: ir::Module,
    /// The text that it was parsed from, which messages quote.
    pub(super) source: Option<Arc<Source>>,
}

impl Module {
    /// Reads and verifies MLIR text. Messages call it `name`.
    pub fn parse(text: &str, name: &str) -> Result<Self> {
        let source = Source::from_bytes(Name::new(name), text.into()).map_err(|cause| Diagnostic::new(cause, None))?;
        let inner = protected(Some(&source), || loopwright_dialects::parse(&source.text, name, &parse_options()))?;
        Ok(Self { inner, source: Some(source.into()) })
    }

    /// Runs the passes of `loopwright opt`, and gives their warnings and remarks. After an error the module is as it was.
    ///
    /// They are written as for `--pass-pipeline`, with or without the `builtin.module(...)` around them:
    /// `"inline,func.func(affine-loop-tile{tile-size=32},cse)"`.
    pub fn run_passes(&mut self, pipeline: &str) -> Result<Vec<Diagnostic>> {
        let (mut changed, source) = (self.inner.clone(), self.source.as_deref());
        let remarks = protected(source, || run_pipeline(&mut changed, pipeline))?;
        self.inner = changed;
        Ok(remarks.into_iter().map(|remark| Diagnostic::new(remark, source)).collect())
    }

    /// Optimises the module as `loopwright build` does, compiles it with the system's C compiler, and loads it.
    pub fn compile(&self, options: &Options) -> Result<Compiled> {
        protected(self.source.as_deref(), || Compiled::of(self, &options.0))
    }

    /// For the fuzz target, and no part of the library: the text of `build --always --emit mlir`.
    #[doc(hidden)]
    pub fn always_optimised(&self, options: &Options) -> Result<String> {
        let (compilation, source) =
            (Compilation { always: true, ..options.0.clone() }, Source::new(Name::new(""), String::new()));
        protected(None, || {
            let mut program = Program::new(&source, &compilation, self.inner.clone());
            program.optimise(&Host::new(&compilation.cpu)?, true)?;
            Ok(ir::print(&program.into_printable()?, &PrintOptions::default()))
        })
    }
}

impl fmt::Display for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let text = protected(None, || Ok(ir::print(&self.inner, &PrintOptions::default())));
        formatter.write_str(&text.map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
