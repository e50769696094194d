//! Finds the address of the buffer that a memref shows, by which buffers are told apart at run time.
//!
//! A `memref.view` has another address than its buffer. Where one may pass through a selection, a branch or a region,
//! the address of its buffer is passed along beside it.

use std::collections::VecDeque;

use loopwright_analysis::Aliases;
use loopwright_dialects::arith::Select;
use loopwright_dialects::memref::ExtractAlignedPointerAsIndex;
use loopwright_ir::{Builder, Dominance, Module, Op, OpView, Type, Value};
use rustc_hash::FxHashMap;

use crate::frees::channels::{ChannelId, Channels, Slot, Target};
use crate::frees::rewrite::carry::{add_operands, add_receiver};

/// How many selections in a row an address is followed through.
const DEEPEST_SELECTION: usize = 256;

pub(super) struct Addresses<'a> {
    aliases: &'a Aliases,
    channels: Channels,
    /// For the selections that may be views, and for each memref at each operation that has asked.
    known: FxHashMap<(Value, Option<Op>), Value>,
    received: FxHashMap<(ChannelId, usize, Target), Value>,
    /// The slots whose addresses have receivers and no senders yet, in the order of the receivers.
    unsent: VecDeque<Slot>,
}

impl<'a> Addresses<'a> {
    pub fn new(module: &Module, root: Op, aliases: &'a Aliases) -> Self {
        let channels = Channels::within_bodies(module, &module.descendants(root), &Dominance::new(module, root));
        let (known, received, unsent) = Default::default();
        Self { aliases, channels, known, received, unsent }
    }

    /// The address for `user`. `None` if a view may come out of a call, and then the module is left invalid.
    pub fn of(&mut self, module: &mut Module, memref: Value, user: Op) -> Option<Value> {
        let address = self.find(module, memref, user, 0)?;
        while let Some(slot) = self.unsent.pop_front() {
            let channel = &self.channels[slot.channel];
            for sender in [&channel.senders[..], &channel.idle].concat() {
                // What an earlier edge passes may have grown.
                let edge = sender.successor.zip(module.def(sender.op)?.branch);
                let first =
                    edge.map_or(sender.first, |(edge, branch)| (branch.operands)(module, sender.op, edge).start);
                let sent = self.find(module, module.operands(sender.op)[first + slot.index], sender.op, 0)?;
                add_operands(module, sender, &[sent]);
            }
        }
        Some(address)
    }

    fn find(&mut self, module: &mut Module, memref: Value, user: Op, depth: usize) -> Option<Value> {
        let buffer = self.aliases.underlying(module, memref);
        if !self.aliases.may_be_rebased(buffer) {
            let extract = || ExtractAlignedPointerAsIndex::build(&mut Builder::before(module, user), buffer);
            return Some(*self.known.entry((buffer, Some(user))).or_insert_with(extract));
        }
        if let Some((slot, target)) = self.channels.slot_of_value(buffer) {
            if !self.received.contains_key(&(slot.channel, slot.index, target)) {
                for &each in &self.channels[slot.channel].targets {
                    self.received.insert((slot.channel, slot.index, each), add_receiver(module, each, Type::index()));
                }
                self.unsent.push_back(slot);
            }
            return Some(self.received[&(slot.channel, slot.index, target)]);
        }
        if let Some(&address) = self.known.get(&(buffer, None)) {
            return Some(address);
        }
        let (op, depth) = (module.defining_op(buffer)?, Some(depth + 1).filter(|&depth| depth < DEEPEST_SELECTION)?);
        let number = module.results(op).iter().position(|&result| result == buffer)?;
        let choices = module.def(op)?.choices?(module, op, number);
        let addresses =
            choices.into_iter().map(|choice| self.find(module, choice, op, depth)).collect::<Option<Vec<_>>>()?;
        let address = match module.cast::<Select>(op) {
            Some(select) => {
                let condition = select.condition(module);
                Select::build(&mut Builder::before(module, select.op()), condition, addresses[0], addresses[1])
            }
            None => addresses[0],
        };
        self.known.insert((buffer, None), address);
        Some(address)
    }
}
