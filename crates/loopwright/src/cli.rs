//! The command line: the commands, and the options that they share.

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use crate::failure::{BAD_INPUT, Failure, Result};
use crate::opt;

#[derive(Parser)]
#[command(name = "loopwright", version, about, args_override_self = true)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run passes on MLIR, with the conventions of mlir-opt
    Opt(opt::Flags),
}

pub fn parse(mut arguments: Vec<OsString>) -> Result<Command, Failure> {
    if let [_, command, flags @ ..] = &mut arguments[..]
        && command == "opt"
    {
        opt::double_the_dashes(flags);
    }
    CommandLine::try_parse_from(arguments).map(|line| line.command).map_err(|message| {
        _ = message.print();
        Failure::Exit(if message.use_stderr() { BAD_INPUT } else { 0 })
    })
}
