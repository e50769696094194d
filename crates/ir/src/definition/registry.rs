//! The names of operations, and the table that finds a definition by its name.

use std::fmt;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use crate::{Name, OpDef};

#[derive(Clone, Copy)]
pub enum OpName {
    Known(&'static OpDef),
    Unknown(Name),
}

impl OpName {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Known(def) => def.name,
            Self::Unknown(name) => name.as_str(),
        }
    }

    pub fn def(self) -> Option<&'static OpDef> {
        if let Self::Known(def) = self { Some(def) } else { None }
    }

    pub fn dialect(self) -> &'static str {
        self.as_str().split_once('.').map_or("", |(dialect, _)| dialect)
    }
}

impl From<&'static OpDef> for OpName {
    fn from(def: &'static OpDef) -> Self {
        Self::Known(def)
    }
}

impl PartialEq for OpName {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for OpName {}

impl Hash for OpName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Display for OpName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for OpName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The operations that a parser knows.
pub struct Registry {
    by_name: FxHashMap<&'static str, &'static OpDef>,
    root: &'static OpDef,
    open_dialects: &'static [&'static str],
}

impl Registry {
    /// `root` is the operation that is put around a file's own. Of `open_dialects`, operations, types and attributes are
    /// kept though they have no definition here.
    pub fn new(
        defs: impl IntoIterator<Item = &'static OpDef>,
        root: &'static OpDef,
        open_dialects: &'static [&'static str],
    ) -> Self {
        Self { by_name: defs.into_iter().map(|def| (def.name, def)).collect(), root, open_dialects }
    }

    pub fn get(&self, name: &str) -> Option<&'static OpDef> {
        self.by_name.get(name).copied()
    }

    pub fn root(&self) -> &'static OpDef {
        self.root
    }

    /// Every definition, in the order of their names.
    pub fn defs(&self) -> Vec<&'static OpDef> {
        let mut defs: Vec<_> = self.by_name.values().copied().collect();
        defs.sort_by_key(|def| def.name);
        defs
    }

    pub fn is_open(&self, dialect: &str) -> bool {
        self.open_dialects.contains(&dialect)
    }

    /// Whether any operation of `dialect` has a definition.
    pub fn defines(&self, dialect: &str) -> bool {
        self.by_name.values().any(|&def| OpName::Known(def).dialect() == dialect)
    }
}
