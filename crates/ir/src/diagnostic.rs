//! Located messages for the user: errors, warnings and the optimiser's remarks.

use crate::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Remark,
}

/// Says what happened and where. The `loopwright` crate renders it with the source text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    pub severity: Severity,
    pub position: Option<Position>,
    pub message: String,
    /// Other places involved, each with what happens there.
    pub notes: Vec<(Option<Position>, String)>,
    /// What to do about it.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, position: Option<Position>, message: impl Into<String>) -> Self {
        Self { severity, position, message: message.into(), notes: Vec::new(), help: None }
    }

    pub fn error(position: Option<Position>, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, position, message)
    }

    #[must_use]
    pub fn with_note(mut self, position: Option<Position>, note: impl Into<String>) -> Self {
        self.notes.push((position, note.into()));
        self
    }

    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}
