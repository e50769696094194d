//! Patterns for arithmetic. What they build has no overflow flags, since its intermediate values are new.

use loopwright_dialects::arith::IntBinaryKind::{AddI, AndI, MulI, OrI, SubI, XOrI};
use loopwright_dialects::arith::{
    AddUIExtended, Cast, CastKind, CmpI, Constant, FloatBinary, FloatBinaryKind, IntBinary, IntBinaryKind,
    IntPredicate, MulExtended, NegF, Select,
};
use loopwright_ir::definition::types::is_signless;
use loopwright_ir::{Builder, Module, Op, OpView, Pattern, Rewritten, Type, Value, require};

pub(super) fn patterns() -> Vec<Pattern> {
    vec![
        Pattern::new(combine_offsets),
        Pattern::new(combine_factors),
        Pattern::new(subtract_negation),
        Pattern::new(cancel_minuend),
        Pattern::new(negate_comparison),
        Pattern::new(extend_after_bitwise),
        Pattern::new(drop_unused_carry),
        Pattern::new(drop_unused_high_half),
        Pattern::new(compare_with_constant_right),
        Pattern::new(compare_before_extension),
        Pattern::new(select_on_plain_condition),
        Pattern::new(select_once),
        Pattern::new(select_to_extension),
        Pattern::new(combine_casts),
        Pattern::new(cancel_signs),
    ]
}

fn replace(builder: &mut Builder, old: impl OpView, new: Value) -> Rewritten {
    builder.replace_op(old.op(), &[new]);
    Some(())
}

/// The operands of the operation that defines `value`, if it is of this kind.
fn operands_of(module: &Module, value: Value, kind: IntBinaryKind) -> Option<(Value, Value)> {
    let binary = module.defined_by::<IntBinary>(value).filter(|binary| binary.kind(module) == kind)?;
    Some((binary.lhs(module), binary.rhs(module)))
}

/// `x` if `value` is `x op constant`.
fn applied_to(module: &Module, value: Value, kind: IntBinaryKind, constant: i64) -> Option<Value> {
    let (lhs, rhs) = operands_of(module, value, kind)?;
    (module.constant_integer(rhs)? == constant).then_some(lhs)
}

/// A sum or difference of a value and a constant.
#[derive(Clone, Copy)]
enum Offset {
    Plus(Value, i64),
    Minus(Value, i64),
    From(i64, Value),
}

impl Offset {
    fn of(module: &Module, binary: IntBinary) -> Option<Self> {
        let (lhs, rhs) = (binary.lhs(module), binary.rhs(module));
        match (binary.kind(module), module.constant_integer(lhs), module.constant_integer(rhs)) {
            (AddI, None, Some(constant)) => Some(Self::Plus(lhs, constant)),
            (SubI, None, Some(constant)) => Some(Self::Minus(lhs, constant)),
            (SubI, Some(constant), None) => Some(Self::From(constant, rhs)),
            _ => None,
        }
    }
}

/// `(x + 1) + 2` becomes `x + 3`, and likewise with differences.
fn combine_offsets(builder: &mut Builder, binary: IntBinary) -> Rewritten {
    use Offset::{From, Minus, Plus};
    let outer @ (Plus(value, _) | Minus(value, _) | From(_, value)) = Offset::of(builder, binary)?;
    let combined = match (Offset::of(builder, builder.defined_by(value)?)?, outer) {
        (Plus(x, a), Plus(_, b)) => Plus(x, a.wrapping_add(b)),
        (Plus(x, a), Minus(_, b)) => Plus(x, a.wrapping_sub(b)),
        (Plus(x, a), From(b, _)) => From(b.wrapping_sub(a), x),
        (Minus(x, a), Plus(_, b)) | (From(a, x), From(b, _)) => Plus(x, b.wrapping_sub(a)),
        (Minus(x, a), Minus(_, b)) => Minus(x, a.wrapping_add(b)),
        (Minus(x, a), From(b, _)) | (From(a, x), Plus(_, b)) => From(a.wrapping_add(b), x),
        (From(a, x), Minus(_, b)) => From(a.wrapping_sub(b), x),
    };
    let (Plus(x, constant) | Minus(x, constant) | From(constant, x)) = combined;
    let ty = builder.ty(x);
    let constant = Constant::integer(builder, constant, ty);
    let new = match combined {
        Plus(..) => IntBinary::build(builder, AddI, x, constant),
        Minus(..) => IntBinary::build(builder, SubI, x, constant),
        From(..) => IntBinary::build(builder, SubI, constant, x),
    };
    replace(builder, binary, new)
}

/// `(x * 2) * 3` becomes `x * 6`.
fn combine_factors(builder: &mut Builder, binary: IntBinary) -> Rewritten {
    let (inner, second) = operands_of(builder, binary.result(builder), MulI)?;
    let (x, first) = operands_of(builder, inner, MulI)?;
    let (product, ty) =
        (builder.constant_integer(first)?.wrapping_mul(builder.constant_integer(second)?), builder.ty(x));
    let factor = Constant::integer(builder, product, ty);
    let new = IntBinary::build(builder, MulI, x, factor);
    replace(builder, binary, new)
}

/// `x + y * -1` becomes `x - y`.
fn subtract_negation(builder: &mut Builder, binary: IntBinary) -> Rewritten {
    let (lhs, rhs) = operands_of(builder, binary.result(builder), AddI)?;
    let (x, y) =
        [(lhs, rhs), (rhs, lhs)].into_iter().find_map(|(x, y)| Some((x, applied_to(builder, y, MulI, -1)?)))?;
    let new = IntBinary::build(builder, SubI, x, y);
    replace(builder, binary, new)
}

/// `(x - y) - x` becomes `0 - y`.
fn cancel_minuend(builder: &mut Builder, binary: IntBinary) -> Rewritten {
    let (inner, subtrahend) = operands_of(builder, binary.result(builder), SubI)?;
    let (x, y) = operands_of(builder, inner, SubI)?;
    let ty = builder.ty(x);
    require(x == subtrahend && ty.element().is_none())?;
    let zero = Constant::integer(builder, 0, ty);
    let new = IntBinary::build(builder, SubI, zero, y);
    replace(builder, binary, new)
}

/// `not (x < y)` becomes `x >= y`.
fn negate_comparison(builder: &mut Builder, binary: IntBinary) -> Rewritten {
    let compare: CmpI = builder.defined_by(applied_to(builder, binary.result(builder), XOrI, -1)?)?;
    let (predicate, lhs, rhs) = (compare.predicate(builder), compare.lhs(builder), compare.rhs(builder));
    let new = CmpI::build(builder, predicate.negated(), lhs, rhs);
    replace(builder, binary, new)
}

/// The kind and the inputs of two like extensions from one type.
fn extended_alike(module: &Module, lhs: Value, rhs: Value) -> Option<(CastKind, Value, Value)> {
    let (lhs, rhs) = (module.defined_by::<Cast>(lhs)?, module.defined_by::<Cast>(rhs)?);
    let (kind, x, y) = (lhs.kind(module), lhs.input(module), rhs.input(module));
    let is_extension = matches!(kind, CastKind::ExtSI | CastKind::ExtUI);
    (is_extension && rhs.kind(module) == kind && module.ty(x) == module.ty(y)).then_some((kind, x, y))
}

/// `ext x & ext y` becomes `ext (x & y)`.
fn extend_after_bitwise(builder: &mut Builder, binary: IntBinary) -> Rewritten {
    let (kind, ty) = (binary.kind(builder), builder.ty(binary.result(builder)));
    require(matches!(kind, AndI | OrI | XOrI))?;
    let (extension, x, y) = extended_alike(builder, binary.lhs(builder), binary.rhs(builder))?;
    let narrow = IntBinary::build(builder, kind, x, y);
    let new = Cast::build(builder, extension, narrow, ty);
    replace(builder, binary, new)
}

fn drop_unused_carry(builder: &mut Builder, add: AddUIExtended) -> Rewritten {
    require(builder.uses(add.overflow(builder)).is_empty())?;
    let (sum, lhs, rhs) = (add.sum(builder), add.lhs(builder), add.rhs(builder));
    keep_low_half(builder, add.op(), sum, AddI, lhs, rhs)
}

fn drop_unused_high_half(builder: &mut Builder, multiply: MulExtended) -> Rewritten {
    require(builder.uses(multiply.high(builder)).is_empty())?;
    let (low, lhs, rhs) = (multiply.low(builder), multiply.lhs(builder), multiply.rhs(builder));
    keep_low_half(builder, multiply.op(), low, MulI, lhs, rhs)
}

fn keep_low_half(builder: &mut Builder, op: Op, low: Value, kind: IntBinaryKind, lhs: Value, rhs: Value) -> Rewritten {
    let new = IntBinary::build(builder, kind, lhs, rhs);
    builder.replace_uses(low, new);
    builder.erase_op(op);
    Some(())
}

/// `1 < x` becomes `x > 1`.
fn compare_with_constant_right(builder: &mut Builder, compare: CmpI) -> Rewritten {
    let (predicate, lhs, rhs) = (compare.predicate(builder), compare.lhs(builder), compare.rhs(builder));
    require(builder.constant(lhs).is_some() && builder.constant(rhs).is_none())?;
    let new = CmpI::build(builder, predicate.swapped(), rhs, lhs);
    replace(builder, compare, new)
}

/// `ext x == ext y` becomes `x == y`.
fn compare_before_extension(builder: &mut Builder, compare: CmpI) -> Rewritten {
    let predicate = compare.predicate(builder);
    require(matches!(predicate, IntPredicate::Eq | IntPredicate::Ne))?;
    let (_, x, y) = extended_alike(builder, compare.lhs(builder), compare.rhs(builder))?;
    let new = CmpI::build(builder, predicate, x, y);
    replace(builder, compare, new)
}

/// `select (not c), x, y` becomes `select c, y, x`.
fn select_on_plain_condition(builder: &mut Builder, select: Select) -> Rewritten {
    let condition = applied_to(builder, select.condition(builder), XOrI, -1)?;
    let (if_true, if_false) = (select.true_value(builder), select.false_value(builder));
    let new = Select::build(builder, condition, if_false, if_true);
    replace(builder, select, new)
}

/// `select c, (select c, x, y), z` becomes `select c, x, z`.
fn select_once(builder: &mut Builder, select: Select) -> Rewritten {
    let (condition, if_true, if_false) =
        (select.condition(builder), select.true_value(builder), select.false_value(builder));
    let inner = |value| builder.defined_by::<Select>(value).filter(|inner| inner.condition(builder) == condition);
    let x = inner(if_true).map_or(if_true, |inner| inner.true_value(builder));
    let y = inner(if_false).map_or(if_false, |inner| inner.false_value(builder));
    require((x, y) != (if_true, if_false))?;
    let new = Select::build(builder, condition, x, y);
    replace(builder, select, new)
}

/// `select c, 1, 0` becomes `extui c`, and `select c, 0, 1` becomes `extui (not c)`.
fn select_to_extension(builder: &mut Builder, select: Select) -> Rewritten {
    let (mut new, ty) = (select.condition(builder), builder.ty(select.result(builder)));
    let one = if ty == Type::i1() { -1 } else { 1 };
    let values = [select.true_value(builder), select.false_value(builder)].map(|value| builder.constant_integer(value));
    require(is_signless(ty) && [[Some(one), Some(0)], [Some(0), Some(one)]].contains(&values))?;
    if values[0] == Some(0) {
        let all_ones = Constant::bool(builder, true);
        new = IntBinary::build(builder, XOrI, new, all_ones);
    }
    if ty != Type::i1() {
        new = Cast::build(builder, CastKind::ExtUI, new, ty);
    }
    replace(builder, select, new)
}

/// Two casts become one where the first loses nothing that the second keeps. A round trip is left to the fold.
fn combine_casts(builder: &mut Builder, second: Cast) -> Rewritten {
    use CastKind::{Bitcast, ExtSI, ExtUI, IndexCast, IndexCastUI, SIToFP, TruncI, UIToFP};
    let first: Cast = builder.defined_by(second.input(builder))?;
    let input = first.input(builder);
    let types = [input, second.result(builder)].map(|value| builder.ty(value));
    let [from, to] = types.map(|ty| ty.element_or_self().width());
    require(types[0] != types[1])?;
    let kind = match (first.kind(builder), second.kind(builder)) {
        (extension @ (ExtSI | ExtUI), TruncI) if from < to => extension,
        (ExtSI | ExtUI | TruncI, TruncI) => TruncI,
        (ExtUI, ExtUI | ExtSI) => ExtUI,
        (ExtUI, UIToFP | SIToFP) => UIToFP,
        (ExtSI, kind @ (ExtSI | SIToFP | IndexCast)) | (ExtUI, kind @ IndexCastUI) | (Bitcast, kind @ Bitcast) => kind,
        _ => return None,
    };
    let new = Cast::build(builder, kind, input, types[1]);
    replace(builder, second, new)
}

/// `-x * -y` becomes `x * y`, and likewise a quotient.
fn cancel_signs(builder: &mut Builder, binary: FloatBinary) -> Rewritten {
    require(matches!(binary.kind(builder), FloatBinaryKind::MulF | FloatBinaryKind::DivF))?;
    let negated = |value| Some(builder.defined_by::<NegF>(value)?.operand(builder));
    let operands = [negated(binary.lhs(builder))?, negated(binary.rhs(builder))?];
    builder.set_operands(binary.op(), &operands);
    Some(())
}
