//! Process-wide interning, which makes names and types `Copy` and comparable by address.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashSet;

/// A set of values that live as long as the process.
pub(crate) struct Interner<T: ?Sized + 'static>(LazyLock<Mutex<FxHashSet<&'static T>>>);

impl<T: ?Sized + Eq + Hash> Interner<T> {
    pub(crate) const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    pub(crate) fn intern(&self, key: &T, own: impl FnOnce() -> Box<T>) -> &'static T {
        let mut set = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        set.get(key).copied().unwrap_or_else(|| {
            let stored: &'static T = Box::leak(own());
            set.insert(stored);
            stored
        })
    }
}

/// An interned identifier: the name of an attribute, an unknown operation or a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(&'static str);

impl Name {
    pub fn new(text: &str) -> Self {
        static NAMES: Interner<str> = Interner::new();
        Self(NAMES.intern(text, || text.into()))
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }
}

/// A name from the program's own text needs no interning.
impl From<&'static str> for Name {
    fn from(text: &'static str) -> Self {
        Self(text)
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
