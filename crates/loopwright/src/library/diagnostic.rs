//! The library's errors and remarks.

use std::fmt;

use loopwright_ir as ir;

use crate::failure::{Failure, error};
use crate::on_large_stack;
use crate::render::render;
use crate::source::Source;

/// An error, a warning or a remark. It displays as the command line shows it, with its line of source and its advice.
#[derive(Clone)]
pub struct Diagnostic {
    message: String,
    position: Option<ir::Position>,
    rendered: String,
}

pub type Result<T> = std::result::Result<T, Diagnostic>;

impl Diagnostic {
    /// What happened, without the place, the notes or the advice.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The file, the line and the column in bytes. Both count from 1.
    pub fn position(&self) -> Option<(&str, u32, u32)> {
        self.position.map(|position| (position.file.as_str(), position.line, position.column))
    }

    pub(super) fn new(inner: ir::Diagnostic, source: Option<&Source>) -> Self {
        let rendered = render(&inner, source, false).trim_end().into();
        Self { message: inner.message, position: inner.position, rendered }
    }

    pub(super) fn plain(message: String) -> Self {
        Self::new(error(message), None)
    }
}

/// Does `work` on a stack that is deep enough for any module, whatever the caller's is. A panic becomes an error.
pub fn protected<T: Send>(
    source: Option<&Source>,
    work: impl FnOnce() -> std::result::Result<T, ir::Diagnostic> + Send,
) -> Result<T> {
    on_large_stack(|| Ok(work()?)).map_err(|failure| match failure {
        Failure::Error(cause, _) => Diagnostic::new(cause, source),
        Failure::Exit(_) => unreachable!("the work gives no such failure"),
    })
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.rendered)
    }
}

/// The same, since this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Diagnostic {}
