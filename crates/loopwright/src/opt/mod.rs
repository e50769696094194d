//! `loopwright opt`: reads MLIR, runs passes on it and prints it, as mlir-opt does.

mod affine;
mod buffers;
mod expected;
mod flags;
mod memory;
mod options;
mod passes;
mod schedule;
mod tensors;
mod witness;

use std::borrow::Cow;
use std::mem;

use loopwright_ir::{Diagnostic, Module, ParseOptions, Position, PrintOptions, Severity};

use crate::failure::{BAD_INPUT, Failure, Result, error};
use crate::output::{Mode, Output};
use crate::render::{say, show};
use crate::source::Source;
pub use flags::{Flags, double_the_dashes};
use schedule::Step;
use witness::Witness;

/// Keeps a line of very many markers from costing the square of its length.
const INDENT_LIMIT: usize = 200;

pub fn opt(flags: &Flags) -> Result<(), Failure> {
    let steps = schedule::read(flags)?;
    let source = Source::read(&flags.file)?;
    let parts = split(&source, flags.split_input_file.as_deref())?;
    let mut output = Output::create(&flags.output, Mode::Data)?;
    let mut has_failed = false;
    for (index, part) in parts.iter().enumerate() {
        if index > 0 {
            output.write(format!("{}\n", flags.output_split_marker))?;
        }
        let mut diagnostics = Vec::new();
        let module = process(part, &steps, flags, &mut diagnostics);
        if flags.verify_diagnostics {
            diagnostics = expected::differences(&part.text, part.start, &diagnostics);
        }
        diagnostics.iter().for_each(|diagnostic| show(diagnostic, Some(&source)));
        has_failed |= diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
        if let Some(module) = module {
            output.write(loopwright_ir::print(&module, &print_options(flags)))?;
            output.write("\n")?;
            // The process is about to end, which frees a large module faster.
            if index + 1 == parts.len() {
                mem::forget(module);
            }
        }
    }
    if has_failed { Err(Failure::Exit(BAD_INPUT)) } else { output.commit() }
}

/// Runs passes for the library, and gives all that they have to say.
pub fn run_pipeline(module: &mut Module, pipeline: &str) -> Result<Vec<Diagnostic>> {
    let mut said = Vec::new();
    for step in schedule::of_pipeline(pipeline, true)? {
        step.run(module, true, &mut said)?;
        crate::pipeline::verify_after(step.pass.name, module)?;
    }
    Ok(said)
}

struct Part<'a> {
    text: Cow<'a, str>,
    /// Where its first line begins in the file.
    start: Position,
}

fn split<'a>(source: &'a Source, marker: Option<&str>) -> Result<Vec<Part<'a>>> {
    let Some(marker) = marker else {
        let start = Position { file: source.name, line: 1, column: 1 };
        return Ok(vec![Part { text: source.text.as_str().into(), start }]);
    };
    if marker.is_empty() {
        return Err(error("the marker of --split-input-file is empty"));
    }
    warn_of_near_misses(source, marker);
    let mut offset = 0;
    let parts = source.text.split(marker).map(|text| {
        let start = source.position(offset);
        offset += text.len() + marker.len();
        // Whatever follows a marker on its line keeps its columns.
        let text = match text.lines().next() {
            Some(rest) if start.column > 1 && !rest.is_empty() => {
                (" ".repeat((start.column as usize - 1).min(INDENT_LIMIT)) + text).into()
            }
            _ => text.into(),
        };
        Part { text, start: Position { column: 1, ..start } }
    });
    Ok(parts.collect())
}

/// A line that is the marker without its last character or two was surely meant to be one.
fn warn_of_near_misses(source: &Source, marker: &str) {
    for (line, text) in (1..).zip(source.text.lines().map(str::trim)) {
        if text.len() > 2 && marker.strip_prefix(text).is_some_and(|missing| matches!(missing.len(), 1 | 2)) {
            let position = Position { file: source.name, line, column: 1 };
            let message = format!("the file is not split here, because the marker is '{marker}'");
            show(&Diagnostic::new(Severity::Warning, Some(position), message), Some(source));
        }
    }
}

/// The module after the passes, unless an error was added to `diagnostics`.
fn process(part: &Part, steps: &[Step], flags: &Flags, diagnostics: &mut Vec<Diagnostic>) -> Option<Module> {
    let options = ParseOptions { allow_unregistered: flags.allow_unregistered_dialect, first_line: part.start.line };
    let result = loopwright_dialects::parse(&part.text, part.start.file.as_str(), &options).and_then(|mut module| {
        let witness = flags.verify_by_running.then(|| Witness::of(&module)).transpose()?;
        for (number, step) in (1..).zip(steps) {
            run_step(step, &mut module, flags, diagnostics)?;
            witness.iter().try_for_each(|witness| witness.check(&module, step.pass.name, number))?;
        }
        Ok(module)
    });
    result.map_err(|error| diagnostics.push(error)).ok()
}

fn run_step(step: &Step, module: &mut Module, flags: &Flags, said: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    let name = step.pass.name;
    let dump = |is_wanted: bool, when: &str, module: &Module| {
        if is_wanted {
            let text = loopwright_ir::print(module, &print_options(flags));
            say(&format!("// -----// IR Dump {when} {name} //----- //\n{text}\n"));
        }
    };
    dump(flags.mlir_print_ir_before_all, "Before", module);
    step.run(module, flags.remarks, said)?;
    if flags.verify_each || flags.verify_by_running {
        crate::pipeline::verify_after(name, module)?;
    }
    dump(flags.mlir_print_ir_after_all, "After", module);
    Ok(())
}

fn print_options(flags: &Flags) -> PrintOptions {
    PrintOptions {
        generic: flags.mlir_print_op_generic,
        debug_info: flags.mlir_print_debuginfo,
        local_scope: flags.mlir_print_local_scope,
    }
}
