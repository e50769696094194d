//! Steps through prepared code. Calls go on a stack of our own, so the program's recursion is not ours.

mod affine;
mod arithmetic;
mod bridges;
mod buffers;
mod calls;
mod complex;
mod direct;
mod entry;
mod globals;
mod kernels;
mod linalg;
mod operands;
mod pointers;
mod tensors;
mod transfers;
mod vector_memory;
mod vector_sums;
mod vector_transfers;
mod vectors;
mod views;

use std::rc::Rc;

use loopwright_dialects::scalar::Scalar;
use loopwright_ir::{Module, Op, SymbolTables};
use rustc_hash::FxHashMap;

pub(crate) use entry::run;

use crate::Options;
use crate::code::{Counter, Function, Instruction, Label, Slot, Target};
use crate::error::{FaultKind, Outcome, unsupported};
use crate::memory::{Memory, View};
use crate::runner::Streams;
use crate::value::Value;
use calls::Frame;
use operands::Purpose;

struct Machine<'a> {
    module: &'a Module,
    options: &'a Options,
    streams: Streams<'a>,
    symbols: SymbolTables,
    targets: FxHashMap<Op, Target>,
    globals: FxHashMap<Op, Rc<View>>,
    tensor_globals: FxHashMap<Op, Value>,
    memory: Memory<'a>,
    /// The slots of all frames, the running one last.
    slots: Vec<Value>,
    frame: Frame,
    callers: Vec<Frame>,
    /// Values on their way from slots to slots.
    passed: Vec<Value>,
    steps_left: u64,
    /// Set while a thread of a kernel runs.
    coordinates: Option<kernels::Coordinates>,
}

/// Why the running function stopped.
enum Transfer {
    /// Another frame runs now.
    Switched,
    /// The entry returned at this operation, and left its results in `passed`.
    Finished(Op),
    /// A thread has come to this barrier.
    Waiting(Op),
}

impl Machine<'_> {
    /// Runs until the entry returns, and gives the operation that returned.
    fn execute(&mut self) -> Outcome<Op> {
        match self.run_on()? {
            Transfer::Finished(exit) => Ok(exit),
            Transfer::Waiting(barrier) => Err(self.meaningless(barrier)),
            Transfer::Switched => unreachable!("the other frame has run"),
        }
    }

    /// Runs until the outermost frame returns, or a barrier is reached.
    fn run_on(&mut self) -> Outcome<Transfer> {
        loop {
            let function = self.frame.function.clone();
            match self.resume(&function)? {
                Transfer::Switched => {}
                stop => return Ok(stop),
            }
        }
    }

    fn resume(&mut self, function: &Function) -> Outcome<Transfer> {
        let mut next = self.frame.next;
        loop {
            let (instruction, op) = &function.code[next];
            let op = *op;
            next += 1;
            let jump = match instruction {
                Instruction::Call { callee, arguments, results } => {
                    self.frame.next = next;
                    return self.call(callee, arguments, results, op);
                }
                Instruction::Return(values) => return Ok(self.leave(values, op)),
                Instruction::Barrier => {
                    self.frame.next = next;
                    return Ok(Transfer::Waiting(op));
                }
                _ => self.step(instruction, op)?,
            };
            if let Some(Label(label)) = jump {
                self.spend_step(op)?;
                next = function.labels[label as usize];
            }
        }
    }

    /// Runs an instruction that stays in its frame, and gives where it jumps.
    #[inline(always)]
    fn step(&mut self, instruction: &Instruction, op: Op) -> Outcome<Option<Label>> {
        match *instruction {
            Instruction::Compute(ref computation) => self.put(computation.result, self.compute(computation, op)?),
            Instruction::Select { condition, if_true, if_false, result, lanes } => {
                if let Value::Tensor(_) = self.at(condition) {
                    self.common_sizes([condition, if_true, if_false].into_iter(), op)?;
                }
                self.put(result, arithmetic::select(self.at(condition), self.at(if_true), self.at(if_false), lanes));
            }
            Instruction::Combine { kind, total, value } => {
                self.put(total, arithmetic::combine(kind, self.at(total), self.at(value)));
            }
            Instruction::Affine { ref expressions, kind, result } => {
                self.put(result, self.extreme(expressions, kind, op)?)
            }
            Instruction::Load { memref, ref subscripts, access, result } => {
                let (view, position) = self.element(memref, subscripts, op)?;
                self.put(result, self.memory.load(view, position, access, op)?);
            }
            Instruction::Store { memref, ref subscripts, access, value } => {
                let (view, position) = self.element(memref, subscripts, op)?;
                self.memory.store(view, position, self.at(value), access, op)?;
            }
            Instruction::ComputeTensor(ref computation) => {
                self.put(computation.result, self.compute_tensor(computation, op)?)
            }
            Instruction::Size { array, dimension, result } => {
                self.put(result, Value::index(self.sizes_of(self.at(array), op)?[dimension]))
            }
            Instruction::Extract { tensor, ref subscripts, result } => {
                self.put(result, self.extract(tensor, subscripts, op)?)
            }
            Instruction::Replace { tensor, ref subscripts, value } => self.replace(tensor, subscripts, value, op)?,
            Instruction::Move { ref from, ref to } => {
                if let ([from], [to]) = (&**from, &**to) {
                    self.put(*to, self.at(*from).clone());
                } else {
                    self.send(from);
                    self.receive(to);
                }
            }
            Instruction::Jump(target) => return Ok(Some(target)),
            Instruction::JumpUnless { condition, target } => {
                return Ok((self.number(self.at(condition), Purpose::Branch, op)?.bits() == 0).then_some(target));
            }
            Instruction::JumpUnlessWithin { ref constraints, target } => {
                return Ok((!self.satisfies(constraints, op)?).then_some(target));
            }
            Instruction::Switch { flag, ref cases, default } => {
                return Ok(Some(
                    *cases.get(&self.number(self.at(flag), Purpose::Branch, op)?.bits()).unwrap_or(&default),
                ));
            }
            Instruction::EnterLoop { counter, lower, exit } => {
                return Ok((!self.enter_loop(counter, lower, op)?).then_some(exit));
            }
            Instruction::NextIteration { counter, body } => return Ok(self.advance(counter, op)?.then_some(body)),
            Instruction::BeginParallel => self.memory.clock.begin_loop(op),
            Instruction::BeginIteration => self.memory.clock.begin_iteration(),
            Instruction::EndIteration => self.memory.clock.end_iteration(),
            Instruction::EndParallel => self.memory.clock.end_loop(),
            Instruction::BeginScope(height) => self.put(height, Value::index(self.memory.stack_height() as i64)),
            Instruction::EndScope(height) => {
                let height = self.number(self.at(height), Purpose::Size, op)?;
                self.memory.end_scope(height.bits() as usize, op);
            }
            Instruction::Direct(known) => self.direct(known, op)?,
            Instruction::Unknown => return Err(self.meaningless(op)),
            Instruction::Unsupported(ref reason) => return Err(unsupported(self.module.error(op, &**reason))),
            Instruction::Call { .. } | Instruction::Return(_) | Instruction::Barrier => {
                unreachable!("`resume` runs these")
            }
        }
        Ok(None)
    }

    /// Whether the loop has a first iteration.
    fn enter_loop(&mut self, counter: Counter, lower: Slot, op: Op) -> Outcome<bool> {
        let step = self.number(self.at(counter.step), Purpose::Bound, op)?;
        if step.bits() == 0 || (step.signed() < 0 && !counter.is_unsigned) {
            let error = self.module.error(op, format!("loop with the step {}, which is not positive", step.signed()));
            return Err(FaultKind::UndefinedBehaviour.with(error));
        }
        let lower = self.number(self.at(lower), Purpose::Bound, op)?;
        let upper = self.number(self.at(counter.upper), Purpose::Bound, op)?;
        self.put(counter.slot, Value::Number(lower));
        Ok(if counter.is_unsigned { lower.bits() < upper.bits() } else { lower.signed() < upper.signed() })
    }

    /// Whether the loop has another iteration. A step past the largest integer ends it.
    #[inline]
    fn advance(&mut self, counter: Counter, op: Op) -> Outcome<bool> {
        let number = |slot| self.number(self.at(slot), Purpose::Bound, op).map(Scalar::bits);
        let (current, upper, step) = (number(counter.slot)?, number(counter.upper)?, number(counter.step)?);
        let remaining = Scalar::from_bits(upper.wrapping_sub(current), counter.ty).bits();
        self.put(counter.slot, Value::Number(Scalar::from_bits(current.wrapping_add(step), counter.ty)));
        Ok(step < remaining)
    }

    #[inline]
    fn spend_step(&mut self, op: Op) -> Outcome {
        if self.steps_left == 0 {
            let limit = self.options.max_steps.unwrap_or(u64::MAX);
            return Err(unsupported(self.module.error(op, format!("the program has not ended after {limit} steps"))));
        }
        self.steps_left -= 1;
        Ok(())
    }
}
