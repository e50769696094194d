//! Which declaration each name refers to. C cannot be parsed without knowing that, because of typedef names.

use cranelift_entity::EntityRef;

use crate::lex::Symbol;
use crate::syntax::{Decl, Tag};

pub struct Scopes {
    names: Vec<Option<Decl>>,
    /// With the depth of the scope that declares it.
    tags: Vec<Option<(Tag, usize)>>,
    /// The first declaration with linkage, which a later one joins even if it cannot see it.
    linked: Vec<Option<Decl>>,
    /// What the open scopes hide, and where each scope's part of that starts.
    hidden: Vec<Binding>,
    starts: Vec<usize>,
}

#[derive(Clone, Copy)]
pub enum Binding {
    Name(Symbol, Option<Decl>),
    Tag(Symbol, Option<(Tag, usize)>),
}

impl Scopes {
    pub fn new(symbols: usize) -> Self {
        let names = vec![None; symbols];
        Self { linked: names.clone(), names, tags: vec![None; symbols], hidden: Vec::new(), starts: Vec::new() }
    }

    pub fn depth(&self) -> usize {
        self.starts.len()
    }

    pub fn open(&mut self) {
        self.starts.push(self.hidden.len());
    }

    /// Returns what the scope declared.
    pub fn close(&mut self) -> Vec<Binding> {
        let hidden = self.hidden.split_off(self.starts.pop().expect("a scope is open"));
        hidden.into_iter().rev().map(|binding| self.exchange(binding)).collect()
    }

    /// Opens a closed scope again, as a function's body does that of its parameters.
    pub fn reopen(&mut self, declared: &[Binding]) {
        self.open();
        declared.iter().rev().for_each(|&binding| self.bind(binding));
    }

    pub fn declare(&mut self, name: Symbol, declaration: Decl) {
        self.bind(Binding::Name(name, Some(declaration)));
    }

    pub fn declare_tag(&mut self, name: Symbol, tag: Tag) {
        self.bind(Binding::Tag(name, Some((tag, self.depth()))));
    }

    /// The first declaration of the object or function with linkage that `declaration` declares.
    pub fn link(&mut self, name: Symbol, declaration: Decl) -> Decl {
        *self.linked[name.index()].get_or_insert(declaration)
    }

    pub fn name(&self, name: Symbol) -> Option<Decl> {
        self.names[name.index()]
    }

    pub fn tag(&self, name: Symbol, must_be_in_this_scope: bool) -> Option<Tag> {
        self.tags[name.index()]
            .filter(|&(_, depth)| !must_be_in_this_scope || depth == self.depth())
            .map(|(tag, _)| tag)
    }

    fn bind(&mut self, binding: Binding) {
        let hidden = self.exchange(binding);
        if self.depth() > 0 {
            self.hidden.push(hidden);
        }
    }

    fn exchange(&mut self, binding: Binding) -> Binding {
        match binding {
            Binding::Name(name, new) => Binding::Name(name, std::mem::replace(&mut self.names[name.index()], new)),
            Binding::Tag(name, new) => Binding::Tag(name, std::mem::replace(&mut self.tags[name.index()], new)),
        }
    }
}
