//! Which holders may have to free a buffer, and which only borrow from others that outlive them.
//!
//! ```text
//! %m = arith.select %c, %a, %b     As an owner, %m needs flags: here %a or %b is freed, and the other after the use.
//! use %m                           As a borrower it needs none: both are freed after the use.
//! ```
//!
//! A holder borrows if it can, unless something is allocated while the other buffer waits.

use cranelift_entity::{EntitySet, SecondaryMap};
use loopwright_analysis::components;
use loopwright_ir::Op;

use super::Context;
use super::clock::{Clock, Time};
use super::custody::Custody;
use super::holders::{Holder, Holders, Source};
use super::roles::{Role, memref_uses};
use super::summary::Summary;
use crate::frees::channels::Target;

const MOST_LENDERS: usize = 8;

#[derive(Clone, Default, PartialEq, Eq)]
enum Standing {
    /// It never has a buffer that this body frees, or nothing uses it.
    #[default]
    Bystander,
    /// Each of its uses counts as a use of these owners.
    Borrower(Vec<Holder>),
    /// It frees its buffer when it dies, if it is the last to have it.
    Owner,
}

/// The parameters and new buffers are numbered in the order that a search from the last holders finds them, so those
/// that meet have near numbers. This is the range of those that may reach one holder.
#[derive(Clone, Copy)]
pub struct Origins {
    pub first: usize,
    pub last: usize,
}

impl Origins {
    pub fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }
}

#[derive(Default)]
pub struct Standings {
    standings: SecondaryMap<Holder, Standing>,
    origins: SecondaryMap<Holder, Option<Origins>>,
    /// Holders of different families never share a buffer.
    families: SecondaryMap<Holder, Option<Holder>>,
}

/// How the holders of a body are used.
#[derive(Default)]
struct Usage {
    /// Those whose buffer may be used, through them or through another that gets it from them.
    needed: EntitySet<Holder>,
    /// Those whose buffer may be returned or handed over, which a borrower cannot do.
    giving: EntitySet<Holder>,
    /// Until when each is used, and until when it is used or passed on.
    used: SecondaryMap<Holder, Time>,
    mentioned: SecondaryMap<Holder, Time>,
}

impl Standings {
    pub(super) fn new(
        context: Context,
        summary: &Summary,
        ops: &[Op],
        holders: &Holders,
        custody: &Custody,
        clock: &Clock,
    ) -> Self {
        let (mut this, usage) = (Self::default(), Usage::new(context, ops, holders, custody, clock));
        this.find_families(holders);
        let is_ours = |holder: Holder| match holders[holder].source {
            Source::Parameter(index) => summary.parameters[index].takes_ownership(),
            _ => holders[holder].is_new && custody.may_own(holder) || custody.tables.contains_key(&holder),
        };
        let mut settled = EntitySet::new();
        for (number, component) in components(holders.all().rev(), |holder| &holders[holder].inputs).iter().enumerate()
        {
            let members = &component.members;
            let inputs = || members.iter().flat_map(|&member| &holders[member].inputs).copied();
            let is_origin =
                |&member: &Holder| holders[member].is_new || matches!(holders[member].source, Source::Parameter(_));
            let own = members.iter().any(is_origin).then_some(Origins { first: number, last: number });
            let origins = own
                .into_iter()
                .chain(inputs().filter_map(|input| this.origins[input]))
                .reduce(|a, b| Origins { first: a.first.min(b.first), last: a.last.max(b.last) });
            let mut lenders: Vec<Holder> = inputs().flat_map(|input| this.owners(input)).collect();
            lenders.sort_unstable();
            lenders.dedup();
            let gets_back =
                !lenders.is_empty() && members.iter().any(|&member| may_get_back(context, holders[member].source));
            let standing = if gets_back || members.iter().any(|&member| is_ours(member)) {
                Standing::Owner
            } else if lenders.is_empty() || !usage.needed.contains(members[0]) {
                Standing::Bystander
            } else if usage.can_borrow(context, holders, clock, members, &lenders) {
                Standing::Borrower(lenders)
            } else {
                Standing::Owner
            };
            for &member in members {
                (this.origins[member], this.standings[member]) = (origins, standing.clone());
            }
            if standing == Standing::Owner {
                // An owner takes over from its inputs, so they must have something to give.
                holders.trace(members[0], |holder| {
                    if matches!(this.standings[holder], Standing::Borrower(_)) {
                        this.standings[holder] = Standing::Owner;
                    }
                    settled.insert(holder)
                });
            }
        }
        this
    }

    pub fn is_owner(&self, holder: Holder) -> bool {
        self.standings[holder] == Standing::Owner
    }

    /// The owners that a use of `holder` keeps alive.
    pub fn owners(&self, holder: Holder) -> impl Iterator<Item = Holder> {
        let lenders = if let Standing::Borrower(lenders) = &self.standings[holder] { &lenders[..] } else { &[] };
        lenders.iter().copied().chain(self.is_owner(holder).then_some(holder))
    }

    pub fn origins(&self, holder: Holder) -> Option<Origins> {
        self.origins[holder]
    }

    /// `None` if `holder` is alone in its family.
    pub fn family(&self, holder: Holder) -> Option<Holder> {
        self.families[holder]
    }

    /// False only if the two never have the same parameter or new buffer.
    pub fn may_share(&self, first: Holder, second: Holder) -> bool {
        self.family(first).is_some_and(|family| self.family(second) == Some(family))
            && self.origins(first).zip(self.origins(second)).is_some_and(|(first, second)| first.overlaps(second))
    }

    fn find_families(&mut self, holders: &Holders) {
        let mut neighbours = SecondaryMap::<Holder, Vec<Holder>>::new();
        for holder in holders.all() {
            for &input in
                holders[holder].inputs.iter().filter(|&&input| !matches!(holders[input].source, Source::Outside))
            {
                neighbours[holder].push(input);
                neighbours[input].push(holder);
            }
        }
        for family in components(holders.all(), |holder| &neighbours[holder]).into_iter().filter(|each| each.is_cycle) {
            family.members.iter().for_each(|&member| self.families[member] = Some(family.members[0]));
        }
    }
}

/// Whether a result may be an argument that was handed over, which no other holder then frees.
fn may_get_back(context: Context, source: Source) -> bool {
    let Source::Call { callee, result, .. } = source else { return false };
    let summary = &context.summaries[callee];
    summary.results[result].parameters.iter().any(|&index| summary.parameters[index].takes_ownership())
}

impl Usage {
    fn new(context: Context, ops: &[Op], holders: &Holders, custody: &Custody, clock: &Clock) -> Self {
        let (module, mut usage) = (context.module, Self::default());
        for &op in ops {
            let named = memref_uses(module, context.program, op).map(|(_, value, role)| (holders.of(value), role));
            let lent = custody.loans.get(&op).into_iter().flatten().map(|&holder| (holder, Role::Accessed));
            for (holder, role) in named.chain(lent).filter(|&(_, role)| role != Role::Freed) {
                let time = clock.needs(module, op, holders[holder].value);
                usage.mentioned[holder] = usage.mentioned[holder].max(time);
                if !matches!(role, Role::Passed(_)) {
                    usage.used[holder] = usage.used[holder].max(time);
                    holders.trace_into(holder, &mut usage.needed);
                }
                if role == Role::Returned || context.hands_over(op, role) {
                    holders.trace_into(holder, &mut usage.giving);
                }
            }
        }
        usage
    }

    /// Whether `members` can borrow from `lenders` at no cost in memory.
    fn can_borrow(
        &self,
        context: Context,
        holders: &Holders,
        clock: &Clock,
        members: &[Holder],
        lenders: &[Holder],
    ) -> bool {
        let Context { module, program, .. } = context;
        let fork = |&member: &Holder| match holders[member].source {
            Source::Received(_, target) => clock.fork(module, target),
            _ => {
                clock.fork(module, Target::Results(module.defining_op(holders[member].value).expect("it is a result")))
            }
        };
        let start = members.iter().map(fork).min().unwrap_or_default();
        let end = members.iter().map(|&member| self.mentioned[member]).max().unwrap_or_default();
        let can_lend = |&lender: &Holder| {
            end <= start.max(self.used[lender])
                && members.iter().all(|&member| program.precedes(module, holders[lender].value, holders[member].value))
        };
        !self.giving.contains(members[0]) && lenders.len() <= MOST_LENDERS && lenders.iter().all(can_lend)
    }
}
