//! Integers and addresses as sums of multiples of values, so that two spellings of one number compare equal.

use std::collections::BTreeMap;

use loopwright_dialects::arith::IntBinaryKind::{AddI, MulI, ShLI, SubI};
use loopwright_dialects::arith::{Cast, CastKind, IntBinary};
use loopwright_dialects::llvm::{self, GepIndex, GepStep};
use loopwright_ir::{Module, Type, Value};

const MAX_VISITS: u32 = 200;

/// A sum modulo 2^64.
#[derive(Clone, Default)]
pub struct Linear {
    /// By the number of each value. None is zero.
    terms: BTreeMap<u32, i64>,
    constant: i64,
}

pub struct Reader<'a> {
    module: &'a Module,
    /// Takes every conversion between widths to keep its value, which is only a guess.
    is_loose: bool,
    sum: Linear,
    visits: u32,
    /// A value, and what stands in its place: another, plus a constant.
    replaced: Option<(Value, Value, i64)>,
}

impl<'a> Reader<'a> {
    pub fn exact(module: &'a Module) -> Self {
        Self { module, is_loose: false, sum: Linear::default(), visits: 0, replaced: None }
    }

    pub fn loose(module: &'a Module) -> Self {
        Self { is_loose: true, ..Self::exact(module) }
    }

    /// Adds `times` a value, as it is when `variable` is `start + offset`.
    pub fn plus_at(mut self, value: Value, times: i64, variable: Value, start: Value, offset: i64) -> Self {
        self.replaced = Some((variable, start, offset));
        Self { replaced: None, ..self.plus(value, times) }
    }

    pub fn plus(mut self, value: Value, times: i64) -> Self {
        self.add(value, times);
        self
    }

    /// The sum, if it is a constant.
    pub fn constant(self) -> Option<i64> {
        (self.sum.terms.values().all(|&times| times == 0) && self.visits < MAX_VISITS).then_some(self.sum.constant)
    }

    fn add_constant(&mut self, constant: i64, times: i64) {
        self.sum.constant = self.sum.constant.wrapping_add(constant.wrapping_mul(times));
    }

    fn add(&mut self, value: Value, times: i64) {
        self.visits += 1;
        if self.visits < MAX_VISITS && self.add_parts(value, times).is_none() {
            // What is not taken apart may hide the value that is to be replaced.
            if self
                .replaced
                .is_some_and(|(variable, ..)| crate::carried::slice(self.module, [value]).contains(&variable))
            {
                self.visits = MAX_VISITS;
            }
            let own = self.sum.terms.entry(value.as_u32()).or_default();
            *own = own.wrapping_add(times);
        }
    }

    fn add_parts(&mut self, value: Value, times: i64) -> Option<()> {
        let module = self.module;
        if let Some(constant) = module.constant_integer(value) {
            self.add_constant(constant, times);
        } else if let Some(replaced @ (_, start, offset)) = self.replaced.take_if(|(variable, ..)| *variable == value) {
            self.add(start, times);
            self.add_constant(offset, times);
            self.replaced = Some(replaced);
        } else if let Some(gep) = module.defined_by::<llvm::GetElementPtr>(value) {
            for step in gep.steps(module)? {
                match step {
                    GepStep::Field(offset) => self.add_constant(offset, times),
                    GepStep::Element(GepIndex::Constant(count), bytes) => {
                        self.add_constant(count.into(), times.wrapping_mul(bytes))
                    }
                    GepStep::Element(GepIndex::Value(count), bytes) => self.add(count, times.wrapping_mul(bytes)),
                }
            }
            self.add(gep.base(module), times);
        } else if !self.is_loose && module.ty(value) != Type::i64() {
            return None;
        } else if let Some(cast) = module.defined_by::<Cast>(value) {
            let resizes = matches!(cast.kind(module), CastKind::ExtSI | CastKind::ExtUI | CastKind::TruncI);
            (self.is_loose && resizes).then(|| self.add(cast.input(module), times))?;
        } else {
            let binary = module.defined_by::<IntBinary>(value)?;
            let (lhs, rhs) = (binary.lhs(module), binary.rhs(module));
            match (binary.kind(module), module.constant_integer(lhs), module.constant_integer(rhs)) {
                (kind @ (AddI | SubI), ..) => {
                    self.add(lhs, times);
                    self.add(rhs, if kind == AddI { times } else { times.wrapping_neg() });
                }
                (MulI, _, Some(factor)) => self.add(lhs, times.wrapping_mul(factor)),
                (MulI, Some(factor), _) => self.add(rhs, times.wrapping_mul(factor)),
                (ShLI, _, Some(by @ 0..63)) => self.add(lhs, times.wrapping_mul(1 << by)),
                _ => return None,
            }
        }
        Some(())
    }
}
