//! Integer arithmetic of a fixed width, followed in unbounded integers.

use loopwright_dialects::arith::IntBinaryKind;
use loopwright_ir::Type;

use super::{Atom, Condition, Index, SAFE_MAGNITUDE};

/// A function or condition of more parts than this is not worth describing exactly.
pub(super) const MAX_PARTS: usize = 24;

/// A value that equals `index` but for multiples of two to the power of its width. Sums and products keep that true,
/// so wrapping matters only where a value is compared, divided or widened.
#[derive(Clone)]
pub(super) struct Residue {
    pub index: Index,
    pub magnitude: u128,
    pub needs: Condition,
}

impl Residue {
    pub fn constant(value: i128) -> Self {
        Self { index: value.into(), magnitude: value.unsigned_abs(), needs: Condition::TRUE }
    }

    pub fn is_manageable(&self) -> bool {
        // A counter that is always zero has no magnitude, whatever it is multiplied by.
        self.magnitude.max(self.index.magnitude(&|_| 1)) < SAFE_MAGNITUDE
            && self.index.size() <= MAX_PARTS
            && self.needs.operands().len() <= 4 * MAX_PARTS
    }

    /// Whether the function certainly lies in the signed range of the type.
    pub fn fits(&self, ty: Type) -> bool {
        let is_leaf = matches!(self.index.terms(), [(Atom::Parameter(_), 1)]) && self.index.offset() == 0;
        let half = half_range(ty).unsigned_abs();
        self.magnitude < half || is_leaf && self.magnitude == half
    }

    /// Demands that the function is the value, taken as unsigned.
    pub fn unsigned(self, ty: Type) -> Self {
        let end = 2 * half_range(ty);
        if self.magnitude < end.unsigned_abs() {
            return self.non_negative();
        }
        let needs = self.needs.and(&Condition::less(self.index.clone(), end.into()));
        Self { magnitude: end.unsigned_abs(), needs, ..self }.non_negative()
    }

    /// Demands that the function is the value itself, which it is when it fits the type.
    pub fn unwrapped(self, ty: Type) -> Self {
        let half = half_range(ty);
        if self.fits(ty) {
            return self;
        }
        let fits = Condition::at_most((-half).into(), self.index.clone())
            .and(&Condition::less(self.index.clone(), half.into()));
        Self { magnitude: half.unsigned_abs(), needs: self.needs.and(&fits), ..self }
    }

    pub fn non_negative(self) -> Self {
        Self { needs: self.needs.and(&Condition::at_most(0.into(), self.index.clone())), ..self }
    }

    pub fn floor(self, divisor: i128) -> Self {
        Self { index: self.index.floor(divisor), ..self }
    }

    pub fn modulo(self, divisor: i128) -> Self {
        // The function spells the remainder as a difference of two large terms.
        Self { index: self.index.modulo(divisor), magnitude: 2 * self.magnitude + divisor.unsigned_abs(), ..self }
    }

    pub fn combine(kind: IntBinaryKind, ty: Type, lhs: Self, rhs: Self) -> Option<Self> {
        use IntBinaryKind::{
            AddI, AndI, CeilDivSI, CeilDivUI, DivSI, DivUI, FloorDivSI, MaxSI, MaxUI, MinSI, MinUI, MulI, RemSI, RemUI,
            ShLI, ShRSI, ShRUI, SubI,
        };
        let join = |lhs: Self, rhs: Self, index: fn(Index, Index) -> Index, magnitude: fn(u128, u128) -> u128| Self {
            magnitude: magnitude(lhs.magnitude, rhs.magnitude),
            needs: lhs.needs.and(&rhs.needs),
            index: index(lhs.index, rhs.index),
        };
        let signed_or_not = |operand: Self| match kind {
            MinUI | MaxUI | DivSI | DivUI | RemSI | RemUI | CeilDivUI | ShRUI => operand.unwrapped(ty).non_negative(),
            _ => operand.unwrapped(ty),
        };
        match kind {
            AddI => return Some(join(lhs, rhs, |a, b| a + b, u128::saturating_add)),
            SubI => return Some(join(lhs, rhs, |a, b| a - b, u128::saturating_add)),
            MinSI | MinUI => {
                return Some(join(signed_or_not(lhs), signed_or_not(rhs), |a, b| Index::min_of([a, b]), u128::max));
            }
            MaxSI | MaxUI => {
                return Some(join(signed_or_not(lhs), signed_or_not(rhs), |a, b| Index::max_of([a, b]), u128::max));
            }
            MulI | AndI if lhs.index.as_constant().is_some() && rhs.index.as_constant().is_none() => {
                return Self::combine(kind, ty, rhs, lhs);
            }
            _ => {}
        }
        let constant =
            rhs.index.as_constant().filter(|constant| (-half_range(ty)..half_range(ty)).contains(constant))?;
        let lhs = Self { needs: lhs.needs.and(&rhs.needs), ..lhs };
        let power = (0..i128::from(ty.width()?.min(41)) - 1).contains(&constant).then(|| 1 << constant);
        let divisor = (constant > 0).then_some(constant);
        let scaled =
            |lhs: Self, by: i128| Self { index: lhs.index * by, magnitude: lhs.magnitude * by.unsigned_abs(), ..lhs };
        Some(match kind {
            MulI => scaled(lhs, constant),
            ShLI => scaled(lhs, power?),
            ShRSI | ShRUI => signed_or_not(lhs).floor(power?),
            FloorDivSI | DivSI | DivUI => signed_or_not(lhs).floor(divisor?),
            CeilDivSI | CeilDivUI => scaled(scaled(signed_or_not(lhs), -1).floor(divisor?), -1),
            RemSI | RemUI => signed_or_not(lhs).modulo(divisor?),
            AndI if (divisor? + 1).count_ones() == 1 => lhs.modulo(constant + 1),
            _ => return None,
        })
    }
}

/// A signed integer of this type lies in `-half..half`.
pub(super) fn half_range(ty: Type) -> i128 {
    1 << (ty.width().expect("it is an integer") - 1)
}
