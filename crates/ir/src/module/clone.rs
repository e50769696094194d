//! Deep copies of operations, within a module or from one to another.

use rustc_hash::FxHashMap;

use super::{Block, Module, Op, Value};

/// What values and blocks become in a copy. Those that are not mapped stay themselves.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
}

impl Mapping {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.values.insert(old, new);
    }

    pub fn insert_all(&mut self, old: &[Value], new: &[Value]) {
        self.values.extend(old.iter().copied().zip(new.iter().copied()));
    }

    pub fn insert_block(&mut self, old: Block, new: Block) {
        self.blocks.insert(old, new);
    }

    pub fn get(&self, value: Value) -> Option<Value> {
        self.values.get(&value).copied()
    }

    pub fn value(&self, value: Value) -> Value {
        self.get(value).unwrap_or(value)
    }

    pub fn values(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }
}

impl Module {
    /// A copy of `op` that is in no block yet. `mapping` learns what its values and blocks became.
    pub fn clone_op(&mut self, op: Op, mapping: &mut Mapping) -> Op {
        Cloner { target: self, source: None, mapping, copies: Vec::new() }.run(op)
    }

    /// Like [`Self::clone_op`] for an operation of another module. `mapping` must cover all that it captures.
    pub fn import_op(&mut self, source: &Module, op: Op, mapping: &mut Mapping) -> Op {
        Cloner { target: self, source: Some(source), mapping, copies: Vec::new() }.run(op)
    }
}

struct Cloner<'a> {
    target: &'a mut Module,
    source: Option<&'a Module>,
    mapping: &'a mut Mapping,
    copies: Vec<(Op, Op)>,
}

impl Cloner<'_> {
    fn source(&self) -> &Module {
        self.source.unwrap_or(self.target)
    }

    /// Operands and successors are filled in last, because a use may stand before its definition.
    fn run(mut self, op: Op) -> Op {
        let copy = self.copy_structure(op);
        for (old, new) in std::mem::take(&mut self.copies) {
            let operands = self.mapping.values(self.source().operands(old));
            let successors: Vec<_> = self.source().successors(old).iter().map(|&b| self.mapping.block(b)).collect();
            self.target.set_operands(new, &operands);
            self.target.set_successors(new, &successors);
        }
        copy
    }

    fn copy_structure(&mut self, op: Op) -> Op {
        let mut state = self.source().state_of(op);
        state.operands.clear();
        state.successors.clear();
        for region in self.source().regions(op).to_vec() {
            let new_region = self.target.create_region();
            for block in self.source().blocks(region).collect::<Vec<_>>() {
                let new_block = self.copy_block(block);
                self.target.insert_block(new_block, new_region, None);
            }
            state.regions.push(new_region);
        }
        let copy = self.target.create_op(state, self.source().location(op).clone());
        self.map_values(self.source().results(op).to_vec(), self.target.results(copy).to_vec());
        self.copies.push((op, copy));
        copy
    }

    fn copy_block(&mut self, block: Block) -> Block {
        let arguments = self.source().arguments(block).to_vec();
        let copy = self.target.create_block(&self.source().types(&arguments));
        self.mapping.insert_block(block, copy);
        self.map_values(arguments, self.target.arguments(copy).to_vec());
        for op in self.source().ops(block).collect::<Vec<_>>() {
            let new = self.copy_structure(op);
            self.target.insert_op(new, copy, None);
        }
        copy
    }

    fn map_values(&mut self, old: Vec<Value>, new: Vec<Value>) {
        for (old, new) in old.into_iter().zip(new) {
            self.mapping.insert(old, new);
            if let Some(name) = self.source().names.get(&old).cloned() {
                self.target.names.insert(new, name);
            }
            if let Some(location) = self.source().argument_location(old).cloned() {
                self.target.set_argument_location(new, location);
            }
        }
    }
}
