//! One C file as `run`, `build` and `explain` take it: a command of `loopwright cc` that is made from their options.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use loopwright_ir::text::limits::MAX_FILE_BYTES;
use loopwright_ir::{Diagnostic, Module, Name};
use tempfile::TempDir;

use super::command_line::Argument;
use super::remarks::Reports;
use super::{Improved, Job, Packaging, Setting, improve};
use crate::cache::Cache;
use crate::cc::blocks::{Plain, make_plain};
use crate::cli::{Compilation, Fp, Level, Target};
use crate::failure::{BAD_INPUT, Failure, Result, cannot, error};
use crate::host::{Compiler, Processor};
use crate::progress::Progress;
use crate::render::{say, wants_colour};
use crate::source::too_large;

pub struct CFile {
    path: PathBuf,
    words: Vec<OsString>,
}

impl CFile {
    /// The file at `path` if it is C. Only then may there be `flags` for the C compiler.
    pub fn recognise(path: &Path, flags: &[OsString], compilation: &Compilation) -> Result<Option<Self>> {
        if !path.extension().is_some_and(|extension| ["c", "i", "m"].iter().any(|own| extension == *own)) {
            let Some(flag) = flags.first() else { return Ok(None) };
            let unexpected = error(format!("unexpected argument '{}'", flag.display()));
            return Err(unexpected
                .with_help("give one file; only a .c or .ll file may be followed by -- and a C compiler's flags"));
        }
        let metadata = File::open(path).and_then(|file| file.metadata());
        if metadata.map_err(|cause| cannot("read", path, &cause))?.len() > MAX_FILE_BYTES {
            return Err(too_large(path));
        }
        // The compiler would take these names for a flag or a response file.
        let is_odd = matches!(path.as_os_str().as_encoded_bytes(), [b'-' | b'@', ..]);
        let path = if is_odd { Path::new(".").join(path) } else { path.into() };

        let Compilation { level, target, fp, no_threads, remarks, always, tile, .. } = *compilation;
        let switches = [
            (level == Level::AsWritten, "-O0"),
            (level == Level::Optimised, "-O3"),
            (matches!(fp, Fp::Strict), "-ffp-contract=off"),
            (!matches!(fp, Fp::Strict), "-ffp-contract=fast"),
            (matches!(fp, Fp::Fast), "--lw-fp=fast"),
            (target == Target::Opencl, "--lw-target=opencl"),
            (target == Target::Cuda, "--lw-target=cuda"),
            (no_threads, "--lw-no-threads"),
            (remarks, "--lw-remarks"),
            (always, "--lw-always"),
        ];
        let switches = switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, word)| word.to_owned());
        let processor = Processor::resolve(&compilation.cpu, &Compiler::from_environment(), &Cache::open())?;
        let own = switches.chain(processor.flag).chain(tile.map(|tile| format!("--lw-tile={tile}")));
        let words = own.map(OsString::from).chain([path.clone().into()]).chain(flags.iter().cloned()).collect();
        Ok(Some(Self { path, words }))
    }

    /// Compiles the file with some `extra` words, and gives the output and the folder that holds it.
    pub fn compile(&self, extra: &[&str]) -> Result<(PathBuf, TempDir), Failure> {
        let workspace = Cache::open().workspace()?;
        let output = workspace.path().join(self.path.file_stem().unwrap_or_default());
        let words = self.words.iter().cloned().chain(extra.iter().chain(&["-o"]).map(OsString::from));
        match crate::cc::compile(words.chain([output.clone().into()]).collect(), check_limits)? {
            0 => Ok((output, workspace)),
            _ => Err(Failure::Exit(BAD_INPUT)),
        }
    }

    pub fn compiled(&self, extra: &[&str]) -> Result<Vec<u8>, Failure> {
        let (output, _workspace) = self.compile(extra)?;
        Ok(fs::read(&output).map_err(|cause| cannot("read the C compiler's output", &output, &cause))?)
    }

    /// The reports on the nests of the file and of the sources among its flags, and the job that can show them.
    pub fn explain(&self, measures: bool) -> Result<(Job, Reports), Failure> {
        let ((mut job, _plain), mut all) = (self.plain_job()?, Reports::default());
        (job.options.compilation.remarks, job.options.compilation.measures) = (true, measures);
        for source in job.line.sources() {
            let (_, reports) = analyse(&job, source, module)?;
            all.nests.extend(reports.nests);
            all.unparsed.extend(reports.unparsed);
        }
        Ok((job, all))
    }

    /// The IR of the file's kernels.
    pub fn module(&self) -> Result<Module, Failure> {
        self.with_remarks(module)
    }

    /// The preprocessed text with its calls of kernels, and then the kernels.
    pub fn c(&self) -> Result<Vec<u8>, Failure> {
        self.with_remarks(|job, setting, text| {
            let packaging = Packaging { with_lines: job.has_debug_lines(), is_whole: true };
            let (improved, reports) =
                job.with_unit(setting, text, |unit| improve::improve(unit, setting, packaging))?;
            let whole =
                improved.map(|Improved { text, units }| [text, loopwright_emit::appendix(&units[0].1).into()].concat());
            Ok((whole.unwrap_or_else(|| text.into()), reports))
        })
    }

    /// The job on plain C, and what holds its files if the source has blocks.
    fn plain_job(&self) -> Result<(Job, Option<Plain>), Failure> {
        let job = Job::new([&self.words[..], &["-c".into()]].concat())?;
        let plain = make_plain(&job)?;
        let job = plain.as_ref().map_or(Ok(job), |plain| Job::new(plain.words.clone()))?;
        check_limits(&job).map(|()| (job, plain))
    }

    fn with_remarks<T>(&self, work: impl FnOnce(&Job, &Setting, &[u8]) -> Result<(T, Reports)>) -> Result<T, Failure> {
        let (job, _plain) = self.plain_job()?;
        let mut sources = job.line.sources();
        let source = sources.next().ok_or_else(|| error("the flags leave no C file"))?;
        if let Some(other) = sources.next() {
            let refusal = error(format!("this output holds one C file, and {} is a second", other.path().display()));
            return Err(refusal.with_help("give each file a command of its own").into());
        }
        let (result, reports) = analyse(&job, source, work)?;
        if job.options.compilation.remarks {
            say(&job.render(reports.remarks(), wants_colour(&io::stderr())).concat());
        }
        Ok(result)
    }
}

/// Does `work` on the preprocessed text, once the host has found no error in the file.
fn analyse<T>(
    job: &Job,
    source: &Argument,
    work: impl FnOnce(&Job, &Setting, &[u8]) -> Result<T>,
) -> Result<T, Failure> {
    // Its errors are better than those of a front end that needs only loops.
    job.on_source("compile it", source, &["-fsyntax-only".as_ref()])?;
    let progress = Progress::of("optimising");
    let result = job.setting().and_then(|setting| work(job, &setting, &job.preprocess(source)?));
    drop(progress);
    result.map_err(|failure| shown(job, failure))
}

/// Refuses a source that is past a limit, on which the host compiler might spend hours. All else is for it to judge.
fn check_limits(job: &Job) -> Result<(), Failure> {
    let Ok(setting) = job.setting() else { return Ok(()) };
    let texts = job.line.sources().filter(|source| source.path().is_file()).flat_map(|source| job.preprocess(source));
    let read = |name: &str| job.read(Name::new(name));
    let mut checks = texts.map(|text| loopwright_front_c::check_limits(&text, &setting.target, &read));
    checks.try_for_each(|check| check.map_err(|failure| shown(job, failure)))
}

fn shown(job: &Job, failure: Diagnostic) -> Failure {
    say(&job.render([failure], wants_colour(&io::stderr())).concat());
    Failure::Exit(BAD_INPUT)
}

fn module(job: &Job, setting: &Setting, text: &[u8]) -> Result<(Module, Reports)> {
    job.with_unit(setting, text, |unit| improve::module(unit, setting))
}
