//! `loopwright explain`: shows what the optimiser does with each loop nest, and where each buffer is freed.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use clap::Args;
use loopwright_ir::Position;
use loopwright_loops::{NestReport, Obstacle, Outcome};
use loopwright_ownership::{BufferReport, End};
use serde_json::{Value, json};

use crate::c::single::CFile;
use crate::cli::Compilation;
use crate::failure::Failure;
use crate::host::Host;
use crate::llvm::{self, LlvmFile};
use crate::output::Output;
use crate::pipeline::{Account, Program, Remark};
use crate::render::{render, show, wants_colour, with_source};
use crate::source::Source;

#[derive(Args)]
pub struct Arguments {
    /// The MLIR, .c or .ll file, or - for MLIR on standard input
    file: PathBuf,
    /// After --, flags and further files for the C compiler, if FILE is C
    #[arg(value_name = "C_FLAG")]
    flags: Vec<OsString>,
    /// Print a JSON array with one object for each nest and each buffer
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compilation: Compilation,
}

pub fn explain(arguments: &Arguments) -> Result<(), Failure> {
    let colour = wants_colour(&io::stdout());
    let (name, objects, shown): (_, Value, _) = match CFile::recognise(
        &arguments.file,
        &arguments.flags,
        &arguments.compilation,
    )? {
        Some(file) => {
            let (job, reports) = file.explain()?;
            let shown = job.render(reports.remarks(), colour);
            let nests = reports.nests.into_iter().map(|nest| to_json(&Remark::Nest(nest)));
            let unparsed = reports.unparsed.iter().map(|remark| json!({ "outcome": "unparsed", "reason": remark.message, "function": null, "location": remark.position.map(place) }));
            (arguments.file.display().to_string(), nests.chain(unparsed).collect(), shown)
        }
        None if llvm::is_named(&arguments.file) => {
            let source = Source::read(&arguments.file)?;
            let (shown, nests) = with_source(&source, || {
                let file = LlvmFile::parse(&source, &arguments.compilation)?;
                let nests = file.reports()?;
                Ok((file.render(&nests, colour), nests))
            })?;
            (source.name.to_string(), nests.into_iter().map(|nest| to_json(&Remark::Nest(nest))).collect(), shown)
        }
        None => {
            let source = Source::read(&arguments.file)?;
            let Account { remarks, warnings } = with_source(&source, || {
                Ok(Program::parse(&source, &arguments.compilation)?
                    .optimise(&Host::new(&arguments.compilation.cpu)?, true)?)
            })?;
            warnings.iter().for_each(|warning| show(warning, Some(&source)));
            let shown = remarks.iter().map(|remark| render(&remark.diagnostic(), Some(&source), colour)).collect();
            (source.name.to_string(), remarks.iter().map(to_json).collect(), shown)
        }
    };
    let text = if arguments.json {
        format!("{objects:#}\n")
    } else if shown.is_empty() {
        format!("{name} has no loops\n")
    } else {
        shown.join("\n")
    };
    Output::standard().write(text)
}

fn to_json(remark: &Remark) -> Value {
    let mut object = match remark {
        Remark::Nest(NestReport { outcome: Outcome::Optimised { kernel, steps, guard }, .. }) => {
            let steps: Value = steps.iter().map(|step| json!({ "kind": step.kind, "detail": step.detail })).collect();
            json!({ "outcome": "optimised", "kernel": kernel, "steps": steps, "guard": guard })
        }
        Remark::Nest(NestReport { outcome: Outcome::Unchanged(Obstacle { reason, position, advice }), .. }) => {
            json!({ "outcome": "unchanged", "reason": reason, "obstacle": position.map(place), "advice": advice })
        }
        Remark::Dissolved { reason, .. } => json!({ "outcome": "dissolved", "reason": reason }),
        Remark::Buffer(BufferReport { name, ends, is_cut_short, .. }) => {
            let end = |end: &End| json!({ "kind": end.kind.keyword(), "detail": end.describe(), "conditional": end.is_conditional, "location": end.position.map(place) });
            json!({ "outcome": "buffer", "name": name, "ends": ends.iter().map(end).collect::<Value>(), "complete": !is_cut_short })
        }
        Remark::Moved(remark) => json!({ "outcome": "moved", "reason": remark.message }),
    };
    object["function"] = remark.function().into();
    object["location"] = remark.position().map(place).into();
    object
}

fn place(position: Position) -> Value {
    json!({ "file": position.file.as_str(), "line": position.line, "column": position.column })
}
