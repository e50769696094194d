//! Shows the reports on a C file's nests, each with its line of the user's source.

use std::path::Path;

use loopwright_ir::{Diagnostic, Severity};
use loopwright_loops::NestReport;

use super::Job;
use crate::sources::Sources;

#[derive(Default)]
pub struct Reports {
    /// In the order of the source.
    pub nests: Vec<NestReport>,
    /// A remark on each function whose nests could not even be found.
    pub unparsed: Vec<Diagnostic>,
}

impl Reports {
    pub fn remarks(&self) -> Vec<Diagnostic> {
        // C's functions have no sigil.
        let in_c = |remark: Diagnostic| Diagnostic { message: remark.message.replacen('@', "", 1), ..remark };
        self.nests.iter().map(NestReport::remark).map(in_c).chain(self.unparsed.iter().cloned()).collect()
    }
}

impl Job {
    pub fn sources(&self) -> Sources<'_> {
        Sources::new(None, |file| self.read(file))
    }

    pub fn render(&self, remarks: impl IntoIterator<Item = Diagnostic>, colour: bool) -> Vec<String> {
        self.sources().render(remarks, colour)
    }
}

/// The remark on a file whose loops all stay as written, for a `cause` that would be an error of another command.
pub fn on_file(path: &Path, cause: Diagnostic) -> Diagnostic {
    let message = format!("the loops of {} are left as written: {}", path.display(), cause.message);
    Diagnostic { severity: Severity::Remark, message, ..cause }
}

/// Marks what is no fault of the user's code.
pub fn failed(cause: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("Loopwright failed: {}", cause.message), ..cause }
        .with_help("please report it, with the input")
}
