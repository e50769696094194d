//! Shows the reports on a module's nests, in the source that it was made from if its debug information tells.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use loopwright_front_llvm::Origin;
use loopwright_ir::{Name, Position};
use loopwright_loops::{NestReport, Outcome};

use super::LlvmFile;
use crate::render::render;
use crate::source::{Source, read_ordinary_file};

impl LlvmFile<'_> {
    pub(super) fn in_source(&self, mut reports: Vec<NestReport>) -> Vec<NestReport> {
        let here = env::current_dir().unwrap_or_default();
        let origin = |position: Option<Position>| {
            let Origin { position, function } = self.unit.origin(position?)?;
            let path = Path::new(position.file.as_str());
            let file = Name::new(&path.strip_prefix(&here).unwrap_or(path).to_string_lossy());
            Some((Position { file, ..position }, function))
        };
        for report in &mut reports {
            let Some((position, function)) = origin(report.position) else { continue };
            report.position = Some(position);
            report.function = function.unwrap_or(std::mem::take(&mut report.function));
            if let Outcome::Unchanged(obstacle) = &mut report.outcome {
                obstacle.position = origin(obstacle.position).map(|(position, _)| position).or(obstacle.position);
            }
        }
        reports
    }

    pub fn render(&self, reports: &[NestReport], colour: bool) -> Vec<String> {
        let mut sources = BTreeMap::new();
        let read =
            |file: Name| read_ordinary_file(file.as_str().as_ref()).map(|bytes| Source::for_showing(file, &bytes));
        let show = |report: &NestReport| match report.position.filter(|position| position.file != self.source.name) {
            Some(Position { file, .. }) => {
                render(&report.remark(), sources.entry(file).or_insert_with(|| read(file)).as_ref(), colour)
            }
            None => render(&report.remark(), Some(self.source), colour),
        };
        reports.iter().map(show).collect()
    }
}
