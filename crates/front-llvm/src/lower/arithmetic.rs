//! The instructions that compute a value. LLVM's shorter spellings of sums and conversions are written out again.

use loopwright_dialects::arith::{
    Cast, CastKind, CmpF, CmpI, FastMath, FloatBinary, FloatBinaryKind, FloatPredicate, IntBinary, IntBinaryKind,
    IntPredicate, NegF, Overflow, Select,
};
use loopwright_dialects::{func, llvm};
use loopwright_ir::{OpView, Type as IrType, Value};

use super::{Lowerer, Lowering};
use crate::operation::Operation;

fn integer_kind(opcode: &str) -> Option<IntBinaryKind> {
    use IntBinaryKind::*;
    #[rustfmt::skip]
    const KINDS: [(&str, IntBinaryKind); 13] = [
        ("add", AddI), ("sub", SubI), ("mul", MulI), ("udiv", DivUI), ("sdiv", DivSI), ("urem", RemUI), ("srem", RemSI),
        ("shl", ShLI), ("lshr", ShRUI), ("ashr", ShRSI), ("and", AndI), ("or", OrI), ("xor", XOrI),
    ];
    KINDS.iter().find(|(name, _)| *name == opcode).map(|&(_, kind)| kind)
}

fn float_kind(opcode: &str) -> Option<FloatBinaryKind> {
    use FloatBinaryKind::*;
    let kinds = [("fadd", AddF), ("fsub", SubF), ("fmul", MulF), ("fdiv", DivF), ("frem", RemF)];
    kinds.into_iter().find(|(name, _)| *name == opcode).map(|(_, kind)| kind)
}

impl<'t> Lowerer<'_, 't> {
    pub(super) fn compute(&mut self, operation: &Operation<'t>) -> Lowering<Value> {
        match operation.opcode {
            "getelementptr" => return self.address(operation),
            "load" => return self.load(operation),
            "alloca" => return Err(self.obstacle("it allocates on the stack in every iteration")),
            _ => {}
        }
        let operands = operation.operands.iter().map(|operand| self.value(operand)).collect::<Lowering<Vec<_>>>()?;
        let (a, b, ty) = (operands[0], operands[operands.len() - 1], self.module.ty(operands[0]));
        let predicate = operation.flags.last().copied().unwrap_or_default();
        let result = match operation.opcode {
            opcode if let Some(kind) = integer_kind(opcode).filter(|_| ty.is_integer()) => {
                return Ok(self.integer_binary(operation, kind, a, b));
            }
            // Before there was `fneg`, this stood for it.
            "fsub" if matches!(operation.operands[0].term, crate::operation::Term::Float(zero) if zero == 0.0 && zero.is_sign_negative()) => {
                NegF::build(&mut self.builder(), b)
            }
            opcode if let Some(kind) = float_kind(opcode).filter(|_| ty.is_float()) => {
                FloatBinary::build(&mut self.builder(), kind, a, b)
            }
            "fneg" if ty.is_float() => NegF::build(&mut self.builder(), a),
            "fcmp" if let Some(number) = FloatPredicate::DEF.value_of(predicate).filter(|_| ty.is_float()) => {
                CmpF::build(&mut self.builder(), FloatPredicate::ALL[number as usize], a, b)
            }
            "icmp" if !ty.is_float() => {
                let signed = if operation.has("samesign") { predicate.replacen('u', "s", 1) } else { predicate.into() };
                let number = IntPredicate::DEF.value_of(&signed).ok_or_else(|| self.unreadable())?;
                let builder = &mut self.builder();
                let [a, b] =
                    [a, b].map(|side| if ty.is_integer() { side } else { llvm::PtrToInt::build(builder, side) });
                return Ok(CmpI::build(builder, IntPredicate::ALL[number as usize], a, b));
            }
            "select" if ty == IrType::i1() && self.module.ty(operands[1]) == self.module.ty(b) => {
                return Ok(Select::build(&mut self.builder(), a, operands[1], b));
            }
            "freeze" => {
                self.interface.has_freeze = true;
                return Ok(a);
            }
            _ => return self.cast(operation, a),
        };
        self.add_fast_math(operation, result);
        Ok(result)
    }

    /// The IR has no `freeze`, so nothing in a region that has one may give the poison that it would stop.
    pub(super) fn forbid_poison(&mut self, function: func::Func) -> Lowering<()> {
        use IntBinaryKind::{ShLI, ShRSI, ShRUI};
        for op in self.module.descendants(function.op()) {
            let module = &self.module;
            let may_shift_too_far = module.cast::<IntBinary>(op).is_some_and(|own| {
                matches!(own.kind(module), ShLI | ShRSI | ShRUI) && module.constant_integer(own.rhs(module)).is_none()
            });
            let may_not_fit = module
                .cast::<Cast>(op)
                .is_some_and(|own| matches!(own.kind(module), CastKind::FPToSI | CastKind::FPToUI));
            if may_shift_too_far || may_not_fit {
                return Err(self.obstacle("it has a `freeze`, and a shift or a conversion that may give poison"));
            } else if Overflow::of(module, op) != Overflow::NONE {
                Overflow::NONE.set(&mut self.module, op);
            }
        }
        Ok(())
    }

    pub(super) fn add_fast_math(&mut self, operation: &Operation, result: Value) {
        let bits =
            operation.flags.iter().filter_map(|flag| FastMath::DEF.value_of(flag)).fold(0, |all, flag| all | flag);
        if let Some(op) = self.module.defining_op(result).filter(|_| bits != 0) {
            self.module.attributes_mut(op).set("fastmath", FastMath::DEF.encode(bits));
        }
    }

    fn cannot_wrap(&mut self, value: Value, is_so: bool) -> Value {
        if let Some(op) = self.module.defining_op(value).filter(|_| is_so) {
            Overflow::NSW.set(&mut self.module, op);
        }
        value
    }

    fn integer_binary(&mut self, operation: &Operation<'t>, kind: IntBinaryKind, a: Value, b: Value) -> Value {
        use IntBinaryKind::{AddI, AndI, MulI, OrI, ShLI, ShRSI, SubI, XOrI};
        let (ty, constant) = (self.module.ty(a), self.module.constant_integer(b));
        let shift = self.module.defined_by::<IntBinary>(a).filter(|op| op.kind(&self.module) == ShLI);
        let shift =
            shift.and_then(|op| Some((op.lhs(&self.module), self.module.constant_integer(op.rhs(&self.module))?)));
        let (kind, a, b, is_exact) = match (kind, constant, shift) {
            _ if ty == IrType::i1() => (kind, a, b, false),
            (XOrI, Some(-1), _) => (SubI, b, a, true),
            (OrI, ..) if operation.has("disjoint") => (AddI, a, b, true),
            (OrI, Some(low @ 0..), Some((_, by @ ..63))) if by >= 0 && low < 1 << by => (AddI, a, b, true),
            (AndI, Some(0xffff_ffff), _) if ty == IrType::i64() => return self.through_32_bits(a, CastKind::ExtUI),
            (ShRSI, Some(by @ 1..=32), Some((whole, 32))) if ty == IrType::i64() => {
                (MulI, self.through_32_bits(whole, CastKind::ExtSI), self.bits(1 << (32 - by), ty), true)
            }
            _ => (kind, a, b, operation.has("nsw")),
        };
        let result = IntBinary::build(&mut self.builder(), kind, a, b);
        self.cannot_wrap(result, is_exact)
    }

    fn through_32_bits(&mut self, value: Value, extension: CastKind) -> Value {
        let narrow = Cast::build(&mut self.builder(), CastKind::TruncI, value, IrType::i32());
        Cast::build(&mut self.builder(), extension, narrow, IrType::i64())
    }

    fn cast(&mut self, operation: &Operation, input: Value) -> Lowering<Value> {
        use CastKind::*;
        use std::cmp::Ordering::{Equal, Greater, Less};
        let (from, to) = (self.module.ty(input), self.ir_type(&operation.ty)?);
        let class = |ty: IrType| {
            if ty.is_float() {
                'f'
            } else if ty.is_integer() {
                'i'
            } else {
                'p'
            }
        };
        let kind = match (operation.opcode, class(from), class(to), from.width().cmp(&to.width())) {
            ("bitcast", ..) if from == to => return Ok(input),
            ("ptrtoint" | "ptrtoaddr", 'p', ..) if to == IrType::i64() => {
                return Ok(llvm::PtrToInt::build(&mut self.builder(), input));
            }
            ("bitcast", 'i' | 'f', 'i' | 'f', Equal) => Bitcast,
            ("trunc", 'i', 'i', Greater) => TruncI,
            ("zext", 'i', 'i', Less) if !operation.has("nneg") => ExtUI,
            ("sext" | "zext", 'i', 'i', Less) => ExtSI,
            ("fptrunc", 'f', 'f', Greater) => TruncF,
            ("fpext", 'f', 'f', Less) => ExtF,
            ("fptoui", 'f', 'i', _) => FPToUI,
            ("fptosi", 'f', 'i', _) => FPToSI,
            ("uitofp", 'i', 'f', _) if !operation.has("nneg") => UIToFP,
            ("sitofp" | "uitofp", 'i', 'f', _) => SIToFP,
            _ => return Err(self.unreadable()),
        };
        let result = Cast::build(&mut self.builder(), kind, input, to);
        Ok(self.cannot_wrap(result, kind == TruncI && operation.has("nsw")))
    }
}
