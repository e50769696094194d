//! The call graph.

use loopwright_ir::{Module, Op, SymbolTables, Traits};
use rustc_hash::FxHashMap;

use crate::graph::{Component, components};
use crate::symbols::symbols_used_by;

/// Which functions each function names. Taking an address counts like a call, since it may become one.
pub struct CallGraph {
    functions: Vec<Op>,
    callees: FxHashMap<Op, Vec<Op>>,
}

impl CallGraph {
    /// The graph of the functions in `root`, declarations included.
    pub fn new(module: &Module, root: Op) -> Self {
        let is_function = |op: &Op| module.has(*op, Traits::FUNCTION);
        let functions: Vec<Op> = module.descendants(root).into_iter().filter(is_function).collect();
        let mut callees: FxHashMap<Op, Vec<Op>> = functions.iter().map(|&function| (function, Vec::new())).collect();
        let mut tables = SymbolTables::default();
        for &function in &functions {
            let named =
                module.descendants(function).into_iter().flat_map(|op| symbols_used_by(module, op, &mut tables));
            callees.insert(function, named.filter(|symbol| callees.contains_key(symbol)).collect());
        }
        Self { functions, callees }
    }

    /// Once for each mention, in the order of the text.
    pub fn callees(&self, function: Op) -> &[Op] {
        &self.callees[&function]
    }

    /// The sets of functions that call each other, callees first.
    pub fn bottom_up(&self) -> Vec<Component<Op>> {
        components(self.functions.iter().copied(), |function| self.callees(function))
    }
}
