//! Brings an affine expression into a canonical form: a sum of terms with constant coefficients.
//!
//! The dimensions come first, then the symbols, then the divisions and products in order of appearance, and last the
//! constant. As in MLIR, the operand of a division is taken not to overflow, so `(d0 * 4) floordiv 4` is `d0`.

use rustc_hash::FxHashMap;

use super::{AffineBinary, AffineExpr, gcd};

/// A sum with more terms is left as written, because its tree would be too deep once it is rebuilt as a chain.
const MAX_TERMS: usize = 256;

/// What is known of the values that an expression takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownValues {
    pub min: Option<i64>,
    pub max: Option<i64>,
    /// Every value is a multiple of this positive number.
    pub divisor: i64,
}

impl KnownValues {
    pub const ANY: Self = Self { min: None, max: None, divisor: 1 };

    fn between(min: Option<i64>, max: Option<i64>) -> Self {
        Self { min, max, divisor: 1 }
    }
}

impl AffineExpr {
    /// The canonical form, or the expression itself if a coefficient would overflow.
    #[must_use]
    pub fn simplified(&self) -> Self {
        self.simplified_given(&|_| KnownValues::ANY)
    }

    /// Like [`Self::simplified`], but also removes the divisions that what is `known` of each input decides.
    #[must_use]
    pub fn simplified_given(&self, known: &dyn Fn(&Self) -> KnownValues) -> Self {
        Simplifier { known }.flatten(self).map_or_else(|| self.clone(), |sum| sum.to_expression())
    }

    /// What follows for this expression from what is `known` of each dimension and symbol.
    pub fn known_values(&self, known: &dyn Fn(&Self) -> KnownValues) -> KnownValues {
        let (operator, lhs, rhs) = match self {
            &Self::Constant(value) => {
                let divisor = value.checked_abs().filter(|&size| size > 0).unwrap_or(1 << 62);
                return KnownValues { min: Some(value), max: Some(value), divisor };
            }
            Self::Dim(_) | Self::Symbol(_) => return known(self),
            Self::Binary(operator, parts) => (*operator, parts.0.known_values(known), &parts.1),
        };
        match (operator, rhs.as_constant()) {
            (AffineBinary::Add, _) => {
                let rhs = rhs.known_values(known);
                let add = |a: Option<i64>, b: Option<i64>| a?.checked_add(b?);
                KnownValues {
                    min: add(lhs.min, rhs.min),
                    max: add(lhs.max, rhs.max),
                    divisor: signed_gcd(lhs.divisor, rhs.divisor),
                }
            }
            (AffineBinary::Mul, Some(factor)) => {
                let [low, high] = [lhs.min, lhs.max].map(|end| end?.checked_mul(factor));
                let (min, max) = if factor < 0 { (high, low) } else { (low, high) };
                let divisor = lhs.divisor.checked_mul(factor).and_then(i64::checked_abs).filter(|&size| size > 0);
                KnownValues { min, max, divisor: divisor.unwrap_or(1) }
            }
            (AffineBinary::Mod, Some(modulus @ 1..)) => KnownValues::between(Some(0), Some(modulus - 1)),
            (AffineBinary::FloorDiv | AffineBinary::CeilDiv, Some(divisor)) => {
                let [min, max] = [lhs.min, lhs.max].map(|end| operator.evaluate(end?, divisor));
                KnownValues::between(min, max)
            }
            _ => KnownValues::ANY,
        }
    }

    /// Whether each product has a symbolic factor and each division a symbolic divisor, as the text form demands.
    pub fn is_affine(&self) -> bool {
        /// Whether a dimension appears, or `None` if the expression is not affine.
        fn has_dimension(expression: &AffineExpr) -> Option<bool> {
            let AffineExpr::Binary(operator, parts) = expression else { return Some(!expression.is_symbolic()) };
            let (lhs, rhs) = (has_dimension(&parts.0)?, has_dimension(&parts.1)?);
            (!rhs || *operator == AffineBinary::Add || *operator == AffineBinary::Mul && !lhs).then_some(lhs || rhs)
        }
        has_dimension(self).is_some()
    }

    /// How many constants, dimensions and symbols appear.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.for_each_leaf(&mut |_| size += 1);
        size
    }
}

/// `constant + atom * coefficient + ...`. An atom is an input, a division, or a product of two that are not constant.
#[derive(Clone, Default)]
struct Sum {
    terms: Vec<(AffineExpr, i64)>,
    constant: i64,
}

impl Sum {
    fn atom(atom: AffineExpr) -> Self {
        Self { terms: vec![(atom, 1)], constant: 0 }
    }

    fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Appends the terms of `other * factor`, without merging them.
    fn add(&mut self, other: &Self, factor: i64) -> Option<()> {
        self.constant = self.constant.checked_add(other.constant.checked_mul(factor)?)?;
        for (atom, coefficient) in &other.terms {
            self.terms.push((atom.clone(), coefficient.checked_mul(factor)?));
        }
        Some(())
    }

    /// Gives each atom one term, drops those that cancel, and sorts the rest.
    fn merged(self) -> Option<Self> {
        let mut positions = FxHashMap::default();
        let mut terms: Vec<(AffineExpr, i64)> = Vec::new();
        for (atom, coefficient) in &self.terms {
            let position = *positions.entry(atom).or_insert(terms.len());
            match terms.get_mut(position) {
                Some((_, total)) => *total = total.checked_add(*coefficient)?,
                None => terms.push((atom.clone(), *coefficient)),
            }
        }
        terms.retain(|&(_, coefficient)| coefficient != 0);
        terms.sort_by_key(|(atom, _)| match *atom {
            AffineExpr::Dim(position) => (0, position),
            AffineExpr::Symbol(position) => (1, position),
            _ => (2, 0),
        });
        (terms.len() <= MAX_TERMS).then_some(Self { terms, constant: self.constant })
    }

    /// The terms that are `chosen`, and the others. The constant is offered as a multiple of the atom `1`.
    fn partition(self, chosen: impl Fn(&AffineExpr, i64) -> bool) -> (Self, Self) {
        let (terms, others) = self.terms.into_iter().partition(|(atom, coefficient)| chosen(atom, *coefficient));
        let constant = if chosen(&1.into(), self.constant) { self.constant } else { 0 };
        (Self { terms, constant }, Self { terms: others, constant: self.constant - constant })
    }

    /// Divides every coefficient by `factor`, which divides them all.
    fn divided(mut self, factor: i64) -> Self {
        self.terms.iter_mut().for_each(|(_, coefficient)| *coefficient /= factor);
        self.constant /= factor;
        self
    }

    fn to_expression(&self) -> AffineExpr {
        let terms = self.terms.iter().map(|(atom, coefficient)| atom.clone() * *coefficient);
        terms.reduce(|sum, term| sum + term).unwrap_or(0.into()) + self.constant
    }
}

struct Simplifier<'a> {
    known: &'a dyn Fn(&AffineExpr) -> KnownValues,
}

impl Simplifier<'_> {
    fn flatten(&self, expression: &AffineExpr) -> Option<Sum> {
        let mut sum = Sum::default();
        self.accumulate(&mut sum, expression, 1)?;
        let mut sum = sum.merged()?;
        while let Some(shorter) = self.recombine(&sum) {
            sum = shorter;
        }
        Some(sum)
    }

    /// Adds `expression * factor` to `sum`.
    fn accumulate(&self, sum: &mut Sum, expression: &AffineExpr, factor: i64) -> Option<()> {
        let addend = match expression {
            &AffineExpr::Constant(constant) => Sum { terms: Vec::new(), constant },
            AffineExpr::Dim(_) | AffineExpr::Symbol(_) => Sum::atom(expression.clone()),
            AffineExpr::Binary(AffineBinary::Add, parts) => {
                self.accumulate(sum, &parts.0, factor)?;
                return self.accumulate(sum, &parts.1, factor);
            }
            AffineExpr::Binary(operator, parts) => {
                let (lhs, rhs) = (self.flatten(&parts.0)?, self.flatten(&parts.1)?);
                match (*operator, lhs.as_constant(), rhs.as_constant()) {
                    (AffineBinary::Mul, _, Some(constant)) => return sum.add(&lhs, factor.checked_mul(constant)?),
                    (AffineBinary::Mul, Some(constant), _) => return sum.add(&rhs, factor.checked_mul(constant)?),
                    (_, _, Some(divisor @ 1..)) => self.divide(*operator, lhs, divisor)?,
                    (AffineBinary::Mul, ..) => Sum::atom(product(lhs.to_expression(), rhs.to_expression())),
                    _ => self.divide_by_symbols(*operator, lhs, rhs.to_expression())?,
                }
            }
        };
        sum.add(&addend, factor)
    }

    /// `(divisor * whole + rest) floordiv divisor` is `whole + rest floordiv divisor`, and likewise for the others.
    fn divide(&self, operator: AffineBinary, dividend: Sum, divisor: i64) -> Option<Sum> {
        let (whole, rest) = dividend.partition(|_, coefficient| coefficient % divisor == 0);
        let mut result = if operator == AffineBinary::Mod { Sum::default() } else { whole.divided(divisor) };
        result.add(&self.divide_rest(operator, rest, divisor)?, 1)?;
        Some(result)
    }

    /// Like [`Self::divide`], for a divisor that is no positive constant but may be a factor of some terms.
    fn divide_by_symbols(&self, operator: AffineBinary, dividend: Sum, divisor: AffineExpr) -> Option<Sum> {
        let (mut result, mut rest) = (Sum::default(), Sum { terms: Vec::new(), constant: dividend.constant });
        for (atom, coefficient) in dividend.terms {
            match cofactor(&atom, &divisor) {
                Some(_) if operator == AffineBinary::Mod => {}
                Some(quotient) => result.add(&Self::terms_of(&quotient)?, coefficient)?,
                None => rest.terms.push((atom, coefficient)),
            }
        }
        // A division by zero stays, so that it is still reported.
        if rest.as_constant() != Some(0) || divisor.as_constant().is_some() {
            result.terms.push((AffineExpr::verbatim(operator, rest.to_expression(), divisor), 1));
        }
        Some(result)
    }

    /// Divides a sum in which `divisor` divides no coefficient.
    fn divide_rest(&self, operator: AffineBinary, dividend: Sum, divisor: i64) -> Option<Sum> {
        use AffineBinary::{FloorDiv, Mod};
        let (multiple, mut rest) = dividend.clone().partition(|atom, coefficient| {
            (atom.clone() * coefficient).known_values(self.known).divisor % divisor == 0
        });
        let range = rest.to_expression().known_values(self.known);
        let [low, high] =
            [range.min, range.max].map(|end| if operator == Mod { FloorDiv } else { operator }.evaluate(end?, divisor));
        let quotient = low.filter(|_| low == high);
        match (operator, quotient) {
            (Mod, Some(quotient)) => {
                rest.constant = rest.constant.checked_sub(quotient.checked_mul(divisor)?)?;
                Some(rest)
            }
            (Mod, None) => self.division(Mod, rest, divisor),
            (_, Some(constant)) if multiple.terms.is_empty() => Some(Sum { terms: Vec::new(), constant }),
            (_, Some(quotient)) => {
                let mut sum = self.division(operator, multiple, divisor)?;
                sum.constant = sum.constant.checked_add(quotient)?;
                Some(sum)
            }
            (_, None) => self.division(operator, dividend, divisor),
        }
    }

    /// The atom for a division that must stay, in its lowest terms.
    fn division(&self, operator: AffineBinary, dividend: Sum, divisor: i64) -> Option<Sum> {
        let coefficients = dividend.terms.iter().map(|&(_, coefficient)| coefficient).chain([dividend.constant]);
        let common = coefficients.fold(divisor, signed_gcd);
        if common > 1 {
            let mut sum = Sum::default();
            let reduced = self.divide(operator, dividend.divided(common), divisor / common)?;
            sum.add(&reduced, if operator == AffineBinary::Mod { common } else { 1 })?;
            return Some(sum);
        }
        let dividend = dividend.to_expression();
        match as_division(&dividend, operator) {
            Some((inner, modulus)) if operator == AffineBinary::Mod && modulus % divisor == 0 => {
                self.divide(operator, self.flatten(inner)?, divisor)
            }
            Some((inner, first)) if operator != AffineBinary::Mod && first.checked_mul(divisor).is_some() => {
                self.divide(operator, self.flatten(inner)?, first * divisor)
            }
            _ => Some(Sum::atom(AffineExpr::verbatim(operator, dividend, divisor.into()))),
        }
    }

    /// Trades a term `(x floordiv c) * c` for `x - x mod c`, if that leaves fewer terms.
    fn recombine(&self, sum: &Sum) -> Option<Sum> {
        sum.terms.iter().enumerate().find_map(|(position, (atom, coefficient))| {
            let (dividend, divisor) = as_division(atom, AffineBinary::FloorDiv)?;
            let factor = (coefficient % divisor == 0 && sum.terms.len() > 1).then_some(coefficient / divisor)?;
            let dividend = Self::terms_of(dividend)?;
            let remainder = self.divide(AffineBinary::Mod, dividend.clone(), divisor)?;
            let mut traded = sum.clone();
            traded.terms.remove(position);
            traded.add(&dividend, factor)?;
            traded.add(&remainder, factor.checked_neg()?)?;
            let traded = traded.merged()?;
            (traded.to_expression().size() < sum.to_expression().size()).then_some(traded)
        })
    }

    /// Takes apart what [`Sum::to_expression`] made, without looking into the atoms again.
    fn terms_of(mut expression: &AffineExpr) -> Option<Sum> {
        let mut sum = Sum::default();
        loop {
            let (before, term) = match expression {
                AffineExpr::Binary(AffineBinary::Add, parts) => (Some(&parts.0), &parts.1),
                _ => (None, expression),
            };
            match term {
                &AffineExpr::Constant(constant) => sum.constant = constant,
                AffineExpr::Binary(AffineBinary::Mul, parts) if parts.1.as_constant().is_some() => {
                    sum.terms.push((parts.0.clone(), parts.1.as_constant()?));
                }
                _ => sum.terms.push((term.clone(), 1)),
            }
            let Some(before) = before else { break };
            expression = before;
        }
        sum.terms.reverse();
        Some(sum)
    }
}

/// The dividend and the positive constant divisor of `expression`, if it is a division by `operator`.
fn as_division(expression: &AffineExpr, operator: AffineBinary) -> Option<(&AffineExpr, i64)> {
    let AffineExpr::Binary(actual, parts) = expression else { return None };
    Some((&parts.0, parts.1.as_constant().filter(|&divisor| *actual == operator && divisor > 0)?))
}

/// A product of two that are not constant, with its symbolic factor on the right.
fn product(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr {
    let (lhs, rhs) = if lhs.is_symbolic() && !rhs.is_symbolic() { (rhs, lhs) } else { (lhs, rhs) };
    AffineExpr::verbatim(AffineBinary::Mul, lhs, rhs)
}

/// What `factor` is multiplied by to give `atom`, if that is plain to see.
fn cofactor(atom: &AffineExpr, factor: &AffineExpr) -> Option<AffineExpr> {
    match atom {
        _ if atom == factor => Some(1.into()),
        AffineExpr::Binary(AffineBinary::Mul, parts) if parts.1 == *factor => Some(parts.0.clone()),
        AffineExpr::Binary(AffineBinary::Mul, parts) if parts.0 == *factor => Some(parts.1.clone()),
        _ => None,
    }
}

/// The greatest common divisor of a positive number and any other.
fn signed_gcd(positive: i64, other: i64) -> i64 {
    gcd(positive.unsigned_abs(), other.unsigned_abs()) as i64
}

#[cfg(test)]
mod tests {
    use super::AffineBinary::{Add, CeilDiv, FloorDiv, Mod, Mul};
    use super::AffineExpr::{Dim, Symbol};
    use super::*;

    fn divide(operator: AffineBinary, dividend: AffineExpr, divisor: i64) -> AffineExpr {
        AffineExpr::verbatim(operator, dividend, divisor.into())
    }

    #[test]
    fn finds_the_canonical_form() {
        let cases = [
            (Symbol(0) + 3 + Dim(1) - Dim(0) + Dim(0) * 3 - 1, Dim(0) * 2 + Dim(1) + Symbol(0) + 2),
            (divide(FloorDiv, Dim(0) * 8 + Dim(1), 4), Dim(0) * 2 + divide(FloorDiv, Dim(1), 4)),
            (divide(Mod, Dim(0) * 8 + Dim(1) + 4, 4), divide(Mod, Dim(1), 4)),
            (divide(CeilDiv, Dim(0) * 2, 6), divide(CeilDiv, Dim(0), 3)),
            (divide(FloorDiv, divide(FloorDiv, Dim(0), 2), 3), divide(FloorDiv, Dim(0), 6)),
            (divide(FloorDiv, divide(Mod, Dim(0), 4), 4), 0.into()),
            (divide(FloorDiv, Dim(0), 4) * 4 + divide(Mod, Dim(0), 4), Dim(0)),
            (Dim(0) - divide(FloorDiv, Dim(0), 4) * 4, divide(Mod, Dim(0), 4)),
            (AffineExpr::verbatim(CeilDiv, Dim(0) * Symbol(0) + Symbol(0), Symbol(0)), Dim(0) + 1),
            (divide(FloorDiv, Dim(0), 0), divide(FloorDiv, Dim(0), 0)),
            (Dim(0) * i64::MAX + Dim(0), Dim(0) * i64::MAX + Dim(0)),
        ];
        for (written, canonical) in cases {
            assert_eq!(written.simplified(), canonical);
        }
    }

    fn random_expression(next: &mut impl FnMut(u64) -> i64, depth: u32) -> AffineExpr {
        let operator = match next(if depth == 0 { 4 } else { 16 }) {
            0 => return (next(17) - 8).into(),
            leaf @ 1..=3 => return [Dim(0), Dim(1), Symbol(0)][leaf as usize - 1].clone(),
            4..=8 => Add,
            other => [Mul, Mul, Mul, Mod, FloorDiv, FloorDiv, CeilDiv][other as usize - 9],
        };
        let rhs = match operator {
            Add => random_expression(next, depth - 1),
            _ if next(5) == 0 => Symbol(0),
            Mul => (next(17) - 8).into(),
            _ => (next(8) + 1).into(),
        };
        AffineExpr::verbatim(operator, random_expression(next, depth - 1), rhs)
    }

    #[test]
    fn keeps_the_values_of_random_expressions() {
        let mut state = 1_u64;
        let mut next = |limit: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            ((state >> 33) % limit) as i64
        };
        let known = |input: &AffineExpr| match input {
            Dim(0) => KnownValues { min: Some(-8), max: None, divisor: 4 },
            Dim(1) => KnownValues::between(Some(0), Some(3)),
            _ => KnownValues::ANY,
        };
        for _ in 0..5000 {
            let written = random_expression(&mut next, 5);
            let (simplified, range) = (written.simplified_given(&known), written.known_values(&known));
            for _ in 0..8 {
                let (dims, symbols) = ([next(20) * 4 - 8, next(4)], [next(9) + 1]);
                let value = written.evaluate(&dims, &symbols).unwrap();
                assert_eq!(simplified.evaluate(&dims, &symbols), Some(value), "{written:?} at {dims:?} {symbols:?}");
                assert!(range.min.is_none_or(|min| min <= value) && range.max.is_none_or(|max| value <= max));
                assert_eq!(value % range.divisor, 0, "{written:?}");
            }
        }
    }
}
