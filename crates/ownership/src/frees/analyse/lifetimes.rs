//! Where each owner dies, and which of its possible aliases are still alive there. The code is walked backwards.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use loopwright_ir::{Block, Module, Op, Region, Use, Value, reverse_post_order};
use rustc_hash::FxHashMap;

use super::Context;
use super::clock::Clock;
use super::custody::Custody;
use super::holders::{Holder, Holders};
use super::living::Living;
use super::operations::{has_own_regions, reachable_operations, repeats_regions};
use super::roles::{Role, memref_uses};
use super::standing::Standings;
use crate::frees::program::Body;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    After(Op),
    Start(Block),
    /// On the way from a branch to the successor with this number.
    Edge(Op, usize),
    /// Where an operation passes over a region without blocks, such as an `else` that was left out.
    Skipped(Region),
}

impl Place {
    /// The operation by which messages name the place: the last use, or where the path was chosen.
    pub fn operation(self, module: &Module) -> Op {
        let owner = match self {
            Self::After(op) | Self::Edge(op, _) => Some(op),
            Self::Start(block) => module.incoming(block).first().copied().or(module.block_owner(block)),
            Self::Skipped(region) => module.region_owner(region),
        };
        owner.expect("the place is in an operation")
    }
}

pub struct Death {
    pub holder: Holder,
    pub place: Place,
    pub survivors: Vec<Holder>,
    /// The operand by which the buffer may just have been handed over, and so be gone already.
    pub handover: Option<Use>,
}

#[derive(Default)]
pub struct Lifetimes {
    pub deaths: Vec<Death>,
    /// The operands that may take over their buffer, each with the aliases that would still need it.
    pub handovers: FxHashMap<Use, Vec<Holder>>,
}

impl Lifetimes {
    pub(super) fn new(
        context: Context,
        body: &Body,
        holders: &Holders,
        custody: &Custody,
        standings: &Standings,
        clock: &Clock,
    ) -> Self {
        let living = Living::new(holders, standings);
        let mut walk = Walk { context, holders, custody, standings, clock, living, found: Self::default() };
        if holders.all().any(|holder| standings.is_owner(holder)) {
            context.module.regions(body.op).iter().for_each(|&region| _ = walk.region(region));
        }
        walk.found
    }
}

/// For each block, the owners that are alive at its start and not in `living` anyway, in order.
type Entering = FxHashMap<Block, Vec<Holder>>;

struct Walk<'a> {
    context: Context<'a>,
    holders: &'a Holders,
    custody: &'a Custody,
    standings: &'a Standings,
    clock: &'a Clock,
    living: Living<'a>,
    found: Lifetimes,
}

impl Walk<'_> {
    /// Leaves `living` as it was, and returns the other owners from outside that are alive at the entry.
    ///
    /// An owner that lives through a whole stretch stays in `living`, so it costs nothing for each block of that.
    fn region(&mut self, region: Region) -> Vec<Holder> {
        let module = self.context.module;
        let blocks = reverse_post_order(module, region);
        let (mut through, mut next) = (BTreeSet::new(), None);
        for stretch in stretches(module, &blocks).into_iter().rev() {
            let leaves_region = stretch.iter().any(|&block| successors(module, block).is_empty());
            let followed: Vec<Holder> = if leaves_region {
                std::mem::take(&mut through).into_iter().collect()
            } else {
                let results = |block| module.ops(block).flat_map(|op| module.results(op));
                let values = stretch.iter().flat_map(|&block| module.arguments(block).iter().chain(results(block)));
                self.defined(values).into_iter().filter(|holder| through.remove(holder)).collect()
            };
            followed.iter().for_each(|&holder| _ = self.living.remove(holder));
            let entering = self.entering(stretch, next, followed);
            stretch.iter().rev().for_each(|&block| self.block(block, &entering));
            through.extend(entering[&stretch[0]].iter().filter(|&&holder| self.living.insert(holder)));
            next = Some(stretch[0]);
        }
        through.iter().for_each(|&holder| _ = self.living.remove(holder));
        through.into_iter().collect()
    }

    fn block(&mut self, block: Block, entering: &Entering) {
        let module = self.context.module;
        let mut cursor = module.last_op(block);
        if let Some(branch) = cursor.filter(|&op| !module.successors(op).is_empty()) {
            self.edges(branch, entering);
        }
        while let Some(op) = cursor {
            self.operation(op);
            cursor = module.previous_op(op);
        }
        let arguments = self.defined(module.arguments(block));
        arguments.iter().for_each(|&holder| self.end(holder, Place::Start(block), None));
        arguments.iter().chain(&entering[&block]).for_each(|&holder| _ = self.living.remove(holder));
    }

    /// Covers the blocks of `stretch`, and the block `next` behind it, at which `followed` are alive.
    fn entering(&self, stretch: &[Block], next: Option<Block>, followed: Vec<Holder>) -> Entering {
        let module = self.context.module;
        let mut entering: Entering = stretch.iter().chain(&next).map(|&block| (block, Vec::new())).collect();
        let mut needs: Vec<(Holder, Block)> = followed.into_iter().filter_map(|holder| Some((holder, next?))).collect();
        for &block in stretch {
            for op in module.ops(block) {
                let all = self.mentioned(op).chain(self.captured(op));
                needs.extend(all.filter(|&holder| !self.living.contains(holder)).map(|holder| (holder, block)));
            }
        }
        needs.sort_by_key(|&(holder, _)| Reverse(holder));
        while let Some((holder, block)) = needs.pop() {
            let is_home = module.defining_block(self.holders[holder].value) == Some(block);
            if let Some(list) = entering.get_mut(&block).filter(|list| !is_home && list.last() != Some(&holder)) {
                list.push(holder);
                needs.extend(module.incoming(block).iter().filter_map(|&op| Some((holder, module.parent_block(op)?))));
            }
        }
        entering
    }

    /// What one successor needs dies on the edges to the others.
    fn edges(&mut self, branch: Op, entering: &Entering) {
        let module = self.context.module;
        let kept_on = |(edge, target): (usize, &Block)| {
            let passed =
                module.def(branch).and_then(|def| def.branch).map_or(0..0, |it| (it.operands)(module, branch, edge));
            let moved = passed.filter_map(|index| self.moved(Use { op: branch, index: index as u32 }));
            ordered(moved.filter(|&holder| !self.living.contains(holder)).chain(entering[target].iter().copied()))
        };
        let kept: Vec<Vec<Holder>> = module.successors(branch).iter().enumerate().map(kept_on).collect();
        let all = ordered(kept.iter().flatten().copied());
        for (edge, kept) in kept.iter().enumerate() {
            self.part(kept, &all, Place::Edge(branch, edge));
        }
        all.into_iter().for_each(|holder| _ = self.living.insert(holder));
    }

    /// At the start of one of several paths, ends those of `all` that it does not keep.
    fn part(&mut self, kept: &[Holder], all: &[Holder], place: Place) {
        if kept.len() < all.len() {
            kept.iter().for_each(|&holder| _ = self.living.insert(holder));
            all.iter().for_each(|&holder| self.end(holder, place, None));
            all.iter().for_each(|&holder| _ = self.living.remove(holder));
        }
    }

    fn operation(&mut self, op: Op) {
        let module = self.context.module;
        let results = self.defined(module.results(op));
        let mut last_uses: Vec<Holder> = ordered(self.used(op).filter(|&holder| !self.living.contains(holder)));
        let captured = ordered(self.captured(op).into_iter().filter(|&holder| !self.living.contains(holder)));
        // In one branch of several a buffer can be freed sooner, or be moved into a result. Else one free does for all.
        let frees_inside =
            !captured.is_empty() && !repeats_regions(module, op) && (self.clock.ticks_in(op) || !results.is_empty());
        if !frees_inside {
            last_uses = ordered(last_uses.into_iter().chain(captured.iter().copied()));
        }

        let handovers = self.handovers(op, &results, &last_uses);
        // The results come first: an operand that was handed over counts on them to free what came back.
        results.iter().for_each(|&holder| self.end(holder, Place::After(op), None));
        for &holder in &last_uses {
            self.end(holder, Place::After(op), handovers.get(&holder).copied());
        }
        results.iter().for_each(|&holder| _ = self.living.remove(holder));

        if has_own_regions(module, op) {
            let dying: Vec<Holder> = captured.into_iter().filter(|&holder| !self.living.contains(holder)).collect();
            self.regions(op, &dying);
            dying.into_iter().for_each(|holder| _ = self.living.insert(holder));
        }
        let moved: Vec<Holder> = self.moved_by(op).collect();
        moved.into_iter().for_each(|holder| _ = self.living.insert(holder));
    }

    /// Walks the regions of `op`, and ends each of `dying` on every way through them.
    fn regions(&mut self, op: Op, dying: &[Holder]) {
        let module = self.context.module;
        for &region in module.regions(op) {
            let kept = self.region(region);
            self.part(&kept, dying, module.entry_block(region).map_or(Place::Skipped(region), Place::Start));
        }
    }

    /// Finds the operands of `op` that may take over a buffer which nothing else that `op` is given, or that outlives it, has.
    fn handovers(&mut self, op: Op, results: &[Holder], last_uses: &[Holder]) -> FxHashMap<Holder, Use> {
        let Context { module, program, .. } = self.context;
        let mut handovers = FxHashMap::default();
        for (operand, value, _) in
            memref_uses(module, program, op).filter(|&(.., role)| self.context.hands_over(op, role))
        {
            let holder = self.holders.of(value);
            if last_uses.contains(&holder) && self.used(op).filter(|&other| other == holder).count() == 1 {
                let mut aliases = self.living.aliases(holder);
                aliases.retain(|alias| !results.contains(alias));
                aliases.extend(
                    last_uses.iter().filter(|&&other| other != holder && self.standings.may_share(holder, other)),
                );
                self.found.handovers.insert(operand, aliases);
                handovers.insert(holder, operand);
            }
        }
        handovers
    }

    /// Records that `holder` dies at `place`, unless it is alive behind it.
    fn end(&mut self, holder: Holder, place: Place, handover: Option<Use>) {
        if self.living.insert(holder) {
            self.found.deaths.push(Death { holder, place, survivors: self.living.aliases(holder), handover });
        }
    }

    /// The owners among `values`, which are being defined. A view is none.
    fn defined<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Vec<Holder> {
        let own = values
            .into_iter()
            .filter_map(|&value| self.holders.get(value).filter(|&it| self.holders[it].value == value));
        own.filter(|&holder| self.standings.is_owner(holder)).collect()
    }

    /// The owners whose buffers must last until `op` has ended, once for each reason.
    fn used(&self, op: Op) -> impl Iterator<Item = Holder> {
        let uses = memref_uses(self.context.module, self.context.program, op);
        let named = uses.filter(|(.., role)| !matches!(role, Role::Passed(_) | Role::Returned | Role::Freed));
        let lent = self.custody.loans.get(&op).into_iter().flatten().copied();
        named.map(|(_, value, _)| self.holders.of(value)).chain(lent).flat_map(|holder| self.standings.owners(holder))
    }

    /// The owner that `operand` passes on to another owner, or to the caller. That does not end it.
    fn moved(&self, operand: Use) -> Option<Holder> {
        let Context { module, program, .. } = self.context;
        let holder = self.holders.get(module.operands(operand.op)[operand.index as usize])?;
        let is_taken = match Role::of(module, program, operand) {
            Role::Passed(slot) => {
                let mut receivers = program.channels[slot.channel].receivers(module, slot.index);
                receivers.any(|value| self.holders.get(value).is_some_and(|it| self.standings.is_owner(it)))
            }
            role => role == Role::Returned,
        };
        (is_taken && self.standings.is_owner(holder)).then_some(holder)
    }

    fn moved_by(&self, op: Op) -> impl Iterator<Item = Holder> {
        (0..self.context.module.operands(op).len() as u32).filter_map(move |index| self.moved(Use { op, index }))
    }

    fn mentioned(&self, op: Op) -> impl Iterator<Item = Holder> {
        self.used(op).chain(self.moved_by(op))
    }

    /// The owners from outside `op` that its regions mention.
    fn captured(&self, op: Op) -> Vec<Holder> {
        if !has_own_regions(self.context.module, op) {
            return Vec::new();
        }
        let inside = reachable_operations(self.context.module, op).into_iter().flat_map(|each| self.mentioned(each));
        inside.filter(|&holder| self.holders.is_captured(holder, op)).collect()
    }
}

fn successors(module: &Module, block: Block) -> &[Block] {
    module.last_op(block).map_or(&[], |last| module.successors(last))
}

/// Cuts `blocks`, which are in reverse post-order, before each block that no edge jumps over in either direction.
fn stretches<'b>(module: &Module, blocks: &'b [Block]) -> Vec<&'b [Block]> {
    let numbers: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
    // An edge forbids a range of cuts. This gives the furthest end of the ranges that start at each cut.
    let mut reach = vec![0; blocks.len() + 1];
    for (from, &block) in blocks.iter().enumerate() {
        for to in successors(module, block).iter().map(|target| numbers[target]) {
            let (first, last) = if from < to { (from + 1, to - 1) } else { (to + 1, from) };
            reach[first] = reach[first].max(last);
        }
    }
    let (mut found, mut start, mut forbidden) = (Vec::new(), 0, 0);
    for end in 1..=blocks.len() {
        forbidden = forbidden.max(reach[end]);
        if forbidden < end {
            found.push(&blocks[start..end]);
            start = end;
        }
    }
    found
}

fn ordered(holders: impl Iterator<Item = Holder>) -> Vec<Holder> {
    let mut holders: Vec<Holder> = holders.collect();
    holders.sort_unstable();
    holders.dedup();
    holders
}
