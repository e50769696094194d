//! Sums of products in which at most one factor changes during a kernel. They are computed modulo 2^64.

use std::cmp::Ordering;

use loopwright_dialects::arith::IntBinaryKind::{AddI, MulI, SubI};
use loopwright_dialects::arith::{Constant, IntBinary};
use loopwright_ir::{Builder, Type, Value};

use crate::arithmetic::{convert, reduce};

/// The level of an offset in bytes of which no type tells the dimension.
pub const ANY_LEVEL: i64 = 0;

/// A number that is fixed during the kernel. A sum stays whole, so that `n + 2` can be found as the length of a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Factor {
    /// Taken as signed.
    Value(Value),
    Sum(Vec<Term>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    /// Taken as signed.
    pub varying: Option<Value>,
    /// Sorted.
    pub factors: Vec<Factor>,
    /// In an address, the bytes of the type whose array the term indexes.
    pub level: i64,
    pub coefficient: i64,
}

/// The order in which values were made, in a module that holds one region and so depends on nothing else.
impl Ord for Term {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |term: &Self| term.varying.map(Value::as_u32);
        let rest = |term: &Self| (term.level, term.coefficient);
        key(self).cmp(&key(other)).then_with(|| self.factors.cmp(&other.factors)).then(rest(self).cmp(&rest(other)))
    }
}

impl Ord for Factor {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Value(own), Self::Value(other)) => own.as_u32().cmp(&other.as_u32()),
            (Self::Sum(own), Self::Sum(other)) => own.cmp(other),
            (Self::Value(_), Self::Sum(_)) => Ordering::Less,
            (Self::Sum(_), Self::Value(_)) => Ordering::Greater,
        }
    }
}

impl PartialOrd for Term {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialOrd for Factor {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Term {
    pub fn constant(coefficient: i64) -> Self {
        Self { varying: None, factors: Vec::new(), level: 1, coefficient }
    }

    pub fn is_constant(&self) -> bool {
        self.varying.is_none() && self.factors.is_empty()
    }

    pub fn times(&self, by: i64) -> Self {
        Self { coefficient: self.coefficient.wrapping_mul(by), ..self.clone() }
    }

    /// `other` must not vary.
    pub fn times_term(&self, other: &Self) -> Self {
        let mut factors = [&self.factors[..], &other.factors].concat();
        factors.sort();
        Self { factors, ..self.times(other.coefficient) }
    }

    /// Its factors without `divisor`, if it has all of those.
    pub fn other_factors(&self, divisor: &[Factor]) -> Option<Vec<Factor>> {
        let mut rest = self.factors.clone();
        for factor in divisor {
            rest.remove(rest.iter().position(|own| own == factor)?);
        }
        Some(rest)
    }

    fn build(&self, builder: &mut Builder, by: i64) -> Value {
        let mut values = Vec::new();
        for factor in &self.factors {
            values.push(match factor {
                Factor::Value(value) => convert(builder, *value, Type::index()),
                Factor::Sum(terms) => build_sum(builder, terms),
            });
        }
        values.extend(self.varying.map(|value| convert(builder, value, Type::index())));
        values.extend((by != 1 || values.is_empty()).then(|| Constant::index(builder, by)));
        reduce(builder, MulI, values).expect("there is a factor")
    }
}

/// Sorts the terms and adds up those that are alike. Two multiples of a counter with one sign stay apart, since in
/// `100 * i + i` they belong to different dimensions.
pub fn tidied(mut terms: Vec<Term>) -> Vec<Term> {
    terms.sort();
    terms.dedup_by(|later, earlier| {
        let is_alike =
            (later.varying, &later.factors, later.level) == (earlier.varying, &earlier.factors, earlier.level);
        let joins = is_alike && (later.varying.is_none() || later.coefficient == earlier.coefficient.wrapping_neg());
        if joins {
            earlier.coefficient = earlier.coefficient.wrapping_add(later.coefficient);
        }
        joins
    });
    terms.retain(|term| term.coefficient != 0);
    terms
}

/// The sum as an `index`, with the constant last.
pub fn build_sum(builder: &mut Builder, terms: &[Term]) -> Value {
    let constant =
        terms.iter().filter(|term| term.is_constant()).fold(0_i64, |sum, term| sum.wrapping_add(term.coefficient));
    let constant = (constant != 0).then(|| Term::constant(constant));
    let mut sum = None;
    for term in terms.iter().filter(|term| !term.is_constant()).chain(&constant) {
        let subtracts = term.coefficient == -1 && sum.is_some() && !term.is_constant();
        let value = term.build(builder, if subtracts { 1 } else { term.coefficient });
        sum = Some(sum.map_or(value, |sum| IntBinary::build(builder, if subtracts { SubI } else { AddI }, sum, value)));
    }
    sum.unwrap_or_else(|| Constant::index(builder, 0))
}
