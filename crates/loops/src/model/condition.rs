//! Conditions on loop counters and parameters.

use super::{Atom, Index};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Condition {
    NonNegative(Index),
    Zero(Index),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub const TRUE: Self = Self::All(Vec::new());
    pub const FALSE: Self = Self::Any(Vec::new());

    /// `low <= high`. A maximum below or a minimum above becomes a conjunction, which keeps isl's sets convex.
    pub fn at_most(low: Index, high: Index) -> Self {
        Self::all((high - low).alternatives(false).into_iter().map(|margin| match margin.as_constant() {
            Some(0..) => Self::TRUE,
            Some(_) => Self::FALSE,
            None => Self::NonNegative(margin),
        }))
    }

    pub fn less(low: Index, high: Index) -> Self {
        Self::at_most(low + 1, high)
    }

    pub fn equal(left: Index, right: Index) -> Self {
        Self::Zero(left - right)
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| if let Self::All(inner) = part { inner } else { vec![part] });
        Self::join(flat.collect(), Self::FALSE, Self::All)
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| if let Self::Any(inner) = part { inner } else { vec![part] });
        Self::join(flat.collect(), Self::TRUE, Self::Any)
    }

    fn join(mut parts: Vec<Self>, absorbing: Self, join: fn(Vec<Self>) -> Self) -> Self {
        parts.sort();
        parts.dedup();
        match parts.len() {
            _ if parts.contains(&absorbing) => absorbing,
            1 => parts.remove(0),
            _ => join(parts),
        }
    }

    pub fn and(&self, other: &Self) -> Self {
        Self::all([self.clone(), other.clone()])
    }

    pub fn negated(&self) -> Self {
        let negative = |index: Index| Self::less(index, 0.into());
        match self {
            Self::NonNegative(index) => negative(index.clone()),
            Self::Zero(index) => Self::any([negative(index.clone()), negative(-index.clone())]),
            Self::All(parts) => Self::any(parts.iter().map(Self::negated)),
            Self::Any(parts) => Self::all(parts.iter().map(Self::negated)),
        }
    }

    pub fn map(&self, change: &impl Fn(&Index) -> Index) -> Self {
        match self {
            Self::NonNegative(index) => Self::NonNegative(change(index)),
            Self::Zero(index) => Self::Zero(change(index)),
            Self::All(parts) => Self::all(parts.iter().map(|part| part.map(change))),
            Self::Any(parts) => Self::any(parts.iter().map(|part| part.map(change))),
        }
    }

    /// Whether it has no alternatives, quotients or extremes. What holds at two points then holds between them.
    pub fn is_linear(&self) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(Self::is_linear),
            Self::Any(_) => false,
            Self::NonNegative(index) | Self::Zero(index) => {
                index.terms().iter().all(|(atom, _)| matches!(atom, Atom::Counter(_) | Atom::Parameter(_)))
            }
        }
    }

    /// The functions that are compared with zero.
    pub fn operands(&self) -> Vec<&Index> {
        match self {
            Self::NonNegative(index) | Self::Zero(index) => vec![index],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::operands).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_that_is_a_minimum_becomes_a_conjunction() {
        let (i, n) = (|| Index::counter(0), || Index::counter(1));
        let expected = Condition::all([Condition::less(i(), n()), Condition::less(i(), 8.into())]);
        assert_eq!(Condition::less(i(), Index::min_of([n(), 8.into(), 9.into()])), expected);
    }
}
