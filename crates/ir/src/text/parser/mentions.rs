//! Where each name stands in the text, and what it refers to. Editors ask for this.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Attribute, Block, Module, Op, SymbolTables, Type, Value};

/// One occurrence of a name. `span` counts bytes, and includes the sigil.
pub struct Mention {
    pub span: Range<usize>,
    pub named: Named,
    pub is_definition: bool,
    /// A value's type, what an alias stands for, or a function's type.
    pub meaning: Option<Attribute>,
}

/// The same for all mentions of one thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Named {
    /// The first of the results that share the name.
    Value(Value),
    Block(Block),
    /// By the offset of its definition.
    Alias(usize),
    Symbol(Op),
}

/// What the parser has seen up to its first error. Symbols need the whole file.
#[derive(Default)]
pub struct Mentions {
    /// In the order of the text.
    pub all: Vec<Mention>,
    /// The text of each operation that defines a symbol.
    pub extents: FxHashMap<Op, Range<usize>>,
    /// Each `@name` of the operations that are still being read, and then of the others, with the operation.
    open_symbols: Vec<(Range<usize>, Arc<[u8]>)>,
    symbols: Vec<(Range<usize>, Arc<[u8]>, Op)>,
    /// For what stood in for a value before its definition, the first value of that name.
    forward: FxHashMap<Value, Value>,
    /// Each operand that an affine map takes again, with the offset of its first occurrence there.
    repeated: Vec<(Range<usize>, usize)>,
}

impl Mentions {
    pub fn at(&self, offset: usize) -> Option<&Mention> {
        let before = &self.all[..self.all.partition_point(|mention| mention.span.start <= offset)];
        before.last().filter(|mention| offset <= mention.span.end)
    }

    pub fn of(&self, named: Named) -> impl Iterator<Item = &Mention> {
        self.all.iter().filter(move |mention| mention.named == named)
    }

    pub(super) fn add(&mut self, span: Range<usize>, named: Named, is_definition: bool, meaning: Option<Attribute>) {
        self.all.push(Mention { span, named, is_definition, meaning });
    }

    pub(super) fn value(&mut self, span: Range<usize>, first: Value, is_definition: bool, ty: Type) {
        self.add(span, Named::Value(first), is_definition, Some(Attribute::Type(ty)));
    }

    pub(super) fn settle(&mut self, stand_in: Value, first: Value) {
        self.forward.insert(stand_in, first);
    }

    pub(super) fn repeat(&mut self, span: Range<usize>, first: usize) {
        self.repeated.push((span, first));
    }

    pub(super) fn symbol(&mut self, span: Range<usize>, name: Arc<[u8]>) {
        self.open_symbols.push((span, name));
    }

    /// Gives an operation the symbols in its text that no operation inside it has.
    pub(super) fn end_operation(&mut self, module: &Module, op: Op, extent: Range<usize>) {
        let first = self.open_symbols.partition_point(|(span, _)| span.start < extent.start);
        self.symbols.extend(self.open_symbols.drain(first..).map(|(span, name)| (span, name, op)));
        self.extents.extend(module.symbol_name(op).map(|_| (op, extent)));
    }

    pub(super) fn finish(&mut self, text: &str, module: Option<&Module>) {
        module.into_iter().for_each(|module| self.resolve_symbols(text, module));
        for mention in &mut self.all {
            if let Named::Value(value) = &mut mention.named {
                *value = self.forward.get(value).copied().unwrap_or(*value);
            }
        }
        self.all.sort_by_key(|mention| mention.span.start);
        let again = self.repeated.iter().filter_map(|(span, first)| {
            let first = self.at(*first)?;
            Some(Mention { span: span.clone(), meaning: first.meaning.clone(), ..*first })
        });
        self.all.extend(again.collect::<Vec<_>>());
        self.all.sort_by_key(|mention| mention.span.start);
        self.all.dedup_by_key(|mention| mention.span.start);
    }

    fn resolve_symbols(&mut self, text: &str, module: &Module) {
        let (mut tables, mut path) = (SymbolTables::default(), Vec::new());
        let mut previous: Option<(usize, Op)> = None;
        // Those in the definitions of aliases belong to no operation.
        self.symbols.extend(self.open_symbols.drain(..).map(|(span, name)| (span, name, module.root())));
        for (span, name, user) in std::mem::take(&mut self.symbols) {
            let end_of_previous = previous.filter(|&(_, op)| op == user).map(|(end, _)| end);
            if end_of_previous.and_then(|end| text.get(end..span.start)).is_none_or(|between| between.trim() != "::") {
                path.clear();
            }
            let is_definition = end_of_previous.is_none() && module.symbol_name(user) == Some(&name);
            path.push(name);
            previous = Some((span.end, user));
            let found = || tables.resolve(module, user, &Attribute::Symbol(path.clone().into()));
            if let Some(op) = is_definition.then_some(user).or_else(found) {
                let meaning = ["function_type", "type"].into_iter().find_map(|name| module.attributes(op).get(name));
                self.add(span, Named::Symbol(op), is_definition, meaning.cloned());
            }
        }
    }
}
