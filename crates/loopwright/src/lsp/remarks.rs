//! Runs the optimiser on open files, on a thread of its own, whenever typing pauses.

use std::collections::BTreeMap;
use std::iter;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use loopwright_ir::{Diagnostic, Severity};
use serde_json::Value;

use super::text::Text;
use crate::cli::Compilation;
use crate::failure::Failure;
use crate::host::Host;
use crate::on_large_stack;
use crate::pipeline::{Account, Program, Remark};

const PAUSE: Duration = Duration::from_millis(300);

pub struct Job {
    pub uri: String,
    pub text: String,
}

/// Of the texts that are sent for a file without a pause, only the last is delivered.
pub fn start(compilation: Compilation, deliver: impl Fn(Job, Vec<Value>) + Send + 'static) -> mpsc::Sender<Job> {
    let (jobs, waiting) = mpsc::channel::<Job>();
    thread::spawn(move || {
        while let Ok(first) = waiting.recv() {
            let all = iter::once(first).chain(iter::from_fn(|| waiting.recv_timeout(PAUSE).ok()));
            for job in all.map(|job| (job.uri.clone(), job)).collect::<BTreeMap<_, _>>().into_values() {
                let text = Text::new(&job.uri, &job.text);
                let diagnostics = match on_large_stack(|| Ok(remarks(&text, &compilation)?)) {
                    Ok(diagnostics) => diagnostics,
                    // The file is valid, and may be meant for another tool.
                    Err(Failure::Error(cause, _)) => vec![Diagnostic { severity: Severity::Remark, ..cause }],
                    Err(Failure::Exit(_)) => Vec::new(),
                };
                deliver(job, diagnostics.iter().map(|each| text.diagnostic(each)).collect());
            }
        }
    });
    jobs
}

fn remarks(text: &Text, compilation: &Compilation) -> Result<Vec<Diagnostic>, Diagnostic> {
    let Account { remarks, warnings } =
        Program::parse(&text.source, compilation)?.optimise(&Host::new(&compilation.cpu)?, compilation.remarks)?;
    Ok(remarks.iter().map(Remark::diagnostic).chain(warnings).collect())
}
