//! What callers and callees agree on.

use loopwright_analysis::{CallGraph, Component, symbols_used_by};
use loopwright_dialects::bufferization::{ACCESS, WRITABLE};
use loopwright_dialects::func::{Call, CallIndirect, Func, Return};
use loopwright_ir::{Attribute, Module, Op, OpView, SymbolTables};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Boundaries;
use super::conflicts::Root;

pub(super) struct Functions {
    pub boundaries: Boundaries,
    /// Callees first.
    pub order: Vec<Component<Op>>,
    callees: FxHashMap<Op, Func>,
    /// The functions that something other than a call names.
    address_taken: FxHashSet<Op>,
    /// Whether an indirect call may reach an external function.
    pub may_write_indirectly: bool,
    /// A function gets its entry once it has been decided. Until then, calls assume the worst of it.
    pub summaries: FxHashMap<Func, Summary>,
}

/// What a call does to the buffers that it is given, and which it gives back.
#[derive(Default)]
pub(super) struct Summary {
    pub parameters: Vec<Parameter>,
    pub results: Vec<Returned>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Parameter {
    pub is_read: bool,
    /// The callee may write to the buffer, which nothing else may then share.
    pub is_owned: bool,
    /// A memref of the buffer may outlive the call.
    pub is_exposed: bool,
}

#[derive(Clone, Default)]
pub(super) struct Returned {
    /// The parameters whose buffers it may share.
    pub parameters: Vec<usize>,
    /// The callee's other buffers that it may share, and whether each may be written.
    pub others: Vec<(Root, bool)>,
    /// The parameter whose very memref it always is.
    pub origin: Option<usize>,
}

/// The layout of the memrefs in one part of a function's type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passing {
    Identity,
    Strided,
    /// The identity, unless a slice may come this way.
    AsNeeded,
}

impl Functions {
    pub(super) fn new(module: &Module, root: Op, boundaries: Boundaries) -> Self {
        let (mut tables, mut callees, mut address_taken) =
            (SymbolTables::default(), FxHashMap::default(), FxHashSet::default());
        for op in module.descendants(root) {
            let named = symbols_used_by(module, op, &mut tables);
            match (module.cast::<Call>(op), named.first().and_then(|&first| module.cast::<Func>(first))) {
                (Some(_), Some(callee)) if named.len() == 1 => drop(callees.insert(op, callee)),
                _ => address_taken.extend(named),
            }
        }
        let is_external = |&op: &Op| module.cast::<Func>(op).is_some_and(|function| function.is_declaration(module));
        Self {
            may_write_indirectly: address_taken.iter().any(is_external),
            boundaries,
            order: CallGraph::new(module, root).bottom_up(),
            callees,
            address_taken,
            summaries: FxHashMap::default(),
        }
    }

    pub(super) fn callee(&self, call: Op) -> Option<Func> {
        self.callees.get(&call).copied()
    }

    /// Whether `op` has tensors only because the types of functions keep theirs.
    pub(super) fn is_boundary(&self, module: &Module, op: Op) -> bool {
        let of_functions = [Func::DEF, Return::DEF, Call::DEF, CallIndirect::DEF];
        self.boundaries == Boundaries::Kept && of_functions.iter().any(|&def| module.name(op) == def.into())
    }

    /// How the arguments and the results are passed. Without a function, this is how an indirect call does it.
    pub(super) fn passing(&self, module: &Module, function: Option<Func>) -> [Passing; 2] {
        let known = function
            .filter(|function| !function.is_declaration(module) && !self.address_taken.contains(&function.op()));
        match self.boundaries {
            Boundaries::Program if known.is_some_and(|function| !function.is_public(module)) => [Passing::AsNeeded; 2],
            Boundaries::Program | Boundaries::Identity => [Passing::Identity; 2],
            Boundaries::Inferred if known.is_some() => [Passing::Strided, Passing::AsNeeded],
            _ => [Passing::Strided; 2],
        }
    }

    /// Whether the function may change the buffer of an argument, if it has a reason to.
    pub(super) fn may_own(&self, module: &Module, function: Func, parameter: usize) -> bool {
        let is_lent = self.boundaries == Boundaries::Program && function.is_public(module);
        let stated = function.argument_attribute(module, parameter, WRITABLE);
        self.boundaries != Boundaries::Kept
            && !self.address_taken.contains(&function.op())
            && stated.map_or(!is_lent, |stated| *stated == Attribute::bool(true))
    }

    /// An external function may read and write each argument, unless `bufferization.access` says otherwise or it is one
    /// of the runner's. Its results are new.
    pub(super) fn summarise_declaration(module: &Module, function: Func) -> Summary {
        let (ty, name) = (function.function_type(module), function.name(module));
        let name = name.strip_prefix(b"_mlir_ciface_").unwrap_or(name);
        let only_inspects = str::from_utf8(name).is_ok_and(is_of_the_runner);
        let parameter = |number| {
            let access = match function.argument_attribute(module, number, ACCESS) {
                Some(Attribute::String(access, _)) => &**access,
                _ if only_inspects => b"read",
                _ => &b"read-write"[..],
            };
            Parameter { is_read: access.starts_with(b"read"), is_owned: access.ends_with(b"write"), is_exposed: false }
        };
        Summary {
            parameters: (0..ty.inputs.len()).map(parameter).collect(),
            results: vec![Returned::default(); ty.results.len()],
        }
    }
}

/// Whether this is one of the runner's functions that print or compare memrefs.
fn is_of_the_runner(name: &str) -> bool {
    let starts = ["verifyMemRef", "printMemref", "printMemrefShape"].map(String::from).into_iter();
    let elements = ["I8", "I16", "I32", "I64", "Ind", "F16", "BF16", "F32", "F64", "C32", "C64"];
    let mut starts = starts.chain((0..=4).map(|rank| format!("printMemref{rank}d")));
    starts.any(|start| name.strip_prefix(&start).is_some_and(|rest| elements.contains(&rest)))
}
