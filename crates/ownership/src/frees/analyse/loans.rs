//! Follows the values that need a buffer without holding it: its address, a row of a table, a result of an unknown
//! operation. If they can all be found, the buffer is only lent to them, and lives until their last use.

use loopwright_analysis::is_pure;
use loopwright_dialects::{arith, vector};
use loopwright_ir::{Op, Use, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::operations::{ends_block, referring_results, referring_values};
use super::roles::Role;

/// How many buffers one value may depend on. It keeps the work linear: a further buffer escapes.
const MOST_LOANS: u8 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A number or a pointer, which only known operations without effects may use.
    Address,
    /// A memref, or a value like a tensor or a token, which operations borrow.
    Reference,
}

#[derive(Default)]
pub struct Dependants {
    pub values: Vec<Value>,
    pub users: Vec<Op>,
    /// Whether the program may free one of them, in which case the buffer is not only lent.
    pub is_freed: bool,
}

impl Dependants {
    /// Whether `lender` names the same buffer wherever they are used as where they were made from it.
    pub fn come_after(&self, context: Context, lender: Value) -> bool {
        self.values.iter().all(|&value| context.program.precedes(context.module, lender, value))
    }
}

pub(super) struct Tracer<'a> {
    context: Context<'a>,
    lenders: FxHashMap<Value, u8>,
}

impl<'a> Tracer<'a> {
    pub fn new(context: Context<'a>) -> Self {
        Self { context, lenders: FxHashMap::default() }
    }

    /// All that depends on `seeds`, unless some of it is lost from sight anywhere but at `allowed`.
    pub fn follow(&mut self, seeds: Vec<Value>, kind: Kind, allowed: Option<Op>) -> Option<Dependants> {
        let mut pending: Vec<(Value, Kind)> = seeds.into_iter().map(|seed| (seed, kind)).collect();
        let (mut found, mut seen) = (Dependants::default(), FxHashSet::default());
        while let Some((value, kind)) = pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            let lenders = self.lenders.entry(value).or_default();
            *lenders = Some(*lenders + 1).filter(|&count| count <= MOST_LOANS)?;
            found.values.push(value);
            for &operand in self.context.module.uses(value) {
                if let Some(slot) = self.context.program.channels.slot_of_use(operand) {
                    let receivers =
                        self.context.program.channels[slot.channel].receivers(self.context.module, slot.index);
                    pending.extend(receivers.map(|receiver| (receiver, kind)));
                    continue;
                }
                found.users.push(operand.op);
                pending.extend(self.deferring(operand.op, value).map(|result| (result, Kind::Reference)));
                let Context { module, program, .. } = self.context;
                if module.ty(value).is_memref() && Role::of(module, program, operand) == Role::Freed {
                    found.is_freed = true;
                } else if Some(operand.op) != allowed {
                    let (next, kind) = self.step(operand, value, kind)?;
                    pending.extend(next.into_iter().map(|value| (value, kind)));
                }
            }
        }
        Some(found)
    }

    /// The results of the unknown operations that capture `value` for `user`, whose regions may run until those are used.
    fn deferring(&self, user: Op, value: Value) -> impl Iterator<Item = Value> + use<'a> {
        let module = self.context.module;
        let unknown = module
            .ancestors(user)
            .skip(1)
            .filter(move |&op| module.def(op).is_none() && !module.is_defined_inside(value, op));
        unknown.flat_map(move |op| referring_results(module, op))
    }

    /// The results that depend on one use of a dependant.
    fn step(&self, operand: Use, value: Value, kind: Kind) -> Option<(Vec<Value>, Kind)> {
        let (Context { module, program, .. }, op) = (self.context, operand.op);
        if module.ancestors(op).any(|each| ends_block(module, each)) {
            return None;
        }
        if !module.ty(value).is_memref() {
            return if module.cast::<arith::CmpI>(op).is_some() || module.cast::<vector::Print>(op).is_some() {
                Some((Vec::new(), kind))
            } else if module.regions(op).is_empty() && is_pure(module, op) {
                Some((module.results(op).to_vec(), kind))
            } else {
                (kind == Kind::Reference && module.def(op).is_none()).then(|| (referring_values(module, op), kind))
            };
        }
        let next = match Role::of(module, program, operand) {
            Role::Accessed => Vec::new(),
            Role::Viewed(result) | Role::Selected(result) => vec![result],
            Role::Unknown => referring_values(module, op),
            Role::Addressed => return Some((module.results(op).to_vec(), Kind::Address)),
            Role::Argument(index) => self.returned_by(op, index)?,
            _ => return None,
        };
        Some((next, Kind::Reference))
    }

    fn returned_by(&self, call: Op, index: usize) -> Option<Vec<Value>> {
        let mut parameters = self.context.possible_callees(call).map(|summary| summary.parameters[index]);
        if parameters.any(|parameter| parameter.is_freed || parameter.escape.is_some()) {
            return None;
        }
        let results = self.context.callee(call).into_iter().flat_map(|summary| &summary.results);
        let results = results.zip(self.context.module.results(call));
        Some(results.filter(|(result, _)| result.parameters.contains(&index)).map(|(_, &value)| value).collect())
    }
}
