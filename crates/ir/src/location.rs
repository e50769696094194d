//! Where an operation came from.

use std::sync::Arc;

use crate::{Attribute, Name};

/// A place in a source file. Lines and columns count from 1, columns in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub file: Name,
    pub line: u32,
    pub column: u32,
}

/// An operation's origin. The default is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// Where the operation stands in the text that was parsed. Diagnostics point here.
    pub position: Option<Position>,
    /// The `loc(...)` that the text gave it.
    pub written: Option<Arc<LocationAttribute>>,
}

impl From<Position> for Location {
    fn from(position: Position) -> Self {
        Self { position: Some(position), written: None }
    }
}

/// What stands inside `loc(...)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LocationAttribute {
    Unknown,
    /// `"file":line`, then optionally `:column`, then optionally `to line:column`.
    File {
        file: Arc<[u8]>,
        line: u32,
        column: Option<u32>,
        end: Option<(u32, u32)>,
    },
    Named {
        name: Arc<[u8]>,
        child: Option<Arc<LocationAttribute>>,
    },
    CallSite {
        callee: Arc<LocationAttribute>,
        caller: Arc<LocationAttribute>,
    },
    Fused {
        metadata: Option<Attribute>,
        parts: Vec<Arc<LocationAttribute>>,
    },
}
