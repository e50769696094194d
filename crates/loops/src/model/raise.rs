//! Reads integer SSA values as affine functions of the loop counters and the kernel's arguments.

use loopwright_dialects::arith::{self, CastKind, IntBinaryKind, IntPredicate, Overflow};
use loopwright_dialects::{func, index, llvm};
use loopwright_ir::{Module, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::residue::{MAX_PARTS, Residue, half_range};
use super::{Atom, Condition, Index, PARAMETER_LIMIT, Parameter, SAFE_MAGNITUDE};
use crate::rewrite::fixed_values;

/// How far below a `select` its condition is taken to be known.
const CASE_DEPTH: u32 = 6;

/// `meaning` describes a value wherever `needs` holds.
#[derive(Clone)]
pub(super) struct Raised<T> {
    pub meaning: T,
    pub needs: Condition,
}

/// That the `i1` `test` is `holds`, which says `known`.
struct Case {
    test: Value,
    holds: bool,
    known: Condition,
}

#[derive(Default)]
pub(super) struct Raiser {
    pub parameters: Vec<Parameter>,
    /// The kernel's arguments, and what it computes from them alone before its loops.
    pub fixed: FxHashSet<Value>,
    induction_variables: FxHashMap<Value, Residue>,
    integers: FxHashMap<Value, Option<Residue>>,
    /// Those that equal their functions wherever they are not poison.
    exact: FxHashSet<Value>,
    conditions: FxHashMap<Value, Option<Raised<Condition>>>,
}

impl Raiser {
    pub fn new(module: &Module, kernel: func::Func) -> Self {
        Self { fixed: fixed_values(module, kernel), ..Self::default() }
    }

    /// Runs `attempt`, and if it fails forgets the parameters that it found: the guard would test them for nothing.
    pub fn attempt<T>(&mut self, attempt: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let known = self.parameters.len();
        let result = attempt(self);
        if result.is_none() && self.parameters.len() > known {
            self.parameters.truncate(known);
            self.integers.clear();
            self.exact.clear();
            self.conditions.clear();
        }
        result
    }

    /// Declares the induction variable of a loop, which stays between two values that have been raised.
    pub fn define(&mut self, module: &Module, variable: Value, index: Index, bounds: [Value; 2]) {
        let magnitudes = bounds.map(|bound| self.signed(module, bound).map_or(SAFE_MAGNITUDE, |bound| bound.magnitude));
        let residue = Residue { index, magnitude: magnitudes[0].max(magnitudes[1]), needs: Condition::TRUE };
        self.induction_variables.insert(variable, residue);
    }

    /// The value, taken as signed.
    pub fn integer(&mut self, module: &Module, value: Value) -> Option<Raised<Index>> {
        self.signed(module, value).map(|signed| Raised { meaning: signed.index, needs: signed.needs })
    }

    fn signed(&mut self, module: &Module, value: Value) -> Option<Residue> {
        let residue = self.residue(module, value)?;
        Some(if self.exact.contains(&value) { residue } else { residue.unwrapped(module.ty(value)) })
    }

    fn residue(&mut self, module: &Module, value: Value) -> Option<Residue> {
        if let Some(known) = self.integers.get(&value) {
            return known.clone();
        }
        let ty = module.ty(value);
        // An address is too large for a parameter, though the difference of two is not.
        let is_address = module.defined_by::<llvm::PtrToInt>(value).is_some();
        let is_integer = (ty.is_index() || ty.is_integer()) && matches!(ty.width(), Some(1..=64)) && !is_address;
        let read = |raiser: &mut Self| raiser.read(module, value).filter(Residue::is_manageable);
        let residue = match is_integer {
            true if self.fixed.contains(&value) => {
                Some(self.attempt(read).unwrap_or_else(|| self.parameter(value, ty)))
            }
            true => read(self),
            false => None,
        };
        let fits = |operand: &Value| {
            let is_small = |known: &Residue| known.fits(module.ty(*operand));
            self.integers
                .get(operand)
                .and_then(Option::as_ref)
                .is_some_and(|known| self.exact.contains(operand) || is_small(known))
        };
        let cannot_wrap =
            |op: Op| Overflow::of(module, op).contains(Overflow::NSW) && module.operands(op).iter().all(fits);
        if module.defining_op(value).is_some_and(cannot_wrap) {
            self.exact.insert(value);
        }
        self.integers.insert(value, residue.clone());
        residue
    }

    fn parameter(&mut self, value: Value, ty: Type) -> Residue {
        let magnitude = half_range(ty).unsigned_abs().min(PARAMETER_LIMIT);
        let number = self.parameters.iter().position(|known| known.value == value).unwrap_or_else(|| {
            self.parameters.push(Parameter { value, magnitude });
            self.parameters.len() - 1
        });
        Residue { index: Atom::Parameter(number).into(), magnitude, needs: Condition::TRUE }
    }

    fn read(&mut self, module: &Module, value: Value) -> Option<Residue> {
        let ty = module.ty(value);
        if let Some(constant) = module.constant_integer(value) {
            return Some(Residue::constant(constant.into()));
        }
        let Some(op) = module.defining_op(value) else { return self.induction_variables.get(&value).cloned() };
        if let Some((kind, lhs, rhs)) = binary(module, op) {
            let operands = self.residue(module, lhs).zip(self.residue(module, rhs));
            return match (operands, module.defined_by::<arith::Select>(rhs)) {
                (Some((lhs, rhs)), _) => Residue::combine(kind, ty, lhs, rhs),
                (None, select) => self.by_cases(module, value, select?.condition(module)),
            };
        }
        if let Some((kind, input)) = cast(module, op) {
            return match kind {
                _ if module.ty(input).width() >= ty.width() && !module.ty(input).is_float() => {
                    self.residue(module, input)
                }
                CastKind::ExtSI | CastKind::IndexCast => self.signed(module, input),
                // A narrow argument often has its top bit set, so its extension is the better parameter.
                CastKind::ExtUI | CastKind::IndexCastUI
                    if self.fixed.contains(&input) && module.ty(input).width() < Some(32) =>
                {
                    None
                }
                CastKind::ExtUI | CastKind::IndexCastUI if module.ty(input) != Type::i1() => {
                    Some(self.residue(module, input)?.unsigned(module.ty(input)))
                }
                _ => None,
            };
        }
        let select = module.cast::<arith::Select>(op)?;
        self.corrected_remainder(module, select).or_else(|| self.by_cases(module, value, select.condition(module)))
    }

    /// Reads a value once where `test` is true and once where it is false. That finds the selections which spell a
    /// minimum, a maximum, or a division that rounds down or up.
    fn by_cases(&mut self, module: &Module, value: Value, test: Value) -> Option<Residue> {
        let (condition, ty) = (self.condition(module, test)?, module.ty(value));
        let case = |holds, known| Case { test, holds, known };
        let yes = self.in_case(module, value, &case(true, condition.meaning.clone()), CASE_DEPTH)?.unwrapped(ty);
        let no = self.in_case(module, value, &case(false, condition.meaning.negated()), CASE_DEPTH)?.unwrapped(ty);
        let (a, b) = (yes.index.clone(), no.index.clone());
        let chooses_lower = |a: &Index, b: &Index| {
            [Condition::less(a.clone(), b.clone()), Condition::at_most(a.clone(), b.clone())]
                .contains(&condition.meaning)
        };
        let index = match () {
            () if a == b => a,
            () if chooses_lower(&a, &b) => Index::min_of([a, b]),
            () if chooses_lower(&b, &a) => Index::max_of([a, b]),
            () => return None,
        };
        let needs = [
            condition.needs,
            Condition::any([condition.meaning.negated(), yes.needs]),
            Condition::any([condition.meaning, no.needs]),
        ];
        Some(Residue { index, magnitude: yes.magnitude.max(no.magnitude), needs: Condition::all(needs) })
    }

    /// `r = a rem b; r < 0 ? r + b : r`, which is `a mod b`.
    fn corrected_remainder(&mut self, module: &Module, select: arith::Select) -> Option<Residue> {
        let (predicate, remainder, zero) = comparison(module, module.defining_op(select.condition(module))?)?;
        let (IntBinaryKind::RemSI, dividend, divisor) = binary(module, module.defining_op(remainder)?)? else {
            return None;
        };
        let (IntBinaryKind::AddI, base, added) = binary(module, module.defining_op(select.true_value(module))?)? else {
            return None;
        };
        let divisor = module.constant_integer(divisor).filter(|&divisor| divisor > 0)?;
        let is_modulo = predicate == IntPredicate::Slt
            && module.constant_integer(zero) == Some(0)
            && [base, select.false_value(module)] == [remainder; 2]
            && module.constant_integer(added) == Some(divisor);
        is_modulo.then(|| Some(self.signed(module, dividend)?.modulo(divisor.into())))?
    }

    /// The value where a condition is known to be true or false.
    fn in_case(&mut self, module: &Module, value: Value, case: &Case, depth: u32) -> Option<Residue> {
        let Some(op) = module.defining_op(value).filter(|_| depth > 0) else { return self.residue(module, value) };
        if let Some(select) = module.cast::<arith::Select>(op).filter(|select| select.condition(module) == case.test) {
            let chosen = if case.holds { select.true_value(module) } else { select.false_value(module) };
            return self.in_case(module, chosen, case, depth - 1);
        }
        let Some((kind, lhs, rhs)) = binary(module, op) else { return self.residue(module, value) };
        let (lhs, rhs) = (self.in_case(module, lhs, case, depth - 1)?, self.in_case(module, rhs, case, depth - 1)?);
        // A division rounds towards zero, which is up for a dividend that is not positive.
        let rounds_up = kind == IntBinaryKind::DivSI && case.known == Condition::at_most(lhs.index.clone(), 0.into());
        let kind = if rounds_up { IntBinaryKind::CeilDivSI } else { kind };
        Residue::combine(kind, module.ty(value), lhs, rhs).filter(Residue::is_manageable)
    }

    /// When an `i1` is true.
    pub fn condition(&mut self, module: &Module, value: Value) -> Option<Raised<Condition>> {
        if let Some(known) = self.conditions.get(&value) {
            return known.clone();
        }
        let is_small = |raised: &Raised<Condition>| raised.meaning.operands().len() <= MAX_PARTS;
        let read = |raiser: &mut Self| raiser.read_condition(module, value).filter(is_small);
        let raised = match module.ty(value) == Type::i1() {
            true if self.fixed.contains(&value) => {
                self.attempt(read).or_else(|| Some(is_set(self.parameter(value, Type::i1()))))
            }
            true => read(self),
            false => None,
        };
        self.conditions.insert(value, raised.clone());
        raised
    }

    fn read_condition(&mut self, module: &Module, value: Value) -> Option<Raised<Condition>> {
        let op = module.defining_op(value);
        if let Some((predicate, lhs, rhs)) = op.and_then(|op| comparison(module, op)) {
            return Some(compare(predicate, self.signed(module, lhs)?, self.signed(module, rhs)?));
        }
        if let Some((kind, lhs, rhs)) = op.and_then(|op| binary(module, op)) {
            let (a, b) = (self.condition(module, lhs)?, self.condition(module, rhs)?);
            let meaning = match kind {
                IntBinaryKind::AndI => a.meaning.and(&b.meaning),
                IntBinaryKind::OrI => Condition::any([a.meaning, b.meaning]),
                IntBinaryKind::XOrI if b.meaning == Condition::TRUE => a.meaning.negated(),
                _ => return None,
            };
            return Some(Raised { meaning, needs: a.needs.and(&b.needs) });
        }
        if let Some(select) = op.and_then(|op| module.cast::<arith::Select>(op)) {
            let parts = [select.condition(module), select.true_value(module), select.false_value(module)];
            let [test, yes, no] = parts.map(|part| self.condition(module, part));
            let (test, yes, no) = (test?, yes?, no?);
            let meaning = match (&yes.meaning, &no.meaning) {
                (always, _) if *always == Condition::TRUE => Condition::any([test.meaning, no.meaning]),
                _ => Condition::any([test.meaning.and(&yes.meaning), test.meaning.negated().and(&no.meaning)]),
            };
            return Some(Raised { meaning, needs: Condition::all([test.needs, yes.needs, no.needs]) });
        }
        let is_leaf = op.is_none() || module.constant(value).is_some();
        is_leaf.then(|| self.residue(module, value).map(is_set))?
    }
}

/// Taken as signed, true is -1.
fn is_set(bit: Residue) -> Raised<Condition> {
    Raised { meaning: Condition::less(bit.index, 0.into()), needs: bit.needs }
}

fn compare(predicate: IntPredicate, lhs: Residue, rhs: Residue) -> Raised<Condition> {
    use IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
    let (a, b) = (lhs.index.clone(), rhs.index.clone());
    let meaning = match predicate {
        Sgt | Sge | Ugt | Uge => return compare(predicate.swapped(), rhs, lhs),
        Eq => Condition::equal(a.clone(), b),
        Ne => Condition::equal(a.clone(), b).negated(),
        Slt | Ult => Condition::less(a.clone(), b),
        Sle | Ule => Condition::at_most(a.clone(), b),
    };
    if matches!(predicate, Ult | Ule) {
        // A negative number is a large one, and so not below a bound that is not negative.
        return Raised {
            meaning: meaning.and(&Condition::at_most(0.into(), a)),
            needs: lhs.needs.and(&rhs.non_negative().needs),
        };
    }
    Raised { meaning, needs: lhs.needs.and(&rhs.needs) }
}

fn binary(module: &Module, op: Op) -> Option<(IntBinaryKind, Value, Value)> {
    let of_index =
        || module.cast::<index::Binary>(op).map(|op| (op.kind(module).to_arith(), op.lhs(module), op.rhs(module)));
    module.cast::<arith::IntBinary>(op).map(|op| (op.kind(module), op.lhs(module), op.rhs(module))).or_else(of_index)
}

fn cast(module: &Module, op: Op) -> Option<(CastKind, Value)> {
    let of_index = || module.cast::<index::Cast>(op).map(|op| (op.kind(module).to_arith(), op.input(module)));
    module.cast::<arith::Cast>(op).map(|op| (op.kind(module), op.input(module))).or_else(of_index)
}

fn comparison(module: &Module, op: Op) -> Option<(IntPredicate, Value, Value)> {
    let of_index = || module.cast::<index::Cmp>(op).map(|op| (op.predicate(module), op.lhs(module), op.rhs(module)));
    module.cast::<arith::CmpI>(op).map(|op| (op.predicate(module), op.lhs(module), op.rhs(module))).or_else(of_index)
}
