//! Guesses the dimensions of a flat array from its offsets, and divides each offset into subscripts.
//!
//! ```text
//! a[(i - 1) * n + j], a[i * n + n - 1]    =>    strides (n, 1), subscripts [i - 1, j] and [i, n - 1]
//! ```
//!
//! The subscripts always add up to the offset. Whether different subscripts name different elements is for the guard to
//! test, so a wrong guess costs only speed.

use std::cmp::Reverse;

use loopwright_ir::gcd;

use super::terms::{ANY_LEVEL, Factor, Term, tidied};

/// A constant stride that no type declares is taken for a row if it is at least this many elements, and this many
/// times apart from the others.
const SHORTEST_ROW: i64 = 16;
const LEAST_RATIO: i64 = 4;

/// A stride: `size` times the factors.
#[derive(Clone, PartialEq, Eq)]
pub struct Dimension {
    pub factors: Vec<Factor>,
    pub size: i64,
    /// Whether it is the size of an array type, so that an index within that type stays there.
    is_declared: bool,
}

/// Outermost first. The last is the constant by which every offset is divisible.
pub struct Shape(pub Vec<Dimension>);

impl Shape {
    pub fn guess(offsets: &[&[Term]], grain: i64, guesses_constants: bool) -> Self {
        let terms = || offsets.iter().copied().flatten();
        let mut dimensions = vec![Dimension { factors: Vec::new(), size: grain, is_declared: true }];
        for term in terms().filter(|term| term.varying.is_some() && !term.factors.is_empty()) {
            match dimensions.iter_mut().find(|known| known.factors == term.factors) {
                Some(known) => known.size = gcd(known.size as u64, term.coefficient.unsigned_abs()) as i64,
                None => dimensions.push(Dimension {
                    factors: term.factors.clone(),
                    size: term.coefficient.abs(),
                    is_declared: false,
                }),
            }
        }
        for term in terms().filter(|term| term.factors.len() <= usize::from(term.varying.is_none())) {
            let dimension = Dimension { factors: Vec::new(), size: term.level, is_declared: true };
            if term.level > grain && term.level % grain == 0 && !dimensions.contains(&dimension) {
                dimensions.push(dimension);
            }
        }
        let mut rows: Vec<_> =
            offsets.iter().filter(|_| guesses_constants).flat_map(|offset| constant_rows(offset)).collect();
        rows.sort_unstable();
        for size in rows.into_iter().filter(|size| size / grain >= SHORTEST_ROW) {
            let is_near = |known: &Dimension| {
                known.factors.is_empty() && size.max(known.size) / size.min(known.size) < LEAST_RATIO
            };
            if !dimensions.iter().any(is_near) {
                dimensions.push(Dimension { factors: Vec::new(), size, is_declared: false });
            }
        }
        dimensions.sort_by_key(|dimension| Reverse((dimension.factors.len(), dimension.size)));
        Self(dimensions)
    }

    /// The last stride.
    pub fn grain(&self) -> i64 {
        self.0[self.0.len() - 1].size
    }

    /// Whether some dimension is a guess.
    pub fn is_guessed(&self) -> bool {
        self.0.iter().any(|dimension| !dimension.is_declared)
    }

    /// One sum for each dimension. The offset must be a multiple of the last stride.
    pub fn subscripts(&self, offset: &[Term]) -> Vec<Vec<Term>> {
        let mut rest = offset.to_vec();
        let mut subscripts = Vec::new();
        for (number, dimension) in self.0.iter().enumerate() {
            if number + 1 == self.0.len() {
                rest = tidied(rest.into_iter().map(|term| Term { level: dimension.size, ..term }).collect());
            }
            dimension.gather_stride(&mut rest);
            let counts_up = rest
                .iter()
                .any(|term| !term.is_constant() && term.coefficient > 0 && dimension.quotient(term, false).is_none());
            let mut subscript = Vec::new();
            for term in &mut rest {
                if let Some(quotient) = dimension.quotient(term, counts_up) {
                    term.coefficient -= quotient.coefficient * dimension.size;
                    subscript.push(quotient);
                }
            }
            rest.retain(|term| term.coefficient != 0);
            subscripts.push(tidied(subscript));
        }
        assert!(rest.is_empty(), "the last stride divides the offset");
        for inner in (1..subscripts.len()).rev() {
            self.borrow(&mut subscripts, inner);
        }
        subscripts
    }

    /// `[i + 1, -1 - j]` is `[i, n - 1 - j]`.
    fn borrow(&self, subscripts: &mut [Vec<Term>], inner: usize) {
        let (around, own) = (&self.0[inner - 1], &self.0[inner]);
        let stride = Term { factors: around.factors.clone(), ..Term::constant(around.size) };
        let Some(factors) = stride.other_factors(&own.factors).filter(|_| around.size % own.size == 0) else { return };
        let is_below =
            subscripts[inner].iter().all(|term| term.coefficient < 0 || term.is_constant() && term.coefficient == 1);
        let is_negative = is_below && subscripts[inner].iter().any(|term| term.coefficient < 0);
        let has_lent = subscripts[inner - 1].iter().any(|term| term.varying.is_none() && term.coefficient > 0);
        if is_negative && has_lent && !around.is_declared {
            let row = Term { factors, ..Term::constant(around.size / own.size) };
            for (dimension, term) in [(inner, row), (inner - 1, Term::constant(-1))] {
                subscripts[dimension] = tidied([&subscripts[dimension][..], &[term]].concat());
            }
        }
    }
}

impl Dimension {
    /// How many whole strides a term holds, if any.
    fn quotient(&self, term: &Term, inner_counts_up: bool) -> Option<Term> {
        let factors = term.other_factors(&self.factors)?;
        let coefficient = match term.varying {
            None if self.is_declared && term.level != ANY_LEVEL && term.level < self.size => 0,
            // In `100 * i + j + 99` the constant is one row less one element, and in `100 * i - j + 99` it is not.
            None if term.is_constant() && inner_counts_up => (term.coefficient + self.size / 4).div_euclid(self.size),
            None if factors.is_empty() && (term.coefficient > 0 || !self.factors.is_empty()) => {
                term.coefficient.div_euclid(self.size)
            }
            _ => term.coefficient / self.size,
        };
        (coefficient != 0).then_some(Term { varying: term.varying, factors, level: 1, coefficient })
    }

    /// Finds the stride `n + 2` in an offset that was written `k - n - 2`.
    fn gather_stride(&self, offset: &mut Vec<Term>) {
        let [Factor::Sum(parts)] = &self.factors[..] else { return };
        let Some(lead) = parts.iter().find(|part| !part.is_constant()) else { return };
        let Some(found) = offset.iter().find(|term| term.varying.is_none() && term.factors == lead.factors).cloned()
        else {
            return;
        };
        let times = found.coefficient / lead.coefficient;
        if times.wrapping_mul(lead.coefficient) == found.coefficient
            && times % self.size == 0
            && times.unsigned_abs() < 1 << 15
        {
            offset.extend(parts.iter().map(|part| Term { level: found.level, ..part.times(-times) }));
            offset.push(Term { factors: self.factors.clone(), coefficient: times, ..found });
            *offset = tidied(std::mem::take(offset));
        }
    }
}

/// The coefficients of all the counters in an offset but the fastest.
fn constant_rows(offset: &[Term]) -> Vec<i64> {
    let plain = offset.iter().filter(|term| term.varying.is_some() && term.factors.is_empty());
    let mut sizes: Vec<_> = plain.map(|term| term.coefficient.abs()).collect();
    let least = sizes.iter().copied().min();
    sizes.retain(|&size| Some(size) != least);
    sizes
}

/// Rewrites `i * (n + 1)` as `i * n + i` where `n` is a stride too: that is a diagonal.
pub fn find_diagonals(offsets: &mut [&mut Vec<Term>]) {
    let varying = offsets.iter().flat_map(|offset| offset.iter()).filter(|term| term.varying.is_some());
    let strides: Vec<_> = varying.map(|term| term.factors.clone()).filter(|factors| !factors.is_empty()).collect();
    for offset in offsets {
        let spread = |term: &Term| match &term.factors[..] {
            [Factor::Sum(parts)]
                if parts.iter().all(|part| {
                    part.is_constant() && part.coefficient.abs() == 1
                        || part.coefficient == 1 && strides.contains(&part.factors)
                }) =>
            {
                parts.iter().map(|part| Term { factors: Vec::new(), ..term.clone() }.times_term(part)).collect()
            }
            _ => vec![term.clone()],
        };
        **offset = tidied(offset.iter().flat_map(spread).collect());
    }
}
