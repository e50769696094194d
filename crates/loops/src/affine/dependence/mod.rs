//! The one dependence analysis of the single passes.
//!
//! [`Accesses`] lists what some operations read and write, each with the iterations in which it may run. A question
//! is a [`Condition`](crate::model::Condition) on the loop counters of two accesses, and isl says whether it can hold
//! while they meet. What cannot be described is left unconstrained, so it can only add dependences.

mod accesses;
mod indices;
mod order;
mod space;
mod views;

use std::cell::RefCell;

use loopwright_analysis::{Aliases, Arguments};
use loopwright_ir::definition::Callee;
use loopwright_ir::{Module, Op, SymbolTables, Value};
use loopwright_isl::Context;
use rustc_hash::FxHashMap;

pub use accesses::{Access, Accesses, Place};
pub use order::{all_equal, comes_before, dependence};
pub use space::{Counter, Space, Window};

/// What is known of a whole module, for the length of one pass. It stays safe to ask while the pass changes loops.
pub struct Analysis {
    pub aliases: Aliases,
    context: Context,
    /// The direct calls of each function, as the memrefs and other values that each passes.
    calls: FxHashMap<Op, Vec<Vec<Value>>>,
    /// Whether different subscripts of a memref name different elements.
    distinct: RefCell<FxHashMap<Value, bool>>,
}

impl Analysis {
    pub fn new(module: &Module) -> Self {
        let (mut symbols, mut calls) = (SymbolTables::default(), FxHashMap::<_, Vec<_>>::default());
        for op in module.descendants(module.root()) {
            if let Some(call) = module.def(op).and_then(|def| def.call).map(|call| call(module, op))
                && let Callee::Symbol(name) = &call.callee
                && let Some(callee) = symbols.resolve(module, op, name)
            {
                calls.entry(callee).or_default().push(module.operands(op)[call.arguments].to_vec());
            }
        }
        let aliases = Aliases::new(module, Arguments::AsCalled);
        Self { aliases, context: Context::new(1), calls, distinct: RefCell::default() }
    }
}
