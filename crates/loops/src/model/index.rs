//! Integer functions of loop counters and parameters, over unbounded integers.

use std::ops::{Add, Mul, Neg, Sub};

use super::Condition;

/// A sum of multiples of atoms. Terms are sorted and none is zero, so equal sums compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Index {
    terms: Vec<(Atom, i128)>,
    constant: i128,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Parameter(usize),
    /// The counter of the enclosing loop at this depth.
    Counter(usize),
    /// A quotient rounded down. The divisor is greater than one.
    Floor(Index, i128),
    Min(Vec<Index>),
    Max(Vec<Index>),
    Select(Box<(Condition, Index, Index)>),
}

impl Index {
    pub fn counter(depth: usize) -> Self {
        Atom::Counter(depth).into()
    }

    pub fn terms(&self) -> &[(Atom, i128)] {
        &self.terms
    }

    pub fn offset(&self) -> i128 {
        self.constant
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn coefficient(&self, atom: &Atom) -> i128 {
        self.terms.iter().find(|(own, _)| own == atom).map_or(0, |&(_, coefficient)| coefficient)
    }

    /// The quotient by a positive divisor, rounded down.
    pub fn floor(&self, divisor: i128) -> Self {
        let (whole, rest): (Vec<_>, Vec<_>) = self.terms.iter().cloned().partition(|(_, by)| by % divisor == 0);
        let whole = Self { terms: whole.into_iter().map(|(atom, by)| (atom, by / divisor)).collect(), constant: 0 };
        if rest.is_empty() {
            return whole + self.constant.div_euclid(divisor);
        }
        // Each quotient has one spelling: `floor(x / d)` is `-1 - floor((-1 - x) / d)`.
        let rest = Self { terms: rest, constant: self.constant };
        if rest.terms[0].1 < 0 {
            whole - 1 - Atom::Floor(-rest - 1, divisor)
        } else {
            whole + Atom::Floor(rest, divisor)
        }
    }

    pub fn modulo(&self, divisor: i128) -> Self {
        self.clone() - self.floor(divisor) * divisor
    }

    /// How many values it takes, if it is a remainder such as `t % 2`, or one subtracted from a constant.
    pub fn period(&self) -> Option<i128> {
        self.terms.iter().find_map(|(atom, by)| match atom {
            Atom::Floor(dividend, divisor) if by.abs() == *divisor => {
                (self.clone() + dividend.modulo(*divisor) * by.signum()).as_constant().map(|_| *divisor)
            }
            _ => None,
        })
    }

    pub fn min_of(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::extreme(parts, false)
    }

    pub fn max_of(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::extreme(parts, true)
    }

    fn extreme(parts: impl IntoIterator<Item = Self>, is_max: bool) -> Self {
        let mut parts: Vec<Self> = parts.into_iter().flat_map(|part| part.alternatives(is_max)).collect();
        parts.sort();
        if is_max {
            parts.reverse();
        }
        parts.dedup_by(|later, earlier| later.terms == earlier.terms);
        match parts.len() {
            1 => parts.remove(0),
            _ if is_max => Atom::Max(parts).into(),
            _ => Atom::Min(parts).into(),
        }
    }

    /// Functions whose maximum, or else minimum, this one is: `min(a, b) + 1` is the minimum of `a + 1` and `b + 1`.
    pub(super) fn alternatives(self, is_max: bool) -> Vec<Self> {
        let mut splits = self.terms.iter().filter_map(|(atom, by)| Some((atom, *by, atom.choices(*by, is_max)?)));
        // Splitting several would multiply their numbers.
        let (Some((atom, by, parts)), None) = (splits.next(), splits.next()) else { return vec![self] };
        let rest = self.clone() - Self::from(atom.clone()) * by;
        parts.iter().flat_map(|part| (rest.clone() + part.clone() * by).alternatives(is_max)).collect()
    }

    /// A simpler function that is at least this one, or else at most: a minimum is at most any one of its parts.
    pub fn loosened(&self, upwards: bool) -> Self {
        self.terms.iter().fold(self.constant.into(), |sum: Self, (atom, by)| match atom.choices(*by, !upwards) {
            Some(parts) => {
                sum + (parts.iter().min_by_key(|part| part.size()).expect("it has parts").clone() * *by)
                    .loosened(upwards)
            }
            None => sum + Self::from(atom.clone()) * *by,
        })
    }

    /// The number of atoms, at any depth.
    pub fn size(&self) -> usize {
        let mut atoms = 0;
        self.for_each_atom(&mut |_| atoms += 1);
        atoms
    }

    /// Rebuilds the function with each counter and parameter replaced.
    pub fn substitute(&self, leaf: &impl Fn(&Atom) -> Self) -> Self {
        let all = |parts: &[Self]| parts.iter().map(|part| part.substitute(leaf)).collect::<Vec<_>>();
        self.terms.iter().fold(self.constant.into(), |sum: Self, (atom, by)| {
            let value = match atom {
                Atom::Counter(_) | Atom::Parameter(_) => leaf(atom),
                Atom::Floor(dividend, divisor) => dividend.substitute(leaf).floor(*divisor),
                Atom::Min(parts) => Self::min_of(all(parts)),
                Atom::Max(parts) => Self::max_of(all(parts)),
                Atom::Select(parts) => {
                    let condition = parts.0.map(&|index| index.substitute(leaf));
                    Atom::Select(Box::new((condition, parts.1.substitute(leaf), parts.2.substitute(leaf)))).into()
                }
            };
            sum + value * *by
        })
    }

    /// The function at the given values of the counters.
    pub fn at(&self, counters: &[Self]) -> Self {
        self.substitute(&|atom| {
            if let Atom::Counter(depth) = atom { counters[*depth].clone() } else { atom.clone().into() }
        })
    }

    /// Visits every atom, at any depth.
    pub fn for_each_atom(&self, visit: &mut impl FnMut(&Atom)) {
        for (atom, _) in &self.terms {
            visit(atom);
            atom.operands().iter().for_each(|operand| operand.for_each_atom(visit));
        }
    }

    pub fn uses_counter(&self, depth: usize) -> bool {
        let mut found = false;
        self.for_each_atom(&mut |atom| found |= *atom == Atom::Counter(depth));
        found
    }

    /// The least and greatest value, as functions of the parameters, when each counter stays within its range.
    pub fn range(&self, counters: &[Range]) -> Range {
        let start = Range { first: self.constant.into(), last: self.constant.into() };
        self.terms.iter().fold(start, |sum, (atom, by)| {
            let ends = |parts: &[&Self]| -> (Vec<_>, Vec<_>) {
                parts.iter().map(|part| part.range(counters)).map(|range| (range.first, range.last)).unzip()
            };
            let (firsts, lasts) = ends(&atom.operands());
            let (first, last) = match atom {
                Atom::Parameter(_) => (atom.clone().into(), atom.clone().into()),
                Atom::Counter(depth) => (counters[*depth].first.clone(), counters[*depth].last.clone()),
                Atom::Floor(_, divisor) => (firsts[0].floor(*divisor), lasts[0].floor(*divisor)),
                Atom::Min(_) => (Self::min_of(firsts), Self::min_of(lasts)),
                Atom::Max(_) => (Self::max_of(firsts), Self::max_of(lasts)),
                // The operands of the condition follow the two sides.
                Atom::Select(_) => (Self::min_of(firsts[..2].to_vec()), Self::max_of(lasts[..2].to_vec())),
            };
            let (first, last) = if *by > 0 { (first, last) } else { (last, first) };
            Range { first: sum.first + first * *by, last: sum.last + last * *by }
        })
    }

    /// A bound on the absolute value of the function and of all its partial sums, given one for each leaf.
    pub fn magnitude(&self, leaf: &impl Fn(&Atom) -> u128) -> u128 {
        self.terms.iter().fold(self.constant.unsigned_abs(), |sum, (atom, by)| {
            let size = match atom {
                Atom::Counter(_) | Atom::Parameter(_) => leaf(atom),
                _ => atom.operands().iter().map(|operand| operand.magnitude(leaf)).max().unwrap_or(0),
            };
            sum.saturating_add(size.max(1).saturating_mul(by.unsigned_abs()))
        })
    }
}

impl Atom {
    /// Its parts, if `by` times it is the maximum of theirs, or else the minimum.
    fn choices(&self, by: i128, is_max: bool) -> Option<&[Index]> {
        match self {
            Self::Max(parts) if (by > 0) == is_max => Some(parts),
            Self::Min(parts) if (by < 0) == is_max => Some(parts),
            _ => None,
        }
    }
    fn operands(&self) -> Vec<&Index> {
        match self {
            Self::Counter(_) | Self::Parameter(_) => Vec::new(),
            Self::Floor(dividend, _) => vec![dividend],
            Self::Min(parts) | Self::Max(parts) => parts.iter().collect(),
            Self::Select(parts) => [&parts.1, &parts.2].into_iter().chain(parts.0.operands()).collect(),
        }
    }
}

/// The integers from `first` to `last`, both included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    pub first: Index,
    pub last: Index,
}

impl Range {
    pub fn of_length(first: Index, length: i128) -> Self {
        Self { last: first.clone() + (length - 1), first }
    }

    /// The numbers of the tiles that cover it, where tile zero starts at zero.
    pub fn tiles(&self, size: i128) -> Self {
        Self { first: self.first.floor(size), last: self.last.floor(size) }
    }

    /// Not positive if the range is empty.
    pub fn count(&self) -> Index {
        self.last.clone() - self.first.clone() + 1
    }
}

impl From<i128> for Index {
    fn from(constant: i128) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<Atom> for Index {
    fn from(atom: Atom) -> Self {
        Self { terms: vec![(atom, 1)], constant: 0 }
    }
}

impl<T: Into<Index>> Add<T> for Index {
    type Output = Self;
    fn add(mut self, other: T) -> Self {
        let other = other.into();
        for (atom, by) in other.terms {
            match self.terms.binary_search_by(|(own, _)| own.cmp(&atom)) {
                Ok(position) => self.terms[position].1 += by,
                Err(position) => self.terms.insert(position, (atom, by)),
            }
        }
        self.terms.retain(|&(_, by)| by != 0);
        Self { terms: self.terms, constant: self.constant + other.constant }
    }
}

impl<T: Into<Index>> Sub<T> for Index {
    type Output = Self;
    fn sub(self, other: T) -> Self {
        self.add(other.into().neg())
    }
}

impl Mul<i128> for Index {
    type Output = Self;
    fn mul(self, factor: i128) -> Self {
        let terms = self.terms.into_iter().filter(|_| factor != 0).map(|(atom, by)| (atom, by * factor)).collect();
        Self { terms, constant: self.constant * factor }
    }
}

impl Neg for Index {
    type Output = Self;
    fn neg(self) -> Self {
        self.mul(-1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn i() -> Index {
        Index::counter(0)
    }

    fn n() -> Index {
        Atom::Parameter(0).into()
    }

    #[test]
    fn quotients_and_remainders_round_down() {
        for value in -9_i128..9 {
            let at = |index: Index| index.at(&[value.into()]).as_constant();
            assert_eq!(at((i() * 3 - 1).floor(4)), Some((3 * value - 1).div_euclid(4)));
            assert_eq!(at((i() * 8 - 5).floor(4)), Some((8 * value - 5).div_euclid(4)));
            assert_eq!(at((-i() + 2).floor(3)), Some((2 - value).div_euclid(3)));
            assert_eq!(at((i() + 2).modulo(3)), Some((value + 2).rem_euclid(3)));
        }
    }

    #[test]
    fn a_range_follows_the_signs_of_the_coefficients() {
        let range = (n() - i() * 2).range(&[Range { first: 1.into(), last: n() }]);
        assert_eq!(range, Range { first: -n(), last: n() - 2 });
    }
}
