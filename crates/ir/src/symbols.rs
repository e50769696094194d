//! Finds the operations that define symbols by their names.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Attribute, Module, Op, Traits};

pub const SYMBOL_NAME: &str = "sym_name";
pub const SYMBOL_VISIBILITY: &str = "sym_visibility";

/// Who may refer to a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Public,
    /// Only operations inside the same symbol table.
    Private,
    /// Only operations of the same module, from any of its tables.
    Nested,
}

impl Visibility {
    pub const ALL: [Self; 3] = [Self::Public, Self::Private, Self::Nested];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Public => "public",
            Self::Private => "private",
            Self::Nested => "nested",
        }
    }

    /// What a `sym_visibility` attribute says, if it is valid.
    pub fn of(attribute: &Attribute) -> Option<Self> {
        let Attribute::String(text, _) = attribute else { return None };
        Self::ALL.into_iter().find(|visibility| visibility.keyword().as_bytes() == &**text)
    }
}

impl Module {
    /// The name of the symbol that `op` defines.
    pub fn symbol_name(&self, op: Op) -> Option<&Arc<[u8]>> {
        if let Attribute::String(name, _) = self.attributes(op).get(SYMBOL_NAME)? { Some(name) } else { None }
    }

    /// The signature of an operation that has [`Traits::FUNCTION`](crate::Traits::FUNCTION).
    pub fn function_type(&self, op: Op) -> Option<&'static crate::FunctionType> {
        if let Attribute::Type(ty) = self.attributes(op).get("function_type")? { ty.as_function() } else { None }
    }

    pub fn visibility(&self, op: Op) -> Visibility {
        self.attributes(op).get(SYMBOL_VISIBILITY).and_then(Visibility::of).unwrap_or(Visibility::Public)
    }
}

/// The symbols that stand directly in one operation. It follows only the changes that are made through it.
#[derive(Clone, Debug)]
pub struct SymbolTable {
    owner: Op,
    symbols: FxHashMap<Arc<[u8]>, Op>,
    next_suffix: usize,
}

impl SymbolTable {
    pub fn new(module: &Module, owner: Op) -> Self {
        let mut symbols = FxHashMap::default();
        for op in module.children(owner) {
            if let Some(name) = module.symbol_name(op) {
                symbols.entry(name.clone()).or_insert(op);
            }
        }
        Self { owner, symbols, next_suffix: 0 }
    }

    pub fn lookup(&self, name: &[u8]) -> Option<Op> {
        self.symbols.get(name).copied()
    }

    /// `wanted` if it is free, and else `wanted_0`, `wanted_1` or the like.
    pub fn fresh_name(&mut self, wanted: &[u8]) -> Arc<[u8]> {
        let mut name = wanted.to_vec();
        while self.symbols.contains_key(&*name) {
            name = [wanted, format!("_{}", self.next_suffix).as_bytes()].concat();
            self.next_suffix += 1;
        }
        name.into()
    }

    /// Adds the symbol `op`, renamed if its name is taken, and returns its name. If it is in no block it goes last.
    pub fn insert(&mut self, module: &mut Module, op: Op) -> Arc<[u8]> {
        let wanted = module.symbol_name(op).expect("a symbol has a name").clone();
        let name = if self.lookup(&wanted) == Some(op) { wanted } else { self.fresh_name(&wanted) };
        module.attributes_mut(op).set(SYMBOL_NAME, Attribute::String(name.clone(), None));
        if module.parent_block(op).is_none() {
            let block = module.child_blocks(self.owner).next().expect("a symbol table has a block");
            let terminator = module.last_op(block).filter(|&last| module.has(last, Traits::TERMINATOR));
            module.insert_op(op, block, terminator);
        }
        self.symbols.insert(name.clone(), op);
        name
    }
}

/// The symbol tables of a module, each made when it is first asked.
#[derive(Clone, Debug, Default)]
pub struct SymbolTables(FxHashMap<Op, SymbolTable>);

impl SymbolTables {
    pub fn table(&mut self, module: &Module, owner: Op) -> &mut SymbolTable {
        self.0.entry(owner).or_insert_with(|| SymbolTable::new(module, owner))
    }

    /// What `@name` means to `user`. An unknown operation around it counts as a table for the names that it holds.
    pub fn lookup(&mut self, module: &Module, user: Op, name: &[u8]) -> Option<Op> {
        for owner in module.ancestors(user) {
            if module.has(owner, Traits::SYMBOL_TABLE) {
                return self.table(module, owner).lookup(name);
            }
            if let Some(symbol) = self.lookup_in(module, owner, name) {
                return Some(symbol);
            }
        }
        None
    }

    /// What the [`Attribute::Symbol`] `@outer::@inner` means to `user`.
    pub fn resolve(&mut self, module: &Module, user: Op, reference: &Attribute) -> Option<Op> {
        let Attribute::Symbol(path) = reference else { return None };
        let (outer, inner) = path.split_first()?;
        inner.iter().try_fold(self.lookup(module, user, outer)?, |owner, name| self.lookup_in(module, owner, name))
    }

    fn lookup_in(&mut self, module: &Module, owner: Op, name: &[u8]) -> Option<Op> {
        let is_unknown_holder = module.def(owner).is_none() && module.regions(owner).len() == 1;
        (is_unknown_holder || module.has(owner, Traits::SYMBOL_TABLE))
            .then(|| self.table(module, owner).lookup(name))?
    }
}
