//! The owners that are alive at one point, kept so that the aliases of one are found without a look at the others.

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, EntitySet};

use super::holders::{Holder, Holders};
use super::standing::Standings;

pub struct Living<'a> {
    holders: &'a Holders,
    standings: &'a Standings,
    all: EntitySet<Holder>,
    /// By family and first origin: those that are their own only origin, and the rest.
    plain: BTreeSet<Entry>,
    merged: BTreeSet<Entry>,
}

type Entry = (Holder, usize, Holder);

impl<'a> Living<'a> {
    pub fn new(holders: &'a Holders, standings: &'a Standings) -> Self {
        Self { holders, standings, all: EntitySet::new(), plain: BTreeSet::new(), merged: BTreeSet::new() }
    }

    pub fn contains(&self, holder: Holder) -> bool {
        self.all.contains(holder)
    }

    /// Tells whether it was absent.
    pub fn insert(&mut self, holder: Holder) -> bool {
        if let Some(entry) = self.entry(holder) {
            self.index_of(holder).insert(entry);
        }
        self.all.insert(holder)
    }

    /// Tells whether it was present.
    pub fn remove(&mut self, holder: Holder) -> bool {
        if let Some(entry) = self.entry(holder) {
            self.index_of(holder).remove(&entry);
        }
        self.all.remove(holder)
    }

    /// The others that may have the buffer of `holder`.
    pub fn aliases(&self, holder: Holder) -> Vec<Holder> {
        let Some((family, origins)) = self.standings.family(holder).zip(self.standings.origins(holder)) else {
            return Vec::new();
        };
        let from = |origin| (family, origin, Holder::new(0));
        let plain = self.plain.range(from(origins.first)..from(origins.last + 1));
        let candidates = plain.chain(self.merged.range(from(0)..from(origins.last + 1))).map(|&(.., other)| other);
        candidates.filter(|&other| other != holder && self.standings.may_share(holder, other)).collect()
    }

    fn entry(&self, holder: Holder) -> Option<Entry> {
        Some((self.standings.family(holder)?, self.standings.origins(holder)?.first, holder))
    }

    fn index_of(&mut self, holder: Holder) -> &mut BTreeSet<Entry> {
        if self.holders[holder].inputs.is_empty() { &mut self.plain } else { &mut self.merged }
    }
}
