//! `-fblocks` and `-fobjc-arc`: turns a command that has them into one on plain C, which is then run like any other.
//!
//! Each source that uses blocks or objects is replaced by its translation, and a link gets the run time.

mod headers;
mod preprocess;
mod runtime;
mod warnings;

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use loopwright_front_c::{Dialect, Target, Unit};
use loopwright_ir::{Diagnostic, Name, Severity};
use loopwright_ownership::{place_references, verify_references};
use tempfile::TempDir;

use crate::c::Job;
use crate::c::command_line::{Argument, Role, Stage, matching};
use crate::c::remarks::failed;
use crate::cache::Cache;
use crate::failure::{BAD_INPUT, Failure, Result, cannot, error};
use crate::host::{Macros, Processor};
use crate::render::{say, wants_colour};
use crate::source::is_standard_stream;
use runtime::Needs;

/// What the host compiler is not told.
const OWN_FLAGS: &str = "-fblocks -fno-blocks -fobjc-arc -fno-objc-arc -fno-objc-exceptions -fno-objc-arc-exceptions \
    -fobjc-weak";
/// These ask for a compiler that has Objective-C itself.
const FOREIGN_FLAGS: &str = "-fobjc-runtime=* -fgnu-runtime -fnext-runtime -ObjC*";

/// A command without blocks, and the files that it reads.
pub struct Plain {
    pub words: Vec<OsString>,
    _workspace: TempDir,
}

struct Translator<'j> {
    job: &'j Job,
    dialect: Dialect,
    cache: Cache,
    workspace: TempDir,
    macros: Macros,
}

/// `None` if the command has nothing to do with blocks.
pub fn make_plain(job: &Job) -> Result<Option<Plain>, Failure> {
    let is_on = |flags: &str| job.effective.last(flags).is_some_and(|flag| !flag.starts_with("-fno-"));
    let (blocks, arc) = (is_on("-fblocks -fno-blocks"), is_on("-fobjc-arc -fno-objc-arc"));
    let dialect = Dialect { blocks, arc, objective_c: false, openmp: is_on("-fopenmp -fopenmp=* -fno-openmp") };
    let is_foreign = job.effective.last(FOREIGN_FLAGS).is_some() || job.line.with(&[Role::Input]).any(is_cpp);
    if is_foreign
        || job.compiler.is_nested()
        || job.compiler.name().to_string().contains("++") && job.line.sources().next().is_some()
    {
        return Ok(None);
    }
    let is_asked = job.line.last("-fblocks -fobjc-arc").is_some() || dialect.is_extended();
    let needs = if job.line.stage() == Stage::Link { Needs::of_objects(job) } else { Needs::default() };
    if !is_asked && !needs.runtime {
        return Ok(None);
    }
    let cache = Cache::open();
    let flags = host_flags(job, &[Role::Toolchain, Role::Inherited, Role::Code]);
    let macros = Processor::of_flags(&flags, &job.compiler, &cache)?.macros;
    let translator = Translator { job, dialect, workspace: cache.workspace()?, cache, macros };
    let words = [job.options.words.clone(), crate::on_large_stack(|| translator.command(needs))?].concat();
    Ok(Some(Plain { words, _workspace: translator.workspace }))
}

fn is_cpp(input: &Argument) -> bool {
    let extensions = ["cc", "cp", "cpp", "cxx", "c++", "C", "CPP", "mm", "M", "ii", "cu"];
    input.language.contains("++")
        || input.path().extension().is_some_and(|own| extensions.iter().any(|&known| own == known))
}

fn is_objective_c(input: &Argument) -> bool {
    let is_named_so = || input.language == "none" && input.path().extension().is_some_and(|own| own == "m");
    input.role == Role::Input && (input.language == "objective-c" || is_named_so())
}

fn is_own_flag(flag: &str) -> bool {
    matching(OWN_FLAGS, flag).is_some() || warnings::is_own_flag(flag)
}

fn host_flags(job: &Job, roles: &[Role]) -> Vec<OsString> {
    job.line.with(roles).filter(|flag| !is_own_flag(&flag.text)).flat_map(|flag| flag.words.clone()).collect()
}

fn with_language(language: &str, path: &Path, input: &Argument) -> [OsString; 5] {
    let after = if input.language == "objective-c" { "none" } else { &input.language };
    ["-x".into(), language.into(), path.into(), "-x".into(), after.into()]
}

impl Translator<'_> {
    /// `needs` is what the objects need.
    fn command(&self, mut needs: Needs) -> Result<Vec<OsString>, Failure> {
        let (line, mut words) = (&self.job.line, Vec::new());
        let compiles = line.stage() != Stage::Query
            || line.with(&[Role::Stage]).all(|flag| ["-fsyntax-only", "-c", "-S"].contains(&&flag.text[..]));
        let (mut dialect, mut is_sound) = (self.dialect, true);
        let last_input =
            line.arguments.iter().rposition(|own| matches!(own.role, Role::Source | Role::Preprocessed | Role::Input));
        for (number, argument) in line.arguments.iter().enumerate() {
            let is_source = matches!(argument.role, Role::Source | Role::Preprocessed) || is_objective_c(argument);
            let replacement = match () {
                () if argument.role == Role::Code && is_own_flag(&argument.text) => continue,
                () if !is_source || !self.dialect.is_extended() => None,
                () if compiles => self
                    .source(argument, number, &mut needs)
                    .unwrap_or_else(|diagnostics| {
                        self.show(diagnostics);
                        is_sound = false;
                        None
                    })
                    .map(|path| ("cpp-output", path)),
                () => {
                    dialect.objective_c |= is_objective_c(argument);
                    is_objective_c(argument).then(|| ("c", argument.path().into()))
                }
            };
            match replacement {
                // gcc warns of a `-x` after the last input.
                Some((language, path)) => words.extend(
                    with_language(language, &path, argument).into_iter().take(if Some(number) == last_input {
                        3
                    } else {
                        5
                    }),
                ),
                None => words.extend(argument.words.clone()),
            }
        }
        if !is_sound {
            return Err(Failure::Exit(BAD_INPUT));
        }
        if dialect.is_extended() {
            words.splice(0..0, self.header_flags(dialect)?);
            words.extend(self.macros.has("__clang__").then(|| "-Qunused-arguments".into()));
        }
        if line.stage() == Stage::Link && last_input.is_some() {
            words.extend(runtime::link_flags(self.job, needs, &self.macros, &self.cache, &self.workspace)?);
        }
        Ok(words)
    }

    /// The file that is compiled in the place of `source`, unless that is plain C. The host has said its own errors.
    fn source(&self, source: &Argument, number: usize, needs: &mut Needs) -> Result<Option<PathBuf>, Vec<Diagnostic>> {
        let dialect = Dialect { objective_c: is_objective_c(source), ..self.dialect };
        let (text, said) = self.preprocess(source, dialect).map_err(|cause| vec![cause])?;
        let Some(text) = text else {
            say(&said);
            return Err(Vec::new());
        };
        let flags = self.job.effective.arguments.iter().map(|argument| &argument.text[..]);
        let target = Target::from_macros(&self.macros.0, flags)
            .map_err(|cause| vec![error(format!("blocks are not supported here: {cause}"))])?;
        let read = |name: &str| self.job.read(Name::new(name));
        let unit = Unit::parse(&text, &target.with_dialect(dialect), &read)
            .inspect_err(|_| say(&said))
            .map_err(|cause| vec![cause])?;
        let can_read_again = !dialect.objective_c && source.path().is_file() && !is_standard_stream(source.path());
        if !unit.is_extended() && can_read_again {
            return Ok(None);
        }
        say(&said);
        let translated = self.translate(&unit)?;
        needs.classes |= unit.uses_classes();
        needs.pools |= dialect.has_objects() && unit.is_extended();
        // The host names its output after this file.
        let folder = self.workspace.path().join(number.to_string());
        let path = folder.join(source.path().file_name().unwrap_or_default());
        fs::create_dir(&folder)
            .and_then(|()| fs::write(&path, translated))
            .map_err(|cause| vec![cannot("write", &path, &cause)])?;
        Ok(Some(path))
    }

    fn translate(&self, unit: &Unit) -> Result<Vec<u8>, Vec<Diagnostic>> {
        let line = &self.job.effective;
        let optimises = line.last("-O*").is_some_and(|level| level != "-O0");
        unit.check_limits().map_err(|cause| vec![cause])?;
        let mut translation = unit.translate(optimises)?;
        place_references(&mut translation.module, optimises);
        verify_references(&translation.module).map_err(|cause| vec![failed(cause)])?;

        let warnings = std::mem::take(&mut translation.warnings).into_iter();
        let warnings: Vec<_> = warnings.filter_map(|(kind, warning)| warnings::judge(line, kind, warning)).collect();
        if warnings.iter().any(|warning| warning.severity == Severity::Error) {
            return Err(warnings);
        }
        self.show(warnings);
        Ok(translation.print(loopwright_emit::arc::CLASS_INTERFACE))
    }

    fn show(&self, diagnostics: Vec<Diagnostic>) {
        say(&self.job.render(diagnostics, wants_colour(&io::stderr())).concat());
    }
}
