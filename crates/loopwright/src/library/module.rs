//! A verified module, and all that can be done with one.

use std::fmt;
use std::io::{self, LineWriter, Write};
use std::sync::Arc;

use loopwright_interp::{Datum, Error};
use loopwright_ir::{self as ir, Name, PrintOptions};

use super::argument::{Argument, Form};
use super::compiled::Compiled;
use super::diagnostic::{Diagnostic, Result, protected};
use super::options::Options;
use super::output::Output;
use super::signature::Signatures;
use crate::failure::cannot;
use crate::opt::run_pipeline;
use crate::pipeline::parse_options;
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

    /// Calls a public function under the checked interpreter, as `loopwright run --check` does.
    ///
    /// This is slow, but safe and needs no C compiler: an access out of bounds, a read of unset memory or a race is an
    /// error. The arrays are then left as they were. Each call starts with fresh globals.
    pub fn interpret<'a>(&self, name: &str, arguments: impl IntoIterator<Item = Argument<'a>>) -> Result<Vec<Output>> {
        let (mut arguments, source) = (Vec::from_iter(arguments), self.source.as_deref());
        let signatures = protected(source, || Signatures::of(&self.inner))?;
        let fitted = signatures.get(name).and_then(|signature| signature.fit(&mut arguments).map(|()| signature));
        let signature = fitted.map_err(|cause| Diagnostic::new(cause, source))?;
        let mut data: Vec<_> = arguments.iter().zip(&signature.ty.inputs).map(datum).collect();
        let results = protected(source, || interpret(&self.inner, name, &mut data))?;
        for (argument, datum) in arguments.iter_mut().zip(&data) {
            let (Datum::Scalar { bytes, .. } | Datum::Array { bytes, .. }) = datum;
            argument.set_bytes(bytes);
        }
        let output = |result| match result {
            Datum::Scalar { ty, bytes } => Output::copied(ty, Vec::new(), &bytes),
            Datum::Array { element, shape, bytes } => {
                Output::copied(element, shape.into_iter().map(|size| size as usize).collect(), &bytes)
            }
        };
        Ok(results.into_iter().map(output).collect())
    }
}

fn datum((argument, &ty): (&Argument, &ir::Type)) -> Datum {
    let Form::Array { layout, .. } = &argument.form else { return Datum::Scalar { ty, bytes: argument.bytes() } };
    let shape = layout.shape.iter().map(|&size| size as i64).collect();
    Datum::Array { element: ty.element_or_self(), shape, bytes: argument.bytes() }
}

fn interpret(module: &ir::Module, name: &str, arguments: &mut [Datum]) -> crate::failure::Result<Vec<Datum>> {
    let (mut out, mut log) = (io::stdout(), LineWriter::new(io::stderr()));
    let outcome = loopwright_interp::run(module, name.as_bytes(), arguments, &Default::default(), &mut out, &mut log);
    _ = out.flush();
    outcome.map(|(results, _)| results).map_err(|error| match error {
        Error::Fault(fault) => fault.diagnostic,
        Error::Unsupported(diagnostic) => diagnostic,
        Error::Output(cause) => cannot("write", "<stdout>".as_ref(), &cause),
    })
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
