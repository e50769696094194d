//! Finds the holders of each body, which of their buffers can be ours, and where each holder dies.

mod clock;
mod custody;
mod holders;
mod lifetimes;
mod living;
mod loans;
mod operations;
mod roles;
mod standing;
mod summary;
mod tables;
mod transfers;

use std::collections::VecDeque;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use loopwright_analysis::components;
use loopwright_ir::{Module, Op};

use super::program::{BodyId, Program};
pub use custody::{Custody, Escape, Route};
pub use holders::{Holder, Holders, Source};
pub use lifetimes::{Death, Lifetimes, Place};
pub use operations::{Store, is_load};
pub use roles::{Role, memref_uses};
pub use standing::Standings;
pub use summary::Summary;
pub use tables::Table;

/// All that is known of one body.
pub struct Analysis {
    /// The operations that some path reaches.
    pub ops: Vec<Op>,
    pub holders: Holders,
    pub custody: Custody,
    pub summary: Summary,
    pub standings: Standings,
    pub lifetimes: Lifetimes,
}

pub type Analyses = PrimaryMap<BodyId, Analysis>;

/// What the analysis of a body knows of the others.
#[derive(Clone, Copy)]
struct Context<'a> {
    module: &'a Module,
    program: &'a Program,
    summaries: &'a PrimaryMap<BodyId, Summary>,
}

impl<'a> Context<'a> {
    fn callee(self, call: Op) -> Option<&'a Summary> {
        self.program.callee(call).map(|callee| &self.summaries[callee])
    }

    /// Whether `op` frees an operand with this role if it is given the right to.
    fn hands_over(self, op: Op, role: Role) -> bool {
        match role {
            Role::Argument(index) => self.callee(op).is_some_and(|callee| callee.parameters[index].takes_ownership()),
            _ => role == Role::Reallocated,
        }
    }

    /// The bodies that `call` may run.
    fn possible_callees(self, call: Op) -> impl Iterator<Item = &'a Summary> {
        let indirect = self.program.indirect_callees(self.module, call).iter();
        self.callee(call).into_iter().chain(indirect.map(move |&callee| &self.summaries[callee]))
    }
}

pub fn analyse(module: &Module, program: &Program) -> Analyses {
    let mut ops: PrimaryMap<BodyId, Vec<Op>> =
        program.bodies.values().map(|body| operations::reachable_operations(module, body.op)).collect();
    let mut summaries = program.bodies.values().map(|body| Summary::harmless(module, body)).collect();
    let mut surveys = survey(module, program, &ops, &mut summaries);
    let context = Context { module, program, summaries: &summaries };
    let analysis = |(id, body): (BodyId, _)| {
        let (holders, custody) = surveys[id].take().expect("every body was surveyed");
        let clock = clock::Clock::new(context, &ops[id]);
        let standings = Standings::new(context, &summaries[id], &ops[id], &holders, &custody, &clock);
        let lifetimes = Lifetimes::new(context, body, &holders, &custody, &standings, &clock);
        Analysis {
            ops: std::mem::take(&mut ops[id]),
            holders,
            custody,
            summary: summaries[id].clone(),
            standings,
            lifetimes,
        }
    };
    program.bodies.iter().map(analysis).collect()
}

/// Surveys callees before their callers, and the callers again when a summary grows, as it may under recursion.
fn survey(
    module: &Module,
    program: &Program,
    ops: &PrimaryMap<BodyId, Vec<Op>>,
    summaries: &mut PrimaryMap<BodyId, Summary>,
) -> PrimaryMap<BodyId, Option<(Holders, Custody)>> {
    let (mut callees, mut callers) = (SecondaryMap::<_, Vec<BodyId>>::new(), SecondaryMap::<_, Vec<BodyId>>::new());
    for (caller, ops) in ops {
        for &op in ops {
            for callee in program.callee(op).into_iter().chain(program.indirect_callees(module, op).iter().copied()) {
                if callers[callee].last() != Some(&caller) {
                    callers[callee].push(caller);
                    callees[caller].push(callee);
                }
            }
        }
    }
    let order = components(program.bodies.keys(), |body| &callees[body]);
    let mut pending: VecDeque<BodyId> = order.into_iter().flat_map(|component| component.members).collect();
    let mut is_pending = EntitySet::new();
    is_pending.extend(program.bodies.keys());
    let mut surveys: PrimaryMap<BodyId, _> = program.bodies.keys().map(|_| None).collect();
    while let Some(id) = pending.pop_front() {
        is_pending.remove(id);
        let (context, body) = (Context { module, program, summaries }, &program.bodies[id]);
        let holders = Holders::new(context, body);
        let custody = Custody::new(context, &ops[id], &holders);
        let found = Summary::new(context, body, &ops[id], &holders, &custody);
        if summaries[id].absorb(&found) {
            callers[id]
                .iter()
                .filter(|&&caller| is_pending.insert(caller))
                .for_each(|&caller| pending.push_front(caller));
        }
        surveys[id] = Some((holders, custody));
    }
    surveys
}
