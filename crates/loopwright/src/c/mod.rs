//! The way from a C file to an object in which its loop nests have kernels, which every command shares.
//!
//! The host compiler preprocesses the file. `improve` makes kernels of its nests, and `package` prints them and a copy
//! of the text that calls them. `object` compiles those apart, each under its own flags, and merges them with the run time.

pub mod command_line;
pub mod improve;
mod meaning;
pub mod object;
pub mod options;
mod package;
pub mod remarks;
mod response_files;
mod setting;
pub mod single;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use loopwright_front_c::Unit;
use loopwright_ir::Name;

use crate::failure::{Failure, Result, cannot, error};
use crate::host::{Compiler, complaint};
use crate::source::{is_standard_stream, read_ordinary_file};
use command_line::{Argument, CommandLine, Role};
use options::OwnOptions;
pub use package::Improved;
use package::Packaging;
use remarks::Reports;
pub use setting::Setting;

/// What line markers call standard input.
const STDIN_NAME: &str = "<stdin>";

/// One command of the C compiler.
pub struct Job {
    pub compiler: Compiler,
    /// The user's words without ours, for the host to judge.
    pub words: Vec<OsString>,
    /// The same, with response files read.
    pub line: CommandLine,
    /// The same, after the flags in `LOOPWRIGHT_CC`.
    pub effective: CommandLine,
    pub options: OwnOptions,
    /// A file that holds what standard input did.
    pub stdin: Option<PathBuf>,
}

impl Job {
    pub fn new(words: Vec<OsString>) -> Result<Self, Failure> {
        let (options, words) = options::extract(words)?;
        let compiler = Compiler::from_environment();
        let expanded =
            || words.iter().flat_map(|word| response_files::expand(word).unwrap_or_else(|| vec![word.clone()]));
        let effective = CommandLine::parse(compiler.arguments.iter().cloned().chain(expanded()));
        Ok(Self { line: CommandLine::parse(expanded()), effective, compiler, words, options, stdin: None })
    }

    /// Why the loops stay as written, as far as can be told without the host compiler.
    pub fn hindrance(&self) -> Option<String> {
        let is_cpp = self.compiler.name().to_string().contains("++");
        meaning::hindrance(&self.effective).or(is_cpp.then(|| "the host compiler takes C for C++".into()))
    }

    /// What the host's preprocessor makes of `source`.
    pub fn preprocess(&self, source: &Argument) -> Result<Vec<u8>> {
        if source.role == Role::Preprocessed {
            let path = self.saved(source).unwrap_or(source.path());
            return fs::read(path).map_err(|cause| cannot("read", path, &cause));
        }
        self.on_source("preprocess it", source, &["-E".as_ref()])
    }

    pub fn compile_original(&self, source: &Argument, object: &Path) -> Result<()> {
        self.on_source("compile it", source, &["-c".as_ref(), "-o".as_ref(), object.as_ref()]).map(drop)
    }

    fn on_source(&self, task: &str, source: &Argument, extra: &[&OsStr]) -> Result<Vec<u8>> {
        let open = |path| File::open(path).map_err(|cause| cannot("read", path, &cause));
        let stdin = self.saved(source).map(open).transpose()?.map_or_else(Stdio::null, Stdio::from);
        let flags = self.line.words(&[Role::Toolchain, Role::Inherited, Role::Code, Role::Preprocessor]);
        let language = ["-x", &source.language];
        self.quietly(task, |command| command.args(flags).args(extra).args(language).arg(source.path()).stdin(stdin))
    }

    /// Where `source` is, if it came from standard input.
    fn saved(&self, source: &Argument) -> Option<&Path> {
        self.stdin.as_deref().filter(|_| is_standard_stream(source.path()))
    }

    /// Makes kernels for the preprocessed `text`.
    pub fn improve(&self, setting: &Setting, text: &[u8]) -> Result<(Option<Improved>, Reports)> {
        let packaging = Packaging { with_lines: self.has_debug_lines(), is_whole: false };
        self.with_unit(setting, text, |unit| improve::improve(unit, setting, packaging))
    }

    fn with_unit<T>(&self, setting: &Setting, text: &[u8], work: impl FnOnce(&Unit) -> Result<T>) -> Result<T> {
        // Only remarks need exact columns.
        let read = |name: &str| self.options.compilation.remarks.then(|| self.read(Name::new(name)))?;
        work(&Unit::parse(text, &setting.target, &read)?)
    }

    fn has_debug_lines(&self) -> bool {
        self.effective.last("-g*").is_some_and(|flag| flag != "-g0")
    }

    /// The file that line markers call `name`.
    pub fn read(&self, name: Name) -> Option<Vec<u8>> {
        let saved = self.stdin.as_deref().filter(|_| name.as_str() == STDIN_NAME);
        read_ordinary_file(saved.unwrap_or(Path::new(name.as_str())))
    }

    /// Runs the host compiler without warnings, and returns its standard output.
    pub fn quietly(&self, task: &str, add_arguments: impl FnOnce(&mut Command) -> &mut Command) -> Result<Vec<u8>> {
        let output = self.compiler.run(|command| add_arguments(command.arg("-w")))?;
        let failure = || error(format!("the C compiler '{}' could not {task}", self.compiler.name()));
        if output.status.success() { Ok(output.stdout) } else { Err(failure().with_note(None, complaint(&output))) }
    }
}
