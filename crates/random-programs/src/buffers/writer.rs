//! The text so far, and the memrefs that the next statement may use.
//!
//! Each memref has a set of origins, which holds every buffer that it may be. The program may free a memref if it made
//! all of those in the current trip of the innermost loop. Whatever shares an origin with it is then never used again.

use std::collections::BTreeSet;

use super::calls::Callee;
use crate::list;
use crate::random::Random;

/// What upstream's deallocation refuses.
#[derive(Clone, Copy)]
pub struct Features {
    pub cycles_and_switches: bool,
    pub frees: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Static,
    Dynamic,
    Strided,
    Unranked,
}

impl Type {
    pub fn text(self) -> &'static str {
        match self {
            Self::Static => "memref<4xi32>",
            Self::Dynamic => "memref<?xi32>",
            Self::Strided => "memref<?xi32, strided<[?], offset: ?>>",
            Self::Unranked => "memref<*xi32>",
        }
    }
}

pub type Origin = usize;
pub type Origins = BTreeSet<Origin>;

pub const GLOBAL: Origin = 0;
pub const STACK: Origin = 1;
/// Marks a memref that may be a part of its buffer, which the program therefore neither frees nor reallocates.
pub const PART: Origin = 2;
pub const FIRST_ORIGIN: Origin = 3;

/// It has at least one element, and all are set.
#[derive(Clone)]
pub struct MemRef {
    pub name: String,
    pub ty: Type,
    pub origins: Origins,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub memrefs: Vec<MemRef>,
    /// The least origin that may be freed here.
    pub floor: Origin,
    pub depth: usize,
    /// Whether the region may have further blocks.
    pub allows_blocks: bool,
    /// In a parallel loop: its induction variable, and the least origin that belongs to one iteration.
    pub iteration: Option<(String, Origin)>,
}

pub struct Writer {
    pub random: Random,
    pub features: Features,
    pub text: String,
    pub scope: Scope,
    pub callees: Vec<Callee>,
    pub freed: Origins,
    next_origin: Origin,
    names: usize,
}

impl Writer {
    pub fn new(random: Random, features: Features) -> Self {
        let (text, scope, callees, freed) = Default::default();
        Self { random, features, text, scope, callees, freed, next_origin: FIRST_ORIGIN, names: 0 }
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "  ".repeat(self.scope.depth), line.as_ref());
    }

    /// A new name that starts with `prefix`.
    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Writes an operation with one result, and returns its name.
    pub fn value(&mut self, operation: impl AsRef<str>) -> String {
        let name = self.name("%v");
        self.line(format!("{name} = {}", operation.as_ref()));
        name
    }

    pub fn index(&mut self, value: usize) -> String {
        self.value(format!("arith.constant {value} : index"))
    }

    /// An index below `count` that only the run knows.
    pub fn draw(&mut self, count: usize) -> String {
        let count = self.index(count);
        match self.scope.iteration.clone() {
            Some((variable, _)) => self.value(format!("arith.remui {variable}, {count} : index")),
            None => self.value(format!("func.call @draw({count}) : (index) -> index")),
        }
    }

    pub fn condition(&mut self) -> String {
        let (number, zero) = (self.draw(2), self.index(0));
        self.value(format!("arith.cmpi eq, {number}, {zero} : index"))
    }

    pub fn origin(&mut self) -> Origin {
        self.next_origin += 1;
        self.next_origin - 1
    }

    /// Lets later statements use a memref.
    pub fn add(&mut self, name: String, ty: Type, origins: Origins) -> MemRef {
        self.scope.memrefs.push(MemRef { name: name.clone(), ty, origins: origins.clone() });
        MemRef { name, ty, origins }
    }

    pub fn any_type(&mut self) -> Type {
        self.random.pick(&[Type::Static, Type::Dynamic, Type::Dynamic, Type::Strided, Type::Strided, Type::Unranked])
    }

    pub fn types(&mut self, most: i64) -> Vec<Type> {
        (0..self.random.within(0..=most)).map(|_| self.any_type()).collect()
    }

    /// One of the memrefs that `accept` takes, and more often a recent one.
    pub fn find(&mut self, accept: impl Fn(&MemRef) -> bool) -> Option<MemRef> {
        let usable = self.scope.memrefs.iter().filter(|each| each.origins.is_disjoint(&self.freed) && accept(each));
        let usable: Vec<&MemRef> = usable.collect();
        let recent = if self.random.percent(60) { usable.len().min(3) } else { usable.len() };
        (recent > 0).then(|| usable[usable.len() - 1 - self.random.below(recent)].clone())
    }

    /// A memref of type `ty` that `accept` takes. It is new if there is none.
    pub fn pick_where(&mut self, ty: Type, accept: impl Fn(&MemRef) -> bool) -> MemRef {
        let fits = |each: &MemRef| (each.ty <= ty || ty == Type::Strided) && accept(each);
        let found = self.find(fits).unwrap_or_else(|| self.allocate(ty));
        self.cast(found, ty)
    }

    pub fn pick(&mut self, ty: Type) -> MemRef {
        self.pick_where(ty, |_| true)
    }

    pub fn pick_all(&mut self, types: &[Type]) -> Vec<MemRef> {
        types.iter().map(|&ty| self.pick(ty)).collect()
    }

    pub fn cast(&mut self, memref: MemRef, ty: Type) -> MemRef {
        if memref.ty == ty {
            return memref;
        }
        let name = self.value(format!("memref.cast {} : {} to {}", memref.name, memref.ty.text(), ty.text()));
        MemRef { name, ty, ..memref }
    }

    /// Runs `write` in a scope inside the present one.
    pub fn nested<T>(&mut self, allows_blocks: bool, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        (self.scope.depth, self.scope.allows_blocks) = (outer.depth + 1, allows_blocks);
        let result = write(self);
        self.scope = outer;
        result
    }

    /// Keeps all that exists from being freed in the present scope, and returns an origin that stands for any of it.
    pub fn enter_loop(&mut self) -> Origin {
        let carried = self.origin();
        self.scope.floor = carried + 1;
        carried
    }
}

pub fn names(memrefs: &[MemRef]) -> String {
    list(memrefs.iter().map(|memref| &memref.name))
}

pub fn type_list(types: impl IntoIterator<Item = Type>) -> String {
    list(types.into_iter().map(Type::text))
}

/// `%a, %b : A, B`, or nothing.
pub fn typed(memrefs: &[MemRef]) -> String {
    if memrefs.is_empty() {
        String::new()
    } else {
        format!("{} : {}", names(memrefs), type_list(memrefs.iter().map(|it| it.ty)))
    }
}

pub fn all_origins<'a>(memrefs: impl IntoIterator<Item = &'a MemRef>) -> Origins {
    memrefs.into_iter().flat_map(|memref| &memref.origins).copied().collect()
}
