//! Computes affine expressions, bounds and conditions with `arith` operations.

use loopwright_dialects::affine::{AppliedMap, AppliedSet, MinMaxKind};
use loopwright_dialects::arith::IntBinaryKind::{AddI, AndI, DivSI, MaxSI, MinSI, MulI, RemSI, ShRSI, SubI};
use loopwright_dialects::arith::{CmpI, Constant, IntBinary, IntPredicate, Select};
use loopwright_ir::{AffineBinary, AffineExpr, Builder, Value};

/// Builds the value of `expression`. Sums and products wrap, and divisions are exact for every dividend.
pub fn expand_affine_expression(
    builder: &mut Builder,
    expression: &AffineExpr,
    dims: &[Value],
    symbols: &[Value],
) -> Value {
    let (operator, parts) = match expression {
        &AffineExpr::Constant(value) => return Constant::index(builder, value),
        &AffineExpr::Dim(position) => return dims[position as usize],
        &AffineExpr::Symbol(position) => return symbols[position as usize],
        AffineExpr::Binary(operator, parts) => (*operator, parts),
    };
    let lhs = expand_affine_expression(builder, &parts.0, dims, symbols);
    match (operator, &parts.1) {
        (AffineBinary::Mod, &AffineExpr::Constant(divisor @ 1..)) if divisor.count_ones() == 1 => {
            let mask = Constant::index(builder, divisor - 1);
            IntBinary::build(builder, AndI, lhs, mask)
        }
        (AffineBinary::FloorDiv, &AffineExpr::Constant(divisor @ 1..)) if divisor.count_ones() == 1 => {
            let shift = Constant::index(builder, divisor.trailing_zeros().into());
            IntBinary::build(builder, ShRSI, lhs, shift)
        }
        (_, rhs) => {
            let rhs = expand_affine_expression(builder, rhs, dims, symbols);
            match operator {
                AffineBinary::Add => IntBinary::build(builder, AddI, lhs, rhs),
                AffineBinary::Mul => IntBinary::build(builder, MulI, lhs, rhs),
                AffineBinary::Mod => modulo(builder, lhs, rhs),
                AffineBinary::FloorDiv => floor_divide(builder, lhs, rhs),
                AffineBinary::CeilDiv => ceil_divide(builder, lhs, rhs),
            }
        }
    }
}

/// Builds each result of a map.
pub fn expand_map(builder: &mut Builder, applied: &AppliedMap) -> Vec<Value> {
    let expand = |result| expand_affine_expression(builder, result, applied.dims(), applied.symbols());
    applied.results().iter().map(expand).collect()
}

/// Builds the smallest or largest result of a map that has at least one.
pub fn expand_extremum(builder: &mut Builder, kind: MinMaxKind, applied: &AppliedMap) -> Value {
    let operation = if kind == MinMaxKind::Min { MinSI } else { MaxSI };
    let values = expand_map(builder, applied).into_iter();
    values.reduce(|best, next| IntBinary::build(builder, operation, best, next)).expect("the map has a result")
}

/// Builds the `i1` that says whether all the constraints hold.
pub fn expand_condition(builder: &mut Builder, condition: &AppliedSet) -> Value {
    let zero = Constant::index(builder, 0);
    let mut all = None;
    for constraint in condition.set.constraints() {
        let value = expand_affine_expression(builder, &constraint.expression, condition.dims(), condition.symbols());
        let predicate = if constraint.is_equality { IntPredicate::Eq } else { IntPredicate::Sge };
        let holds = CmpI::build(builder, predicate, value, zero);
        all = Some(all.map_or(holds, |all| IntBinary::build(builder, AndI, all, holds)));
    }
    all.unwrap_or_else(|| Constant::bool(builder, true))
}

/// `r = a % b; r < 0 ? r + b : r`
fn modulo(builder: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let remainder = IntBinary::build(builder, RemSI, dividend, divisor);
    let zero = Constant::index(builder, 0);
    let is_negative = CmpI::build(builder, IntPredicate::Slt, remainder, zero);
    let corrected = IntBinary::build(builder, AddI, remainder, divisor);
    Select::build(builder, is_negative, corrected, remainder)
}

/// `a < 0 ? -1 - (-1 - a) / b : a / b`, with one division.
fn floor_divide(builder: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let (zero, minus_one) = (Constant::index(builder, 0), Constant::index(builder, -1));
    let is_negative = CmpI::build(builder, IntPredicate::Slt, dividend, zero);
    let mirror = |builder: &mut Builder, value| {
        let mirrored = IntBinary::build(builder, SubI, minus_one, value);
        Select::build(builder, is_negative, mirrored, value)
    };
    let magnitude = mirror(builder, dividend);
    let quotient = IntBinary::build(builder, DivSI, magnitude, divisor);
    mirror(builder, quotient)
}

/// `a > 0 ? (a - 1) / b + 1 : a / b`, with one division. Unlike `-(-a / b)` it is right for the smallest `a` too.
fn ceil_divide(builder: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let (zero, one) = (Constant::index(builder, 0), Constant::index(builder, 1));
    let is_positive = CmpI::build(builder, IntPredicate::Sgt, dividend, zero);
    let adjustment = Select::build(builder, is_positive, one, zero);
    let lowered = IntBinary::build(builder, SubI, dividend, adjustment);
    let quotient = IntBinary::build(builder, DivSI, lowered, divisor);
    IntBinary::build(builder, AddI, quotient, adjustment)
}
