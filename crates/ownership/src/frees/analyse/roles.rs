//! What an operation does with a memref that it is given.

use loopwright_dialects::{affine, arith, builtin, func, memref};
use loopwright_ir::definition::{Flow, FlowPoint};
use loopwright_ir::{Module, Op, OpView, Traits, Use, Value};

use crate::frees::channels::Slot;
use crate::frees::program::Program;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Reads it, writes it or asks about it, and keeps nothing of it.
    Accessed,
    /// Gives a view of it as this result.
    Viewed(Value),
    /// May give it as this result.
    Selected(Value),
    Passed(Slot),
    /// Passes it to a function, as the argument with this number.
    Argument(usize),
    Returned,
    Freed,
    /// Reads it, and then frees it.
    Reallocated,
    /// Writes it into an element of this memref.
    Stored(Value),
    /// Gives its address, in some form.
    Addressed,
    /// Goes on using it until a transfer with this tag is waited for.
    Transferred(Value),
    /// Is unknown. It borrows the memref as a function would, but its results may refer to it.
    Unknown,
    /// Ends a block, and hands it on in a way that is not known.
    Lost,
}

/// The memref operands of `op`, each with its role.
pub fn memref_uses(module: &Module, program: &Program, op: Op) -> impl Iterator<Item = (Use, Value, Role)> {
    let operands = (0..).zip(module.operands(op)).filter(|&(_, &value)| module.ty(value).is_memref());
    operands.map(move |(index, &value)| (Use { op, index }, value, Role::of(module, program, Use { op, index })))
}

impl Role {
    pub fn of(module: &Module, program: &Program, operand: Use) -> Self {
        let (op, index) = (operand.op, operand.index as usize);
        if let Some(slot) = program.channels.slot_of_use(operand) {
            return Self::Passed(slot);
        }
        if module.cast::<func::Return>(op).is_some() {
            return Self::Returned;
        }
        if ends_block(module, op) {
            return Self::Lost;
        }
        let Some(def) = module.def(op) else { return Self::Unknown };
        let value = module.operands(op)[index];
        if let Some(call) = def.call {
            Self::Argument(index - call(module, op).arguments.start)
        } else if let Some(&view) = module.results(op).iter().find(|&&result| viewed(module, result) == Some(value)) {
            Self::Viewed(view)
        } else if let Some(select) = module.cast::<arith::Select>(op) {
            Self::Selected(select.result(module))
        } else if module.cast::<memref::Dealloc>(op).is_some() {
            Self::Freed
        } else if module.cast::<memref::Realloc>(op).is_some() {
            Self::Reallocated
        } else if let Some(store) = Store::of(module, op).filter(|store| store.value == value) {
            Self::Stored(store.memref)
        } else if module.cast::<memref::ExtractAlignedPointerAsIndex>(op).is_some()
            || module.cast::<builtin::UnrealizedConversionCast>(op).is_some()
        {
            Self::Addressed
        } else {
            started_tag(module, op).map_or(Self::Accessed, Self::Transferred)
        }
    }
}

/// Whether `op` is a terminator, or is unknown and stands where one may.
pub fn ends_block(module: &Module, op: Op) -> bool {
    let may_need_end = |owner| !module.has(owner, Traits::NO_TERMINATOR);
    match module.def(op) {
        Some(def) => def.traits.contains(Traits::TERMINATOR),
        None => module.next_op(op).is_none() && module.parent_op(op).is_some_and(may_need_end),
    }
}

/// Whether control may enter a region of `op` again after leaving one, as far as is known.
pub fn repeats_regions(module: &Module, op: Op) -> bool {
    let is_inner = |flow: &Flow| flow.from != FlowPoint::Outside && flow.to != FlowPoint::Outside;
    let flows = module.def(op).and_then(|def| def.region_flow);
    !module.regions(op).is_empty() && flows.is_none_or(|flows| flows(module, op).iter().any(is_inner))
}

/// The memref that `value` is a view of.
pub fn viewed(module: &Module, value: Value) -> Option<Value> {
    let op = module.defining_op(value).filter(|_| module.ty(value).is_memref())?;
    if module.cast::<memref::DistinctObjects>(op).is_some() {
        return Some(module.operands(op)[module.results(op).iter().position(|&result| result == value)?]);
    }
    Some(module.def(op)?.view_source?(module, op))
}

/// Whether `op` gives just a new heap buffer. One that also tells whether it succeeded comes with its own free.
pub fn allocates(module: &Module, op: Op) -> bool {
    module.results(op).len() == 1 && loopwright_analysis::allocates_on_heap(module, op)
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

fn started_tag(module: &Module, op: Op) -> Option<Value> {
    if let Some(start) = module.cast::<memref::DmaStart>(op) {
        return Some(start.transfer(module).tag.memref);
    }
    let [_, _, tag] = module.cast::<affine::DmaStart>(op)?.accesses(module);
    Some(tag.memref)
}

/// The tag of the transfer that `op` waits for.
pub fn awaited_tag(module: &Module, op: Op) -> Option<Value> {
    let plain = module.cast::<memref::DmaWait>(op).map(|wait| wait.tag(module));
    plain.or_else(|| Some(affine::DmaWait::cast(module, op)?.tag(module).memref))
}
