//! Sees through the ways in which LLVM and Rust write a counted loop, so that its counter can be found.

use loopwright_dialects::arith::IntBinaryKind::AddI;
use loopwright_dialects::arith::{Cast, CastKind, CmpI, IntBinary, IntPredicate};
use loopwright_dialects::llvm;
use loopwright_ir::Value;

use super::{Lowerer, Lowering};
use crate::function::Instruction;
use crate::operation::{Operand, Operation, Term};
use crate::regions::Edge;

/// How many operations are looked through for one that a known condition decides.
pub(super) const FACT_DEPTH: u32 = 2;

impl<'t> Lowerer<'_, 't> {
    /// Notes what is known once a branch has taken this edge.
    pub(super) fn learn(&mut self, (from, to): Edge) {
        if let (&[yes, no], "br") = (&self.function.flow.successors[from][..], self.function.terminator(from).opcode)
            && yes != no
        {
            let condition = self.function.decision(self.function.terminator(from)).and_then(|all| all[0].local());
            self.facts.extend(condition.map(|name| (name, to == yes)));
        }
    }

    /// A simpler value, given the conditions that are known here.
    pub(super) fn decided(&self, operand: &Operand<'t>, depth: u32) -> Option<Operand<'t>> {
        let known =
            |test: &Operand| self.facts.iter().rfind(|(name, _)| Some(*name) == test.local()).map(|fact| fact.1);
        let mut source = self.function.source(operand)?;
        let term = match source.opcode {
            "zext" => Term::Integer(known(&source.operands[0])?.into()),
            "select" => return Some(source.operands.swap_remove(if known(&source.operands[0])? { 1 } else { 2 })),
            "add" => {
                source.operands[1] = self.decided(&source.operands[1], depth.checked_sub(1)?)?;
                Term::Expression(source.into())
            }
            _ => return None,
        };
        Some(Operand { term, ..operand.clone() })
    }

    /// Rust's ranges carry the next counter beside the counter. This finds the two phis, of which the first is then
    /// one more than the second.
    pub(super) fn counter_ahead<'a>(
        &mut self,
        header: usize,
        (latch, next): Edge,
    ) -> Lowering<Option<(&'a Instruction<'t>, &'a Instruction<'t>)>>
    where
        Self: 'a,
    {
        let (function, known) = (self.function, self.facts.len());
        self.learn((latch, next));
        let pair = function.phis(header).filter(|_| next == header).find_map(|counter| {
            let ahead =
                function.definition(self.incoming(counter, latch)?.local()?).filter(|own| own.block == header)?;
            let step = self.decided(&self.incoming(ahead, latch)?, FACT_DEPTH)?;
            let Operation { opcode: "add", operands, .. } = function.source(&step)? else { return None };
            (operands[0].local() == ahead.result && operands[1].integer() == Some(1)).then_some((ahead, counter))
        });
        self.facts.truncate(known);
        if let Some((ahead, counter)) = pair {
            let ((variable, ty), expected) = (self.phi_variable(ahead)?, self.successor_of(counter)?);
            let builder = &mut self.builder();
            let first = llvm::Load::build(builder, variable, ty);
            let is_ahead = CmpI::build(builder, IntPredicate::Eq, first, expected);
            self.check(is_ahead, true);
        }
        Ok(pair)
    }

    pub(super) fn successor_of(&mut self, phi: &Instruction<'t>) -> Lowering<Value> {
        let (variable, ty) = self.phi_variable(phi)?;
        if !ty.is_integer() {
            return Err(self.unreadable());
        }
        let (own, one) = (llvm::Load::build(&mut self.builder(), variable, ty), self.bits(1, ty));
        Ok(IntBinary::build(&mut self.builder(), AddI, own, one))
    }

    /// LLVM widens a counter, but may compare only its low half with the bound. That is the same as long as it fits.
    pub(super) fn widened(&mut self, condition: Value) -> Option<Value> {
        use IntPredicate::{Eq, Ne, Sgt, Slt, Ult};
        let module = &self.module;
        let test = module
            .defined_by::<CmpI>(condition)
            .filter(|test| matches!(test.predicate(module), Eq | Ne | Slt | Sgt))?;
        let input = |value, kind| {
            Some(module.defined_by::<Cast>(value).filter(|cast| cast.kind(module) == kind)?.input(module))
        };
        let cut =
            |(own, other)| Some((input(input(own, CastKind::ExtUI).unwrap_or(own), CastKind::TruncI)?, own, other));
        let (lhs, rhs, predicate) = (test.lhs(module), test.rhs(module), test.predicate(module));
        let (wide, own, bound) = [(lhs, rhs), (rhs, lhs)].into_iter().filter_map(cut).find(|&(wide, ..)| {
            module.defined_by::<IntBinary>(wide).is_some_and(|next| module.constant_integer(next.rhs(module)).is_some())
        })?;
        let narrow = module.ty(input(own, CastKind::ExtUI).unwrap_or(own));
        let (ty, width) = (module.ty(wide), narrow.width()?);
        let is_signed = matches!(predicate, Slt | Sgt);
        (module.ty(bound).width() <= ty.width() && module.constant_integer(bound).is_none_or(|bound| bound >= 0))
            .then_some(())?;
        let (limit, builder) = (self.bits(1 << (width - u32::from(is_signed)), ty), &mut self.builder());
        let extension = if is_signed { CastKind::ExtSI } else { CastKind::ExtUI };
        let bound = if builder.ty(bound) == ty { bound } else { Cast::build(builder, extension, bound, ty) };
        let (lhs, rhs) = if own == lhs { (wide, bound) } else { (bound, wide) };
        let (fits, test) = (CmpI::build(builder, Ult, wide, limit), CmpI::build(builder, predicate, lhs, rhs));
        self.check(fits, true);
        Some(test)
    }
}
