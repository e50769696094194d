//! What an operation does with a memref that it is given.

use loopwright_dialects::{arith, bufferization, builtin, func, memref};
use loopwright_ir::{Module, Op, Use, Value};

use super::operations::{Store, allocates, ends_block, is_load, referring_results, viewed};
use super::transfers::started_tag;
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
    /// Goes on using it until its transfer is waited for.
    Transferred,
    /// Borrows it as a function would, but gives results or block arguments that may refer to it.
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
        } else if let Some(dealloc) = module.cast::<bufferization::Dealloc>(op) {
            if dealloc.retained(module).contains(&value) { Self::Accessed } else { Self::Freed }
        } else if module.cast::<memref::Realloc>(op).is_some() {
            Self::Reallocated
        } else if let Some(store) = Store::of(module, op).filter(|store| store.value == value) {
            Self::Stored(store.memref)
        } else if module.cast::<memref::ExtractAlignedPointerAsIndex>(op).is_some()
            || module.cast::<builtin::UnrealizedConversionCast>(op).is_some()
        {
            Self::Addressed
        } else if started_tag(module, op).is_some() {
            Self::Transferred
        } else if is_load(module, op) || allocates(module, op) || referring_results(module, op).is_empty() {
            Self::Accessed
        } else {
            Self::Unknown
        }
    }
}
