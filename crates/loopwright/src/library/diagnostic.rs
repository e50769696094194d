//! The library's errors and remarks.

use std::fmt;

use loopwright_ir::{self as ir, Severity};

use crate::failure::{Failure, error};
use crate::on_large_stack;
use crate::render::render;
use crate::source::Source;

/// An error, a warning or a remark. It displays as the command line shows it, with its line of source and its advice.
#[derive(Clone)]
pub struct Diagnostic {
    kind: DiagnosticKind,
    inner: Box<ir::Diagnostic>,
    rendered: String,
}

/// What a [`Diagnostic`] tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiagnosticKind {
    /// What was done, or what stopped it.
    Remark,
    /// Something that may be wrong.
    Warning,
    /// What was asked could not be done. Nothing was changed, and no function ran.
    Error,
    /// A function ran and failed. Compiled code may have written a part of its arguments.
    Fault,
}

/// A place in a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// As it was given to [`Module::parse`](super::Module::parse) or [`Builder::locate`](super::Builder::locate).
    pub file: &'static str,
    /// It counts from 1.
    pub line: u32,
    /// It counts bytes, from 1.
    pub column: u32,
}

pub type Result<T> = std::result::Result<T, Diagnostic>;

impl Diagnostic {
    /// What it tells of.
    pub fn kind(&self) -> DiagnosticKind {
        self.kind
    }

    /// What happened, without the place, the notes or the advice. The wording may change in any release.
    pub fn message(&self) -> &str {
        &self.inner.message
    }

    /// Where it happened, if that is one place.
    pub fn position(&self) -> Option<Position> {
        self.inner.position.map(position)
    }

    /// Further details, some of which are about other places.
    pub fn notes(&self) -> impl Iterator<Item = (Option<Position>, &str)> {
        self.inner.notes.iter().map(|(place, note)| (place.map(position), note.as_str()))
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.inner.help.as_deref()
    }

    pub(super) fn new(inner: ir::Diagnostic, source: Option<&Source>) -> Self {
        let kind = match inner.severity {
            Severity::Remark => DiagnosticKind::Remark,
            Severity::Warning => DiagnosticKind::Warning,
            Severity::Error => DiagnosticKind::Error,
        };
        Self { kind, rendered: render(&inner, source, false).trim_end().into(), inner: inner.into() }
    }

    pub(super) fn plain(message: String) -> Self {
        Self::new(error(message), None)
    }

    pub(super) fn fault(inner: ir::Diagnostic, source: Option<&Source>) -> Self {
        Self { kind: DiagnosticKind::Fault, ..Self::new(inner, source) }
    }
}

fn position(ir::Position { file, line, column }: ir::Position) -> Position {
    Position { file: file.as_str(), line, column }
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

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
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
