//! `run --check`: calls the entry under the interpreter.

use std::io::{self, LineWriter, Write};
use std::path::Path;
use std::time::Instant;

use loopwright_interp::{Datum, Error, Options};

use super::{Call, Finished};
use crate::failure::Failure;
use crate::output::{STANDARD_OUTPUT, write_failure};
use crate::pipeline::Program;

/// The exit status for a fault in the program, `EX_SOFTWARE`.
const FAULT: u8 = 70;

pub fn run(program: &Program, mut call: Call) -> Result<Finished, Failure> {
    let options = Options {
        check_leaks: program.compilation.no_dealloc,
        check_unset_results: call.wants_arrays,
        guards_enabled: std::env::var_os("LOOPWRIGHT_DISABLE").is_none_or(|value| value != "1"),
        ..Options::default()
    };
    let (mut out, mut log) = (io::stdout().lock(), LineWriter::new(io::stderr()));
    let started = Instant::now();
    let entry = call.entry.as_bytes();
    let outcome = loopwright_interp::run(&program.module, entry, &mut call.arguments, &options, &mut out, &mut log);
    let elapsed = started.elapsed();
    _ = (out.flush(), log.flush());
    let (results, heap_use) = outcome.map_err(|error| match error {
        Error::Fault(fault) => Failure::Error(fault.diagnostic, FAULT),
        Error::Unsupported(diagnostic) => diagnostic.into(),
        Error::Output(cause) => write_failure(Path::new(STANDARD_OUTPUT), &cause),
    })?;
    let arguments = call.arguments.into_iter().enumerate().filter(|(_, datum)| matches!(datum, Datum::Array { .. }));
    Ok(Finished {
        arguments: arguments.collect(),
        results: results.into_iter().enumerate().collect(),
        started,
        elapsed,
        heap_use,
    })
}
