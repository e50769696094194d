//! Makes each flag that is needed an `i1` of the program, computed as early as its operands allow.

use std::collections::{BTreeMap, BTreeSet};

use loopwright_dialects::arith::{self, IntBinaryKind, IntPredicate};
use loopwright_dialects::memref;
use loopwright_ir::{Block, Builder, Module, Op, Type, Value, ValueDef};
use rustc_hash::{FxHashMap, FxHashSet};

use super::carry;
use crate::frees::channels::{ChannelId, Target};
use crate::frees::decide::{Flag, Flags, Term, TermId};
use crate::frees::program::Program;

/// The terms that some flags depend on.
pub struct Needed {
    terms: BTreeSet<TermId>,
    columns: BTreeMap<ChannelId, Vec<TermId>>,
}

impl Needed {
    /// The columns of `channel`, in the order of their slots.
    pub fn columns(&self, channel: ChannelId) -> &[TermId] {
        self.columns.get(&channel).map_or(&[], Vec::as_slice)
    }
}

pub fn needed_terms(flags: &Flags, conditions: Vec<Flag>) -> Needed {
    let (mut pending, mut terms) = (conditions.into_iter().map(|flag| flag.term).collect::<Vec<_>>(), BTreeSet::new());
    while let Some(term) = pending.pop() {
        if terms.insert(term) {
            pending.extend(flags[term].operands());
        }
    }
    let mut columns = BTreeMap::<_, Vec<_>>::new();
    for &term in &terms {
        if let Term::Column(channel, _) = flags[term] {
            columns.entry(channel).or_default().push(term);
        }
    }
    Needed { terms, columns }
}

#[derive(Default)]
pub struct Values {
    of_flag: FxHashMap<Flag, Value>,
    received: FxHashMap<(TermId, Target), Value>,
    negations: FxHashMap<Value, Value>,
    /// By the block at whose start they stand.
    constants: FxHashMap<(Block, bool), Value>,
    constant_ops: FxHashSet<Op>,
}

impl Values {
    pub fn new(module: &mut Module, program: &Program, flags: &Flags, needed: &Needed) -> Self {
        let mut values = Self::default();
        for (&channel, columns) in &needed.columns {
            for &target in &program.channels[channel].targets {
                values.received.extend(
                    columns.iter().map(|&column| ((column, target), carry::add_receiver(module, target, Type::i1()))),
                );
            }
        }
        for &term in &needed.terms {
            values.compute(module, program, flags, Flag { term, is_negated: false });
        }
        for (&channel, columns) in &needed.columns {
            let channel = &program.channels[channel];
            for (number, &sender) in channel.senders.iter().chain(&channel.idle).enumerate() {
                let block = module.parent_block(sender.op).expect("a sender is in a block");
                let input = |&column: &TermId| match &flags[column] {
                    Term::Column(_, inputs) if number < channel.senders.len() => {
                        values.get(module, inputs[number], block)
                    }
                    _ => values.get(module, Flag::FALSE, block),
                };
                let operands: Vec<Value> = columns.iter().map(input).collect();
                carry::add_operands(module, sender, &operands);
            }
        }
        for function in program.bodies.values().filter_map(|body| body.function.as_ref()) {
            let (arguments, results) =
                (needed.columns(function.arguments).len(), needed.columns(function.results).len());
            if arguments + results > 0 {
                carry::declare(module, function, arguments, results);
            }
        }
        values
    }

    /// The value of `flag`, for a use in `block`.
    pub fn get(&mut self, module: &mut Module, flag: Flag, block: Block) -> Value {
        match flag.as_constant() {
            Some(constant) => self.constant(module, constant, block),
            None => self.varying(module, flag),
        }
    }

    /// The value that `target` gets from `column`.
    pub fn received(&mut self, module: &mut Module, column: Flag, target: Target) -> Value {
        let value = self.received[&(column.term, target)];
        if column.is_negated { self.negation(module, value) } else { value }
    }

    fn varying(&mut self, module: &mut Module, flag: Flag) -> Value {
        self.of_flag.get(&flag).copied().unwrap_or_else(|| self.negation(module, self.of_flag[&!flag]))
    }

    fn compute(&mut self, module: &mut Module, program: &Program, flags: &Flags, flag: Flag) {
        let (flag, value) = match flags[flag.term] {
            Term::True | Term::Column(..) => return,
            Term::Condition(value) => (flag, value),
            Term::Received(column, target) => (flag, self.received[&(column, target)]),
            Term::SameAddress(first, second) => {
                let mut builder = self.behind(module, first);
                let [first, second] =
                    [first, second].map(|it| memref::ExtractAlignedPointerAsIndex::build(&mut builder, it));
                (flag, arith::CmpI::build(&mut builder, IntPredicate::Eq, first, second))
            }
            Term::And(operands) => {
                // Where both operands would have to be negated, the negation of the whole is at hand instead.
                let is_or = operands.iter().all(|operand| !self.of_flag.contains_key(operand));
                let [first, second] =
                    operands.map(|operand| self.varying(module, if is_or { !operand } else { operand }));
                let (flag, kind) = if is_or { (!flag, IntBinaryKind::OrI) } else { (flag, IntBinaryKind::AndI) };
                let last = latest(module, program, &[first, second]);
                (flag, arith::IntBinary::build(&mut self.behind(module, last), kind, first, second))
            }
            Term::Select(operands) => {
                let operands @ [condition, then, otherwise] = operands.map(|operand| self.varying(module, operand));
                let last = latest(module, program, &operands);
                (flag, arith::Select::build(&mut self.behind(module, last), condition, then, otherwise))
            }
        };
        self.of_flag.insert(flag, value);
    }

    fn negation(&mut self, module: &mut Module, value: Value) -> Value {
        if !self.negations.contains_key(&value) {
            let one = self.constant(module, true, module.defining_block(value).expect("a flag is in a block"));
            let negation = arith::IntBinary::build(&mut self.behind(module, value), IntBinaryKind::XOrI, value, one);
            self.negations.insert(value, negation);
        }
        self.negations[&value]
    }

    /// Constants stand at the start of the function, or of the nearest region that may be isolated from it.
    fn constant(&mut self, module: &mut Module, value: bool, mut block: Block) -> Value {
        let owner = |block| module.block_owner(block).expect("the block is in an operation");
        while module.def(owner(block)).is_some_and(|def| def.region_flow.is_some()) {
            block = module.parent_block(owner(block)).expect("only a module is in no block");
        }
        let location = module.location(owner(block)).clone();
        let entry = module.parent_region(block).and_then(|region| module.entry_block(region)).unwrap_or(block);
        *self.constants.entry((entry, value)).or_insert_with(|| {
            let constant = arith::Constant::bool(&mut Builder::at_start(module, entry, location), value);
            self.constant_ops.extend(module.defining_op(constant));
            constant
        })
    }

    /// Builds right behind the definition of `value`.
    fn behind<'m>(&self, module: &'m mut Module, value: Value) -> Builder<'m> {
        match module.value_def(value) {
            ValueDef::Result(op, _) => Builder::after(module, op),
            ValueDef::Argument(block, _) => {
                let first = module.ops(block).find(|op| !self.constant_ops.contains(op));
                Builder::before(module, first.expect("a block that passes on a buffer has an end"))
            }
        }
    }
}

/// The one of `values` behind which all are defined.
fn latest(module: &Module, program: &Program, values: &[Value]) -> Value {
    let later = |first, second| if program.precedes(module, first, second) { second } else { first };
    values.iter().copied().reduce(later).expect("a term has operands")
}
