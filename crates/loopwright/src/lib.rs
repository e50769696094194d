#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod build;
mod c;
mod cache;
mod cc;
mod cli;
mod doctor;
mod explain;
mod failure;
mod host;
mod library;
mod llvm;
mod lsp;
mod opt;
mod output;
mod pipeline;
mod progress;
mod render;
mod run;
mod search;
mod source;
mod sources;

use std::ffi::OsString;
use std::process::ExitCode;
use std::thread;

use cli::Command;
use failure::{Failure, error};
pub use library::*;

/// Enough for the deepest nesting that the parser admits. Only the pages that are used cost memory.
const STACK_BYTES: usize = 256 << 20;
/// The status of a Rust program that panics.
const INTERNAL_ERROR: u8 = 101;

/// The program, which is no part of the library: it starts its own executable again.
#[doc(hidden)]
pub fn main(arguments: Vec<OsString>) -> ExitCode {
    let ending = match cli::parse(arguments) {
        // It seldom parses a program, and must not fail for want of a large stack.
        Ok(command @ Command::Cc { .. }) => dispatch(command),
        command => on_large_stack(|| dispatch(command?)),
    };
    let (diagnostic, status) = match ending {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Exit(status)) => return ExitCode::from(status),
        Err(Failure::Error(diagnostic, status)) => (diagnostic, status),
    };
    render::show(&diagnostic, None);
    ExitCode::from(status)
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, Failure> + Send) -> Result<T, Failure> {
    thread::scope(|scope| {
        let started = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let started = started
            .map_err(|cause| error(format!("cannot start a thread with a stack of {STACK_BYTES} bytes: {cause}")))?;
        let bug = || error("Loopwright has a bug").with_help("please report it, with the input");
        started.join().unwrap_or_else(|_| Err(Failure::Error(bug(), INTERNAL_ERROR)))
    })
}

fn dispatch(command: Command) -> Result<(), Failure> {
    match command {
        Command::Cc { arguments } => cc::cc(arguments),
        Command::CcWorker(arguments) => cc::worker::work(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Build(arguments) => build::build(&arguments),
        Command::Opt(flags) => opt::opt(&flags),
        Command::OptLlvm(flags) => llvm::opt::opt(&flags),
        Command::Explain(arguments) => explain::explain(&arguments),
        Command::Lsp(compilation) => lsp::serve(compilation),
        Command::Doctor => doctor::doctor(),
        Command::Completions { shell } => cli::completions(shell),
    }
}
