//! The files that remarks point into, each read when it is first shown.

use std::collections::BTreeMap;

use loopwright_ir::{Diagnostic, Name};

use crate::render::render;
use crate::source::Source;

type Reader<'a> = Box<dyn Fn(Name) -> Option<Vec<u8>> + 'a>;

pub struct Sources<'a> {
    /// One that is at hand already.
    input: Option<&'a Source>,
    read: Reader<'a>,
    others: BTreeMap<Name, Option<Source>>,
}

impl<'a> Sources<'a> {
    pub fn new(input: Option<&'a Source>, read: impl Fn(Name) -> Option<Vec<u8>> + 'a) -> Self {
        Self { input, read: Box::new(read), others: BTreeMap::new() }
    }

    pub fn get(&mut self, file: Name) -> Option<&Source> {
        let read = || (self.read)(file).map(|bytes| Source::for_showing(file, &bytes));
        self.input.filter(|input| input.name == file).or_else(|| self.others.entry(file).or_insert_with(read).as_ref())
    }

    pub fn render(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>, colour: bool) -> Vec<String> {
        let show = |each: Diagnostic| render(&each, each.position.and_then(|position| self.get(position.file)), colour);
        diagnostics.into_iter().map(show).collect()
    }
}
