//! `loopwright explain`: shows what the optimiser does with each loop nest.

use std::io;
use std::path::PathBuf;

use clap::Args;
use loopwright_ir::Position;
use loopwright_loops::{NestReport, Obstacle, Outcome};
use serde_json::{Value, json};

use crate::cli::Compilation;
use crate::failure::Failure;
use crate::host::Host;
use crate::output::Output;
use crate::pipeline::{Program, Remark};
use crate::render::{render, wants_colour, with_source};
use crate::source::Source;

#[derive(Args)]
pub struct Arguments {
    /// The MLIR file, or - for standard input
    file: PathBuf,
    /// Print a JSON array with one object for each nest
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compilation: Compilation,
}

pub fn explain(arguments: &Arguments) -> Result<(), Failure> {
    let source = Source::read(&arguments.file)?;
    let remarks = with_source(&source, || {
        Ok(Program::parse(&source, &arguments.compilation)?.optimise(&Host::new(&arguments.compilation.cpu)?)?)
    })?;
    let text = if arguments.json {
        format!("{:#}\n", remarks.iter().map(to_json).collect::<Value>())
    } else if remarks.is_empty() {
        format!("{} has no loops\n", source.name)
    } else {
        let colour = wants_colour(&io::stdout());
        let shown: Vec<_> = remarks.iter().map(|remark| render(&remark.diagnostic(), Some(&source), colour)).collect();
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
    };
    object["function"] = remark.function().into();
    object["location"] = remark.position().map(place).into();
    object
}

fn place(position: Position) -> Value {
    json!({ "file": position.file.as_str(), "line": position.line, "column": position.column })
}
