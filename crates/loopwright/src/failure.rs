//! The ways in which a command ends without success.

use std::io;
use std::path::Path;

use loopwright_ir::Diagnostic;

/// The exit status for bad input of any kind, the command line included.
pub const BAD_INPUT: u8 = 1;

#[derive(Debug)]
pub enum Failure {
    /// An error that the user has yet to see, and the exit status.
    Error(Diagnostic, u8),
    /// All that there is to say has been said, and this is the exit status.
    Exit(u8),
}

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Error(diagnostic, BAD_INPUT)
    }
}

/// An error that belongs to no place in the source.
pub fn error(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(None, message)
}

/// "cannot read 'a.mlir': No such file or directory"
pub fn cannot(verb: &str, path: &Path, cause: &io::Error) -> Diagnostic {
    error(format!("cannot {verb} '{}': {}", path.display(), reason(cause)))
}

/// The system's words for `cause`, without its number.
pub fn reason(cause: &io::Error) -> String {
    cause.to_string().split(" (os error").next().unwrap_or_default().into()
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.into_iter().map(|candidate| (strsim::damerau_levenshtein(word, candidate), candidate));
    scored.filter(|&(distance, candidate)| distance <= candidate.len().div_ceil(4)).min().map(|(_, best)| best)
}
