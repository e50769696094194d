//! Draws expressions in which no signed arithmetic overflows, and no float is converted out of range.
//!
//! An `int` or a `long` in memory stays 17 bits short of its type's limit after each assignment, and each of the at most
//! 2^16 updates of a call adds no more than that.

use super::invent::Inventor;
use super::nest::*;

pub const MOST_UPDATES: usize = 1 << 16;

#[derive(Clone)]
struct Value {
    /// It can be an operand as it is.
    text: String,
    ty: Type,
    /// An integer's magnitude is at most 2 to this power.
    bits: u32,
}

impl Value {
    /// Anything that a variable of this type may hold.
    fn of(text: String, ty: Type) -> Self {
        let bits = match ty {
            Type::Signed(width) => width - 1,
            Type::Unsigned(width) => width,
            Type::Float(_) => 0,
        };
        Self { text, ty, bits }
    }

    fn converted(self, ty: Type) -> Self {
        let whole = Self::of(format!("({}){}", ty.name(), self.text), ty);
        let is_kept = !ty.is_unsigned() && self.bits < whole.bits;
        if is_kept { Self { bits: self.bits, ..whole } } else { whole }
    }

    fn combined(self, operator: char, other: Self) -> Self {
        let ty = self.ty.common(other.ty);
        let bits = if operator == '*' { self.bits + other.bits } else { self.bits.max(other.bits) + 1 };
        let whole = Self::of(format!("({} {operator} {})", self.text, other.text), ty);
        match ty {
            Type::Signed(_) if bits < whole.bits => Self { bits, ..whole },
            Type::Signed(_) => self.converted(if bits < 63 { LONG } else { SIZE }).combined(operator, other),
            _ => whole,
        }
    }
}

impl Inventor<'_> {
    /// What follows a target of this type in an assignment, from the operator on.
    pub fn update(&mut self, ty: Type) -> String {
        let operators: &[&str] = match ty {
            Type::Float(_) => &["=", "=", "=", "+=", "+=", "-=", "*="],
            Type::Unsigned(32..) => &["=", "=", "+=", "+=", "-=", "*=", "^=", "|="],
            Type::Unsigned(_) => &["=", "=", "+=", "-=", "^="],
            Type::Signed(_) => &["=", "=", "+=", "+=", "-="],
        };
        format!("{} {}", self.random.pick(operators), self.stored(ty))
    }

    /// A value that may be assigned or added to a variable of type `ty`.
    pub fn stored(&mut self, ty: Type) -> String {
        let depth = self.random.pick(&[0, 1, 1, 2, 2, 3]);
        let value = self.value(depth, ty.is_float());
        let room = match ty {
            Type::Float(_) | Type::Unsigned(64) => 64,
            Type::Signed(width @ 32..) => width - 18,
            // An update is computed in the type of the value if that is wider.
            _ if value.ty.is_unsigned() && value.bits >= 32 => 64,
            _ if value.ty == LONG => 30,
            Type::Unsigned(32) => 64,
            _ => 30,
        };
        match self.random.below(3) {
            _ if value.bits <= room => value.text,
            0 => format!("{} & 1023", value.text),
            1 => format!("clamp({}, 5000)", value.text),
            _ => format!("{} % 1009", value.text),
        }
    }

    pub fn comparison(&mut self) -> String {
        let (left, right) = (self.leaf(true), self.leaf(true));
        let text = format!("{} {} {}", left.text, self.random.pick(&["<", ">", "<=", ">=", "!="]), right.text);
        if self.random.percent(15) {
            format!("{text} {} {}", self.random.pick(&["&&", "||"]), self.comparison())
        } else {
            text
        }
    }

    fn value(&mut self, depth: u32, may_be_float: bool) -> Value {
        if depth == 0 {
            return self.leaf(may_be_float);
        }
        let first = self.value(depth - 1, may_be_float);
        match self.random.below(100) {
            0..68 => {
                let other_depth = self.random.below(depth as usize) as u32;
                let second = self.value(other_depth, may_be_float);
                first.combined(self.random.pick(&['+', '+', '-', '*', '*']), second)
            }
            68..78 => {
                let (condition, second) = (self.comparison(), self.leaf(may_be_float));
                let whole =
                    Value::of(format!("({condition} ? {} : {})", first.text, second.text), first.ty.common(second.ty));
                if whole.ty.is_unsigned() { whole } else { Value { bits: first.bits.max(second.bits), ..whole } }
            }
            _ if first.ty.is_float() => self.float_function(first),
            _ => self.integer_function(first),
        }
    }

    fn float_function(&mut self, value: Value) -> Value {
        let (x, f) = (&value.text, if value.ty == FLOAT { "f" } else { "" });
        match self.random.below(7) {
            0 => Value::of(format!("sqrt{f}(fabs{f}({x}))"), value.ty),
            1 => Value::of(format!("{}{f}({x})", self.random.pick(&["fabs", "floor", "ceil", "trunc"])), value.ty),
            2 => Value::of(format!("{}({x} + {})", self.random.pick(&["sin", "tanh"]), self.element(true).0), DOUBLE),
            3 => Value::of(format!("blend({x}, {})", self.leaf(true).text), DOUBLE),
            4 => Value::of(format!("({x} / 3)"), value.ty),
            5 => Value::of(format!("(-{x})"), value.ty),
            _ => value.converted(self.random.pick(&[FLOAT, DOUBLE])),
        }
    }

    fn integer_function(&mut self, value: Value) -> Value {
        let (x, ty) = (&value.text, value.ty.common(INT));
        match self.random.below(5) {
            0 => Value { text: format!("({x} / {})", self.random.within(2..=7)), ty, ..value },
            1 => Value { text: format!("({x} % {})", self.random.within(2..=16)), ty, bits: 4 },
            2 => Value { text: format!("({x} >> {})", self.random.within(1..=5)), ty, ..value },
            3 => Value::of(format!("((unsigned){x} << {})", self.random.within(1..=9)), UNSIGNED),
            _ => value.converted(self.random.pick(&[
                Type::Signed(8),
                Type::Unsigned(8),
                Type::Signed(16),
                INT,
                UNSIGNED,
            ])),
        }
    }

    fn leaf(&mut self, may_be_float: bool) -> Value {
        let value = match self.random.below(100) {
            0..15 if !self.scalars.is_empty() => {
                let scalar = &self.scalars[self.random.below(self.scalars.len())];
                Value::of(scalar.name.clone(), scalar.ty)
            }
            15..23 if !self.open.is_empty() => {
                let counter = &self.nest.variables[self.open[self.random.below(self.open.len())].counter];
                Value { text: counter.text(), ty: counter.ty, bits: 7 }
            }
            23..33 if may_be_float && self.usual.is_float() => {
                let suffix = if self.usual == FLOAT { "f" } else { "" };
                Value::of(format!("{}{suffix}", self.random.pick(&["0.5", "0.3", "1.25", "0.1"])), self.usual)
            }
            23..33 => Value { text: self.random.within(1..=15).to_string(), ty: INT, bits: 4 },
            _ => {
                let (text, ty) = self.element(true);
                Value::of(text, ty)
            }
        };
        if may_be_float || !value.ty.is_float() {
            return value;
        }
        let x = value.text;
        Value { text: format!("({x} > -9 && {x} < 9 ? (int)({x} * 100) : 0)"), ty: INT, bits: 10 }
    }
}
