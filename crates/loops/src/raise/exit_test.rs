//! Reads the condition of a `while` loop as tests of a counter, and finds the range in which each holds.

use loopwright_dialects::arith::IntBinaryKind::{self, AddI, AndI, FloorDivSI, MaxSI, MulI, RemSI, SubI};
use loopwright_dialects::arith::IntPredicate::{self, Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use loopwright_dialects::arith::{Cast, CastKind, CmpF, CmpI, Constant, IntBinary, Select};
use loopwright_dialects::{llvm, scf};
use loopwright_ir::{Builder, Mapping, Module, OpView, Type, Value};

use super::increment::{Increment, long, resize};
use crate::Obstacle;
use crate::carried::slice;

/// Differences of values below this do not overflow, and the model can compare with it.
const LARGE: i64 = 1 << 58;
const LARGEST_STEP: i64 = 1 << 29;

/// `side predicate bound`, where only `side` changes.
pub(super) struct Test {
    pub predicate: IntPredicate,
    pub side: Value,
    pub bound: Value,
    /// How `side` is made from the counter, after any offset is added.
    conversion: Conversion,
    /// Which of the loop's arguments the counter is, and what the test adds to it if that is a constant.
    pub position: usize,
    pub offset: Option<i64>,
    step: Increment,
    pub may_wrap: bool,
    pub counts_up: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Conversion {
    None,
    /// From this width.
    SignExtended(u32),
    ZeroExtended(u32),
    Address,
}

pub(super) fn conjuncts(module: &Module, condition: Value) -> Vec<Value> {
    const MOST: usize = 4;
    let (mut found, mut pending) = (Vec::new(), vec![condition]);
    while let Some(value) = pending.pop() {
        let and = module.defined_by::<IntBinary>(value).filter(|op| op.kind(module) == AndI).map(OpView::op);
        let is_and = |select: &Select| module.constant_integer(select.false_value(module)) == Some(0);
        match and.or(module.defined_by(value).filter(is_and).map(OpView::op)) {
            Some(op) if found.len() + pending.len() < MOST => pending.extend(module.operands(op)[..2].iter().rev()),
            _ => found.push(value),
        }
    }
    found
}

pub(super) fn read_test(module: &Module, while_op: scf::While, test: Value) -> Result<Test, Obstacle> {
    let op = while_op.op();
    let place = module.defining_op(test).unwrap_or(op);
    let refuse = |reason: String, advice: &str| Obstacle::new(reason).at(module, place).advise(advice);
    let is_no_count = || {
        let advice =
            "compare a counter, which changes by the same step in every iteration, with a bound that stays the same";
        let sources =
            Vec::from_iter(slice(module, [test]).into_iter().filter(|&value| module.is_defined_inside(value, op)));
        match sources
            .iter()
            .filter_map(|&value| module.defined_by::<llvm::Load>(value))
            .min_by_key(|load| module.position(load.op()))
        {
            Some(load) => {
                let name = module.spelling(load.result(module)).unwrap_or("memory".into());
                refuse(format!("its condition reads {name}, which may differ from one iteration to the next"), advice)
                    .at(module, load.op())
            }
            None if sources.iter().any(|&value| module.defined_by::<CmpF>(value).is_some()) => refuse(
                "its condition compares floats".into(),
                "count with an integer, and compute an integer bound before the loop",
            ),
            None => refuse("its number of iterations is not known when it starts".into(), advice),
        }
    };
    let compare = module.defined_by::<CmpI>(test).ok_or_else(is_no_count)?;
    let (lhs, rhs, predicate) = (compare.lhs(module), compare.rhs(module), compare.predicate(module));
    let (side, bound, predicate) = match [lhs, rhs].map(|value| module.is_defined_inside(value, op)) {
        [true, false] => (lhs, rhs, predicate),
        [false, true] => (rhs, lhs, predicate.swapped()),
        _ => return Err(is_no_count()),
    };
    let (conversion, tested) = conversion(module, side);
    let arguments = module.arguments(while_op.before_block(module));
    let offset_from = |position: usize| {
        let is_alike = module.ty(tested) == module.ty(arguments[position]);
        Some((position, Increment::between(module, op, arguments[position], tested).filter(|_| is_alike)?))
    };
    let is_narrow = module.ty(side).is_integer() && matches!(module.ty(side).width(), Some(2..=64));
    let (position, offset) =
        (0..arguments.len()).find_map(offset_from).filter(|_| is_narrow).ok_or_else(is_no_count)?;
    let name = module.spelling(arguments[position]).unwrap_or("its counter".into());
    let Some(step) = Increment::between(module, op, arguments[position], while_op.yielded(module)[position]) else {
        let reason = format!("{name} does not change by the same step in every iteration");
        return Err(refuse(
            reason,
            "change the counter only once in each iteration, by adding to it or subtracting from it",
        ));
    };
    let counts_up = match (predicate, step.as_constant()) {
        (_, Some(step)) if !(1..=LARGEST_STEP as u64).contains(&step.unsigned_abs()) => return Err(is_no_count()),
        (Slt | Sle | Ult | Ule, None | Some(1..)) | (Ne, Some(1..)) => true,
        (Ult, Some(-1)) if conversion == Conversion::None => false,
        (Sgt | Sge | Ugt | Uge, None | Some(..0)) | (Ne, Some(_)) => false,
        _ => {
            let reason = format!("{name} is not known to move towards its bound");
            return Err(refuse(reason, "count up with `<` or `<=`, and down with `>` or `>=`"));
        }
    };
    let (offset, may_wrap) = (offset.as_constant(), step.may_wrap || offset.may_wrap);
    Ok(Test { predicate, side, bound, conversion, position, offset, step, may_wrap, counts_up })
}

fn conversion(module: &Module, side: Value) -> (Conversion, Value) {
    if let Some(cast) = module.defined_by::<llvm::PtrToInt>(side).filter(|_| module.ty(side) == Type::i64()) {
        return (Conversion::Address, cast.pointer(module));
    }
    let cast = module.defined_by::<Cast>(side).map(|cast| (cast.kind(module), cast.input(module)));
    match cast.and_then(|(kind, input)| Some((kind, input, module.ty(input).width()?))) {
        Some((CastKind::ExtSI, input, width)) => (Conversion::SignExtended(width), input),
        Some((CastKind::ExtUI, input, width)) => (Conversion::ZeroExtended(width), input),
        _ => (Conversion::None, side),
    }
}

/// A value of the loop's condition, as it is the first time.
pub(super) fn at_start(builder: &mut Builder, while_op: scf::While, value: Value) -> Value {
    let (before, needed, mut mapping) = (while_op.before_block(builder), &mut vec![value], Mapping::default());
    mapping.insert_all(builder.arguments(before), builder.operands(while_op.op()));
    let mut ops = Vec::new();
    while let Some(op) = needed.pop().and_then(|value| builder.defining_op(value)) {
        ops.push(op);
        needed
            .extend(builder.operands(op).iter().filter(|&&operand| builder.is_defined_inside(operand, while_op.op())));
    }
    for op in ops.into_iter().rev() {
        builder.copy(op, &mut mapping);
    }
    mapping.value(value)
}

/// The bounds of the new loop.
pub(super) struct Range {
    pub lower: Value,
    pub upper: Value,
    pub step: i64,
    /// Whether its counter is the value that is tested, and then whether that fits its own type as a signed number.
    pub is_natural: bool,
    pub is_signed: bool,
}

impl Test {
    pub(super) fn is_plain_unsigned(&self, module: &Module) -> bool {
        let is_plain = self.conversion == Conversion::None && module.ty(self.side) == Type::i64();
        is_plain && self.predicate == Ult && self.step.as_constant() == Some(1)
    }

    /// Adds to `assumed` what makes the range the source's.
    pub(super) fn range(
        &self,
        builder: &mut Builder,
        first: Value,
        is_only_test: bool,
        assumed: &mut Vec<Value>,
    ) -> Range {
        let (sign, mut assume) = (if self.counts_up { 1 } else { -1 }, Assumptions(assumed));
        let step = self.step.build(builder);
        let (step, constant_step) = (with(builder, step, MulI, sign), self.step.as_constant().map(i64::abs));
        if constant_step.is_none() {
            assume.within(builder, step, 1, LARGEST_STEP);
        }
        let beyond = if matches!(self.predicate, Sle | Ule | Sge | Uge) { sign } else { 0 };
        let is_address = self.conversion == Conversion::Address;
        let (first, bound) = match is_address {
            true => (long(builder, 0), IntBinary::build(builder, SubI, self.bound, first)),
            false => self.widened(builder, first, beyond, &mut assume),
        };
        let end = with(builder, bound, AddI, beyond);
        let (low, high) = if self.counts_up { (first, end) } else { (end, first) };
        let distance = IntBinary::build(builder, SubI, high, low);
        // A counter that missed its bound would overflow, or leave its array.
        let is_signed = self.counts_signed(builder);
        let is_sure = is_only_test && (is_address || is_signed && !self.may_wrap);
        if self.predicate == Ne && !is_sure {
            assume.compare(builder, distance, Sge, 0);
            if constant_step != Some(1) {
                let missed = IntBinary::build(builder, RemSI, distance, step);
                assume.compare(builder, missed, Eq, 0);
            }
        }
        if let Some(limit) = self.limit(builder, beyond).filter(|_| !is_address) {
            let slack = with(builder, step, SubI, 1);
            let last = IntBinary::build(builder, if self.counts_up { AddI } else { SubI }, end, slack);
            assume.compare(builder, last, if self.counts_up { Sle } else { Sge }, limit);
        }
        let zero = long(builder, 0);
        match constant_step {
            Some(step) if self.counts_up => {
                Range { lower: first, upper: end, step, is_natural: !is_address, is_signed }
            }
            Some(step) => Range { lower: zero, upper: distance, step, is_natural: false, is_signed },
            None => {
                let (step, distance) = (with(builder, step, MaxSI, 1), with(builder, distance, SubI, 1));
                let steps = IntBinary::build(builder, FloorDivSI, distance, step);
                Range { lower: zero, upper: with(builder, steps, AddI, 1), step: 1, is_natural: false, is_signed }
            }
        }
    }

    /// Whether the two sides are taken as signed. For `!=` either would do, but only one may avoid a wrap.
    pub(super) fn compares_signed(&self, module: &Module) -> bool {
        match (self.predicate, self.conversion) {
            (Ne, Conversion::SignExtended(_) | Conversion::ZeroExtended(_)) => true,
            (Ne, _) => !self.may_wrap || module.constant_integer(self.bound).is_some_and(|bound| bound < 0),
            (predicate, _) => predicate.is_signed(),
        }
    }

    fn counts_signed(&self, module: &Module) -> bool {
        match self.conversion {
            Conversion::SignExtended(_) => true,
            Conversion::ZeroExtended(_) => false,
            _ => self.compares_signed(module),
        }
    }

    /// The first value and the bound as signed `i64`s that compare as the source's do.
    fn widened(&self, builder: &mut Builder, first: Value, beyond: i64, assume: &mut Assumptions) -> (Value, Value) {
        let (is_signed, is_wide) = (self.compares_signed(builder), builder.ty(first) == Type::i64());
        if !is_signed && (is_wide || matches!(self.conversion, Conversion::SignExtended(_))) {
            assume.compare(builder, first, Sge, 0);
        }
        if !is_signed && is_wide {
            assume.compare(builder, self.bound, Sge, 0);
        }
        let is_simple = self.counts_up && beyond == 0 && self.predicate != Ne && self.step.as_constant() == Some(1);
        if is_wide && !is_simple {
            assume.within(builder, first, -LARGE, LARGE);
            assume.within(builder, self.bound, -LARGE, LARGE);
        }
        let kind = if is_signed { CastKind::ExtSI } else { CastKind::ExtUI };
        [first, self.bound]
            .map(|value| if is_wide { value } else { Cast::build(builder, kind, value, Type::i64()) })
            .into()
    }

    /// The value that the counter must not pass on its way out of the loop, unless it cannot or that is undefined.
    fn limit(&self, module: &Module, beyond: i64) -> Option<i64> {
        let end_of = |width: u32, is_signed: bool| match (self.counts_up, is_signed) {
            (true, _) => (1_i128 << (width - u32::from(is_signed))) - 1,
            (false, true) => -(1 << (width - 1)),
            (false, false) => 0,
        };
        let compared = end_of(module.ty(self.side).width()?, self.compares_signed(module));
        let own = match self.conversion {
            Conversion::SignExtended(width) => end_of(width, true),
            Conversion::ZeroExtended(width) => end_of(width, false),
            _ => compared,
        };
        let limit = if self.counts_up { own.min(compared) } else { own.max(compared) };
        let stops_at_bound = limit == compared && beyond == 0 && matches!(self.step.as_constant(), Some(1 | -1));
        let is_undefined = limit == own && !self.may_wrap && self.counts_signed(module);
        (!stops_at_bound && !is_undefined && limit.abs() < LARGE.into()).then_some(limit as i64)
    }
}

struct Assumptions<'a>(&'a mut Vec<Value>);

impl Assumptions<'_> {
    fn within(&mut self, builder: &mut Builder, value: Value, least: i64, most: i64) {
        self.compare(builder, value, Sge, least);
        self.compare(builder, value, Sle, most);
    }

    /// Leaves out what the value's type or definition ensures.
    fn compare(&mut self, builder: &mut Builder, value: Value, predicate: IntPredicate, constant: i64) {
        let (least, most) = match (builder.constant_integer(value), conversion(builder, value).0) {
            (Some(own), _) => (own, own),
            (_, Conversion::SignExtended(width)) => (-1 << (width - 1), (1 << (width - 1)) - 1),
            (_, Conversion::ZeroExtended(width)) => (0, i64::MAX >> 63_u32.saturating_sub(width)),
            _ => (i64::MIN, i64::MAX),
        };
        if !(predicate == Sge && least >= constant || predicate == Sle && most <= constant) {
            let (value, constant) = (resize(builder, value, Type::i64()), long(builder, constant));
            self.0.push(CmpI::build(builder, predicate, value, constant));
        }
    }
}

fn with(builder: &mut Builder, value: Value, kind: IntBinaryKind, constant: i64) -> Value {
    let constant = Constant::integer(builder, constant, builder.ty(value));
    IntBinary::build(builder, kind, value, constant)
}
