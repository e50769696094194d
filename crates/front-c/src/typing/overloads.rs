//! Which function a call of `<tgmath.h>` means. gcc spells it with `__builtin_tgmath`, and clang with overloads.

use super::{Callee, Typer};
use crate::syntax::{Decl, Expr};
use crate::types::{Real, Type, TypeKind};

/// Only this many of a name's latest overloads are looked at.
const MAX_OVERLOADS: usize = 64;

impl Typer<'_, '_> {
    /// Only a function whose parameters have exactly the arguments' types is chosen.
    pub(super) fn overload(&mut self, callee: Decl, arguments: &[Expr]) -> Option<Callee> {
        let passed: Vec<_> =
            arguments.iter().map(|&argument| self.known.types.decayed(self.known.expressions[argument])).collect();
        let is_known = |ty: &Type| !matches!(self.known.types.kind(*ty), TypeKind::Unknown(_));
        let mut candidates =
            self.overloads.get(&self.tree.declarations[callee].name?)?.iter().rev().take(MAX_OVERLOADS);
        let function = *candidates.find(|&&candidate| passed.iter().all(is_known) && self.takes(candidate, &passed))?;
        Some(Callee { function, skipped: 0 })
    }

    /// The functions come first, and then the arguments, of which an integer counts as a `double`.
    pub(super) fn generic_function(&mut self, operands: &[Expr]) -> Option<Callee> {
        let types = &self.known.types;
        let is_function =
            |operand: &&Expr| matches!(types.kind(self.known.expressions[**operand]), TypeKind::Function { .. });
        let (functions, arguments) = operands.split_at(operands.iter().take_while(is_function).count());
        let widest = arguments.iter().try_fold(Real::Float, |widest, &argument| {
            match types.kind(self.known.expressions[argument]) {
                &TypeKind::Real(real) if real >= Real::Float => Some(widest.max(real)),
                TypeKind::Integer(_) | TypeKind::Enum(_) => Some(widest.max(Real::Double)),
                _ => None,
            }
        })?;
        let passed = vec![self.known.types.make(TypeKind::Real(widest)); arguments.len()];
        let function = functions
            .iter()
            .filter_map(|&name| self.tree.named(name))
            .find(|&function| self.takes(function, &passed))?;
        Some(Callee { function, skipped: functions.len() })
    }

    fn takes(&self, function: Decl, passed: &[Type]) -> bool {
        let TypeKind::Function { parameters: Some(parameters), .. } =
            self.known.types.kind(self.known.declarations[function])
        else {
            return false;
        };
        parameters.len() == passed.len() && parameters.iter().zip(passed).all(|(parameter, &ty)| parameter.is_like(ty))
    }
}
