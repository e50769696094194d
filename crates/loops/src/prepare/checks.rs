//! States bounds checks on flat subscripts in conditions that are affine although the subscripts are not.
//!
//! ```text
//! i * n + k < length    <=    0 <= i <= I  and  0 <= k <= K  and  I * n + K < length
//! ```
//!
//! `I` and `K` are guessed from the bounds of the loops. The last condition is fixed, and computed in 128 bits.

use loopwright_dialects::arith::IntBinaryKind::{AddI, MaxSI, MaxUI, MinSI, MinUI, MulI, OrI};
use loopwright_dialects::arith::IntPredicate::{self, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use loopwright_dialects::arith::{Cast, CastKind, CmpI, Constant, IntBinary};
use loopwright_dialects::{func, lw};
use loopwright_ir::{Builder, Module, OpView, Type, Value};

use super::address::{Fit, Reader, counted_by};
use super::fits::assume_fit;
use super::shape::Shape;
use super::terms::{Term, build_sum, tidied};
use crate::arithmetic::convert;
use crate::rewrite::fixed_values;

/// So many products of two numbers below 2^63 do not overflow 128 bits.
const MAX_RANK: usize = 4;

/// One side of a comparison, in dimensions.
struct Side {
    subscripts: Vec<Vec<Term>>,
    /// Of each subscript.
    maxima: Vec<Vec<Term>>,
    strides: Vec<Term>,
    demands: Vec<Fit>,
}

/// That `low` is below `high`, or at most equal.
struct Check {
    assume: lw::Assume,
    predicate: IntPredicate,
    low: Side,
    high: Limit,
}

enum Limit {
    Fixed(Vec<Term>, Vec<Fit>),
    /// With `low - high`.
    Varying(Side, Vec<Term>),
}

pub(super) fn make_affine(module: &mut Module, function: func::Func) {
    let fixed = fixed_values(module, function);
    let mut reader = Reader::new(module, &fixed);
    let assumes = module.descendants(function.op()).into_iter().filter(|&op| lw::is_check(module, op));
    let checks: Vec<_> = assumes.filter_map(|op| read(module, &mut reader, module.cast(op)?)).collect();
    for Check { assume, predicate, low, high } in checks {
        let builder = &mut Builder::before(module, assume.op());
        let greatest = bound(builder, &low);
        let (limit, test) = match high {
            Limit::Fixed(terms, demands) => {
                demands.iter().for_each(|fit| assume_fit(builder, fit));
                let length = build_sum(builder, &terms);
                require(builder, Sge, length, 0);
                (convert(builder, length, wide()), if predicate == Slt { Ult } else { Ule })
            }
            Limit::Varying(high, difference) => {
                let (difference, other) = (build_sum(builder, &difference), bound(builder, &high));
                require(builder, predicate, difference, 0);
                let (both, limit) =
                    (IntBinary::build(builder, OrI, greatest, other), Constant::integer(builder, i64::MAX, wide()));
                let fits = CmpI::build(builder, Ule, both, limit);
                module.set_operands(assume.op(), &[fits]);
                continue;
            }
        };
        let fits = CmpI::build(builder, test, greatest, limit);
        module.set_operands(assume.op(), &[fits]);
    }
}

fn wide() -> Type {
    Type::integer(128)
}

fn require(builder: &mut Builder, predicate: IntPredicate, value: Value, constant: i64) {
    let constant = Constant::index(builder, constant);
    let holds = CmpI::build(builder, predicate, value, constant);
    lw::Assume::build(builder, holds);
}

/// Assumes that a side is not negative, and gives a fixed value that it does not exceed.
fn bound(builder: &mut Builder, side: &Side) -> Value {
    side.demands.iter().for_each(|fit| assume_fit(builder, fit));
    let mut greatest = Constant::integer(builder, 0, wide());
    for ((subscript, maximum), stride) in side.subscripts.iter().zip(&side.maxima).zip(&side.strides) {
        let [subscript, maximum, stride] =
            [subscript, maximum, std::slice::from_ref(stride)].map(|sum| build_sum(builder, sum));
        let is_within = CmpI::build(builder, Sle, subscript, maximum);
        lw::Assume::build(builder, is_within);
        [subscript, stride].into_iter().for_each(|value| require(builder, Sge, value, 0));
        let [maximum, stride] =
            [maximum, stride].map(|value| Cast::build(builder, CastKind::IndexCastUI, value, wide()));
        let reach = IntBinary::build(builder, MulI, maximum, stride);
        greatest = IntBinary::build(builder, AddI, greatest, reach);
    }
    greatest
}

/// `None` if the model can read it as it is, or it cannot be made affine.
fn read(module: &Module, reader: &mut Reader, assume: lw::Assume) -> Option<Check> {
    let test = module.defined_by::<CmpI>(assume.condition(module))?;
    let (lhs, rhs) = (test.lhs(module), test.rhs(module));
    let (predicate, low, high) = match test.predicate(module) {
        _ if !matches!(module.ty(lhs).width(), Some(2..=64)) => return None,
        Slt | Ult => (Slt, lhs, rhs),
        Sle | Ule => (Sle, lhs, rhs),
        Sgt | Ugt => (Slt, rhs, lhs),
        Sge | Uge => (Sle, rhs, lhs),
        _ => return None,
    };
    let (low, high) = (reader.signed(low), reader.signed(high));
    low.terms.iter().chain(&high.terms).any(|term| term.varying.is_some() && !term.factors.is_empty()).then_some(())?;
    let limit = if high.terms.iter().all(|term| term.varying.is_none()) {
        Limit::Fixed(high.terms, high.demands)
    } else {
        let difference = low.terms.iter().cloned().chain(high.terms.iter().map(|term| term.times(-1))).collect();
        Limit::Varying(side(module, reader, &high.terms, high.demands.clone())?, tidied(difference))
    };
    Some(Check { assume, predicate, low: side(module, reader, &low.terms, low.demands.clone())?, high: limit })
}

fn side(module: &Module, reader: &mut Reader, terms: &[Term], demands: Vec<Fit>) -> Option<Side> {
    let shape = Some(Shape::guess(&[terms], 1, false)).filter(|shape| shape.0.len() <= MAX_RANK)?;
    let subscripts = shape.subscripts(terms);
    let maxima = subscripts.iter().map(|subscript| maximum(module, reader, subscript)).collect::<Option<_>>()?;
    let strides = shape.0.iter().map(|own| Term { factors: own.factors.clone(), ..Term::constant(own.size) }).collect();
    Some(Side { subscripts, maxima, strides, demands })
}

/// Fixed terms that a sum should not exceed.
fn maximum(module: &Module, reader: &mut Reader, sum: &[Term]) -> Option<Vec<Term>> {
    let mut terms = sum.to_vec();
    // The innermost counter goes first, since its bounds may cancel an outer one.
    let depth = |value: Value| module.enclosing_op(value).map(|op| module.ancestors(op).count());
    while let Some(at) =
        (0..terms.len()).filter(|&at| terms[at].varying.is_some()).max_by_key(|&at| terms[at].varying.and_then(depth))
    {
        let term = Some(terms.swap_remove(at)).filter(|term| term.factors.is_empty() && terms.len() < 64)?;
        let (value, upwards) = (term.varying?, term.coefficient > 0);
        let end = match (counted_by(module, value), module.defined_by::<IntBinary>(value)) {
            (Some(for_op), _) if upwards => {
                [reader.signed(for_op.upper_bound(module)).terms, vec![Term::constant(-1)]].concat()
            }
            (Some(for_op), _) => reader.signed(for_op.lower_bound(module)).terms,
            (_, Some(choice))
                if if upwards { [MinSI, MinUI] } else { [MaxSI, MaxUI] }.contains(&choice.kind(module)) =>
            {
                let sides = [choice.lhs(module), choice.rhs(module)].map(|side| reader.signed(side).terms);
                sides.into_iter().min_by_key(|side| side.iter().filter(|term| term.varying.is_some()).count())?
            }
            _ => {
                reader
                    .signed(
                        module
                            .defined_by::<Cast>(value)
                            .map(|cast| cast.input(module))
                            .filter(|&input| !module.ty(input).is_float())?,
                    )
                    .terms
            }
        };
        terms.extend(end.iter().map(|own| own.times(term.coefficient)));
        terms = tidied(terms);
    }
    Some(terms)
}
