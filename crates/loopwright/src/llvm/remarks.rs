//! Shows the reports on a module's nests, in the source that it was made from if its debug information tells.

use std::env;
use std::path::Path;

use loopwright_front_llvm::Origin;
use loopwright_ir::{Name, Position};
use loopwright_loops::NestReport;

use super::LlvmFile;
use crate::source::read_ordinary_file;
use crate::sources::Sources;

impl<'a> LlvmFile<'a> {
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
            for inner in report.inner_positions() {
                *inner = origin(*inner).map(|(position, _)| position).or(*inner);
            }
        }
        reports
    }

    pub fn sources(&self) -> Sources<'a> {
        Sources::new(Some(self.source), |file| read_ordinary_file(file.as_str().as_ref()))
    }

    pub fn render(&self, reports: &[NestReport], colour: bool) -> Vec<String> {
        self.sources().render(reports.iter().map(NestReport::remark), colour)
    }
}
