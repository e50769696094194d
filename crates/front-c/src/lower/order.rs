//! Notices operands whose order C leaves open, and matters. gcc and clang choose differently, and a kernel must do what
//! the user's own text does beside it.

use loopwright_dialects::llvm;
use loopwright_ir::Value;
use rustc_hash::FxHashSet;

use super::{Lowerer, Lowering};
use crate::syntax::Decl;

/// The accesses so far, without those of inlined functions to their own variables.
#[derive(Default)]
pub struct Accesses {
    /// `None` is any memory.
    all: Vec<Option<Decl>>,
    /// Which of them are stores of inlined functions. Other stores beside an access are undefined behaviour.
    effects: Vec<usize>,
}

impl Lowerer<'_, '_> {
    pub(super) fn note_variable(&mut self, variable: Decl, is_store: bool) {
        let unit = self.unit;
        let is_own = |&(callee, _): &(Decl, _)| {
            let function = &unit.tree.functions[unit.flow.definitions[&unit.tree.declarations[callee].entity]];
            function.locals.contains(&variable.as_u32())
        };
        if !self.callees.last().is_some_and(is_own) {
            self.note(Some(variable), is_store);
        }
    }

    pub(super) fn note_memory(&mut self, mut address: Value, is_store: bool) {
        while let Some(offset) = self.module.defined_by::<llvm::GetElementPtr>(address) {
            address = offset.base(&self.module);
        }
        if self.callees.is_empty() || self.module.defined_by::<llvm::Alloca>(address).is_none() {
            self.note(None, is_store);
        }
    }

    fn note(&mut self, object: Option<Decl>, is_store: bool) {
        if is_store && !self.callees.is_empty() {
            self.accesses.effects.push(self.accesses.all.len());
        }
        self.accesses.all.push(object);
    }

    /// Lowers operands that C may evaluate in any order.
    pub(super) fn unordered<I, T>(
        &mut self,
        operands: impl IntoIterator<Item = I>,
        mut lower: impl FnMut(&mut Self, I) -> Lowering<T>,
    ) -> Lowering<Vec<T>> {
        let (start, mut results) = (self.access_count(), Vec::new());
        for operand in operands {
            let middle = self.access_count();
            results.push(lower(self, operand)?);
            self.check_order(start, middle)?;
        }
        Ok(results)
    }

    pub(super) fn access_count(&self) -> usize {
        self.accesses.all.len()
    }

    /// Stops if the accesses from `start` to `middle` cannot change places with those since.
    pub(super) fn check_order(&self, start: usize, middle: usize) -> Lowering<()> {
        let Accesses { all, effects } = &self.accesses;
        let effects = &effects[effects.partition_point(|&effect| effect < start)..];
        let (earlier, later) = effects.split_at(effects.partition_point(|&effect| effect < middle));
        let meet = |effects: &[usize], others: &[Option<Decl>]| {
            let written: FxHashSet<_> = effects.iter().map(|&effect| all[effect]).collect();
            !written.is_empty() && others.iter().any(|object| written.contains(object))
        };
        if meet(earlier, &all[middle..]) || meet(later, &all[start..middle]) {
            let reason = "a call in one operand changes what another uses, and their order differs between compilers";
            return self.stop(reason, "make the call in a statement of its own");
        }
        Ok(())
    }
}
