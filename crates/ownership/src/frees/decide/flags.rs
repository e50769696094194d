//! Conditions in their simplest form. Equal terms are one term, and a negation costs nothing.

use std::ops::{Index, Not};

use cranelift_entity::{PrimaryMap, entity_impl};
use loopwright_ir::Value;
use rustc_hash::FxHashMap;

use crate::frees::channels::{ChannelId, Target};

/// A term follows its operands, but for the inputs of a column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(u32);
entity_impl!(TermId, "term");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Flag {
    pub term: TermId,
    pub is_negated: bool,
}

impl Flag {
    pub const TRUE: Self = Self { term: TermId(0), is_negated: false };
    pub const FALSE: Self = Self { term: TermId(0), is_negated: true };

    pub fn as_constant(self) -> Option<bool> {
        (self.term == Self::TRUE.term).then_some(!self.is_negated)
    }

    fn negated_if(self, condition: bool) -> Self {
        Self { is_negated: self.is_negated != condition, ..self }
    }
}

impl Not for Flag {
    type Output = Self;
    fn not(self) -> Self {
        self.negated_if(true)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term {
    True,
    Condition(Value),
    SameAddress(Value, Value),
    And([Flag; 2]),
    Select([Flag; 3]),
    /// One input for each sender, and for a function's arguments perhaps a last one for the callers that we do not see.
    Column(ChannelId, Vec<Flag>),
    Received(TermId, Target),
}

impl Term {
    pub fn operands(&self) -> Vec<TermId> {
        let flags: &[Flag] = match self {
            Self::True | Self::Condition(_) | Self::SameAddress(..) => &[],
            Self::And(operands) => operands,
            Self::Select(operands) => operands,
            Self::Column(_, inputs) => inputs,
            Self::Received(column, _) => return vec![*column],
        };
        flags.iter().map(|flag| flag.term).collect()
    }
}

pub struct Flags {
    terms: PrimaryMap<TermId, Term>,
    ids: FxHashMap<Term, TermId>,
}

impl Index<TermId> for Flags {
    type Output = Term;
    fn index(&self, id: TermId) -> &Term {
        &self.terms[id]
    }
}

impl Flags {
    pub(super) fn new() -> Self {
        Self { terms: [Term::True].into_iter().collect(), ids: FxHashMap::default() }
    }

    pub(super) fn intern(&mut self, term: Term) -> Flag {
        let term = *self.ids.entry(term).or_insert_with_key(|term| self.terms.push(term.clone()));
        Flag { term, is_negated: false }
    }

    pub(super) fn column(&mut self, channel: ChannelId, inputs: Vec<Flag>) -> Flag {
        let opposite = Term::Column(channel, inputs.iter().map(|&input| !input).collect());
        match self.ids.get(&opposite) {
            Some(&term) => Flag { term, is_negated: true },
            None => self.intern(Term::Column(channel, inputs)),
        }
    }

    /// A column that its own inputs depend on. They follow with [`Self::close_column`].
    pub(super) fn open_column(&mut self, channel: ChannelId) -> Flag {
        Flag { term: self.terms.push(Term::Column(channel, Vec::new())), is_negated: false }
    }

    pub(super) fn close_column(&mut self, column: Flag, channel: ChannelId, inputs: Vec<Flag>) {
        self.terms[column.term] = Term::Column(channel, inputs);
    }

    /// What `target` gets from `column`, which may have turned out to be a flag that is known there anyway.
    pub(super) fn received(&mut self, column: Flag, target: Target) -> Flag {
        match self[column.term] {
            Term::Column(..) => self.intern(Term::Received(column.term, target)).negated_if(column.is_negated),
            _ => column,
        }
    }

    pub(super) fn select(&mut self, condition: Flag, then: Flag, otherwise: Flag) -> Flag {
        if condition.is_negated {
            return self.select(!condition, otherwise, then);
        }
        let (then, otherwise) = (self.assuming(condition, then), self.assuming(!condition, otherwise));
        match (then.as_constant(), otherwise.as_constant()) {
            _ if condition == Flag::TRUE || then == otherwise => then,
            (_, Some(false)) => self.and(condition, then),
            (_, Some(true)) => !self.and(condition, !then),
            (Some(false), _) => self.and(!condition, otherwise),
            (Some(true), _) => !self.and(!condition, !otherwise),
            (None, None) => {
                let flip = then.is_negated;
                self.intern(Term::Select([condition, then.negated_if(flip), otherwise.negated_if(flip)]))
                    .negated_if(flip)
            }
        }
    }

    fn and(&mut self, first: Flag, second: Flag) -> Flag {
        let second = self.assuming(first, second);
        let first = self.assuming(second, first);
        match (first, second) {
            (Flag::FALSE, _) | (_, Flag::FALSE) => Flag::FALSE,
            (Flag::TRUE, other) | (other, Flag::TRUE) => other,
            _ => self.intern(Term::And([first.min(second), first.max(second)])),
        }
    }

    /// A flag that equals `flag` wherever `fact` holds. It looks one term deep into both.
    fn assuming(&self, fact: Flag, flag: Flag) -> Flag {
        let parts = match self[fact.term] {
            Term::And(parts) if !fact.is_negated => parts,
            _ => [fact; 2],
        };
        let known = |flag: Flag| {
            let fact = [fact, parts[0], parts[1]]
                .into_iter()
                .find(|fact| fact.term == flag.term && flag.as_constant().is_none())?;
            Some(fact == flag)
        };
        let positive = flag.negated_if(flag.is_negated);
        let simpler = match (known(positive), &self[flag.term]) {
            (Some(holds), _) => Flag::FALSE.negated_if(holds),
            (_, &Term::And([first, second])) => match (known(first), known(second)) {
                (Some(false), _) | (_, Some(false)) => Flag::FALSE,
                (Some(true), Some(true)) => Flag::TRUE,
                (Some(true), None) => second,
                (None, Some(true)) => first,
                (None, None) => positive,
            },
            (_, &Term::Select([condition, then, otherwise])) => {
                known(condition).map_or(positive, |holds| if holds { then } else { otherwise })
            }
            _ => positive,
        };
        simpler.negated_if(flag.is_negated)
    }
}
