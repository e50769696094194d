//! What the analysis asks of a single operation.

use loopwright_analysis::allocates_on_heap;
use loopwright_dialects::{affine, memref};
use loopwright_ir::definition::{Flow, FlowPoint};
use loopwright_ir::{Module, Op, Traits, Value, ValueDef, reverse_post_order};

/// Whether `op` is a terminator, or is unknown and stands where one may.
pub fn ends_block(module: &Module, op: Op) -> bool {
    let may_need_end = |owner| !module.has(owner, Traits::NO_TERMINATOR);
    match module.def(op) {
        Some(def) => def.traits.contains(Traits::TERMINATOR),
        None => module.next_op(op).is_none() && module.parent_op(op).is_some_and(may_need_end),
    }
}

/// Whether control may enter a region of `op` again after leaving one. A loop of branches inside one does not count.
pub fn repeats_regions(module: &Module, op: Op) -> bool {
    let is_inner = |flow: &Flow| flow.from != FlowPoint::Outside && flow.to != FlowPoint::Outside;
    let flows = module.def(op).and_then(|def| def.region_flow);
    !module.regions(op).is_empty() && flows.is_none_or(|flows| flows(module, op).iter().any(is_inner))
}

/// The memref that `value` is a view of.
pub fn viewed(module: &Module, value: Value) -> Option<Value> {
    let ValueDef::Result(op, index) = module.value_def(value) else { return None };
    let def = module.def(op).filter(|_| module.ty(value).is_memref())?;
    match def.choices.map(|choices| choices(module, op, index as usize)).as_deref() {
        Some(&[only]) => Some(only),
        _ => Some(def.view_source?(module, op)),
    }
}

/// Whether `op` gives just a new heap buffer. One that also tells whether it succeeded comes with its own free.
pub fn allocates(module: &Module, op: Op) -> bool {
    module.results(op).len() == 1 && allocates_on_heap(module, op)
}

/// A `memref.store` or an `affine.store`.
pub struct Store {
    pub value: Value,
    pub memref: Value,
}

impl Store {
    pub fn of(module: &Module, op: Op) -> Option<Self> {
        if let Some(store) = module.cast::<memref::Store>(op) {
            return Some(Self { value: store.value(module), memref: store.memref(module) });
        }
        module.cast::<affine::Store>(op).map(|store| Self { value: store.value(module), memref: store.memref(module) })
    }
}

pub fn is_load(module: &Module, op: Op) -> bool {
    module.cast::<memref::Load>(op).is_some() || module.cast::<affine::Load>(op).is_some()
}

/// Whether `op` has regions that belong to the body around it.
pub fn has_own_regions(module: &Module, op: Op) -> bool {
    !module.regions(op).is_empty() && !module.has(op, Traits::ISOLATED)
}

/// The operations of a body that some path reaches, each after those that dominate or hold it.
pub fn reachable_operations(module: &Module, body: Op) -> Vec<Op> {
    fn collect(module: &Module, owner: Op, found: &mut Vec<Op>) {
        let blocks = module.regions(owner).iter().flat_map(|&region| reverse_post_order(module, region));
        for op in blocks.flat_map(|block| module.ops(block)) {
            found.push(op);
            if has_own_regions(module, op) {
                collect(module, op, found);
            }
        }
    }
    let mut found = Vec::new();
    collect(module, body, &mut found);
    found
}

/// The results of `op` that may refer to a buffer that it is given.
pub fn referring_results(module: &Module, op: Op) -> Vec<Value> {
    let is_number = |value: Value| {
        let ty = module.ty(value);
        ty.as_vector().is_some() || ty.is_index() || ty.is_integer() || ty.is_float()
    };
    module.results(op).iter().copied().filter(|&result| !is_number(result)).collect()
}

/// What may refer to the operands of an unknown operation: such results, and the memrefs that its regions receive.
pub fn referring_values(module: &Module, op: Op) -> Vec<Value> {
    let entries = module.regions(op).iter().filter_map(|&region| module.entry_block(region));
    let arguments = entries.flat_map(|entry| module.arguments(entry)).filter(|&&value| module.ty(value).is_memref());
    arguments.copied().chain(referring_results(module, op)).collect()
}
