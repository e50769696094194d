//! `loopwright opt` on LLVM IR, with the flags that LLVM's `opt` has when Polly is loaded.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, FromArgMatches, Parser};

use super::LlvmFile;
use crate::cli::{Compilation, refuse};
use crate::failure::Failure;
use crate::output::{Mode, Output};
use crate::render::with_source;
use crate::source::Source;

#[derive(Parser)]
#[command(name = "loopwright opt", bin_name = "loopwright opt", args_override_self = true)]
#[command(about = "Optimise the loops of LLVM IR, with the flags of opt and Polly. Each takes one dash or two")]
pub struct Flags {
    /// The .ll file, or - for standard input if a -polly flag is given
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where the result goes
    #[arg(short, value_name = "OUT", default_value = "-", allow_hyphen_values = true)]
    output: PathBuf,
    /// Optimise the loops, with threads unless a -polly flag is given
    #[arg(long = "O3")]
    optimise: bool,
    /// Optimise the loops
    #[arg(long)]
    polly: bool,
    /// Use threads
    #[arg(long)]
    polly_parallel: bool,
    /// Ignore the cost model and the size checks, but no legality check
    #[arg(long)]
    polly_process_unprofitable: bool,
    /// Write text, as is done anyway
    #[arg(short = 'S')]
    text: bool,
    /// Write no module
    #[arg(long)]
    disable_output: bool,
    /// Ignored
    #[arg(long, value_name = "PLUGIN", alias = "load-pass-plugin")]
    load: Option<OsString>,
    /// Print a remark on each loop nest to standard error
    #[arg(long)]
    remarks: bool,
}

/// Whether the words after `opt`, each flag with two dashes, are about LLVM IR.
pub fn is_meant(words: &[OsString]) -> bool {
    let is_output = |at: usize| at > 0 && words[at - 1] == "-o";
    let is_sign = |word: &OsString| {
        let bytes = word.as_encoded_bytes();
        bytes.starts_with(b"--polly") || !bytes.starts_with(b"-") && super::is_named(Path::new(word))
    };
    (0..words.len()).any(|at| !is_output(at) && is_sign(&words[at]))
}

impl Flags {
    /// The same in the options of `loopwright build`.
    fn compilation(&self) -> Result<Compilation, Failure> {
        let is_polly = self.polly || self.polly_parallel || self.polly_process_unprofitable;
        let switches = [
            (!(self.optimise || self.polly), "-O0"),
            (is_polly && !self.polly_parallel, "--no-threads"),
            (self.polly_process_unprofitable, "--always"),
            (self.remarks, "--remarks"),
        ];
        let words = switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, word)| word);
        let matches =
            Compilation::augment_args(clap::Command::new("opt").no_binary_name(true)).try_get_matches_from(words);
        matches.and_then(|matches| Compilation::from_arg_matches(&matches)).map_err(refuse)
    }
}

pub fn opt(flags: &Flags) -> Result<(), Failure> {
    let (source, compilation) = (Source::read(&flags.file)?, flags.compilation()?);
    let text = with_source(&source, || Ok(LlvmFile::parse(&source, &compilation)?.optimised()?))?;
    if flags.disable_output {
        return Ok(());
    }
    let mut output = Output::create(&flags.output, Mode::Data)?;
    output.write(text)?;
    output.commit()
}
