//! Builds a C program, and runs it.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Instant;

use super::{Arguments, native, show_times};
use crate::c::single::CFile;
use crate::failure::{Failure, cannot, error};

const SANITIZE: &str = "add `-- -g -fsanitize=address,undefined`, which finds faults and shows where they are";

pub fn run(file: &CFile, options: &Arguments, launched: Instant) -> Result<(), Failure> {
    let refusals = [
        (options.check, "--check", SANITIZE),
        (options.entry != "main", "--entry", "a C program starts at main; `loopwright build` makes a library"),
        (options.save.is_some(), "--save", "let the program write its own files"),
    ];
    if let Some((_, option, help)) = refusals.into_iter().find(|(is_given, ..)| *is_given) {
        return Err(error(format!("{option} is for MLIR files, and this is C")).with_help(help).into());
    }
    let (program, _workspace) = file.compile(&["-lm"])?;
    let started = Instant::now();
    let status = Command::new(&program).args(&options.values).status().map_err(|cause| {
        cannot("run", &program, &cause).with_help("set LOOPWRIGHT_CACHE_DIR to a folder where programs may run")
    })?;
    if options.time {
        show_times(started - launched, started.elapsed());
    }
    // What a C program's exit status means is its own affair.
    Err(match status.signal() {
        Some(_) => native::explain_ending(status, SANITIZE),
        None => Failure::Exit(status.code().unwrap_or_default() as u8),
    })
}
