//! A compiler for loops and the memory they use.
//!
//! This crate is the `loopwright` program: its commands, its pipelines, the host compiler and the cache. It is the
//! only one that touches files, processes or the environment.

mod build;
mod c;
mod cache;
mod cc;
mod cli;
mod explain;
mod failure;
mod host;
mod opt;
mod output;
mod pipeline;
mod render;
mod run;
mod source;

use std::ffi::OsString;
use std::process::ExitCode;
use std::thread::{self, JoinHandle};

use cli::Command;
use failure::{BAD_INPUT, Failure, error};

/// Enough for the deepest nesting that the parser admits. Only the pages that are used cost memory.
const STACK_BYTES: usize = 256 << 20;
/// The status of a Rust program that panics.
const INTERNAL_ERROR: u8 = 101;

/// Does what the program does for this command line, whose first word is the program's name.
pub fn main(arguments: Vec<OsString>) -> ExitCode {
    let ending = match cli::parse(arguments) {
        // It parses no program, and must not fail for want of a large stack.
        Ok(command @ Command::Cc { .. }) => Ok(Ok(dispatch(command))),
        command => thread::Builder::new().stack_size(STACK_BYTES).spawn(|| dispatch(command?)).map(JoinHandle::join),
    };
    let (diagnostic, status) = match ending {
        Ok(Ok(Ok(()))) => return ExitCode::SUCCESS,
        Ok(Ok(Err(Failure::Exit(status)))) => return ExitCode::from(status),
        Ok(Ok(Err(Failure::Error(diagnostic, status)))) => (diagnostic, status),
        Ok(Err(_)) => (error("Loopwright has a bug").with_help("please report it, with the input"), INTERNAL_ERROR),
        Err(cause) => (error(format!("cannot start a thread with a stack of {STACK_BYTES} bytes: {cause}")), BAD_INPUT),
    };
    render::show(&diagnostic, None);
    ExitCode::from(status)
}

fn dispatch(command: Command) -> Result<(), Failure> {
    match command {
        Command::Cc { arguments } => cc::cc(arguments),
        Command::CcWorker(arguments) => cc::worker::work(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Build(arguments) => build::build(&arguments),
        Command::Opt(flags) => opt::opt(&flags),
        Command::Explain(arguments) => explain::explain(&arguments),
    }
}
