//! `memset` and `memcpy`, as the loops over elements that they stand for.

use loopwright_dialects::arith::IntBinaryKind;
use loopwright_dialects::llvm;
use loopwright_ir::Value;

use super::scalars::{LONG, Operand, Scalar};
use super::{Lowerer, Lowering};
use crate::lex::Operator;
use crate::syntax::{Expr, ExprKind};
use crate::types::{Integer, Type};

const SIZE: Scalar = Scalar::Integer(Integer::SIZE);

impl Lowerer<'_, '_> {
    /// Returns the destination. `source` is the pointer of `memcpy`, or the byte of `memset`.
    pub(super) fn fill_or_copy(
        &mut self,
        name: &str,
        copies: bool,
        [destination, source, bytes]: [Expr; 3],
    ) -> Lowering<Operand> {
        let unit = self.unit;
        let all = self.statements.iter().flat_map(|&statement| unit.tree.statements_in(statement));
        if all.filter(|&statement| unit.repeats(statement)).nth(1).is_none() {
            return self.stop(format!("its only inner loop is in `{name}`, which is as fast as can be"), "");
        }
        let has_like_source = |element: &Type| match copies {
            true => self.element_type(source).is_some_and(|own| own.is_like(*element)),
            false => unit.typing.constants.get(&source) == Some(&0),
        };
        let element = self.element_type(destination).filter(has_like_source);
        let count = element.map(|element| self.count(bytes, element)).transpose()?.flatten();
        let Some((element, count)) = element.zip(count) else {
            let reason = format!("it calls `{name}` on what is not plainly a row of numbers");
            return self
                .stop(reason, "clear or copy `n * sizeof *p` bytes through pointers of one type, or write a loop");
        };
        let (to, from) = (self.value(destination)?, self.value(source)?);
        let from_type = self.element_type(source).filter(|_| copies);
        self.counted_loop(count, |this, index| {
            let value = match from_type {
                Some(ty) => {
                    this.element(from.value, index, ty).and_then(|address| this.load(this.in_memory(address, ty)))?
                }
                None => this.number(0, this.scalar(element)?)?,
            };
            let address = this.element(to.value, index, element)?;
            this.store(this.in_memory(address, element), value).map(drop)
        })?;
        Ok(to)
    }

    /// The number that a pointer points to. A cast often hides a pointer that is not aligned.
    fn element_type(&self, pointer: Expr) -> Option<Type> {
        let is_cast = matches!(self.unit.tree.expressions[pointer].kind, ExprKind::Cast(..));
        let element = self.unit.typing.types.target(self.type_of(pointer)).filter(|_| !is_cast)?;
        self.scalar(element).is_ok_and(|scalar| scalar != Scalar::Pointer).then_some(element)
    }

    /// `bytes` over the size of `element`, if it is plainly a multiple.
    fn count(&mut self, bytes: Expr, element: Type) -> Lowering<Option<Value>> {
        let (unit, types) = (self.unit, &self.unit.typing.types);
        let size = i128::from(types.size(element).expect("it is a number"));
        let quotient = |factor: Expr| {
            unit.typing.constants.get(&factor).filter(|&&all| all >= 0 && all % size == 0).map(|all| all / size)
        };
        if let Some(count) = quotient(bytes) {
            return Ok(Some(self.number(count, SIZE)?.value));
        }
        self.at(self.token, |this| match unit.tree.expressions[bytes].kind {
            _ if size == 1 => this.value_as(bytes, SIZE).map(Some),
            ExprKind::SizeOf(row) => match types.as_array(this.type_of(row)) {
                Some((own, _)) if own.is_like(element) => {
                    let (bytes, size) = (this.value(bytes)?.value, this.number(size, LONG)?.value);
                    Ok(Some(this.integer_operation(IntBinaryKind::DivSI, bytes, size, false)))
                }
                _ => Ok(None),
            },
            ExprKind::Binary(Operator::Multiply, lhs, rhs) if this.scalar(this.type_of(bytes)) == Ok(SIZE) => {
                let (multiple, other) = if quotient(rhs).is_some() { (rhs, lhs) } else { (lhs, rhs) };
                let Some(count) = this.count(multiple, element)? else { return Ok(None) };
                // A product that wrapped would be far beyond the sizes for which a kernel runs.
                let other = this.value_as(other, SIZE)?;
                Ok(Some(this.integer_operation(IntBinaryKind::MulI, count, other, false)))
            }
            _ => Ok(None),
        })
    }

    /// Runs `body` for each `i64` below `count`, which is unsigned.
    pub(super) fn counted_loop(
        &mut self,
        count: Value,
        body: impl FnOnce(&mut Self, Value) -> Lowering<()>,
    ) -> Lowering<()> {
        let (counter, zero) = (llvm::Alloca::build(&mut self.builder(), SIZE.ir()), self.number(0, SIZE)?);
        llvm::Store::build(&mut self.builder(), zero.value, counter);
        let current = move |this: &mut Self| SIZE.of(llvm::Load::build(&mut this.builder(), counter, SIZE.ir()));
        let test = |this: &mut Self| {
            let index = current(this);
            this.compare(Operator::Less, index, SIZE.of(count))
        };
        self.while_loop(test, |this| {
            let (index, one) = (current(this), this.number(1, SIZE)?);
            body(this, index.value)?;
            let next = this.operate(Operator::Add, index, one, None)?;
            llvm::Store::build(&mut this.builder(), next.value, counter);
            Ok(())
        })
    }
}
