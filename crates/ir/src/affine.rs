//! Affine expressions, maps and integer sets.

mod simplify;

pub use simplify::KnownValues;

use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    Constant(i64),
    Dim(u32),
    Symbol(u32),
    Binary(AffineBinary, Arc<(AffineExpr, AffineExpr)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineBinary {
    Add,
    Mul,
    Mod,
    FloorDiv,
    CeilDiv,
}

impl AffineBinary {
    pub fn spelling(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Mul => "*",
            Self::Mod => "mod",
            Self::FloorDiv => "floordiv",
            Self::CeilDiv => "ceildiv",
        }
    }

    /// Sums and products wrap. A division has no value unless its divisor is positive.
    pub fn evaluate(self, lhs: i64, rhs: i64) -> Option<i64> {
        match self {
            Self::Add => Some(lhs.wrapping_add(rhs)),
            Self::Mul => Some(lhs.wrapping_mul(rhs)),
            _ if rhs <= 0 => None,
            Self::Mod => Some(lhs.rem_euclid(rhs)),
            Self::FloorDiv => Some(lhs.div_euclid(rhs)),
            Self::CeilDiv => Some(lhs.div_euclid(rhs) + i64::from(lhs.rem_euclid(rhs) != 0)),
        }
    }
}

impl AffineExpr {
    /// Joins two expressions as written.
    pub fn verbatim(operator: AffineBinary, lhs: Self, rhs: Self) -> Self {
        Self::Binary(operator, Arc::new((lhs, rhs)))
    }

    /// Joins two expressions, folding constants and identities and keeping a constant on the right.
    pub fn binary(operator: AffineBinary, lhs: Self, rhs: Self) -> Self {
        use AffineBinary::{Add, CeilDiv, FloorDiv, Mod, Mul};
        match (operator, lhs.as_constant(), rhs.as_constant()) {
            (_, Some(a), Some(b)) => {
                operator.evaluate(a, b).map_or_else(|| Self::verbatim(operator, lhs, rhs), Self::Constant)
            }
            (Add | Mul, Some(_), None) => Self::binary(operator, rhs, lhs),
            (Add, _, Some(0)) | (Mul | FloorDiv | CeilDiv, _, Some(1)) => lhs,
            (Mul, _, Some(0)) | (Mod, _, Some(1)) => Self::Constant(0),
            (Add | Mul, _, Some(_)) => match &lhs {
                Self::Binary(inner, parts) if *inner == operator && parts.1.as_constant().is_some() => {
                    Self::binary(operator, parts.0.clone(), Self::binary(operator, parts.1.clone(), rhs))
                }
                _ => Self::verbatim(operator, lhs, rhs),
            },
            _ => Self::verbatim(operator, lhs, rhs),
        }
    }

    pub fn as_constant(&self) -> Option<i64> {
        if let Self::Constant(value) = self { Some(*value) } else { None }
    }

    /// Whether no dimension appears.
    pub fn is_symbolic(&self) -> bool {
        match self {
            Self::Constant(_) | Self::Symbol(_) => true,
            Self::Dim(_) => false,
            Self::Binary(_, parts) => parts.0.is_symbolic() && parts.1.is_symbolic(),
        }
    }

    /// Visits every constant, dimension and symbol from left to right.
    pub fn for_each_leaf(&self, visit: &mut impl FnMut(&Self)) {
        if let Self::Binary(_, parts) = self {
            parts.0.for_each_leaf(visit);
            parts.1.for_each_leaf(visit);
        } else {
            visit(self);
        }
    }

    /// Replaces each dimension and symbol by the expression at its position.
    #[must_use]
    pub fn substitute(&self, dims: &[Self], symbols: &[Self]) -> Self {
        match self {
            Self::Constant(_) => self.clone(),
            Self::Dim(position) => dims[*position as usize].clone(),
            Self::Symbol(position) => symbols[*position as usize].clone(),
            Self::Binary(operator, parts) => {
                Self::binary(*operator, parts.0.substitute(dims, symbols), parts.1.substitute(dims, symbols))
            }
        }
    }

    /// The value at a point, or `None` if a divisor is not positive there.
    pub fn evaluate(&self, dims: &[i64], symbols: &[i64]) -> Option<i64> {
        match self {
            Self::Constant(value) => Some(*value),
            Self::Dim(position) => Some(dims[*position as usize]),
            Self::Symbol(position) => Some(symbols[*position as usize]),
            Self::Binary(operator, parts) => {
                operator.evaluate(parts.0.evaluate(dims, symbols)?, parts.1.evaluate(dims, symbols)?)
            }
        }
    }
}

/// The greatest common divisor.
pub fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

impl From<i64> for AffineExpr {
    fn from(value: i64) -> Self {
        Self::Constant(value)
    }
}

impl<T: Into<AffineExpr>> Add<T> for AffineExpr {
    type Output = Self;
    fn add(self, rhs: T) -> Self {
        Self::binary(AffineBinary::Add, self, rhs.into())
    }
}

impl<T: Into<AffineExpr>> Mul<T> for AffineExpr {
    type Output = Self;
    fn mul(self, rhs: T) -> Self {
        Self::binary(AffineBinary::Mul, self, rhs.into())
    }
}

impl<T: Into<AffineExpr>> Sub<T> for AffineExpr {
    type Output = Self;
    fn sub(self, rhs: T) -> Self {
        self.add(rhs.into().neg())
    }
}

impl Neg for AffineExpr {
    type Output = Self;
    fn neg(self) -> Self {
        self.mul(-1)
    }
}

/// `(d0, d1)[s0] -> (results...)`. An operation lists its operands as the dimensions, then the symbols.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap(Arc<Parts<AffineExpr>>);

/// `(d0)[s0] : (constraints...)`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IntegerSet(Arc<Parts<Constraint>>);

#[derive(Debug, PartialEq, Eq, Hash)]
struct Parts<T> {
    dims: usize,
    symbols: usize,
    items: Vec<T>,
}

/// `expression == 0` or `expression >= 0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constraint {
    pub expression: AffineExpr,
    pub is_equality: bool,
}

impl AffineMap {
    pub fn new(dims: usize, symbols: usize, results: Vec<AffineExpr>) -> Self {
        Self(Arc::new(Parts { dims, symbols, items: results }))
    }

    pub fn constant(value: i64) -> Self {
        Self::new(0, 0, vec![value.into()])
    }

    pub fn identity(dims: usize) -> Self {
        Self::new(dims, 0, (0..dims as u32).map(AffineExpr::Dim).collect())
    }

    pub fn dims(&self) -> usize {
        self.0.dims
    }

    pub fn symbols(&self) -> usize {
        self.0.symbols
    }

    pub fn inputs(&self) -> usize {
        self.0.dims + self.0.symbols
    }

    pub fn results(&self) -> &[AffineExpr] {
        &self.0.items
    }

    pub fn is_identity(&self) -> bool {
        self.results().len() == self.dims()
            && self.results().iter().zip(0..).all(|(result, position)| *result == AffineExpr::Dim(position))
    }

    /// The value of a map that has one result, a constant.
    pub fn as_constant(&self) -> Option<i64> {
        if let [result] = self.results() { result.as_constant() } else { None }
    }
}

impl IntegerSet {
    pub fn new(dims: usize, symbols: usize, constraints: Vec<Constraint>) -> Self {
        Self(Arc::new(Parts { dims, symbols, items: constraints }))
    }

    pub fn dims(&self) -> usize {
        self.0.dims
    }

    pub fn symbols(&self) -> usize {
        self.0.symbols
    }

    pub fn inputs(&self) -> usize {
        self.0.dims + self.0.symbols
    }

    pub fn constraints(&self) -> &[Constraint] {
        &self.0.items
    }
}
