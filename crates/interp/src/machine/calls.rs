//! Entering and leaving functions.

use std::rc::Rc;

use loopwright_dialects::func::Func;
use loopwright_ir::{Op, OpView};

use super::{Machine, Purpose, Transfer};
use crate::code::{Callee, Function, Instruction, Slot, Target};
use crate::error::{FaultKind, Outcome, unsupported};
use crate::memory::View;
use crate::prepare::prepare;
use crate::runner::{Argument, External};
use crate::value::{Value, parts_of};

/// The most values that all frames may hold together.
const MAX_SLOTS: usize = 1 << 25;

pub(super) struct Frame {
    pub function: Rc<Function>,
    /// The function or kernel.
    pub definition: Op,
    /// The instruction to go on with, and where the frame's slots start.
    pub next: usize,
    pub base: usize,
    pub stack_height: usize,
}

impl Machine<'_> {
    pub(super) fn call(&mut self, callee: &Callee, arguments: &[Slot], results: &[Slot], op: Op) -> Outcome<Transfer> {
        self.spend_step(op)?;
        let definition = match *callee {
            Callee::Known(function) => function,
            Callee::InSlot(slot) => match self.at(slot) {
                Value::Function(function) => *function,
                poison => return Err(self.poisoned(poison, Purpose::Callee, op)),
            },
        };
        let target = self.target(definition, op)?;
        self.send(arguments);
        match target {
            Target::Defined(function) => self.enter(function, definition, op)?,
            Target::External(external) => {
                let mut values = std::mem::take(&mut self.passed);
                for (value, ty) in
                    values.iter_mut().zip(&self.module.function_type(definition).expect("it is a function").inputs)
                {
                    if let Value::Tensor(tensor) = value {
                        *value = Value::MemRef(self.buffer_with(tensor, ty.element_or_self(), op)?.into());
                    }
                }
                let result = self.call_external(external, &values, op)?;
                results.iter().zip(result).for_each(|(&slot, value)| self.put(slot, value));
            }
        }
        Ok(Transfer::Switched)
    }

    fn target(&mut self, definition: Op, call: Op) -> Outcome<Target> {
        if let Some(target) = self.targets.get(&definition) {
            return Ok(target.clone());
        }
        let module = self.module;
        let function =
            module.cast::<Func>(definition).ok_or_else(|| unsupported(module.error(call, "cannot call this")))?;
        let target = if function.is_declaration(module) {
            Target::External(External::find(function.name(module), function.function_type(module)).map_err(
                |reason| {
                    unsupported(
                        module.error(call, reason).with_note(module.position(function.op()), "it is declared here"),
                    )
                },
            )?)
        } else {
            Target::Defined(Rc::new(prepare(
                module,
                &mut self.symbols,
                self.options,
                definition,
                function.arguments(module),
            )))
        };
        self.targets.insert(definition, target.clone());
        Ok(target)
    }

    fn enter(&mut self, function: Rc<Function>, definition: Op, op: Op) -> Outcome {
        let (depth, base) = (self.callers.len() + 1, self.slots.len());
        if depth >= self.options.max_call_depth || base + function.frame.len() > MAX_SLOTS {
            let error = (self.module.error(op, format!("stack overflow: {depth} calls are under way")))
                .with_note(self.module.position(definition), "this is the function that is called")
                .with_help("check that the recursion ends, or turn it into a loop");
            return Err(FaultKind::StackOverflow.with(error));
        }
        self.push_slots(&function);
        let frame = Frame { function, definition, next: 0, base, stack_height: self.memory.stack_height() };
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        Ok(())
    }

    /// Adds the slots of a frame whose arguments are in `passed`.
    pub(super) fn push_slots(&mut self, function: &Function) {
        let arguments = self.passed.len();
        self.slots.append(&mut self.passed);
        self.slots.extend_from_slice(&function.frame[arguments..]);
    }

    pub(super) fn leave(&mut self, values: &[Slot], op: Op) -> Transfer {
        self.send(values);
        self.memory.end_scope(self.frame.stack_height, self.frame.definition);
        self.slots.truncate(self.frame.base);
        let Some(caller) = self.callers.pop() else { return Transfer::Finished(op) };
        let function = caller.function.clone();
        self.frame = caller;
        if let (Instruction::Call { results, .. }, _) = &function.code[self.frame.next - 1] {
            self.receive(results);
        }
        Transfer::Switched
    }

    fn call_external(&mut self, external: External, values: &[Value], op: Op) -> Outcome<Option<Value>> {
        let mut arguments = Vec::new();
        for value in values {
            arguments.push(match value {
                Value::MemRef(view) => Argument::MemRef(view),
                Value::Poison(_) if external.is_pure() => return Ok(Some(value.clone())),
                _ => Argument::Number(self.number(value, Purpose::Output, op)?),
            });
        }
        let read = |view: &View, position| {
            let element = self.memory.load(view, position, crate::memory::Access::Read, op)?;
            let count = parts_of(view.element.ty).map_or(1, |(_, count)| count);
            (0..count).map(|part| self.number(element.lane(part), Purpose::Output, op)).collect()
        };
        let result = external.call(&arguments, &read, &self.streams)?;
        Ok(result.map(|number| Value::computed(number, op)))
    }
}
