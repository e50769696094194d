//! Creates operations one after another at a place in a module.

use std::ops::{Deref, DerefMut};

use crate::{Block, Location, Mapping, Module, Op, OpState, Value};

/// A place between operations: in front of `before`, or else at the end of `block`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InsertionPoint {
    pub block: Block,
    pub before: Option<Op>,
}

/// Dereferences to its module, so `view.lhs(builder)` and `builder.ty(value)` work.
pub struct Builder<'m> {
    pub module: &'m mut Module,
    pub point: InsertionPoint,
    /// Given to each new operation.
    pub location: Location,
}

impl<'m> Builder<'m> {
    /// Builds in front of `op`, with its location.
    pub fn before(module: &'m mut Module, op: Op) -> Self {
        let block = module.parent_block(op).expect("the operation is in a block");
        Self { location: module.location(op).clone(), point: InsertionPoint { block, before: Some(op) }, module }
    }

    /// Builds behind `op`, with its location.
    pub fn after(module: &'m mut Module, op: Op) -> Self {
        let mut builder = Self::before(module, op);
        builder.point.before = builder.next_op(op);
        builder
    }

    pub fn at_start(module: &'m mut Module, block: Block, location: Location) -> Self {
        Self { point: InsertionPoint { block, before: module.first_op(block) }, module, location }
    }

    pub fn at_end(module: &'m mut Module, block: Block, location: Location) -> Self {
        Self { point: InsertionPoint { block, before: None }, module, location }
    }

    /// A builder for the end of another block, with this one's location.
    pub fn inside(&mut self, block: Block) -> Builder<'_> {
        Builder::at_end(self.module, block, self.location.clone())
    }

    pub fn create(&mut self, state: OpState) -> Op {
        let op = self.module.create_op(state, self.location.clone());
        self.insert(op)
    }

    /// Creates an operation that has one result, and returns the result.
    pub fn create_value(&mut self, state: OpState) -> Value {
        let op = self.create(state);
        self.results(op)[0]
    }

    /// Moves `op` here.
    pub fn insert(&mut self, op: Op) -> Op {
        self.module.insert_op(op, self.point.block, self.point.before);
        op
    }

    /// Puts a deep copy of `op` here.
    pub fn copy(&mut self, op: Op, mapping: &mut Mapping) -> Op {
        let copy = self.module.clone_op(op, mapping);
        self.insert(copy)
    }
}

impl Deref for Builder<'_> {
    type Target = Module;
    fn deref(&self) -> &Module {
        self.module
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Module {
        self.module
    }
}
