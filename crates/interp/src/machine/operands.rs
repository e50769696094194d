//! Reading and writing slots, and refusing poison where it would decide something.

use loopwright_dialects::memref::Mixed;
use loopwright_dialects::scalar::Scalar;
use loopwright_ir::{self as ir, Op};

use super::Machine;
use crate::code::Slot;
use crate::error::{Error, FaultKind, Outcome};
use crate::memory::{Extents, View};
use crate::value::Value;

/// What a value is needed for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Branch,
    Bound,
    Index,
    Size,
    Mask,
    MemRef,
    Tensor,
    Callee,
    Output,
}

impl Purpose {
    fn describe(self) -> &'static str {
        match self {
            Self::Branch => "decides a branch",
            Self::Bound => "is a bound or the step of a loop",
            Self::Index => "is used as an index",
            Self::Size => "is used as a size, an offset or a stride",
            Self::Mask => "masks an access to memory",
            Self::MemRef => "is used as a memref",
            Self::Tensor => "is used as a tensor",
            Self::Callee => "is called",
            Self::Output => "is printed or leaves the program",
        }
    }
}

impl Machine<'_> {
    #[inline]
    pub(super) fn at(&self, slot: Slot) -> &Value {
        &self.slots[self.frame.base + slot as usize]
    }

    #[inline]
    pub(super) fn put(&mut self, slot: Slot, value: Value) {
        self.slots[self.frame.base + slot as usize] = value;
    }

    pub(super) fn send(&mut self, from: &[Slot]) {
        self.passed.extend(from.iter().map(|&slot| self.slots[self.frame.base + slot as usize].clone()));
    }

    pub(super) fn receive(&mut self, to: &[Slot]) {
        for (&slot, value) in to.iter().zip(self.passed.drain(..)) {
            self.slots[self.frame.base + slot as usize] = value;
        }
    }

    pub(super) fn get(&self, value: ir::Value) -> &Value {
        self.at(self.frame.function.slots[&value])
    }

    pub(super) fn set(&mut self, result: ir::Value, value: Value) {
        self.put(self.frame.function.slots[&result], value);
    }

    #[inline]
    pub(super) fn number(&self, value: &Value, purpose: Purpose, op: Op) -> Outcome<Scalar> {
        if let Value::Number(number) = value { Ok(*number) } else { Err(self.poisoned(value, purpose, op)) }
    }

    #[inline]
    pub(super) fn view<'v>(&self, value: &'v Value, op: Op) -> Outcome<&'v View> {
        if let Value::MemRef(view) = value { Ok(view) } else { Err(self.poisoned(value, Purpose::MemRef, op)) }
    }

    pub(super) fn memref(&self, value: ir::Value, op: Op) -> Outcome<&View> {
        self.view(self.get(value), op)
    }

    pub(super) fn integer(&self, value: ir::Value, purpose: Purpose, op: Op) -> Outcome<i64> {
        Ok(self.number(self.get(value), purpose, op)?.signed() as i64)
    }

    pub(super) fn integers(&self, values: &[ir::Value], purpose: Purpose, op: Op) -> Outcome<Extents> {
        values.iter().map(|&value| self.integer(value, purpose, op)).collect()
    }

    pub(super) fn sizes(&self, list: &[Mixed], op: Op) -> Outcome<Extents> {
        let size = |item: &Mixed| match *item {
            Mixed::Static(size) => Ok(size),
            Mixed::Dynamic(value) => self.integer(value, Purpose::Size, op),
        };
        list.iter().map(size).collect()
    }

    /// In a verified module, poison is the only value that is not of the kind that its type says.
    #[cold]
    pub(super) fn poisoned(&self, value: &Value, purpose: Purpose, op: Op) -> Box<Error> {
        let mut error = self.module.error(op, format!("poison or an undefined value {}", purpose.describe()));
        if let Value::Poison(origin) = value {
            error = error.with_note(self.module.position(*origin), "it comes from here");
        }
        FaultKind::Poison.with(error)
    }

    #[cold]
    pub(super) fn undefined(&self, op: Op, message: impl Into<String>) -> Box<Error> {
        FaultKind::UndefinedBehaviour.with(self.module.error(op, message))
    }
}
