//! The algebraic identities whose answer is a constant or a value that already exists.
//!
//! Each keeps every bit of the result, apart from a NaN's sign and payload, unless fast-math flags allow more.

use loopwright_ir::definition::Folded;
use loopwright_ir::{Attribute, Module, Op, Traits, Type, Value};

use super::{Scalar, ScalarOp, ScalarType, float, has_constants, integer};
use crate::arith::{
    AtomicRmwKind, BinaryKind, CastKind, FastMath, FloatBinaryKind, FloatPredicate, IntBinaryKind, IntPredicate,
    MulExtendedKind, Overflow,
};
use crate::math::{FloatUnaryKind, IntUnaryKind};
use crate::ub;

#[derive(Clone, Copy)]
struct Operand {
    value: Value,
    /// What all its elements are.
    constant: Option<Scalar>,
}

impl Operand {
    fn is_integer(self, value: i128) -> bool {
        self.constant.is_some_and(|constant| constant == Scalar::integer(value, constant.ty()))
    }

    fn is_float(self, value: f64) -> bool {
        self.constant.is_some_and(|constant| constant == Scalar::float(value, constant.ty()))
    }

    fn is_nan(self) -> bool {
        self.constant.is_some_and(|constant| constant.to_f64().is_nan())
    }
}

pub(super) fn apply(
    operation: ScalarOp,
    module: &Module,
    op: Op,
    constants: &[Option<Attribute>],
) -> Option<Vec<Folded>> {
    let operand = |number: usize| Operand {
        value: module.operands(op)[number],
        constant: constants[number].as_ref().and_then(Scalar::from_attribute),
    };
    let (rules, x) = (Rules { module, op }, operand(0));
    let value = match operation {
        ScalarOp::Select => rules.select(x, operand(1), operand(2), constants),
        ScalarOp::Cast { kind, .. } => rules.cast(kind, x.value),
        _ if constants.len() == 1 => rules.unary(operation, x.value),
        _ if constants.len() == 2 => {
            let y = operand(1);
            let swapped = match operation {
                ScalarOp::CmpI(predicate) => Some(ScalarOp::CmpI(predicate.swapped())),
                _ => module.has(op, Traits::COMMUTATIVE).then_some(operation),
            };
            return rules.binary(operation, x, y).or_else(|| rules.binary(swapped?, y, x));
        }
        _ => None,
    };
    Some(vec![Folded::Value(value?)])
}

struct Rules<'m> {
    module: &'m Module,
    op: Op,
}

impl<'m> Rules<'m> {
    /// The elementwise operation that defines `value`, and its operands.
    fn definition(&self, value: Value) -> Option<(ScalarOp, &'m [Value])> {
        let op = self.module.defining_op(value)?;
        Some((ScalarOp::of(self.module, op)?, self.module.operands(op)))
    }

    /// The operands of `value`, if an operation of this kind with at least these flags defines it.
    fn parts(&self, value: Value, wanted: IntBinaryKind, flags: Overflow) -> Option<(Value, Value)> {
        let (ScalarOp::IntBinary { kind, overflow, .. }, &[a, b]) = self.definition(value)? else { return None };
        (kind == wanted && overflow.contains(flags)).then_some((a, b))
    }

    /// `a`, if `value` is `a kind known` or `known kind a`.
    fn other_part(&self, value: Value, kind: IntBinaryKind, flags: Overflow, known: Value) -> Option<Value> {
        let (a, b) = self.parts(value, kind, flags)?;
        if b == known { Some(a) } else { (a == known).then_some(b) }
    }

    /// The integer `value` as result number `result`.
    fn integer(&self, result: usize, value: i128) -> Option<Folded> {
        let ty = self.module.ty(self.module.results(self.op)[result]);
        let scalar = Scalar::integer(value, ScalarType::of(ty.element_or_self())?);
        has_constants(ty).then(|| Folded::Constant(scalar.to_attribute(ty)))
    }

    fn unary(&self, operation: ScalarOp, x: Value) -> Option<Value> {
        use FloatUnaryKind::{AbsF, Ceil, Floor, Round, RoundEven, Trunc};
        let rounds = |operation| matches!(operation, ScalarOp::MathUnary(Ceil | Floor | Round | RoundEven | Trunc));
        let (inner, operands) = self.definition(x)?;
        match operation {
            ScalarOp::NegF if inner == operation => Some(operands[0]),
            ScalarOp::MathUnary(AbsF) | ScalarOp::IntUnary(IntUnaryKind::AbsI) if inner == operation => Some(x),
            _ => (rounds(operation) && rounds(inner)).then_some(x),
        }
    }

    fn binary(&self, operation: ScalarOp, x: Operand, y: Operand) -> Option<Vec<Folded>> {
        let kept = Folded::Value(x.value);
        Some(match operation {
            ScalarOp::IntBinary { kind, .. } => vec![self.integer_binary(kind, x, y)?],
            ScalarOp::FloatBinary(kind) => vec![Folded::Value(self.float_binary(kind, x, y)?)],
            ScalarOp::CmpI(predicate) => vec![self.compare_integers(predicate, x, y)?],
            ScalarOp::CmpF(predicate) => vec![self.integer(0, compare_floats(predicate, x, y)?.into())?],
            ScalarOp::AddUIExtended if y.is_integer(0) => vec![kept, self.integer(1, 0)?],
            ScalarOp::MulExtended(_) if y.is_integer(0) => vec![Folded::Value(y.value); 2],
            ScalarOp::MulExtended(MulExtendedKind::Unsigned) if y.is_integer(1) => vec![kept, self.integer(1, 0)?],
            ScalarOp::IPowI | ScalarOp::FPowI if y.constant?.signed() == 1 => vec![kept],
            _ => return None,
        })
    }

    fn integer_binary(&self, kind: IntBinaryKind, x: Operand, y: Operand) -> Option<Folded> {
        use IntBinaryKind::*;
        let is_identity_of = |kind| is_identity(BinaryKind::Int(kind), y);
        let value = match kind {
            _ if is_identity_of(kind) => x.value,
            SubI | ShLI | ShRUI | ShRSI if y.is_integer(0) => x.value,
            DivUI | DivSI | CeilDivUI | CeilDivSI | FloorDivSI if y.is_integer(1) => x.value,
            RemUI | RemSI if y.is_integer(1) => return self.integer(0, 0),
            MulI | AndI | MinUI if y.is_integer(0) => y.value,
            OrI | MaxUI if y.is_integer(-1) => y.value,
            MaxSI if is_identity_of(MinSI) => y.value,
            MinSI if is_identity_of(MaxSI) => y.value,
            SubI | XOrI if x.value == y.value => return self.integer(0, 0),
            AndI | OrI | MaxSI | MaxUI | MinSI | MinUI if x.value == y.value => x.value,
            AndI if self.is_complement(x.value, y.value) => return self.integer(0, 0),
            OrI if self.is_complement(x.value, y.value) => return self.integer(0, -1),
            _ => self.cancel(kind, x.value, y.value)?,
        };
        Some(Folded::Value(value))
    }

    fn is_complement(&self, x: Value, y: Value) -> bool {
        let mask =
            self.other_part(x, IntBinaryKind::XOrI, Overflow::NONE, y).and_then(|mask| self.module.constant(mask));
        mask.and_then(|mask| Scalar::from_attribute(&mask)).is_some_and(|mask| mask.signed() == -1)
    }

    /// The cases where this operation undoes or repeats one that made an operand, such as `(a + y) - y`.
    fn cancel(&self, kind: IntBinaryKind, x: Value, y: Value) -> Option<Value> {
        use IntBinaryKind::*;
        let any = Overflow::NONE;
        match kind {
            AddI => self.parts(x, SubI, any).and_then(|(a, b)| (b == y).then_some(a)),
            SubI => {
                let subtracted = || self.parts(y, SubI, any).and_then(|(a, b)| (a == x).then_some(b));
                self.other_part(x, AddI, any, y).or_else(subtracted)
            }
            XOrI => self.other_part(x, XOrI, any, y),
            DivSI => self.other_part(x, MulI, Overflow::NSW, y),
            DivUI => self.other_part(x, MulI, Overflow::NUW, y),
            AndI | OrI | MaxSI | MaxUI | MinSI | MinUI => self.other_part(x, kind, any, y).map(|_| x),
            _ => None,
        }
    }

    fn float_binary(&self, kind: FloatBinaryKind, x: Operand, y: Operand) -> Option<Value> {
        use FloatBinaryKind::*;
        let flags = FastMath::of(self.module, self.op);
        let is_loose_zero = flags.contains(FastMath::NSZ) && (y.is_float(0.0) || y.is_float(-0.0));
        match kind {
            _ if is_identity(BinaryKind::Float(kind), y) => Some(x.value),
            SubF if y.is_float(0.0) => Some(x.value),
            DivF if y.is_float(1.0) => Some(x.value),
            AddF | SubF if is_loose_zero => Some(x.value),
            MulF if is_loose_zero && flags.contains(FastMath::NNAN) => Some(y.value),
            MaximumF | MinimumF | MaxNumF | MinNumF if x.value == y.value => Some(x.value),
            MaxNumF | MinNumF if y.is_nan() => Some(x.value),
            _ => None,
        }
    }

    fn compare_integers(&self, predicate: IntPredicate, x: Operand, y: Operand) -> Option<Folded> {
        if x.value == y.value {
            return self.integer(0, integer::compare(predicate, Scalar::index(0), Scalar::index(0)).into());
        }
        let bound = y.constant?;
        let holds_for = |value| integer::compare(predicate, Scalar::integer(value, bound.ty()), bound);
        if let Some((flag, when_true)) = self.as_flag(x.value) {
            return match (holds_for(0), holds_for(when_true)) {
                (false, true) => Some(Folded::Value(flag)),
                (true, false) => None,
                (always, _) => self.integer(0, always.into()),
            };
        }
        // An ordering that gives one answer at both ends of the type gives it in between.
        let least = if predicate.is_signed() { i128::MIN >> (128 - bound.ty().width()) } else { 0 };
        let is_ordering = !matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
        (is_ordering && holds_for(least) == holds_for(!least)).then(|| self.integer(0, holds_for(least).into()))?
    }

    /// The `i1` that `value` is or extends, and what `value` is when that is true.
    fn as_flag(&self, value: Value) -> Option<(Value, i128)> {
        let flag = match self.definition(value) {
            Some((ScalarOp::Cast { kind: CastKind::ExtUI, .. }, &[input])) => (input, 1),
            Some((ScalarOp::Cast { kind: CastKind::ExtSI, .. }, &[input])) => (input, -1),
            _ => (value, -1),
        };
        (self.module.ty(flag.0).element_or_self() == Type::i1()).then_some(flag)
    }

    fn select(&self, condition: Operand, x: Operand, y: Operand, constants: &[Option<Attribute>]) -> Option<Value> {
        let is_poison = |number: usize| constants[number].as_ref().is_some_and(ub::is_poison);
        if x.value == y.value || condition.is_integer(1) || is_poison(2) {
            return Some(x.value);
        }
        if condition.is_integer(0) || is_poison(1) {
            return Some(y.value);
        }
        if self.module.ty(condition.value) == self.module.ty(x.value) && x.is_integer(1) && y.is_integer(0) {
            return Some(condition.value);
        }
        let (comparison, compared) = self.definition(condition.value)?;
        let compares_the_choices = compared == [x.value, y.value] || compared == [y.value, x.value];
        match comparison {
            ScalarOp::CmpI(IntPredicate::Eq) if compares_the_choices => Some(y.value),
            ScalarOp::CmpI(IntPredicate::Ne) if compares_the_choices => Some(x.value),
            _ => None,
        }
    }

    /// A conversion there and back is nothing only if the type in between loses nothing.
    fn cast(&self, kind: CastKind, input: Value) -> Option<Value> {
        use CastKind::*;
        let (from, to) = (self.module.ty(input), self.module.ty(self.module.results(self.op)[0]));
        if from == to {
            return Some(input);
        }
        let (ScalarOp::Cast { kind: inner, .. }, &[original]) = self.definition(input)? else { return None };
        let undoes = matches!(
            (inner, kind),
            (ExtUI | ExtSI, TruncI)
                | (ExtF, TruncF)
                | (Bitcast, Bitcast)
                | (IndexCast | IndexCastUI, IndexCast | IndexCastUI)
        );
        let is_lossless = from.element_or_self().width() >= to.element_or_self().width();
        (undoes && is_lossless && self.module.ty(original) == to).then_some(original)
    }
}

fn is_identity(kind: BinaryKind, operand: Operand) -> bool {
    let Some(constant) = operand.constant else { return false };
    let reduction = AtomicRmwKind::ALL.iter().find(|reduction| reduction.operation() == Some(kind));
    reduction.is_some_and(|reduction| reduction.identity(constant.ty()) == Some(constant))
}

fn compare_floats(predicate: FloatPredicate, x: Operand, y: Operand) -> Option<bool> {
    let for_equal = |value| {
        let value = Scalar::float(value, ScalarType::F64);
        float::compare(predicate, value, value)
    };
    let is_decided = matches!(predicate, FloatPredicate::False | FloatPredicate::True)
        || x.is_nan()
        || y.is_nan()
        || x.value == y.value && for_equal(0.0) == for_equal(f64::NAN);
    is_decided.then(|| for_equal(f64::NAN))
}
