//! Calls a function under the checked interpreter, on copies of its arguments.

use std::io::{self, LineWriter, Write};

use loopwright_interp::{Datum, Error, Options};
use loopwright_ir::Type;

use super::argument::{Argument, Form};
use super::diagnostic::{Diagnostic, Result, protected};
use super::fit;
use super::module::Module;
use super::output::Output;
use crate::failure::cannot;
use crate::pipeline::Slot;

impl Module {
    /// Calls a public function under the checked interpreter, as `loopwright run --check` does.
    ///
    /// This is slow, but safe, and needs no C compiler. An access out of bounds, a race, or unset memory that is read
    /// or returned, is an error, and the arrays are then left as they were. Each call starts with fresh globals.
    ///
    /// It works on row-major copies. So it does not find the faults that depend on an array's own strides, offset or
    /// alignment.
    pub fn interpret<'a>(&self, name: &str, arguments: impl IntoIterator<Item = Argument<'a>>) -> Result<Vec<Output>> {
        let (module, source, mut arguments) = (&self.inner, self.source.as_deref(), Vec::from_iter(arguments));
        let located = |cause| Diagnostic::new(cause, source);
        let function = fit::callable(module).find(|function| function.name(module) == name.as_bytes());
        let missing = || located(fit::no_such_function(name, fit::callable(module).map(|each| each.name(module))));
        let signature = fit::signature(module, function.ok_or_else(missing)?).map_err(located)?;
        fit::types(&signature, &arguments).map_err(located)?;

        let options = Options { check_unset_results: true, ..Options::default() };
        // A view that repeats its elements may be far larger than the memory behind it.
        if let Some(number) = arguments.iter().position(|each| size(each) > options.max_memory) {
            let problem = format!("the interpreter has only {} GiB for copies", options.max_memory >> 30);
            return Err(located(signature.error(Slot::Argument(number), &problem)));
        }

        let mut data: Vec<_> = arguments.iter().zip(&signature.inputs).map(datum).collect();
        let outcome = protected(source, || {
            let (mut out, mut log) = (io::stdout(), LineWriter::new(io::stderr()));
            let outcome = loopwright_interp::run(module, name.as_bytes(), &mut data, &options, &mut out, &mut log);
            _ = out.flush();
            Ok(outcome)
        });
        let (results, _) = outcome?.map_err(|error| match error {
            Error::Fault(fault) => Diagnostic::fault(fault.diagnostic, source),
            Error::Unsupported(diagnostic) => located(diagnostic),
            Error::Output(cause) => {
                Diagnostic::fault(cannot("write", crate::output::STANDARD_OUTPUT.as_ref(), &cause), source)
            }
        })?;

        let is_shared = |argument: &Argument| matches!(argument.form, Form::Array { is_mutable: false, .. });
        let is_violated =
            |(argument, after): (&Argument, &Datum)| is_shared(argument) && argument.bytes() != bytes(after);
        if let Some(number) = arguments.iter().zip(&data).position(is_violated) {
            let problem = "the function changes it, and the call does not borrow it mutably";
            return Err(Diagnostic::fault(signature.error(Slot::Argument(number), problem), source));
        }
        arguments.iter_mut().zip(&data).for_each(|(argument, after)| argument.set_bytes(bytes(after)));
        Ok(results.into_iter().map(output).collect())
    }
}

fn size(argument: &Argument) -> u64 {
    let count = if let Form::Array { layout, .. } = &argument.form { layout.count() } else { 1 };
    (count as u64).saturating_mul(argument.kind.bytes as u64)
}

fn datum((argument, &ty): (&Argument, &Type)) -> Datum {
    let Form::Array { layout, .. } = &argument.form else { return Datum::Scalar { ty, bytes: argument.bytes() } };
    let shape = layout.shape.iter().map(|&size| size as i64).collect();
    Datum::Array { element: ty.element_or_self(), shape, bytes: argument.bytes() }
}

fn bytes((Datum::Scalar { bytes, .. } | Datum::Array { bytes, .. }): &Datum) -> &[u8] {
    bytes
}

fn output(result: Datum) -> Output {
    match result {
        Datum::Scalar { ty, bytes } => Output::copied(ty, Vec::new(), &bytes),
        Datum::Array { element, shape, bytes } => {
            Output::copied(element, shape.into_iter().map(|size| size as usize).collect(), &bytes)
        }
    }
}
