//! The rewrites that MLIR makes while it reads an affine expression.
//!
//! They are part of what the text means: two spellings that MLIR makes one are one layout, and so one type.

use crate::AffineBinary::{self, Add, CeilDiv, FloorDiv, Mod, Mul};
use crate::AffineExpr::{self, Binary, Constant, Dim, Symbol};
use crate::affine::gcd;

pub(super) fn join(operator: AffineBinary, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr {
    let simplified = match (operator, rhs.as_constant()) {
        (Add, _) => sum(&lhs, &rhs),
        (Mul, _) => product(&lhs, &rhs),
        (_, None | Some(0)) => None,
        (Mod, Some(divisor)) => remainder(&lhs, divisor),
        (FloorDiv | CeilDiv, Some(divisor)) => quotient(operator, &lhs, divisor),
    };
    simplified.unwrap_or_else(|| {
        let is_reversed = match (&lhs, &rhs) {
            (Dim(first), Dim(second)) | (Symbol(first), Symbol(second)) => first > second,
            (Symbol(_), Dim(_)) => true,
            _ => false,
        };
        let (lhs, rhs) = if is_reversed && matches!(operator, Add | Mul) { (rhs, lhs) } else { (lhs, rhs) };
        AffineExpr::verbatim(operator, lhs, rhs)
    })
}

pub(super) fn negate(expression: AffineExpr) -> AffineExpr {
    join(Mul, expression, Constant(-1))
}

fn with(operator: AffineBinary, lhs: &AffineExpr, rhs: i64) -> AffineExpr {
    join(operator, lhs.clone(), Constant(rhs))
}

fn parts(operator: AffineBinary, expression: &AffineExpr) -> Option<&(AffineExpr, AffineExpr)> {
    match expression {
        Binary(actual, parts) if *actual == operator => Some(parts),
        _ => None,
    }
}

/// The sides of `rest operator constant`.
pub(super) fn by_constant(operator: AffineBinary, expression: &AffineExpr) -> Option<(&AffineExpr, i64)> {
    let (rest, constant) = parts(operator, expression)?;
    Some((rest, constant.as_constant()?))
}

/// Constants and then symbols go to the right.
fn belongs_right(lhs: &AffineExpr, rhs: &AffineExpr) -> bool {
    lhs.as_constant().is_some() || !rhs.is_symbolic() && lhs.is_symbolic()
}

fn sum(lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    let with_constant = by_constant(Add, lhs);
    match (lhs, rhs, with_constant) {
        (Constant(a), Constant(b), _) => return a.checked_add(*b).map(Constant),
        _ if belongs_right(lhs, rhs) => return Some(join(Add, rhs.clone(), lhs.clone())),
        (_, Constant(0), _) => return Some(lhs.clone()),
        (_, Constant(b), Some((rest, a))) => return a.checked_add(*b).map(|total| with(Add, rest, total)),
        _ => {}
    }
    let [(first, a), (second, b)] = [lhs, rhs].map(|side| by_constant(Mul, side).unwrap_or((side, 1)));
    if first == second {
        return a.checked_add(b).map(|factor| with(Mul, first, factor));
    }
    if let Some((rest, constant)) = with_constant {
        return Some(with(Add, &join(Add, rest.clone(), rhs.clone()), constant));
    }
    as_remainder(lhs, rhs)
}

/// `e - (e floordiv q) * q` is `e mod q`, also behind another term.
fn as_remainder(lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    let (left, factor) = parts(Mul, rhs)?;
    if let (Constant(-1), Some((quotient, multiplier))) = (factor, parts(Mul, left)) {
        let (dividend, divisor) = parts(FloorDiv, quotient)?;
        return (divisor == multiplier && dividend == lhs).then(|| join(Mod, lhs.clone(), divisor.clone()));
    }
    let (dividend, divisor) = parts(FloorDiv, left)?;
    if dividend == lhs && divisor.as_constant().is_some_and(|divisor| divisor > 0 && *factor == Constant(-divisor)) {
        return Some(join(Mod, lhs.clone(), divisor.clone()));
    }
    let (others, last) = parts(Add, lhs)?;
    Some(join(Add, others.clone(), sum(last, rhs)?))
}

fn product(lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    match (lhs, rhs, by_constant(Mul, lhs)) {
        (Constant(a), Constant(b), _) => a.checked_mul(*b).map(Constant),
        _ if belongs_right(lhs, rhs) => Some(join(Mul, rhs.clone(), lhs.clone())),
        (_, Constant(1), _) => Some(lhs.clone()),
        (_, Constant(0), _) => Some(Constant(0)),
        (_, Constant(b), Some((rest, a))) => a.checked_mul(*b).map(|factor| with(Mul, rest, factor)),
        (_, _, Some((rest, factor))) => Some(with(Mul, &join(Mul, rest.clone(), rhs.clone()), factor)),
        _ => None,
    }
}

fn quotient(operator: AffineBinary, lhs: &AffineExpr, divisor: i64) -> Option<AffineExpr> {
    if let Constant(dividend) = *lhs {
        let (truncated, rest) = (dividend.checked_div(divisor)?, dividend % divisor);
        let is_negative = (rest < 0) != (divisor < 0);
        let correction = if operator == FloorDiv { -i64::from(is_negative) } else { i64::from(!is_negative) };
        return Some(Constant(truncated + if rest == 0 { 0 } else { correction }));
    }
    if divisor == 1 {
        return Some(lhs.clone());
    }
    if let Some((rest, factor)) = by_constant(Mul, lhs).filter(|(_, factor)| factor.checked_rem(divisor) == Some(0)) {
        return Some(with(Mul, rest, factor / divisor));
    }
    let (first, second) = parts(Add, lhs).filter(|_| operator == FloorDiv)?;
    (is_multiple(first, divisor) || is_multiple(second, divisor))
        .then(|| join(Add, with(FloorDiv, first, divisor), with(FloorDiv, second, divisor)))
}

fn remainder(lhs: &AffineExpr, divisor: i64) -> Option<AffineExpr> {
    if divisor < 1 {
        return None;
    }
    match lhs {
        Constant(dividend) => Some(Constant(dividend.rem_euclid(divisor))),
        _ if is_multiple(lhs, divisor) => Some(Constant(0)),
        Binary(Add, parts) if is_multiple(&parts.0, divisor) => Some(with(Mod, &parts.1, divisor)),
        Binary(Add, parts) if is_multiple(&parts.1, divisor) => Some(with(Mod, &parts.0, divisor)),
        _ => {
            let (rest, _) = by_constant(Mod, lhs).filter(|&(_, inner)| inner >= 1 && inner % divisor == 0)?;
            Some(with(Mod, rest, divisor))
        }
    }
}

fn is_multiple(expression: &AffineExpr, divisor: i64) -> bool {
    known_divisor(expression).is_multiple_of(divisor.unsigned_abs())
}

/// A number that divides every value of `expression`.
fn known_divisor(expression: &AffineExpr) -> u64 {
    let Binary(operator, parts) = expression else { return expression.as_constant().map_or(1, i64::unsigned_abs) };
    let (lhs, rhs) = (known_divisor(&parts.0), known_divisor(&parts.1));
    match operator {
        Mul => lhs.checked_mul(rhs).unwrap_or(1),
        FloorDiv | CeilDiv if parts.1.as_constant().is_some() && lhs.checked_rem(rhs) == Some(0) => lhs / rhs,
        FloorDiv | CeilDiv => 1,
        Add | Mod => gcd(lhs, rhs),
    }
}
