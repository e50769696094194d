//! The memrefs of a body that are no views, and which of them may get their buffer from which.

use std::ops::Index;

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use loopwright_dialects::arith;
use loopwright_ir::{Op, Type, Use, Value, reverse_post_order};
use rustc_hash::FxHashMap;

use super::Context;
use super::operations::{allocates, has_own_regions, viewed};
use super::summary::Returned;
use crate::frees::channels::{Slot, Target};
use crate::frees::program::{Body, BodyId};

/// Holders are numbered so that each follows all whose definitions dominate its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Holder(u32);
entity_impl!(Holder, "holder");

#[derive(Clone, Copy)]
pub enum Source {
    Allocation(Op),
    /// A result of a function that has the public convention: a new buffer, which its other results may share.
    ExternalCall(Op),
    Call {
        op: Op,
        callee: BodyId,
        result: usize,
    },
    Parameter(usize),
    Select(arith::Select),
    Received(Slot, Target),
    /// A global, a stack buffer, or a memref that was loaded or that an unknown operation made.
    Outside,
}

pub struct HolderData {
    pub value: Value,
    pub source: Source,
    /// The holders that it may get its buffer from. Those that may get one buffer together, as the receivers of a slot
    /// and the results of a call may, are inputs of each other: what befalls the buffer concerns them all.
    pub inputs: Vec<Holder>,
    /// Whether it may be the first in this body to hold a heap buffer.
    pub is_new: bool,
}

#[derive(Default)]
pub struct Holders {
    list: PrimaryMap<Holder, HolderData>,
    of_value: FxHashMap<Value, Holder>,
    first_inside: FxHashMap<Op, Holder>,
    /// The uses that stand before their definitions, as a graph region allows.
    pub early_uses: Vec<Use>,
}

impl Index<Holder> for Holders {
    type Output = HolderData;
    fn index(&self, holder: Holder) -> &HolderData {
        &self.list[holder]
    }
}

impl Holders {
    pub(super) fn new(context: Context, body: &Body) -> Self {
        let mut holders = Self::default();
        if let Some(function) = &body.function {
            for (index, &argument) in function.view.arguments(context.module).iter().enumerate() {
                holders.define(context, argument, |_| Source::Parameter(index));
            }
        }
        holders.visit_regions(context, body.op);
        for holder in holders.list.keys() {
            holders.list[holder].inputs = holders.find_inputs(context, holder);
        }
        holders
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = Holder> + use<> {
        self.list.keys()
    }

    /// The holder of a memref in reachable code.
    pub fn of(&self, value: Value) -> Holder {
        self.of_value[&value]
    }

    pub fn get(&self, value: Value) -> Option<Holder> {
        self.of_value.get(&value).copied()
    }

    /// Whether `holder`, which is used in the regions of `op`, is defined outside them.
    pub fn is_captured(&self, holder: Holder, op: Op) -> bool {
        holder < self.first_inside[&op]
    }

    /// Visits `start` and all that it may get its buffer from, but for those that `visit` says it has seen.
    pub fn trace(&self, start: Holder, mut visit: impl FnMut(Holder) -> bool) {
        let mut pending = vec![start];
        while let Some(holder) = pending.pop() {
            if visit(holder) {
                pending.extend(&self[holder].inputs);
            }
        }
    }

    /// Adds `start`, and all that it may get its buffer from, to a set that is closed in that way.
    pub fn trace_into(&self, start: Holder, set: &mut EntitySet<Holder>) {
        self.trace(start, |holder| set.insert(holder));
    }

    fn visit_regions(&mut self, context: Context, owner: Op) {
        let module = context.module;
        self.first_inside.insert(owner, self.list.next_key());
        for block in module.regions(owner).iter().flat_map(|&region| reverse_post_order(module, region)) {
            for &argument in module.arguments(block) {
                if !self.of_value.contains_key(&argument) {
                    self.define(context, argument, |_| Source::Outside);
                }
            }
            module.ops(block).for_each(|op| self.visit(context, op));
        }
    }

    fn visit(&mut self, context: Context, op: Op) {
        let module = context.module;
        let has_early_condition = module
            .cast::<arith::Select>(op)
            .is_some_and(|select| !context.program.reaches(module, select.condition(module), op));
        let is_early = |&(_, value): &(u32, &Value)| {
            module.ty(*value).is_memref() && (has_early_condition || !self.of_value.contains_key(value))
        };
        let early: Vec<Use> =
            (0..).zip(module.operands(op)).filter(is_early).map(|(index, _)| Use { op, index }).collect();
        if has_own_regions(module, op) {
            self.visit_regions(context, op);
        }
        for (index, &result) in module.results(op).iter().enumerate() {
            match viewed(module, result).and_then(|source| self.get(source)) {
                Some(holder) => _ = self.of_value.insert(result, holder),
                None if early.is_empty() => self.define(context, result, |context| result_source(context, op, index)),
                None => self.define(context, result, |_| Source::Outside),
            }
        }
        self.early_uses.extend(early);
    }

    fn define(&mut self, context: Context, value: Value, source: impl FnOnce(Context) -> Source) {
        if !context.module.ty(value).is_memref() {
            return;
        }
        let received = context.program.channels.slot_of_value(value);
        let source = received.map_or_else(|| source(context), |(slot, target)| Source::Received(slot, target));
        let is_new = match source {
            Source::Allocation(_) | Source::ExternalCall(_) => true,
            Source::Call { callee, result, .. } => context.summaries[callee].results[result].may_be_new,
            _ => false,
        };
        self.of_value.insert(value, self.list.push(HolderData { value, source, inputs: Vec::new(), is_new }));
    }

    fn find_inputs(&self, context: Context, holder: Holder) -> Vec<Holder> {
        let module = context.module;
        let values: Vec<Value> = match self[holder].source {
            Source::Select(select) => vec![select.true_value(module), select.false_value(module)],
            Source::Received(slot, _) => {
                let channel = &context.program.channels[slot.channel];
                let sent = channel.senders.iter().map(|sender| sender.value(module, slot.index));
                sent.chain(channel.receivers(module, slot.index).filter(|&other| other != self[holder].value)).collect()
            }
            Source::Call { op, callee, result } => {
                let Returned { parameters, partners, .. } = &context.summaries[callee].results[result];
                let arguments = parameters.iter().map(|&parameter| module.operands(op)[parameter]);
                arguments.chain(partners.iter().map(|&partner| module.results(op)[partner])).collect()
            }
            Source::ExternalCall(op) => {
                let own = self[holder].value;
                let may_share = |other: Value| other != own && may_share_buffer(module.ty(own), module.ty(other));
                module.results(op).iter().copied().filter(|&other| may_share(other)).collect()
            }
            Source::Allocation(_) | Source::Parameter(_) | Source::Outside => Vec::new(),
        };
        values.into_iter().filter_map(|value| self.get(value)).collect()
    }
}

/// Views keep the element type, but for those of bytes.
fn may_share_buffer(first: Type, second: Type) -> bool {
    let is_bytes = |ty: Type| ty.element() == Some(Type::integer(8));
    second.is_memref() && (first.element() == second.element() || is_bytes(first) || is_bytes(second))
}

fn result_source(context: Context, op: Op, result: usize) -> Source {
    let module = context.module;
    if let Some(callee) = context.program.callee(op) {
        Source::Call { op, callee, result }
    } else if module.def(op).is_some_and(|def| def.call.is_some()) {
        Source::ExternalCall(op)
    } else if allocates(module, op) {
        Source::Allocation(op)
    } else {
        module.cast(op).map_or(Source::Outside, Source::Select)
    }
}
