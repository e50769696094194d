//! Integer expressions over induction variables and sizes: loop bounds, subscripts and constraints.

use std::ops::{Add, Mul, Sub};

/// The most loops that can enclose a statement.
pub const DEPTH: usize = 6;
/// How many sizes a kernel has.
pub const SIZES: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    /// The coefficient of each enclosing loop's variable, outermost first.
    pub variables: [i64; DEPTH],
    pub sizes: [i64; SIZES],
    pub constant: i64,
}

/// A linear part plus at most one other term.
#[derive(Clone, Copy, Debug)]
pub struct Index {
    pub linear: Linear,
    pub term: Option<Term>,
}

#[derive(Clone, Copy, Debug)]
pub enum Term {
    Divided(Linear, Division, i64),
    Min(Linear, Linear),
    Max(Linear, Linear),
    /// An `i32` value of the kernel, unsigned, modulo a constant.
    Data {
        value: usize,
        modulus: i64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Division {
    Floor,
    Ceiling,
    Modulo,
    /// C's `/`, which affine maps lack.
    Truncated,
    /// C's `%`, which affine maps lack.
    Remainder,
}

/// The values of the induction variables and sizes at one moment of a run.
pub struct Point {
    pub variables: Vec<i64>,
    pub sizes: [i64; SIZES],
}

impl Linear {
    pub fn variable(depth: usize) -> Self {
        let mut linear = Linear::default();
        linear.variables[depth] = 1;
        linear
    }

    pub fn size(number: usize) -> Self {
        let mut linear = Linear::default();
        linear.sizes[number] = 1;
        linear
    }

    fn at(&self, point: &Point) -> i64 {
        let dot = |left: &[i64], right: &[i64]| left.iter().zip(right).map(|(a, b)| a * b).sum::<i64>();
        dot(&self.variables, &point.variables) + dot(&self.sizes, &point.sizes) + self.constant
    }
}

impl Index {
    /// The value at `point`. `data` gives that of a [`Term::Data`] from its value and modulus.
    pub fn at_with(&self, point: &Point, data: impl Fn(usize, i64) -> i64) -> i64 {
        let term = self.term.map_or(0, |term| match term {
            Term::Divided(dividend, division, divisor) => division.apply(dividend.at(point), divisor),
            Term::Min(left, right) => left.at(point).min(right.at(point)),
            Term::Max(left, right) => left.at(point).max(right.at(point)),
            Term::Data { value, modulus } => data(value, modulus),
        });
        self.linear.at(point) + term
    }

    /// The value at `point` of a bound or a constraint, which never depends on data.
    pub fn at(&self, point: &Point) -> i64 {
        self.at_with(point, |_, _| unreachable!("only subscripts depend on data"))
    }

    /// Every linear expression within.
    pub fn parts(&self) -> Vec<Linear> {
        match self.term {
            None | Some(Term::Data { .. }) => vec![self.linear],
            Some(Term::Divided(dividend, ..)) => vec![self.linear, dividend],
            Some(Term::Min(left, right) | Term::Max(left, right)) => vec![self.linear, left, right],
        }
    }
}

impl Division {
    fn apply(self, dividend: i64, divisor: i64) -> i64 {
        match self {
            Division::Floor => dividend.div_euclid(divisor),
            Division::Ceiling => -(-dividend).div_euclid(divisor),
            Division::Modulo => dividend.rem_euclid(divisor),
            Division::Truncated => dividend / divisor,
            Division::Remainder => dividend % divisor,
        }
    }
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Self {
        Linear { constant, ..Linear::default() }
    }
}

impl From<Linear> for Index {
    fn from(linear: Linear) -> Self {
        Index { linear, term: None }
    }
}

impl From<Term> for Index {
    fn from(term: Term) -> Self {
        Index { linear: Linear::default(), term: Some(term) }
    }
}

impl<T: Into<Linear>> Add<T> for Linear {
    type Output = Linear;

    fn add(self, other: T) -> Linear {
        let other = other.into();
        Linear {
            variables: std::array::from_fn(|depth| self.variables[depth] + other.variables[depth]),
            sizes: std::array::from_fn(|number| self.sizes[number] + other.sizes[number]),
            constant: self.constant + other.constant,
        }
    }
}

impl<T: Into<Linear>> Sub<T> for Linear {
    type Output = Linear;

    fn sub(self, other: T) -> Linear {
        self.add(other.into().mul(-1))
    }
}

impl Mul<i64> for Linear {
    type Output = Linear;

    fn mul(self, factor: i64) -> Linear {
        Linear {
            variables: self.variables.map(|coefficient| coefficient * factor),
            sizes: self.sizes.map(|coefficient| coefficient * factor),
            constant: self.constant * factor,
        }
    }
}
