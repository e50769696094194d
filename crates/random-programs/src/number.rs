//! Element types, and the exact arithmetic of the operations that programs use.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Element {
    I8,
    I32,
    I64,
    F32,
    F64,
}

/// A value of some element type: integers are sign-extended, and an `f32` is widened.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// The divisor must be positive.
    Divide,
    Min,
    Max,
    /// For integers only.
    Xor,
}

/// The correctly rounded functions of a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Negate,
    Absolute,
    SquareRoot,
}

impl Element {
    pub fn is_float(self) -> bool {
        matches!(self, Element::F32 | Element::F64)
    }

    pub fn width(self) -> u32 {
        match self {
            Element::I8 => 8,
            Element::I32 | Element::F32 => 32,
            Element::I64 | Element::F64 => 64,
        }
    }

    /// Wraps, rounds or truncates `number` to this type.
    pub fn convert(self, number: Number) -> Number {
        match (self, number) {
            (Element::F32, Number::Integer(value)) => Number::Float(f64::from(value as f32)),
            (Element::F32, Number::Float(value)) => Number::Float(f64::from(value as f32)),
            (Element::F64, Number::Integer(value)) => Number::Float(value as f64),
            (Element::F64, Number::Float(_)) => number,
            (_, Number::Float(value)) => self.convert(Number::Integer(value as i64)),
            (_, Number::Integer(value)) => Number::Integer(value << (64 - self.width()) >> (64 - self.width())),
        }
    }

    /// The representation of `number`, zero-extended.
    pub fn bits(self, number: Number) -> u64 {
        match number {
            Number::Float(value) if self == Element::F32 => u64::from((value as f32).to_bits()),
            Number::Float(value) => value.to_bits(),
            Number::Integer(value) => value as u64 & u64::MAX >> (64 - self.width()),
        }
    }
}

impl Operator {
    /// An `f64` has over twice the digits of an `f32`, so rounding twice gives the `f32` operation's result.
    pub fn apply(self, element: Element, left: Number, right: Number) -> Number {
        element.convert(match (left, right) {
            (Number::Integer(left), Number::Integer(right)) => Number::Integer(match self {
                Operator::Add => left.wrapping_add(right),
                Operator::Subtract => left.wrapping_sub(right),
                Operator::Multiply => left.wrapping_mul(right),
                Operator::Divide => left / right,
                Operator::Min => left.min(right),
                Operator::Max => left.max(right),
                Operator::Xor => left ^ right,
            }),
            (Number::Float(left), Number::Float(right)) => Number::Float(match self {
                Operator::Add => left + right,
                Operator::Subtract => left - right,
                Operator::Multiply => left * right,
                Operator::Divide => left / right,
                // The total order puts -0 below +0, as arith.minimumf does.
                Operator::Min => std::cmp::min_by(left, right, f64::total_cmp),
                Operator::Max => std::cmp::max_by(left, right, f64::total_cmp),
                Operator::Xor => unreachable!("xor of floats"),
            }),
            _ => unreachable!("operands of different types"),
        })
    }
}

impl Function {
    pub fn apply(self, element: Element, operand: Number) -> Number {
        let Number::Float(operand) = operand else { unreachable!("a float function of an integer") };
        element.convert(Number::Float(match self {
            Function::Negate => -operand,
            Function::Absolute => operand.abs(),
            Function::SquareRoot => operand.sqrt(),
        }))
    }
}

impl fmt::Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", if self.is_float() { 'f' } else { 'i' }, self.width())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Number::Integer(value) => write!(out, "{value}"),
            Number::Float(value) => write!(out, "{value:.16e}"),
        }
    }
}
