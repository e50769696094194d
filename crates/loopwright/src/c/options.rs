//! Takes Loopwright's own options, which begin with `--lw-`, out of a C compiler's command line.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Args, FromArgMatches};

use super::command_line::CommandLine;
use super::response_files;
use crate::cli::{self, Compilation, Fp};
use crate::failure::Failure;

const PREFIX: &str = "--lw-";

pub struct OwnOptions {
    pub compilation: Compilation,
    /// Whether these were given. If not, the compiler's flags decide.
    pub has_cpu: bool,
    pub has_fp: bool,
    /// As they were given.
    pub words: Vec<OsString>,
}

/// Our options, and the other words. A response file stays one unless it holds an option of ours.
pub fn extract(words: Vec<OsString>) -> Result<(OwnOptions, Vec<OsString>), Failure> {
    let is_ours = |word: &OsString| word.as_encoded_bytes().starts_with(PREFIX.as_bytes());
    let opened =
        |word: OsString| response_files::expand(&word).filter(|words| words.iter().any(is_ours)).unwrap_or(vec![word]);
    let parser = parser();
    let takes_value = |word: &str| {
        let mut options = parser.get_arguments().filter(|option| option.get_action().takes_values());
        options.any(|option| option.get_long().is_some_and(|long| Some(long) == word.strip_prefix("--")))
    };

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    let mut arguments = CommandLine::parse(words.into_iter().flat_map(opened)).arguments.into_iter();
    while let Some(argument) = arguments.next() {
        if !is_ours(&argument.words[0]) {
            theirs.extend(argument.words);
            continue;
        }
        let value = takes_value(&argument.text).then(|| arguments.next()).flatten();
        ours.extend(argument.words.into_iter().chain(value.into_iter().flat_map(|value| value.words)));
    }

    let matches = parser.try_get_matches_from(&ours).map_err(cli::refuse)?;
    let is_given = |name| matches.value_source(name) == Some(ValueSource::CommandLine);
    let compilation = Compilation::from_arg_matches(&matches).map_err(cli::refuse)?;
    // The original loops must keep to it as well as the kernels.
    if is_given("fp") && matches!(compilation.fp, Fp::Strict) {
        theirs.push("-ffp-contract=off".into());
    }
    Ok((OwnOptions { compilation, has_cpu: is_given("cpu"), has_fp: is_given("fp"), words: ours }, theirs))
}

/// The options that `run`, `build` and `explain` share, each with the prefix.
pub fn parser() -> clap::Command {
    let command = clap::Command::new("loopwright cc")
        .about("Compile C as the host compiler does, and optimise its loops at -O2 and above")
        .override_usage("loopwright cc [--lw-OPTION]... [any arguments of gcc or clang]")
        .after_help(
            "Examples:
  loopwright cc -O2 -march=native --lw-remarks blur.c -o blur -lm
  loopwright cc -fblocks -fobjc-arc counter.c -o counter",
        )
        .no_binary_name(true)
        .args_override_self(true)
        .disable_help_flag(true);
    let prefixed = |option: clap::Arg| match option.get_long().map(|long| format!("lw-{long}")) {
        Some(long) if option.get_id() == "cpu" => option
            .long(long)
            .hide_default_value(true)
            .help("The processor that kernels are compiled for [default: as -march says]"),
        Some(long) if option.get_id() == "fp" => option.long(long).hide_default_value(true),
        Some(long) => option.long(long),
        None => option.hide(true),
    };
    let help = clap::Arg::new("help").long("lw-help").action(clap::ArgAction::Help).help("Print this");
    Compilation::augment_args(command).mut_args(prefixed).arg(help)
}
