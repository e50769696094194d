//! What a caller needs to know of a function.

use std::collections::BTreeSet;

use cranelift_entity::{EntitySet, SecondaryMap};
use loopwright_ir::{Module, Op};

use super::custody::{Custody, Escape};
use super::holders::{Holder, Holders, Source};
use super::{Context, clock};
use crate::frees::program::Body;

#[derive(Clone, PartialEq, Eq)]
pub struct Summary {
    pub allocates: bool,
    pub parameters: Vec<Parameter>,
    pub results: Vec<Returned>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Parameter {
    pub escape: Option<Escape>,
    /// Whether the function, as written, may free it.
    pub is_freed: bool,
    pub is_returned: bool,
    /// For a table of memrefs: whether the function does more than use its rows for the time of the call.
    pub exposes_rows: bool,
}

impl Parameter {
    /// Whether a caller that is done with the buffer hands it over, for the function to free.
    pub fn takes_ownership(self) -> bool {
        self.is_freed && self.escape.is_none()
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Returned {
    /// The parameters whose buffer it may be.
    pub parameters: BTreeSet<usize>,
    pub may_be_new: bool,
    /// The other results that may be the same new buffer.
    pub partners: BTreeSet<usize>,
    /// Where a new buffer may have escaped by a route that keeps no memref. An exposed function returns that buffer all the same.
    pub escape: Option<Escape>,
}

impl Summary {
    /// What is assumed of a function until it has been looked at.
    pub(super) fn harmless(module: &Module, body: &Body) -> Self {
        let ty = body.function.as_ref().map(|function| function.view.function_type(module));
        let (inputs, results) = ty.map_or((0, 0), |ty| (ty.inputs.len(), ty.results.len()));
        Self {
            allocates: false,
            parameters: vec![Parameter::default(); inputs],
            results: vec![Returned::default(); results],
        }
    }

    pub(super) fn new(context: Context, body: &Body, ops: &[Op], holders: &Holders, custody: &Custody) -> Self {
        let (module, mut summary) = (context.module, Self::harmless(context.module, body));
        summary.allocates = ops.iter().any(|&op| clock::may_allocate(context, op));
        let Some(function) = &body.function else { return summary };
        for (parameter, &argument) in summary.parameters.iter_mut().zip(function.view.arguments(module)) {
            let Some(holder) = holders.get(argument) else { continue };
            *parameter = Parameter {
                escape: custody.escape(holder),
                is_freed: custody.freed.contains(holder),
                is_returned: custody.returned.contains(holder),
                exposes_rows: custody.exposed_tables.contains(holder),
            };
        }
        let returns = &context.program.channels[function.results].senders;
        let mut first_results = SecondaryMap::<Holder, Option<usize>>::new();
        for slot in 0..summary.results.len() {
            let mut reached = EntitySet::new();
            for holder in returns.iter().filter_map(|sender| holders.get(sender.value(module, slot))) {
                holders.trace_into(holder, &mut reached);
            }
            for holder in reached.iter() {
                let result = &mut summary.results[slot];
                if let Source::Parameter(index) = holders[holder].source {
                    result.parameters.insert(index);
                } else if holders[holder].is_new {
                    result.may_be_new = true;
                    result.escape = result.escape.or(custody.unfreed(holder).filter(|it| !it.route.keeps_memref()));
                    let first = *first_results[holder].get_or_insert(slot);
                    if first != slot {
                        result.partners.insert(first);
                        summary.results[first].partners.insert(slot);
                    }
                }
            }
        }
        summary
    }

    /// Adds what `other` says, and tells whether any of it was news. A summary only grows, so recursion settles.
    pub(super) fn absorb(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.allocates |= other.allocates;
        for (own, other) in self.parameters.iter_mut().zip(&other.parameters) {
            own.escape = Escape::graver(own.escape, other.escape);
            own.is_freed |= other.is_freed;
            own.is_returned |= other.is_returned;
            own.exposes_rows |= other.exposes_rows;
        }
        for (own, other) in self.results.iter_mut().zip(&other.results) {
            own.parameters.extend(&other.parameters);
            own.partners.extend(&other.partners);
            own.may_be_new |= other.may_be_new;
            own.escape = own.escape.or(other.escape);
        }
        *self != before
    }
}
