//! What analyses and passes ask of an operation in place of its name.

use std::ops::Range;

use crate::{Attribute, Module, Op, Region, Value};

/// What an operation does besides computing its results.
#[derive(Clone, Copy)]
pub enum Effects {
    /// Anything.
    Unknown,
    None,
    /// Only what the operations in its regions do.
    OfRegions,
    /// What the function lists, and what the operations in its regions do.
    Listed(fn(&Module, Op) -> Vec<Effect>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    pub kind: EffectKind,
    /// The memref concerned. `None` is the world outside, such as standard output or the end of the program.
    pub on: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    Read,
    Write,
    AllocateHeap,
    AllocateStack,
    Free,
}

impl EffectKind {
    pub fn on(self, memref: Value) -> Effect {
        Effect { kind: self, on: Some(memref) }
    }

    pub fn outside(self) -> Effect {
        Effect { kind: self, on: None }
    }
}

/// Finds what each result already is, without changing the module. It is given the operands that are constants.
pub type Fold = fn(&Module, Op, &[Option<Attribute>]) -> Option<Vec<Folded>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Folded {
    Value(Value),
    Constant(Attribute),
}

/// How a terminator passes values to its successors, which are counted as in [`Module::successors`].
#[derive(Clone, Copy)]
pub struct Branch {
    /// The operands that become the successor's arguments.
    pub operands: fn(&Module, Op, usize) -> Range<usize>,
    pub set_operands: fn(&mut Module, Op, usize, &[Value]),
}

/// One way for control to pass within an operation that has regions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flow {
    pub from: FlowPoint,
    pub to: FlowPoint,
    /// The operation itself or a terminator in `from`, and those of its operands that are passed on.
    pub sender: Op,
    pub operands: Range<usize>,
    /// The entry arguments of `to`, or the operation's results, that receive them one for one.
    /// Those that no flow lists, such as induction variables and reduced results, the operation makes itself.
    pub receivers: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowPoint {
    /// Before the operation as a source, and after it as a target.
    Outside,
    Region(Region),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub callee: Callee,
    /// The operands that become the callee's arguments.
    pub arguments: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callee {
    /// An [`Attribute::Symbol`].
    Symbol(Attribute),
    Value(Value),
}
