//! The ways that values pass on: along branches, through regions, into functions and out of them.
//!
//! Every sender of a channel passes one value for each slot, and every target receives one. A flag is one more slot.

use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use loopwright_dialects::func::{self, Func};
use loopwright_ir::definition::{Flow, FlowPoint};
use loopwright_ir::{Block, Dominance, Module, Op, OpView, Region, Use, Value};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChannelId(u32);
entity_impl!(ChannelId, "channel");

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Sender {
    pub op: Op,
    /// The edge of a branch. Any other sender passes its last operands.
    pub successor: Option<usize>,
    /// The operand that goes into the first slot.
    pub first: usize,
}

impl Sender {
    pub fn value(self, module: &Module, slot: usize) -> Value {
        module.operands(self.op)[self.first + slot]
    }
}

/// What receives the slots, as its last arguments or results.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Block(Block),
    Results(Op),
}

impl Target {
    pub fn values(self, module: &Module) -> &[Value] {
        match self {
            Self::Block(block) => module.arguments(block),
            Self::Results(op) => module.results(op),
        }
    }
}

pub struct Channel {
    pub senders: Vec<Sender>,
    /// The senders that no path reaches. They need operands like the others, but tell nothing.
    pub idle: Vec<Sender>,
    pub targets: Vec<Target>,
    /// Whether a value that all the senders pass is also in scope at the targets.
    pub is_transparent: bool,
    slots: usize,
}

impl Channel {
    fn new(module: &Module, senders: Vec<Sender>, targets: Vec<Target>, slots: usize, dominance: &Dominance) -> Self {
        let is_reachable = |sender: &Sender| {
            let mut blocks = module.ancestors(sender.op).filter_map(|op| module.parent_block(op));
            blocks.all(|block| dominance.is_reachable(block))
        };
        let (senders, idle) = senders.into_iter().partition(is_reachable);
        Self { senders, idle, targets, is_transparent: false, slots }
    }

    pub fn receivers(&self, module: &Module, slot: usize) -> impl Iterator<Item = Value> {
        self.targets.iter().map(move |target| self.received(module, *target)[slot])
    }

    fn received<'m>(&self, module: &'m Module, target: Target) -> &'m [Value] {
        let values = target.values(module);
        &values[values.len() - self.slots..]
    }
}

/// One slot of a channel within a body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    pub channel: ChannelId,
    pub index: usize,
}

#[derive(Default)]
pub struct Channels {
    list: PrimaryMap<ChannelId, Channel>,
    sent: FxHashMap<Use, Slot>,
    received: FxHashMap<Value, (Slot, Target)>,
}

impl Index<ChannelId> for Channels {
    type Output = Channel;
    fn index(&self, id: ChannelId) -> &Channel {
        &self.list[id]
    }
}

impl Channels {
    /// The channels of the branches and regions among `ops`.
    pub fn within_bodies(module: &Module, ops: &[Op], dominance: &Dominance) -> Self {
        let mut channels = Self::default();
        for &op in ops {
            for &region in module.regions(op) {
                channels.add_branches(module, region, dominance);
            }
            if let Some(flows) = module.def(op).and_then(|def| def.region_flow) {
                channels.add_flows(module, op, &flows(module, op), dominance);
            }
        }
        channels
    }

    /// Adds the channels of a function's arguments and of its results.
    pub fn add_function(
        &mut self,
        module: &Module,
        function: Func,
        calls: &[func::Call],
        dominance: &Dominance,
    ) -> (ChannelId, ChannelId) {
        let (ty, whole) = (function.function_type(module), |op| Sender { op, successor: None, first: 0 });
        let entry = Target::Block(function.entry_block(module).expect("a body has blocks"));
        let callers = calls.iter().map(|call| whole(call.op())).collect();
        let ends = module.child_blocks(function.op()).filter_map(|block| module.last_op(block));
        let returns = ends.filter(|&op| module.cast::<func::Return>(op).is_some()).map(whole).collect();
        let results = calls.iter().map(|call| Target::Results(call.op())).collect();
        (
            self.list.push(Channel::new(module, callers, vec![entry], ty.inputs.len(), dominance)),
            self.list.push(Channel::new(module, returns, results, ty.results.len(), dominance)),
        )
    }

    /// Makes `call` the last sender of `arguments`, and a target of `results`.
    pub fn add_call(&mut self, call: func::Call, arguments: ChannelId, results: ChannelId) {
        self.list[arguments].senders.push(Sender { op: call.op(), successor: None, first: 0 });
        self.list[results].targets.push(Target::Results(call.op()));
    }

    /// The slot that an operand goes into, within its body.
    pub fn slot_of_use(&self, operand: Use) -> Option<Slot> {
        self.sent.get(&operand).copied()
    }

    /// The slot that a value comes out of, within its body.
    pub fn slot_of_value(&self, value: Value) -> Option<(Slot, Target)> {
        self.received.get(&value).copied()
    }

    fn add_branches(&mut self, module: &Module, region: Region, dominance: &Dominance) {
        let mut senders = FxHashMap::<Block, Vec<Sender>>::default();
        for op in module.blocks(region).filter_map(|block| module.last_op(block)) {
            let Some(branch) = module.def(op).and_then(|def| def.branch) else { continue };
            for (edge, &target) in module.successors(op).iter().enumerate() {
                if !module.arguments(target).is_empty() {
                    let first = (branch.operands)(module, op, edge).start;
                    senders.entry(target).or_default().push(Sender { op, successor: Some(edge), first });
                }
            }
        }
        for block in module.blocks(region) {
            let Some(senders) = senders.remove(&block) else { continue };
            let channel =
                Channel::new(module, senders, vec![Target::Block(block)], module.arguments(block).len(), dominance);
            self.add(module, Channel { is_transparent: true, ..channel });
        }
    }

    /// Targets with the same senders share a channel, as the body and the results of a loop do.
    fn add_flows(&mut self, module: &Module, op: Op, flows: &[Flow], dominance: &Dominance) {
        let mut arrivals: Vec<(FlowPoint, Vec<&Flow>)> = Vec::new();
        for flow in flows.iter().filter(|flow| !flow.receivers.is_empty()) {
            match arrivals.iter_mut().find(|(to, _)| *to == flow.to) {
                Some((_, flows)) => flows.push(flow),
                None => arrivals.push((flow.to, vec![flow])),
            }
        }
        let mut found: Vec<Channel> = Vec::new();
        for (to, flows) in arrivals {
            let target = match to {
                FlowPoint::Outside => Target::Results(op),
                FlowPoint::Region(region) => Target::Block(module.entry_block(region).expect("it receives values")),
            };
            let sender = |flow: &&Flow| Sender { op: flow.sender, successor: None, first: flow.operands.start };
            let senders = flows.iter().map(sender).collect();
            let channel = Channel::new(module, senders, vec![target], flows[0].receivers.len(), dominance);
            if let Some(twin) = found.iter_mut().find(|twin| twin.senders == channel.senders) {
                twin.targets.push(target);
            } else {
                // What two regions both pass is defined outside them.
                found.push(Channel { is_transparent: flows.iter().any(|flow| flow.from != flows[0].from), ..channel });
            }
        }
        found.into_iter().for_each(|channel| self.add(module, channel));
    }

    fn add(&mut self, module: &Module, channel: Channel) {
        let id = self.list.next_key();
        let slot = |index| Slot { channel: id, index };
        for sender in &channel.senders {
            let operand = |index| Use { op: sender.op, index: (sender.first + index) as u32 };
            self.sent.extend((0..channel.slots).map(|index| (operand(index), slot(index))));
        }
        for &target in &channel.targets {
            let values = channel.received(module, target).iter().enumerate();
            self.received.extend(values.map(|(index, &value)| (value, (slot(index), target))));
        }
        self.list.push(channel);
    }
}
