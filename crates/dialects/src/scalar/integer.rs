//! The meaning of the operations on integers.

use super::{Scalar, UndefinedBehaviour};
use crate::arith::{IntBinaryKind, IntPredicate, MulExtendedKind, Overflow};
use crate::math::IntUnaryKind;

pub(super) fn binary(
    kind: IntBinaryKind,
    overflow: Overflow,
    is_exact: bool,
    lhs: Scalar,
    rhs: Scalar,
) -> Result<Scalar, UndefinedBehaviour> {
    use IntBinaryKind::*;
    let (ty, a, b) = (lhs.ty(), lhs.bits(), rhs.bits());
    let (signed_a, signed_b) = (lhs.signed(), rhs.signed());
    match kind {
        DivSI | CeilDivSI | FloorDivSI if signed_b == -1 && a == 1 << (ty.width() - 1) => {
            return Err(UndefinedBehaviour::DivisionOverflow);
        }
        ShLI | ShRUI | ShRSI if b >= ty.width().into() => return Ok(Scalar::poison(ty)),
        _ if b == 0 && kind.divides() => return Err(UndefinedBehaviour::DivisionByZero),
        _ => {}
    }
    let bits = match kind {
        AddI => a.wrapping_add(b),
        SubI => a.wrapping_sub(b),
        MulI => a.wrapping_mul(b),
        DivUI => a / b,
        CeilDivUI => a.div_ceil(b),
        RemUI => a % b,
        DivSI => (signed_a / signed_b) as u128,
        CeilDivSI | FloorDivSI => {
            // Truncation rounds a positive quotient down, and a negative one up.
            let away_from_zero = if (signed_a < 0) == (signed_b < 0) { 1 } else { -1 };
            let went_the_wrong_way = signed_a % signed_b != 0 && (away_from_zero > 0) == (kind == CeilDivSI);
            (signed_a / signed_b + if went_the_wrong_way { away_from_zero } else { 0 }) as u128
        }
        RemSI => signed_a.wrapping_rem(signed_b) as u128,
        AndI => a & b,
        OrI => a | b,
        XOrI => a ^ b,
        ShLI => a << b,
        ShRUI => a >> b,
        ShRSI => (signed_a >> b) as u128,
        MaxSI => signed_a.max(signed_b) as u128,
        MinSI => signed_a.min(signed_b) as u128,
        MaxUI => a.max(b),
        MinUI => a.min(b),
    };
    let result = Scalar::from_bits(bits, ty);
    let breaks_a_promise = overflow != Overflow::NONE && wraps(kind, overflow, lhs, rhs, result)
        || is_exact && has_remainder(kind, lhs, rhs);
    Ok(if breaks_a_promise { Scalar::poison(ty) } else { result })
}

/// Whether `result` is not the true one, in one of the senses that `flags` name.
fn wraps(kind: IntBinaryKind, flags: Overflow, lhs: Scalar, rhs: Scalar, result: Scalar) -> bool {
    macro_rules! wraps_as {
        ($read:ident) => {{
            let (a, b, result) = (lhs.$read(), rhs.$read(), result.$read());
            match kind {
                IntBinaryKind::AddI => a.checked_add(b) != Some(result),
                IntBinaryKind::SubI => a.checked_sub(b) != Some(result),
                IntBinaryKind::MulI => a.checked_mul(b) != Some(result),
                IntBinaryKind::ShLI => result >> rhs.bits() != a,
                _ => false,
            }
        }};
    }
    flags.contains(Overflow::NSW) && wraps_as!(signed) || flags.contains(Overflow::NUW) && wraps_as!(bits)
}

fn has_remainder(kind: IntBinaryKind, lhs: Scalar, rhs: Scalar) -> bool {
    match kind {
        IntBinaryKind::DivUI => !lhs.bits().is_multiple_of(rhs.bits()),
        IntBinaryKind::DivSI => lhs.signed() % rhs.signed() != 0,
        IntBinaryKind::ShRUI | IntBinaryKind::ShRSI => u128::from(lhs.bits().trailing_zeros()) < rhs.bits(),
        _ => false,
    }
}

/// The sum and the carry.
pub(super) fn add_extended(lhs: Scalar, rhs: Scalar) -> [Scalar; 2] {
    let sum = Scalar::from_bits(lhs.bits().wrapping_add(rhs.bits()), lhs.ty());
    [sum, Scalar::bool(sum.bits() < lhs.bits())]
}

/// The low and the high half of the product.
pub(super) fn multiply_extended(kind: MulExtendedKind, lhs: Scalar, rhs: Scalar) -> [Scalar; 2] {
    let (ty, a, b) = (lhs.ty(), lhs.bits(), rhs.bits());
    let (low, carry) = a.carrying_mul(b, 0);
    let mut high = low.unbounded_shr(ty.width()) | carry << (128 - ty.width());
    if kind == MulExtendedKind::Signed {
        // Read as unsigned, a negative factor is too large by 2^width, which adds the other factor to the high half.
        let excess = |factor: Scalar, other| if factor.signed() < 0 { other } else { 0 };
        high = high.wrapping_sub(excess(lhs, b)).wrapping_sub(excess(rhs, a));
    }
    [low, high].map(|bits| Scalar::from_bits(bits, ty))
}

pub(super) fn unary(kind: IntUnaryKind, operand: Scalar) -> Scalar {
    let (width, bits) = (operand.ty().width(), operand.bits());
    let result = match kind {
        IntUnaryKind::AbsI => operand.signed().unsigned_abs(),
        IntUnaryKind::Ctlz => (bits.leading_zeros() - (128 - width)).into(),
        IntUnaryKind::Cttz => bits.trailing_zeros().min(width).into(),
        IntUnaryKind::CtPop => bits.count_ones().into(),
    };
    Scalar::from_bits(result, operand.ty())
}

/// For a negative exponent, `1 / base^-exponent` rounded towards zero.
pub(super) fn power(base: Scalar, exponent: Scalar) -> Result<Scalar, UndefinedBehaviour> {
    match base.signed() {
        0 if exponent.signed() < 0 => return Err(UndefinedBehaviour::DivisionByZero),
        ..=-2 | 2.. if exponent.signed() < 0 => return Ok(Scalar::integer(0, base.ty())),
        _ => {}
    }
    let bits = repeated_squaring(1, base.bits(), exponent.signed().unsigned_abs(), u128::wrapping_mul);
    Ok(Scalar::from_bits(bits, base.ty()))
}

/// Takes the bits of `exponent` from the lowest, which for floats decides how the power is rounded.
pub(super) fn repeated_squaring<T: Copy>(one: T, mut base: T, mut exponent: u128, multiply: impl Fn(T, T) -> T) -> T {
    let mut power = one;
    while exponent != 0 {
        if exponent & 1 != 0 {
            power = multiply(power, base);
        }
        base = multiply(base, base);
        exponent >>= 1;
    }
    power
}

pub(super) fn compare(predicate: IntPredicate, lhs: Scalar, rhs: Scalar) -> bool {
    use IntPredicate::*;
    let order = if predicate.is_signed() { lhs.signed().cmp(&rhs.signed()) } else { lhs.bits().cmp(&rhs.bits()) };
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Slt | Ult => order.is_lt(),
        Sle | Ule => order.is_le(),
        Sgt | Ugt => order.is_gt(),
        Sge | Uge => order.is_ge(),
    }
}
