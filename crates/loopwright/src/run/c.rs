//! Builds a program of C or LLVM IR, and runs it.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use super::{Arguments, native, show_times};
use crate::c::single::CFile;
use crate::cache::Cache;
use crate::failure::{Failure, cannot, error};
use crate::host::Artifact;
use crate::llvm::LlvmFile;
use crate::output::{Mode, Output};
use crate::render::with_source;
use crate::source::Source;

const SANITIZE: &str = "add `-- -g -fsanitize=address,undefined`, which finds faults and shows where they are";

pub fn run(file: &CFile, options: &Arguments, launched: Instant) -> Result<(), Failure> {
    check_options(options, "C")?;
    let (program, _workspace) = file.compile(&["-lm"])?;
    start(&program, options, launched)
}

pub fn run_llvm(options: &Arguments, launched: Instant) -> Result<(), Failure> {
    check_options(options, "LLVM IR")?;
    let source = Source::read(&options.file)?;
    let link = || Ok(LlvmFile::parse(&source, &options.compilation)?.link(Artifact::Executable, &options.flags)?);
    let (contents, workspace) = (with_source(&source, link)?, Cache::open().workspace()?);
    let program = workspace.path().join(options.file.file_stem().unwrap_or_default());
    let mut output = Output::create(&program, Mode::Program)?;
    output.write(contents)?;
    output.commit()?;
    start(&program, options, launched)
}

fn check_options(options: &Arguments, language: &str) -> Result<(), Failure> {
    let refusals = [
        (options.check, "--check", SANITIZE),
        (options.entry != "main", "--entry", "a program starts at main; `loopwright build` makes a library"),
        (options.save.is_some(), "--save", "let the program write its own files"),
    ];
    if let Some((_, option, help)) = refusals.into_iter().find(|(is_given, ..)| *is_given) {
        return Err(error(format!("{option} is for MLIR files, and this is {language}")).with_help(help).into());
    }
    Ok(())
}

fn start(program: &Path, options: &Arguments, launched: Instant) -> Result<(), Failure> {
    let started = Instant::now();
    let status = Command::new(program).args(&options.values).envs(options.environment()).status().map_err(|cause| {
        cannot("run", program, &cause).with_help("set LOOPWRIGHT_CACHE_DIR to a folder where programs may run")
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
