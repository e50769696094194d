//! The call graph.

use loopwright_ir::definition::Callee;
use loopwright_ir::{Module, Op, SymbolTables, Traits};
use rustc_hash::{FxHashMap, FxHashSet};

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

/// The functions on a cycle of calls, and those that lead to an indirect call, which may close one.
pub fn recursive_functions(module: &Module) -> FxHashSet<Op> {
    let graph = CallGraph::new(module, module.root());
    let calls_indirectly = |op| {
        module.def(op).and_then(|def| def.call).is_some_and(|call| matches!(call(module, op).callee, Callee::Value(_)))
    };
    let (mut recursive, mut indirect) = (FxHashSet::default(), FxHashSet::default());
    for component in graph.bottom_up() {
        let is_indirect = component.members.iter().any(|&function| {
            graph.callees(function).iter().any(|callee| indirect.contains(callee))
                || module.descendants(function).into_iter().any(calls_indirectly)
        });
        if is_indirect {
            indirect.extend(component.members);
        } else if component.is_cycle {
            recursive.extend(component.members);
        }
    }
    &recursive | &indirect
}
