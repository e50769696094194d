//! How C holds integers and floats.
//!
//! An integer is sign-extended in the smallest signed type that holds it, except that an `i1` is 0 or 1. The 16-bit
//! floats are held as their bits, and computed with as `float`.
//!
//! Every expression that is passed around here can be the operand of any operator without more parentheses.

use loopwright_ir::{FloatKind, Type, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Integer(Integer),
    Float(Float),
}

/// An integer type, by its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    F16,
    BF16,
    F32,
    F64,
}

pub const INDEX: Integer = Integer(64);

impl Scalar {
    pub fn of(ty: Type) -> Option<Self> {
        Some(match ty.kind() {
            TypeKind::Index => Self::Integer(INDEX),
            &TypeKind::Integer { width: width @ 1..=128, .. } => Self::Integer(Integer(width)),
            TypeKind::Float(FloatKind::F16) => Self::Float(Float::F16),
            TypeKind::Float(FloatKind::BF16) => Self::Float(Float::BF16),
            TypeKind::Float(FloatKind::F32) => Self::Float(Float::F32),
            TypeKind::Float(FloatKind::F64) => Self::Float(Float::F64),
            _ => return None,
        })
    }

    pub fn c_type(self) -> &'static str {
        match self {
            Self::Integer(integer) => integer.c_type(),
            Self::Float(Float::F16 | Float::BF16) => "uint16_t",
            Self::Float(Float::F32) => "float",
            Self::Float(Float::F64) => "double",
        }
    }

    /// A short name of the C type, for the names of types and functions that are made from it.
    pub fn tag(self) -> String {
        match self {
            Self::Integer(integer) => format!("i{}", integer.container()),
            Self::Float(float) => float.name().into(),
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Integer(integer) => integer.container() as usize / 8,
            Self::Float(float) => float.width() as usize / 8,
        }
    }

    pub fn width(self) -> u32 {
        match self {
            Self::Integer(integer) => integer.0,
            Self::Float(float) => float.width(),
        }
    }

    pub fn fills_its_bytes(self) -> bool {
        self.width() as usize == self.bytes() * 8
    }

    /// The bits of `value`, as an unsigned integer.
    pub fn bits(self, value: &str) -> String {
        match self {
            Self::Integer(integer) => integer.unsigned(value),
            Self::Float(float) => float.bits(value),
        }
    }

    pub fn with_bits(self, bits: &str) -> String {
        match self {
            Self::Integer(integer) => integer.wrap(bits),
            Self::Float(float) => float.with_bits(bits),
        }
    }

    /// Whether C's own operators on the C type mean what the IR's do.
    pub fn is_native(self) -> bool {
        match self {
            Self::Integer(Integer(width)) => matches!(width, 8 | 16 | 32 | 64),
            Self::Float(float) => !float.is_half(),
        }
    }

    pub fn is_half(self) -> bool {
        matches!(self, Self::Float(float) if float.is_half())
    }

    /// The constant with these low bits.
    pub fn literal(self, bits: u128) -> String {
        match self {
            Self::Integer(integer) => integer.literal(bits as i128),
            Self::Float(float) => float.literal(bits as u64),
        }
    }
}

impl Integer {
    pub fn container(self) -> u32 {
        self.0.next_power_of_two().max(8)
    }

    pub fn c_type(self) -> &'static str {
        ["int8_t", "int16_t", "int32_t", "int64_t", "__int128"][self.container().ilog2() as usize - 3]
    }

    pub fn unsigned_type(self) -> &'static str {
        ["uint8_t", "uint16_t", "uint32_t", "uint64_t", "lw_uint128"][self.container().ilog2() as usize - 3]
    }

    /// The unsigned type to compute in. It is never narrower than `int`, to which it would be promoted.
    pub fn wrapping_type(self) -> &'static str {
        Self(self.0.max(32)).unsigned_type()
    }

    pub fn signed_minimum(self) -> i128 {
        i128::MIN >> (128 - self.0)
    }

    /// The signed number with the low bits of `value`.
    pub fn truncate(self, value: i128) -> i128 {
        value << (128 - self.0) >> (128 - self.0)
    }

    /// The constant with the low bits of `value`.
    pub fn literal(self, value: i128) -> String {
        let value = if self.0 == 1 { value & 1 } else { self.truncate(value) };
        let suffix = if self.0 > 32 { "L" } else { "" };
        match self.container() {
            128 if value.unsigned_abs() < 1 << 63 => format!("(__int128){value}L"),
            128 => format!("LW_INT128({:#x}, {:#x})", (value >> 64) as u64, value as u64),
            width @ (32 | 64) if value == Self(width).signed_minimum() => format!("INT{width}_MIN"),
            _ if value < 0 => format!("({value}{suffix})"),
            _ => format!("{value}{suffix}"),
        }
    }

    pub fn signed(self, value: &str) -> String {
        if self.0 == 1 { format!("(-{value})") } else { value.into() }
    }

    /// `value` zero-extended to the wrapping type.
    pub fn unsigned(self, value: &str) -> String {
        let ty = self.wrapping_type();
        match self.0 {
            1 | 32 | 64 | 128 => format!("({ty}){value}"),
            width => format!("(({ty}){value} & ((({ty})1 << {width}) - 1))"),
        }
    }

    pub fn extended(self, value: &str, is_signed: bool) -> String {
        if is_signed { self.signed(value) } else { self.unsigned(value) }
    }

    /// The value of this type with the low bits of any integer expression, which need not be in parentheses.
    pub fn wrap(self, expression: &str) -> String {
        let (ty, spare) = (self.c_type(), self.container() - self.0);
        match self.0 {
            1 => format!("(int8_t)(({expression}) & 1)"),
            _ if spare == 0 => format!("({ty})({expression})"),
            _ => format!("({ty})(({ty})(({})({expression}) << {spare}) >> {spare})", self.wrapping_type()),
        }
    }

    /// The value that memory or other code holds as `object`, whose spare bits may be anything.
    pub fn read(self, object: &str) -> String {
        if self.0 == self.container() { object.into() } else { self.wrap(object) }
    }

    /// `value` as memory holds it, with zeros in the spare bits.
    pub fn written(self, value: &str) -> String {
        if self.0 == self.container() || self.0 == 1 { value.into() } else { self.unsigned(value) }
    }

    /// `lhs operator rhs`, modulo 2 to the width.
    pub fn wrapping(self, lhs: &str, operator: &str, rhs: &str) -> String {
        let ty = self.wrapping_type();
        self.wrap(&format!("({ty}){lhs} {operator} ({ty}){rhs}"))
    }
}

impl Float {
    pub fn name(self) -> &'static str {
        match self {
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    pub fn width(self) -> u32 {
        match self {
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// The widths of the exponent and the fraction.
    pub fn fields(self) -> (u32, u32) {
        match self {
            Self::F16 => (5, 10),
            Self::BF16 => (8, 7),
            Self::F32 => (8, 23),
            Self::F64 => (11, 52),
        }
    }

    pub fn is_half(self) -> bool {
        self.width() == 16
    }

    /// The type that arithmetic is done in.
    pub fn computed(self) -> Self {
        if self.is_half() { Self::F32 } else { self }
    }

    /// What follows the name of a libm function for the computed type.
    pub fn suffix(self) -> &'static str {
        if self == Self::F64 { "" } else { "f" }
    }

    /// `value` in the computed type.
    pub fn widen(self, value: &str) -> String {
        if self.is_half() { format!("lw_{}_widen({value})", self.name()) } else { value.into() }
    }

    /// Rounds an expression of the computed type, which need not be in parentheses.
    pub fn round(self, expression: &str) -> String {
        if self.is_half() { format!("lw_{}_round({expression})", self.name()) } else { format!("({expression})") }
    }

    /// The bits of `value`, as an unsigned integer.
    pub fn bits(self, value: &str) -> String {
        if self.is_half() { value.into() } else { format!("lw_{}_bits({value})", self.name()) }
    }

    pub fn with_bits(self, bits: &str) -> String {
        if self.is_half() { format!("(uint16_t)({bits})") } else { format!("lw_{}_from_bits({bits})", self.name()) }
    }

    /// Rust prints the shortest decimal that reads back exactly, and both gcc and clang read decimals exactly.
    fn literal(self, bits: u64) -> String {
        let text = match self {
            Self::F32 if f32::from_bits(bits as u32).is_finite() => format!("{:?}f", f32::from_bits(bits as u32)),
            Self::F64 if f64::from_bits(bits).is_finite() => format!("{:?}", f64::from_bits(bits)),
            _ => return self.with_bits(&format!("{:#x}", bits & (u64::MAX >> (64 - self.width())))),
        };
        if text.starts_with('-') { format!("({text})") } else { text }
    }
}
