//! The flags and predicates that arithmetic operations carry.

use loopwright_ir::definition::{AttributeKind, EnumStorage};
use loopwright_ir::{Module, Op, Type, enum_attribute, flags_attribute};

flags_attribute! {
    /// The liberties that may be taken with a floating-point operation.
    FastMath: EnumStorage::Bracketed("arith.fastmath"), "," => {
        NONE = "none" 0, FAST = "fast" 127, REASSOC = "reassoc" 1, NNAN = "nnan" 2, NINF = "ninf" 4, NSZ = "nsz" 8,
        ARCP = "arcp" 16, CONTRACT = "contract" 32, AFN = "afn" 64,
    }
}

impl FastMath {
    /// The flags of any operation: none, if it takes none.
    pub fn of(module: &Module, op: Op) -> Self {
        module.attributes(op).get("fastmath").and_then(Self::read).unwrap_or_default()
    }

    /// Replaces the flags of an operation that takes them.
    pub fn set(self, module: &mut Module, op: Op) {
        module.attributes_mut(op).set("fastmath", self.attribute());
    }
}

flags_attribute! {
    /// The kinds of wrapping, signed and unsigned, that make an integer result poison.
    Overflow: EnumStorage::Bracketed("arith.overflow"), ", " => { NONE = "none" 0, NSW = "nsw" 1, NUW = "nuw" 2 }
}

impl Overflow {
    /// The flags of any operation: none, if it takes none.
    pub fn of(module: &Module, op: Op) -> Self {
        module.attributes(op).get("overflowFlags").and_then(Self::read).unwrap_or_default()
    }
    /// Replaces the flags of an operation that takes them.
    pub fn set(self, module: &mut Module, op: Op) {
        module.attributes_mut(op).set("overflowFlags", self.attribute());
    }
}

enum_attribute! {
    /// A comparison of integers, taken as signed or unsigned.
    IntPredicate: EnumStorage::Integer(Type::i64) => {
        Eq = "eq" 0, Ne = "ne" 1, Slt = "slt" 2, Sle = "sle" 3, Sgt = "sgt" 4, Sge = "sge" 5,
        Ult = "ult" 6, Ule = "ule" 7, Ugt = "ugt" 8, Uge = "uge" 9,
    }
}

impl IntPredicate {
    /// The predicate that holds exactly where this one does not.
    #[must_use]
    pub fn negated(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult][self as usize]
    }

    /// The predicate that gives the same answer for exchanged operands.
    #[must_use]
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Sgt, Sge, Slt, Sle, Ugt, Uge, Ult, Ule][self as usize]
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }
}

enum_attribute! {
    /// A comparison of floats. With a NaN the ordered ones (`O`) are false, and the unordered ones (`U`) true.
    FloatPredicate: EnumStorage::Integer(Type::i64) => {
        False = "false" 0, Oeq = "oeq" 1, Ogt = "ogt" 2, Oge = "oge" 3, Olt = "olt" 4, Ole = "ole" 5, One = "one" 6,
        Ord = "ord" 7, Ueq = "ueq" 8, Ugt = "ugt" 9, Uge = "uge" 10, Ult = "ult" 11, Ule = "ule" 12, Une = "une" 13,
        Uno = "uno" 14, True = "true" 15,
    }
}

enum_attribute! {
    /// Where a value goes that the narrower float cannot hold exactly.
    RoundingMode: EnumStorage::Integer(Type::i32) => {
        ToNearestEven = "to_nearest_even" 0, Downward = "downward" 1, Upward = "upward" 2,
        TowardZero = "toward_zero" 3, ToNearestAway = "to_nearest_away" 4,
    }
}
