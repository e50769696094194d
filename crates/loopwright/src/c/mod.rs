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
pub mod single;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use loopwright_front_c::{Target, Unit};
use loopwright_ir::Name;
use loopwright_loops::Options;

use crate::cache::{Cache, Key};
use crate::failure::{Failure, Result, cannot, error};
use crate::host::{Compiler, Processor, complaint, with_avx2};
use crate::source::{is_standard_stream, read_ordinary_file};
use command_line::{Argument, CommandLine, Role};
use options::OwnOptions;
pub use package::Improved;
use package::Packaging;
use remarks::Reports;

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

/// What the job's flags come to.
pub struct Setting {
    cache: Cache,
    target: Target,
    /// What the optimiser is told, or why it does not run.
    optimiser: Result<Options, String>,
    /// If that is for AVX2, which the flags leave open: what it is told for the processors without.
    without_avx2: Option<Options>,
    /// Those of the user's flags that kernels and the run time are compiled with.
    kernel_flags: Vec<OsString>,
    is_clang: bool,
    is_x86: bool,
    sets_errno: bool,
    /// Covers the host compiler and the processor.
    compiler_key: Key,
    /// Covers all but the source that a kernel depends on.
    key: Key,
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

    pub fn setting(&self) -> Result<Setting> {
        let (cache, compilation) = (Cache::open(), &self.options.compilation);
        let flags = self.line.words(&[Role::Toolchain, Role::Inherited, Role::Code]);
        let Processor { macros, mut cpu, .. } = Processor::of_flags(&flags, &self.compiler, &cache)?;
        let mut kernel_flags = self.line.words(&[Role::Toolchain, Role::Inherited]);
        if self.options.has_cpu {
            let named = Processor::resolve(&compilation.cpu, &self.compiler, &cache)?;
            kernel_flags.extend(named.flag.map(OsString::from));
            cpu = named.cpu;
        }
        meaning::check_target(&macros).map_err(error)?;
        let texts = self.effective.arguments.iter().map(|argument| &argument.text[..]);
        let target = Target::from_macros(&macros.0, texts).map_err(error)?;

        let mut optimiser = match (self.hindrance(), compilation.optimiser_options(&cpu)) {
            (Some(hindrance), _) => Err(hindrance),
            (None, None) => Err("-O0 was given".into()),
            (None, Some(mut options)) => {
                if !self.options.has_fp {
                    options.floating_point = meaning::floating_point(target.contraction, &macros);
                }
                options.rival = meaning::rival(&self.effective, &macros);
                options.threads &= !meaning::checks_threads(&self.effective);
                Ok(options)
            }
        };
        // A second version would hold every kernel for the device again.
        let may_add_avx2 = compilation.target.api().is_none()
            && !self.options.has_cpu
            && meaning::leaves_avx2_open(&self.effective, &macros);
        let without_avx2 = optimiser.as_mut().ok().filter(|_| may_add_avx2).map(|options| {
            let plain = options.clone();
            options.cpu = with_avx2(&macros);
            plain
        });
        let compiler_key = Key::for_this_build().with(self.compiler.identity()).with(&macros.0);
        let key = compiler_key
            .with(loopwright_loops::isl_version())
            .with(format!("{flags:?} {kernel_flags:?} {optimiser:?} {may_add_avx2}"));
        let (is_clang, sets_errno) = (macros.has("__clang__"), !macros.has("__NO_MATH_ERRNO__"));
        let is_x86 = macros.has("__x86_64__");
        Ok(Setting {
            cache,
            target,
            optimiser,
            without_avx2,
            kernel_flags,
            is_clang,
            is_x86,
            sets_errno,
            compiler_key,
            key,
        })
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
