//! Sets of the places where a memref's memory may come from.

use loopwright_ir::{Op, Value};
use smallvec::SmallVec;

/// A set with more origins than this forgets which they are. That bounds how often one can grow.
const MOST_LISTED: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// An operation of the same function that allocates, or a call that returns what its callee allocated.
    Allocation(Op),
    /// An argument of the function.
    Argument(Value),
    /// The definition of a global.
    Global(Op),
    /// Any argument or global, or an allocation that has escaped.
    Unknown,
}

#[derive(Clone, Default)]
pub(super) struct Origins {
    listed: SmallVec<[Origin; 2]>,
    is_crowded: bool,
    /// Whether one of them is anything but an allocation that never escapes.
    pub is_exposed: bool,
    /// Whether the offset may count from another address than that of the origin.
    pub is_rebased: bool,
}

impl Origins {
    pub fn one(origin: Origin, is_exposed: bool) -> Self {
        Self { listed: smallvec::smallvec![origin], is_exposed, ..Self::default() }
    }

    pub fn listed(&self) -> Option<&[Origin]> {
        (!self.is_crowded).then_some(&self.listed)
    }

    /// Returns whether the set grew.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let before = (self.listed.len(), self.is_crowded, self.is_exposed, self.is_rebased);
        self.is_exposed |= other.is_exposed;
        self.is_rebased |= other.is_rebased;
        for &origin in &other.listed {
            if !self.is_crowded && !self.listed.contains(&origin) {
                self.listed.push(origin);
            }
        }
        if other.is_crowded || self.listed.len() > MOST_LISTED {
            (self.listed, self.is_crowded) = (SmallVec::new(), true);
        }
        before != (self.listed.len(), self.is_crowded, self.is_exposed, self.is_rebased)
    }
}
