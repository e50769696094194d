//! Reads integers of the IR as functions of loop counters and parameters, and writes such functions as affine maps.
//!
//! A counter belongs to a loop among the operations under analysis. A parameter is a value that is fixed while they run.

use loopwright_analysis::{is_pure, same_elements_source};
use loopwright_dialects::affine::{AppliedMap, AppliedSet, Apply, MapOperands, MinMax, MinMaxKind, Role, Roles};
use loopwright_dialects::arith::{Cast, CastKind, CmpI, IntBinary, IntBinaryKind, IntPredicate};
use loopwright_dialects::memref::{Dim, Mixed};
use loopwright_ir::{AffineBinary, AffineExpr, Module, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::wrapping::Wrapping;
use crate::model::{Atom, Condition, Index};

/// How many definitions deep a value is followed.
const MAX_DEPTH: u32 = 32;
const MAX_ATOMS: usize = 48;

/// An affine expression is taken not to overflow, and this keeps our own arithmetic within 128 bits.
const MAX_MAGNITUDE: u128 = 1 << 62;

/// `arith` may wrap on purpose, as in a hash. With coefficients this small it cannot, on the way to a subscript.
const MAX_ARITH_MAGNITUDE: u128 = 1 << 24;

pub struct Indices {
    roots: FxHashSet<Op>,
    functions: FxHashMap<Value, Option<Index>>,
    invariant: FxHashMap<Value, bool>,
    sizes: FxHashMap<(Value, usize), Value>,
    pub(super) wrapping: Wrapping,
    pub(super) parameters: Vec<Value>,
}

impl Indices {
    pub(super) fn new(roots: &[Op]) -> Self {
        let (functions, invariant, sizes, wrapping, parameters) = Default::default();
        Self { roots: roots.iter().copied().collect(), functions, invariant, sizes, wrapping, parameters }
    }

    pub(super) fn add_counter(&mut self, variable: Value, depth: usize) {
        self.functions.insert(variable, Some(Index::counter(depth)));
    }

    pub fn value(&mut self, module: &Module, value: Value) -> Option<Index> {
        self.follow(module, value, MAX_DEPTH)
    }

    /// Like [`Self::value`], for a bound or a condition. A subscript that has wrapped is out of bounds, but these are not.
    pub fn exact(&mut self, module: &Module, value: Value) -> Option<Index> {
        self.value(module, value).filter(|_| !self.wrapping.may_have_wrapped(value))
    }

    /// [`Self::exact`] for each result.
    pub fn exact_map(&mut self, module: &Module, applied: &AppliedMap) -> Vec<Option<Index>> {
        let inputs: Vec<_> = applied.operands.iter().map(|&operand| self.exact(module, operand)).collect();
        evaluate_all(applied, &inputs)
    }

    pub fn mixed(&mut self, module: &Module, mixed: Mixed) -> Option<Index> {
        match mixed {
            Mixed::Static(constant) => limited(i128::from(constant).into()),
            Mixed::Dynamic(value) => self.value(module, value),
        }
    }

    /// One for each result.
    pub fn map(&mut self, module: &Module, applied: &AppliedMap) -> Vec<Option<Index>> {
        self.follow_map(module, applied, MAX_DEPTH)
    }

    /// One for each constraint.
    pub fn set(&mut self, module: &Module, applied: &AppliedSet) -> Vec<Option<Condition>> {
        let constraints = self.exact_map(module, &applied.expressions()).into_iter().zip(applied.set.constraints());
        let relate = |is_equality| if is_equality { Condition::equal } else { Condition::at_most };
        constraints.map(|(index, constraint)| Some(relate(constraint.is_equality)(0.into(), index?))).collect()
    }

    /// What an `i1` says, if it compares functions with signs.
    pub fn test(&mut self, module: &Module, test: Value) -> Option<Condition> {
        let comparison = module.defined_by::<CmpI>(test)?;
        let (lhs, rhs) = (self.exact(module, comparison.lhs(module))?, self.exact(module, comparison.rhs(module))?);
        Some(match comparison.predicate(module) {
            IntPredicate::Eq => Condition::equal(lhs, rhs),
            IntPredicate::Ne => Condition::equal(lhs, rhs).negated(),
            IntPredicate::Slt => Condition::less(lhs, rhs),
            IntPredicate::Sle => Condition::at_most(lhs, rhs),
            IntPredicate::Sgt => Condition::less(rhs, lhs),
            IntPredicate::Sge => Condition::at_most(rhs, lhs),
            _ => return None,
        })
    }

    /// Whether `value` is the same whenever the operations under analysis use it.
    pub fn is_invariant(&mut self, module: &Module, value: Value) -> bool {
        self.is_invariant_within(module, value, MAX_DEPTH)
    }

    /// `functions` as a map that can stand in or in front of the operations under analysis.
    pub fn as_map(&self, module: &Module, functions: &[Index], counters: &[Value]) -> Option<AppliedMap> {
        let (mut operands, mut roles) = (MapOperands::default(), Roles::default());
        let mut leaf = |atom: &Atom| match *atom {
            Atom::Counter(depth) => Some(operands.dim(*counters.get(depth)?)),
            Atom::Parameter(number) if !self.is_inside(module, self.parameters[number]) => {
                match roles.of(module, self.parameters[number]) {
                    Role::Symbol => Some(operands.symbol(self.parameters[number])),
                    Role::Dimension => Some(operands.dim(self.parameters[number])),
                    Role::Neither => None,
                }
            }
            _ => None,
        };
        let results = functions.iter().map(|function| as_expression(function, &mut leaf)).collect::<Option<_>>()?;
        Some(operands.finish(results))
    }

    pub(super) fn is_inside(&self, module: &Module, value: Value) -> bool {
        let owner = module.value_owner(value);
        owner.is_some_and(|owner| module.ancestors(owner).any(|op| self.roots.contains(&op)))
    }

    fn is_invariant_within(&mut self, module: &Module, value: Value, depth: u32) -> bool {
        if let Some(&known) = self.invariant.get(&value) {
            return known;
        }
        let is_plain = |&op: &Op| depth > 0 && module.regions(op).is_empty() && is_pure(module, op);
        let is_invariant = !self.is_inside(module, value)
            || module.defining_op(value).filter(is_plain).is_some_and(|op| {
                module.operands(op).iter().all(|&operand| self.is_invariant_within(module, operand, depth - 1))
            });
        self.invariant.insert(value, is_invariant);
        is_invariant
    }

    fn follow(&mut self, module: &Module, value: Value, depth: u32) -> Option<Index> {
        if let Some(known) = self.functions.get(&value) {
            return known.clone();
        }
        if !module.ty(value).is_index() && module.ty(value).width().is_none_or(|width| width > 64) {
            return None;
        }
        let computed = depth.checked_sub(1).and_then(|depth| self.definition(module, value, depth));
        if let Some((op, function)) = module.defining_op(value).zip(computed.as_ref()) {
            self.wrapping.add_result(module, op, value, function);
        }
        let function = computed.or_else(|| {
            self.is_invariant(module, value).then(|| {
                self.wrapping.add_parameter(module, value, self.parameters.len());
                self.parameters.push(value);
                Atom::Parameter(self.parameters.len() - 1).into()
            })
        });
        self.functions.insert(value, function.clone());
        function
    }

    fn definition(&mut self, module: &Module, value: Value, depth: u32) -> Option<Index> {
        if let Some(constant) = module.constant_integer(value) {
            return limited(i128::from(constant).into());
        }
        if let Some(apply) = module.defined_by::<Apply>(value) {
            return self.follow_map(module, &apply.applied(module), depth).pop()?;
        }
        if let Some(size) = module.defined_by::<Dim>(value) {
            return self.size(module, size, depth);
        }
        // A symbol that other operations compute stays whole, so that new bounds can name it.
        if !self.is_inside(module, value) || !module.ty(value).is_index() {
            return None;
        }
        if let Some(extreme) = module.defined_by::<MinMax>(value) {
            let parts: Vec<_> =
                self.follow_map(module, &extreme.applied(module), depth).into_iter().collect::<Option<_>>()?;
            let is_min = extreme.kind(module) == MinMaxKind::Min;
            return limited(if is_min { Index::min_of(parts) } else { Index::max_of(parts) });
        }
        if let Some(cast) = module.defined_by::<Cast>(value).filter(|cast| cast.kind(module) == CastKind::IndexCast) {
            return self.follow(module, cast.input(module), depth);
        }
        let binary = module.defined_by::<IntBinary>(value)?;
        let (lhs, rhs) =
            (self.follow(module, binary.lhs(module), depth)?, self.follow(module, binary.rhs(module), depth)?);
        let function = match binary.kind(module) {
            IntBinaryKind::AddI => lhs + rhs,
            IntBinaryKind::SubI => lhs - rhs,
            IntBinaryKind::MulI => operate(AffineBinary::Mul, lhs, rhs)?,
            IntBinaryKind::FloorDivSI => operate(AffineBinary::FloorDiv, lhs, rhs)?,
            IntBinaryKind::CeilDivSI => operate(AffineBinary::CeilDiv, lhs, rhs)?,
            IntBinaryKind::MinSI => Index::min_of([lhs, rhs]),
            IntBinaryKind::MaxSI => Index::max_of([lhs, rhs]),
            _ => return None,
        };
        limited(function).filter(|function| function.magnitude(&|_| 1) <= MAX_ARITH_MAGNITUDE)
    }

    /// All that ask for one size of one memref get one function.
    fn size(&mut self, module: &Module, size: Dim, depth: u32) -> Option<Index> {
        let (memref, dimension) = (size.source(module), module.constant_integer(size.index(module))?.try_into().ok()?);
        match Dim::known_size(module, memref, dimension) {
            Some(Mixed::Static(known)) => limited(i128::from(known).into()),
            Some(Mixed::Dynamic(known)) => self.follow(module, known, depth),
            None => {
                let own = size.result(module);
                let first = *self.sizes.entry((same_elements_source(module, memref), dimension)).or_insert(own);
                (first != own).then(|| self.follow(module, first, depth))?
            }
        }
    }

    fn follow_map(&mut self, module: &Module, applied: &AppliedMap, depth: u32) -> Vec<Option<Index>> {
        let inputs: Vec<_> = applied.operands.iter().map(|&operand| self.follow(module, operand, depth)).collect();
        evaluate_all(applied, &inputs)
    }
}

fn evaluate_all(applied: &AppliedMap, inputs: &[Option<Index>]) -> Vec<Option<Index>> {
    let (dims, symbols) = inputs.split_at(applied.map.dims());
    applied.results().iter().map(|result| evaluate(result, dims, symbols)).collect()
}

pub(super) fn evaluate(expression: &AffineExpr, dims: &[Option<Index>], symbols: &[Option<Index>]) -> Option<Index> {
    match expression {
        &AffineExpr::Constant(constant) => limited(i128::from(constant).into()),
        &AffineExpr::Dim(position) => dims[position as usize].clone(),
        &AffineExpr::Symbol(position) => symbols[position as usize].clone(),
        AffineExpr::Binary(operator, parts) => {
            operate(*operator, evaluate(&parts.0, dims, symbols)?, evaluate(&parts.1, dims, symbols)?)
        }
    }
}

/// `None` unless the result is affine, and small enough to analyse.
pub(super) fn operate(operator: AffineBinary, lhs: Index, rhs: Index) -> Option<Index> {
    limited(match (operator, rhs.as_constant()) {
        (AffineBinary::Add, _) => lhs + rhs,
        (AffineBinary::Mul, Some(factor)) => lhs * factor,
        (AffineBinary::Mul, None) => rhs * lhs.as_constant()?,
        (AffineBinary::FloorDiv, Some(divisor @ 1..)) => lhs.floor(divisor),
        (AffineBinary::CeilDiv, Some(divisor @ 1..)) => (lhs + (divisor - 1)).floor(divisor),
        (AffineBinary::Mod, Some(divisor @ 1..)) => lhs.modulo(divisor),
        _ => return None,
    })
}

fn limited(function: Index) -> Option<Index> {
    (function.size() <= MAX_ATOMS && function.magnitude(&|_| 1) <= MAX_MAGNITUDE).then_some(function)
}

fn as_expression(function: &Index, leaf: &mut impl FnMut(&Atom) -> Option<AffineExpr>) -> Option<AffineExpr> {
    let mut sum = AffineExpr::Constant(0);
    for (atom, by) in function.terms() {
        let term = match atom {
            Atom::Floor(dividend, divisor) => {
                let divisor = i64::try_from(*divisor).ok()?;
                AffineExpr::binary(AffineBinary::FloorDiv, as_expression(dividend, leaf)?, divisor.into())
            }
            _ => leaf(atom)?,
        };
        sum = sum + term * i64::try_from(*by).ok()?;
    }
    Some(sum + i64::try_from(function.offset()).ok()?)
}
