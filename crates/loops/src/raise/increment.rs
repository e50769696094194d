//! Finds that one integer or pointer is another plus an amount that a loop does not change.

use loopwright_dialects::arith::IntBinaryKind::{AddI, MulI, SubI};
use loopwright_dialects::arith::{Cast, CastKind, Constant, IntBinary, Overflow};
use loopwright_dialects::{llvm, scf};
use loopwright_ir::{Builder, Module, Op, OpView, Type, Value};

use super::pointers::offset_of;

/// A constant plus multiples of signed values. For a pointer it counts bytes.
#[derive(Clone, Default)]
pub struct Increment {
    constant: i64,
    parts: Vec<(Value, i64)>,
    /// Whether the sum may wrap around. If not, an overflow as a signed number gives poison.
    pub may_wrap: bool,
}

impl Increment {
    /// What `value` adds to `start`, which is an argument of a block of `loop_op`, to the width of `start`.
    pub fn between(module: &Module, loop_op: Op, start: Value, mut value: Value) -> Option<Self> {
        let (mut sum, width) = (Self::default(), module.ty(start).width());
        let is_invariant = |value: Value| !module.is_defined_inside(value, loop_op);
        if module.ty(start).is_float() || width > Some(64) {
            return None;
        }
        while value != start {
            let Some(op) = module.defining_op(value) else {
                let while_op = module.cast::<scf::While>(loop_op)?;
                let position = module.arguments(while_op.after_block(module)).iter().position(|&own| own == value)?;
                value = module.operands(while_op.condition(module).op())[position + 1];
                continue;
            };
            let is_exact = Overflow::of(module, op).contains(Overflow::NSW);
            if is_invariant(value) || module.ty(value).width() < width || module.ty(value).width() > Some(64) {
                return None;
            } else if let Some(gep) = module.cast::<llvm::GetElementPtr>(op) {
                let offset = offset_of(module, gep)?;
                sum.add_constant(offset.constant);
                sum.parts.extend(offset.parts);
                value = gep.base(module);
            } else if let Some(cast) = module.cast::<Cast>(op) {
                sum.may_wrap |= match cast.kind(module) {
                    CastKind::ExtSI => false,
                    CastKind::ExtUI => true,
                    CastKind::TruncI => !is_exact,
                    _ => return None,
                };
                value = cast.input(module);
            } else {
                let binary = module.cast::<IntBinary>(op)?;
                let (lhs, rhs) = (binary.lhs(module), binary.rhs(module));
                let (next, added, sign) = match binary.kind(module) {
                    AddI if is_invariant(lhs) => (rhs, lhs, 1),
                    AddI => (lhs, rhs, 1),
                    SubI => (lhs, rhs, -1),
                    _ => return None,
                };
                sum.add(module, added, sign);
                (value, sum.may_wrap) = (next, sum.may_wrap || !is_exact);
            }
        }
        if let Some(width) = width.filter(|_| sum.may_wrap) {
            sum.constant = sum.constant << (64 - width) >> (64 - width);
        }
        sum.parts.iter().all(|&(part, _)| is_invariant(part)).then_some(sum)
    }

    pub fn add_constant(&mut self, constant: i64) {
        self.constant = self.constant.wrapping_add(constant);
    }

    pub fn add(&mut self, module: &Module, value: Value, times: i64) {
        match module.constant_integer(value) {
            Some(constant) => self.add_constant(constant.wrapping_mul(times)),
            None => self.parts.push((value, times)),
        }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.parts.is_empty().then_some(self.constant)
    }

    /// The amount, as an `i64`.
    pub fn build(&self, builder: &mut Builder) -> Value {
        self.parts.iter().fold(long(builder, self.constant), |sum, &(part, times)| {
            let (part, times) = (resize(builder, part, Type::i64()), long(builder, times));
            let product = IntBinary::build(builder, MulI, part, times);
            IntBinary::build(builder, AddI, product, sum)
        })
    }

    /// `start` after the amount has been added `count` times.
    pub fn repeat(&self, builder: &mut Builder, start: Value, count: Value) -> Value {
        let amount = self.build(builder);
        let total = IntBinary::build(builder, MulI, count, amount);
        let ty = builder.ty(start);
        if llvm::is_pointer(ty) {
            return llvm::GetElementPtr::build(builder, start, Type::i8(), &[llvm::GepIndex::Value(total)]);
        }
        let start = resize(builder, start, Type::i64());
        let sum = IntBinary::build(builder, AddI, start, total);
        // Where the narrow sum cannot overflow, neither can this one, and an enclosing loop can tell so.
        if !self.may_wrap && ty.width() < Some(64) {
            let op = builder.defining_op(sum).expect("it was just built");
            Overflow::NSW.set(builder, op);
        }
        narrow(builder, sum, ty, !self.may_wrap)
    }
}

pub fn long(builder: &mut Builder, value: i64) -> Value {
    Constant::integer(builder, value, Type::i64())
}

/// Sign-extends or truncates an integer.
pub fn resize(builder: &mut Builder, value: Value, ty: Type) -> Value {
    let own = builder.ty(value);
    let kind = match own.width().cmp(&ty.width()) {
        _ if own == ty => return value,
        _ if own.is_index() || ty.is_index() => CastKind::IndexCast,
        std::cmp::Ordering::Less => CastKind::ExtSI,
        _ => CastKind::TruncI,
    };
    Cast::build(builder, kind, value, ty)
}

/// Truncates an `i64`, recording whether it is known to fit as a signed number.
pub fn narrow(builder: &mut Builder, value: Value, ty: Type, fits: bool) -> Value {
    let result = resize(builder, value, ty);
    if let Some(op) = builder.defining_op(result).filter(|_| fits && ty.width() < Some(64)) {
        Overflow::NSW.set(builder, op);
    }
    result
}
