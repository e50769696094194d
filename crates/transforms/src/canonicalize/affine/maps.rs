//! The canonical form of an affine map together with its operands.
//!
//! Constants and the maps of `affine.apply` are substituted, no operand repeats or goes unused, what can be a symbol is
//! one, and the expressions are simplified with what the loops around them tell of their induction variables.

use loopwright_dialects::affine::{AppliedMap, Apply, For, MapOperands, Role, Roles};
use loopwright_ir::{AffineExpr, KnownValues, Module, Value, ValueDef};

/// Maps are not composed into an expression with more leaves, because composing can double the size at each step.
const MAX_COMPOSED_SIZE: usize = 64;

/// The same limit before simplification, which saves the work on what is unlikely to shrink enough.
const MAX_SUBSTITUTED_SIZE: usize = 2 * MAX_COMPOSED_SIZE;

/// How many definitions are looked at to find the role of one operand.
pub(super) const ROLE_BUDGET: usize = 64;

/// A form that has not settled after this many steps is left as it is.
const MAX_STEPS: usize = 8;

/// The canonical form of `applied`, or `None` if it has that form already.
pub(super) fn canonical(module: &Module, applied: &AppliedMap) -> Option<AppliedMap> {
    // Only a form that a further step leaves alone is returned, so that patterns cannot go round in circles.
    let mut current = applied.clone();
    for _ in 0..MAX_STEPS {
        let next = step(module, &current, true).or_else(|| step(module, &current, false))?;
        if next == current {
            return (next != *applied).then_some(next);
        }
        current = next;
    }
    None
}

/// `None` if the result would be too large or not affine.
fn step(module: &Module, applied: &AppliedMap, compose: bool) -> Option<AppliedMap> {
    let mut rewriter = Rewriter { module, operands: MapOperands::default(), has_composed: false };
    let results = rewriter.results(applied, false, compose)?;
    let is_too_large = rewriter.has_composed && results.iter().any(|result| result.size() > MAX_SUBSTITUTED_SIZE);
    if is_too_large || !results.iter().all(AffineExpr::is_affine) {
        return None;
    }
    let substituted = rewriter.operands.finish(results);
    let known = known_inputs(module, &substituted);
    let results: Vec<_> = substituted.results().iter().map(|result| result.simplified_given(&known)).collect();
    if rewriter.has_composed && results.iter().any(|result| result.size() > MAX_COMPOSED_SIZE) {
        return None;
    }
    Some(without_unused(&substituted.with_results(results)))
}

struct Rewriter<'m> {
    module: &'m Module,
    operands: MapOperands,
    has_composed: bool,
}

impl Rewriter<'_> {
    /// The results of `applied` over the new operands. `in_symbol` says that they take the place of a symbol.
    fn results(&mut self, applied: &AppliedMap, in_symbol: bool, compose: bool) -> Option<Vec<AffineExpr>> {
        let inputs = applied.operands.iter().enumerate().map(|(position, &operand)| {
            let was_symbol = position >= applied.map.dims();
            self.input(operand, was_symbol, was_symbol || in_symbol, compose)
        });
        let inputs: Vec<_> = inputs.collect::<Option<_>>()?;
        let (dims, symbols) = inputs.split_at(applied.map.dims());
        Some(applied.results().iter().map(|result| result.substitute(dims, symbols)).collect())
    }

    fn input(&mut self, value: Value, was_symbol: bool, in_symbol: bool, compose: bool) -> Option<AffineExpr> {
        let module = self.module;
        if let Some(constant) = module.constant_integer(value) {
            return Some(constant.into());
        }
        if let Some(producer) = module.defined_by::<Apply>(value).filter(|_| compose)
            && producer.map(module).results()[0].size() <= MAX_COMPOSED_SIZE
        {
            self.has_composed = true;
            return self.results(&producer.applied(module), in_symbol, false)?.pop();
        }
        let is_symbol = match Roles::default().within(module, value, ROLE_BUDGET) {
            Some(Role::Symbol) => true,
            Some(Role::Dimension) => false,
            // It may be a true dimension, which must not become a symbol.
            None if in_symbol != was_symbol => return None,
            Some(Role::Neither) | None => in_symbol,
        };
        Some(if is_symbol { self.operands.symbol(value) } else { self.operands.dim(value) })
    }
}

fn position_of(applied: &AppliedMap, input: &AffineExpr) -> Option<usize> {
    match *input {
        AffineExpr::Dim(position) => Some(position as usize),
        AffineExpr::Symbol(position) => Some(applied.map.dims() + position as usize),
        _ => None,
    }
}

/// The operand that `expression` is, if it is a bare dimension or symbol.
pub(super) fn as_operand(applied: &AppliedMap, expression: &AffineExpr) -> Option<Value> {
    Some(applied.operands[position_of(applied, expression)?])
}

fn without_unused(applied: &AppliedMap) -> AppliedMap {
    let mut is_used = vec![false; applied.operands.len()];
    for result in applied.results() {
        result.for_each_leaf(&mut |leaf| {
            position_of(applied, leaf).into_iter().for_each(|position| is_used[position] = true)
        });
    }
    let mut operands = MapOperands::default();
    let inputs = applied.operands.iter().enumerate().map(|(position, &value)| match is_used[position] {
        false => 0.into(),
        true if position < applied.map.dims() => operands.dim(value),
        true => operands.symbol(value),
    });
    let inputs: Vec<_> = inputs.collect();
    let (dims, symbols) = inputs.split_at(applied.map.dims());
    operands.finish(applied.results().iter().map(|result| result.substitute(dims, symbols)).collect())
}

/// What is known of each result of `applied`.
pub(super) fn known_results(module: &Module, applied: &AppliedMap) -> Vec<KnownValues> {
    let known = known_inputs(module, applied);
    applied.results().iter().map(|result| result.known_values(&known)).collect()
}

fn known_inputs<'a>(module: &Module, applied: &'a AppliedMap) -> impl Fn(&AffineExpr) -> KnownValues + use<'a> {
    let known: Vec<_> =
        applied.operands.iter().map(|&value| loop_values(module, value).unwrap_or(KnownValues::ANY)).collect();
    move |input| position_of(applied, input).map_or(KnownValues::ANY, |position| known[position])
}

/// The values that `variable` takes, if an `affine.for` counts it.
fn loop_values(module: &Module, variable: Value) -> Option<KnownValues> {
    let ValueDef::Argument(block, 0) = module.value_def(variable) else { return None };
    let owner = module.cast::<For>(module.block_owner(block)?)?;
    let known = |expression: &AffineExpr| expression.known_values(&|_| KnownValues::ANY);
    let (lower, upper) = (owner.lower_map(module).results(), owner.upper_map(module).results());
    let divisor = match lower {
        [first] => known(&(first.clone() + AffineExpr::Dim(0) * owner.step(module))).divisor,
        _ => 1,
    };
    let min = lower.iter().filter_map(|bound| known(bound).min).max();
    let max = upper.iter().filter_map(|bound| known(bound).max?.checked_sub(1)).min();
    // In a loop that never runs, a range with its ends crossed would prove anything, and differently each time.
    Some(KnownValues { min, max: max.filter(|&max| min.is_none_or(|min| min <= max)), divisor })
}
