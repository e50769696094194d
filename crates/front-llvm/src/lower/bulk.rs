//! `memset` and `memcpy`, which LLVM makes of loops, as loops again.

use loopwright_dialects::arith::IntBinaryKind::{AddI, RemSI, ShRSI};
use loopwright_dialects::arith::{Cast, CastKind, CmpI, IntBinary, IntPredicate};
use loopwright_dialects::{llvm, scf};
use loopwright_ir::{Type as IrType, Value};

use super::{Lowerer, Lowering};
use crate::operation::{Operand, Operation, Term};

impl<'t> Lowerer<'_, 't> {
    pub(super) fn bulk(&mut self, call: &Operation<'t>, copies: bool) -> Lowering<()> {
        let [target, source, length, .., is_volatile] = &call.operands[..] else { return Err(self.unreadable()) };
        if is_volatile.integer() != Some(0) {
            return Err(self.ordered());
        }
        let element = [target, source].into_iter().find_map(|side| self.element_behind(side)).unwrap_or(IrType::i8());
        let (bytes, long) = (i64::from(element.width().expect("it is a number") / 8), IrType::i64());
        let filling = match source.integer() {
            _ if copies => None,
            Some(byte) => Some(self.bits(u128::MAX / 0xff * u128::from(byte as u8), element)),
            None if element == IrType::i8() && source.ty.ir() == Some(element) => Some(self.value(source)?),
            None => return Err(self.obstacle("it fills an array with a byte that is not constant")),
        };
        let (target, source) = (self.pointer(target)?, copies.then(|| self.pointer(source)).transpose()?);
        let count = self.count(length, bytes)?;
        let [zero, one] = [0, 1].map(|number| self.bits(number, long));
        let while_op = scf::While::build(&mut self.builder(), &[zero], &[long]);
        self.within(while_op.before_block(&self.module), |lowerer| {
            let counter = lowerer.module.arguments(lowerer.point.block)[0];
            let goes_on = CmpI::build(&mut lowerer.builder(), IntPredicate::Slt, counter, count);
            scf::Condition::build(&mut lowerer.builder(), goes_on, &[counter]);
        });
        self.within(while_op.after_block(&self.module), |lowerer| {
            let counter = lowerer.module.arguments(lowerer.point.block)[0];
            let (from, to) =
                (source.map(|source| lowerer.step(source, counter, bytes)), lowerer.step(target, counter, bytes));
            let builder = &mut lowerer.builder();
            let value =
                from.map(|from| llvm::Load::build(builder, from, element)).or(filling).expect("it copies or fills");
            llvm::Store::build(builder, value, to);
            let next = IntBinary::build(builder, AddI, counter, one);
            scf::Yield::build(builder, &[next]);
        });
        Ok(())
    }

    /// How many elements of so many `bytes` make up `length`.
    fn count(&mut self, length: &Operand<'t>, bytes: i64) -> Lowering<Value> {
        let (long, mut length) = (IrType::i64(), self.value(length)?);
        match self.module.ty(length) {
            ty if ty == IrType::i32() => length = Cast::build(&mut self.builder(), CastKind::ExtUI, length, long),
            ty if ty != long => return Err(self.unreadable()),
            _ => {}
        }
        let [zero, size, shift] = [0, bytes, bytes.ilog2().into()].map(|number| self.bits(number as u128, long));
        let builder = &mut self.builder();
        let rest = IntBinary::build(builder, RemSI, length, size);
        let (is_whole, count) =
            (CmpI::build(builder, IntPredicate::Eq, rest, zero), IntBinary::build(builder, ShRSI, length, shift));
        self.check(is_whole, true);
        Ok(count)
    }

    /// The type of the numbers that the function loads or stores through pointers of the same origin.
    fn element_behind(&self, pointer: &Operand<'t>) -> Option<IrType> {
        let (function, origin) = (self.function, self.origin(pointer)?);
        let mut accesses: Vec<_> =
            function.instructions.iter().filter(|each| matches!(each.opcode, "load" | "store")).collect();
        accesses.sort_by_key(|access| !self.blocks.contains(&access.block));
        accesses.into_iter().take(super::MAX_INSTRUCTIONS).filter_map(|access| function.operation(access)).find_map(
            |access| {
                let ty = if access.opcode == "load" { access.ty.ir() } else { access.operands[0].ty.ir() }?;
                (matches!(ty.width(), Some(8 | 16 | 32 | 64)) && self.origin(access.operands.last()?) == Some(origin))
                    .then_some(ty)
            },
        )
    }

    fn origin(&self, pointer: &Operand<'t>) -> Option<&'t str> {
        let base = |pointer: &Operand<'t>| {
            let source =
                self.function.source(pointer).filter(|source| matches!(source.opcode, "getelementptr" | "bitcast"));
            source.map(|mut source| source.operands.swap_remove(0))
        };
        match std::iter::successors(Some(pointer.clone()), base).take(16).last()?.term {
            Term::Local(name) | Term::Global(name) => Some(name),
            _ => None,
        }
    }
}
