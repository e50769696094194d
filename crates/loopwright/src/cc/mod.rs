//! `loopwright cc`: runs the user's own command, and then puts an optimised output in place of its output.
//!
//! So every message, exit status and dependency file is the host compiler's on the original source. Meanwhile a second
//! process (`worker`) makes the optimised objects. However that fails, the host's output is there.

pub mod blocks;
mod imports;
pub mod worker;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use crate::c::Job;
use crate::c::command_line::{Argument, Role, Stage};
use crate::c::object::runtime_of;
use crate::c::remarks::on_file;
use crate::cache::Cache;
use crate::failure::{Failure, Result, cannot, error};
use crate::host::Processor;
use crate::output::{Mode, Output};
use crate::render::{say, show};
use crate::source::is_standard_stream;
use worker::Worker;

pub fn cc(words: Vec<OsString>) -> Result<(), Failure> {
    let job = Job::new(words.clone())?;
    if let Some(status) = with_blocks(&job)? {
        return Err(Failure::Exit(status));
    }
    if !needs_worker(&job) {
        // Nothing is left for this process to do, so the host takes its place and gets its signals.
        let cause = job.compiler.command().args(&job.words).exec();
        return Err(job.compiler.cannot_start(&cause).into());
    }
    Err(Failure::Exit(supervise(&job, &words)?))
}

/// Does what [`cc`] does if the command on plain C passes `check`, and returns the exit status.
pub fn compile(words: Vec<OsString>, check: impl FnOnce(&Job) -> Result<(), Failure>) -> Result<u8, Failure> {
    let plain = blocks::make_plain(&Job::new(words.clone())?)?;
    let words = plain.as_ref().map_or(&words, |plain| &plain.words);
    let job = Job::new(words.clone())?;
    check(&job).and_then(|()| supervise(&job, words))
}

/// The exit status, if the command has to do with blocks.
fn with_blocks(job: &Job) -> Result<Option<u8>, Failure> {
    let Some(plain) = blocks::make_plain(job)? else { return Ok(None) };
    supervise(&Job::new(plain.words.clone())?, &plain.words).map(Some)
}

fn needs_worker(job: &Job) -> bool {
    let is_compiling = job.line.stage() != Stage::Query && job.line.sources().next().is_some();
    let can_replace = || job.hindrance().is_none() && job.line.sources().any(|source| is_replaceable(job, source));
    is_compiling
        && !job.compiler.is_nested()
        && can_read_again(job)
        && (job.options.compilation.remarks || can_replace())
}

/// A pipe gives its contents only once. Standard input is saved if it is C.
fn can_read_again(job: &Job) -> bool {
    let is_input_sound = |input: &Argument| match input.role {
        Role::Input => !input.text.starts_with('@') && input.path().exists() && !is_special(input.path()),
        _ => is_standard_stream(input.path()) || input.path().is_file(),
    };
    job.line.with(&[Role::Source, Role::Preprocessed, Role::Input]).all(is_input_sound)
}

fn is_special(path: &Path) -> bool {
    is_standard_stream(path)
        || path.starts_with("/dev/stdout")
        || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

/// Whether `source` leads to an ordinary file, which no later input of the command overwrites.
fn is_replaceable(job: &Job, source: &Argument) -> bool {
    let output = job.line.output(source);
    let later = job
        .line
        .with(&[Role::Source, Role::Preprocessed, Role::Input])
        .skip_while(|input| !std::ptr::eq(*input, source));
    let is_overwritten =
        job.line.stage() == Stage::Object && later.skip(1).any(|input| job.line.output(input) == output);
    !is_special(&output) && !is_overwritten
}

fn supervise(job: &Job, words: &[OsString]) -> Result<u8, Failure> {
    let is_wanted = needs_worker(job);
    if is_wanted && job.options.has_cpu {
        // A name that the host does not know is a mistake in the command, and no failure of the worker.
        Processor::resolve(&job.options.compilation.cpu, &job.compiler, &Cache::open())?;
    }
    let mut stdin = None;
    if is_wanted && job.line.sources().any(|source| is_standard_stream(source.path())) {
        let text = stdin.insert(Vec::new());
        io::stdin().read_to_end(text).map_err(|cause| cannot("read", Path::new("<stdin>"), &cause))?;
    }
    let worker = is_wanted.then(|| Worker::start(words, stdin.as_deref()));
    let status = run_host(job, stdin.as_deref()).map_err(|cause| job.compiler.cannot_start(&cause))?;
    if !status.success() {
        // As shells report a signal.
        return Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8);
    }
    let improved = worker.map(|worker| install(job, &mut worker?));
    if let Some(Err(cause)) = improved
        && job.options.compilation.remarks
    {
        job.line.sources().for_each(|source| show(&on_file(source.path(), cause.clone()), None));
    }
    Ok(0)
}

fn run_host(job: &Job, stdin: Option<&[u8]>) -> io::Result<ExitStatus> {
    let mut command = job.compiler.command();
    let mut host = command.args(&job.words).stdin(stdin.map_or(Stdio::inherit(), |_| Stdio::piped())).spawn()?;
    if let Some((mut pipe, text)) = host.stdin.take().zip(stdin) {
        // A compiler that stops reading says why itself.
        _ = pipe.write_all(text);
    }
    host.wait()
}

/// Waits for the worker, and puts what it has made in place of the host's outputs.
fn install(job: &Job, worker: &mut Worker) -> Result<()> {
    let remarks = worker.finish()?;
    let sources = job.line.sources().enumerate().map(|(number, source)| (source, worker.object(number)));
    let mut made = sources.filter(|(source, object)| object.exists() && is_replaceable(job, source));
    match job.line.stage() {
        Stage::Link => made.next().map_or(Ok(()), |(source, _)| link(job, worker, &job.line.output(source)))?,
        _ => made.try_for_each(|(source, object)| {
            let output = job.line.output(source);
            check_imports(&output, &object, &runtime_of(&object), false).and_then(|()| replace(&output, &object))
        })?,
    }
    say(&remarks);
    Ok(())
}

/// Links again, with the worker's object in the place of each source.
fn link(job: &Job, worker: &Worker, output: &Path) -> Result<()> {
    let (mut words, mut number) = (Vec::<OsString>::new(), 0);
    for argument in &job.line.arguments {
        match argument.role {
            Role::Report | Role::Output => {}
            Role::Source | Role::Preprocessed => {
                words.extend([
                    "-x".into(),
                    "none".into(),
                    worker.object(number).into(),
                    "-x".into(),
                    (&argument.language).into(),
                ]);
                number += 1;
            }
            _ => words.extend(argument.words.iter().cloned()),
        }
    }
    let linked = worker.object(0).with_extension("linked");
    job.quietly("link the optimised objects", |command| command.args(words).arg("-o").arg(&linked))?;
    // These links let an undefined symbol pass.
    if job.line.last("-shared --shared -r").is_some() {
        let runtime = (0..number).map(|source| runtime_of(&worker.object(source))).find(|path| path.exists());
        runtime.map_or(Ok(()), |runtime| check_imports(output, &linked, &runtime, job.line.last("-lm").is_some()))?;
    }
    replace(output, &linked)
}

fn check_imports(theirs: &Path, ours: &Path, runtime: &Path, links_libm: bool) -> Result<()> {
    let read = |path: &Path| fs::read(path).map_err(|cause| cannot("read", path, &cause));
    match imports::new_import(&read(ours)?, &read(runtime)?, &read(theirs)?, links_libm) {
        Some(name) => Err(error(format!("the new code would need `{name}` at the link, and the host's does not"))),
        None => Ok(()),
    }
}

fn replace(output: &Path, improved: &Path) -> Result<()> {
    let is_program =
        fs::metadata(output).map_err(|cause| cannot("read", output, &cause))?.permissions().mode() & 0o100 != 0;
    let contents = fs::read(improved).map_err(|cause| cannot("read", improved, &cause))?;
    let mut file = Output::create(output, if is_program { Mode::Program } else { Mode::Data })?;
    match file.write(contents).and_then(|()| file.commit()) {
        Err(Failure::Error(cause, _)) => Err(cause),
        _ => Ok(()),
    }
}
