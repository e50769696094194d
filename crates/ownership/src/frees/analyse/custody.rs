//! Which buffers of a body leave the sight of its holders, and which of those can still be freed.

use cranelift_entity::EntitySet;
use loopwright_ir::{Op, Traits, Value};
use rustc_hash::FxHashMap;

use super::Context;
use super::holders::{Holder, Holders, Source};
use super::loans::{Kind, Tracer};
use super::operations::{ends_block, has_own_regions, referring_results, referring_values, repeats_regions};
use super::roles::{Role, memref_uses};
use super::tables::{self, Table};
use super::transfers::Waits;

/// Where and how a buffer escapes, perhaps in a function that is given it, or that made it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Escape {
    pub op: Op,
    pub route: Route,
}

impl Escape {
    /// Of two ways to escape, this is the one that counts.
    pub fn graver(known: Option<Self>, new: Option<Self>) -> Option<Self> {
        let is_graver = |new: &Self| known.is_none_or(|known| !known.route.keeps_memref() && new.route.keeps_memref());
        new.filter(is_graver).or(known)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Stored,
    /// It is stored in a table that ends with the function, and whose rows the program frees.
    FreedRow,
    Address,
    Transfer,
    UnknownOperation,

    /// A function that is called through a value may free it.
    IndirectCall,
}

impl Route {
    /// Whether a memref of the buffer may outlive the function, which then cannot give the buffer away.
    pub fn keeps_memref(self) -> bool {
        !matches!(self, Self::Address | Self::FreedRow)
    }
}

#[derive(Default)]
pub struct Custody {
    /// Whatever may reach an escaped holder has escaped too. Such a buffer is freed only where the program does so.
    escapes: FxHashMap<Holder, Escape>,
    /// The results of calls that may have escaped before they were returned, by a route that keeps no memref.
    inherited: FxHashMap<Holder, Escape>,
    /// Those that the program, as written, may free or return.
    pub freed: EntitySet<Holder>,
    pub returned: EntitySet<Holder>,
    /// For an operation, the holders that it needs although it does not name them.
    pub loans: FxHashMap<Op, Vec<Holder>>,
    pub tables: FxHashMap<Holder, Table>,
    /// The new buffers that a table owns from the start, each with that table.
    pub rows: FxHashMap<Holder, Holder>,
    /// The tables whose rows may be seen or changed where we do not follow.
    pub exposed_tables: EntitySet<Holder>,
}

impl Custody {
    pub(super) fn new(context: Context, ops: &[Op], holders: &Holders) -> Self {
        let module = context.module;
        let mut survey = Survey { context, holders, tracer: Tracer::new(context), custody: Self::default() };
        for &early in &holders.early_uses {
            survey.escape(module.operands(early.op)[early.index as usize], early.op, Route::UnknownOperation);
        }
        let tables = tables::settle(&mut survey);
        let waits = Waits::new(context, holders, ops);
        for &op in ops {
            for (_, value, role) in memref_uses(module, context.program, op) {
                match role {
                    Role::Freed | Role::Reallocated => holders.trace_into(holders.of(value), &mut survey.custody.freed),
                    Role::Returned => holders.trace_into(holders.of(value), &mut survey.custody.returned),
                    Role::Argument(index) => survey.argument(value, op, index),
                    Role::Stored(table) if !tables.contains(holders.of(table)) => {
                        survey.escape(value, op, Route::Stored)
                    }
                    Role::Addressed => survey.lend(value, op, module.results(op).to_vec(), Kind::Address),
                    Role::Unknown => survey.lend(value, op, referring_values(module, op), Kind::Reference),
                    Role::Transferred => match waits.ending(context, holders, op, holders[holders.of(value)].value) {
                        Some(waits) => survey.keep_alive(holders.of(value), &waits),
                        None => survey.escape(value, op, Route::Transfer),
                    },
                    Role::Lost => survey.escape(value, op, Route::UnknownOperation),
                    Role::Accessed | Role::Viewed(_) | Role::Selected(_) | Role::Passed(_) | Role::Stored(_) => {}
                }
            }
            survey.results(op);
            if has_own_regions(module, op) && ends_block(module, op) {
                survey.captured_by_terminator(op);
            } else if has_own_regions(module, op) && module.def(op).is_none() {
                survey.captured_by_unknown(op);
            }
        }
        survey.custody
    }

    pub fn escape(&self, holder: Holder) -> Option<Escape> {
        self.escapes.get(&holder).copied()
    }

    /// Where the buffer of `holder` escapes, here or in the function that made it.
    pub fn unfreed(&self, holder: Holder) -> Option<Escape> {
        self.escape(holder).or(self.inherited.get(&holder).copied())
    }

    /// Whether a new buffer that `holder` gets is this body's to free.
    pub fn may_own(&self, holder: Holder) -> bool {
        self.escape(holder).is_none() && !self.rows.contains_key(&holder)
    }
}

pub(super) struct Survey<'a> {
    pub context: Context<'a>,
    pub holders: &'a Holders,
    pub tracer: Tracer<'a>,
    pub custody: Custody,
}

impl Survey<'_> {
    pub fn escape(&mut self, value: Value, op: Op, route: Route) {
        let escapes = &mut self.custody.escapes;
        self.holders.trace(self.holders.of(value), |holder| {
            let known = escapes.get(&holder).copied();
            let graver = Escape::graver(known, Some(Escape { op, route }));
            escapes.extend(graver.map(|escape| (holder, escape)));
            graver != known
        });
    }

    pub fn keep_alive(&mut self, holder: Holder, users: &[Op]) {
        for &user in users {
            self.custody.loans.entry(user).or_default().push(holder);
        }
    }

    /// Keeps the buffer of `value` for as long as what `op` makes from it is used.
    fn lend(&mut self, value: Value, op: Op, made: Vec<Value>, kind: Kind) {
        let holder = self.holders.of(value);
        // What is not ours needs no loan, and a loan to which it belongs has been followed through it.
        if matches!(self.holders[holder].source, Source::Outside) {
            return;
        }
        let dependants = self.tracer.follow(made, kind, None);
        match dependants.filter(|found| !found.is_freed && found.come_after(self.context, self.holders[holder].value)) {
            Some(dependants) => self.keep_alive(holder, &dependants.users),
            None => {
                self.escape(value, op, if kind == Kind::Address { Route::Address } else { Route::UnknownOperation })
            }
        }
    }

    fn argument(&mut self, value: Value, call: Op, index: usize) {
        let is_direct = self.context.callee(call).is_some();
        for parameter in self.context.possible_callees(call).map(|summary| summary.parameters[index]) {
            if parameter.is_freed && is_direct {
                self.holders.trace_into(self.holders.of(value), &mut self.custody.freed);
            }
            if let Some(Escape { op, route }) = parameter.escape {
                self.escape(value, op, route);
            } else if parameter.is_freed && !is_direct {
                self.escape(value, call, Route::IndirectCall);
            }
        }
    }

    /// A direct call says by a flag whether its result has escaped. An indirect one cannot.
    fn results(&mut self, call: Op) {
        let (values, is_direct) = (self.context.module.results(call), self.context.callee(call).is_some());
        for summary in self.context.possible_callees(call) {
            for (&value, result) in values.iter().zip(&summary.results) {
                match result.escape {
                    Some(escape) if is_direct => _ = self.custody.inherited.insert(self.holders.of(value), escape),
                    Some(escape) => self.escape(value, escape.op, escape.route),
                    None => {}
                }
                // An argument that may have been freed comes back as it is.
                if !is_direct && result.parameters.iter().any(|&index| summary.parameters[index].is_freed) {
                    self.escape(value, call, Route::IndirectCall);
                }
            }
        }
    }

    /// The regions of an unknown operation may run later, until the last use of a result such as a token.
    fn captured_by_unknown(&mut self, op: Op) {
        let (module, holders) = (self.context.module, self.holders);
        let results = referring_results(module, op);
        if !results.is_empty() {
            for value in module.captures(&[op]).into_iter().filter(|&value| holders.get(value).is_some()) {
                self.lend(value, op, results.clone(), Kind::Reference);
            }
        }
    }

    /// Nothing can be placed behind a terminator, to free what only its regions still use.
    fn captured_by_terminator(&mut self, terminator: Op) {
        let module = self.context.module;
        let owner = module.parent_op(terminator).expect("a terminator is in a region");
        let holders = self.holders;
        let outlives_owner = |holder| {
            holders.is_captured(holder, owner) && repeats_regions(module, owner) && !module.has(owner, Traits::ISOLATED)
        };
        for value in module.captures(&[terminator]) {
            if self.holders.get(value).is_some_and(|holder| !outlives_owner(holder)) {
                self.escape(value, terminator, Route::UnknownOperation);
            }
        }
    }
}
