//! Patterns for the operations that hold affine maps and sets.

mod basis;
mod maps;

use std::sync::LazyLock;

use loopwright_dialects::affine::{
    Access, AppliedMap, AppliedSet, Apply, DmaStart, DmaWait, For, If, Load, MinMax, MinMaxKind, Parallel, Prefetch,
    Role, Roles, Store, VectorLoad, VectorStore,
};
use loopwright_dialects::arith::Constant;
use loopwright_ir::{
    Builder, Constraint, IntegerSet, KnownValues, Module, Op, OpView, Pattern, Rewritten, Value, require,
};
use rustc_hash::FxHashSet;

use super::structured::{CountedLoop, Trips, drop_empty_else, drop_needless_results, take_branch};
use crate::expand_map;
use maps::{as_operand, canonical, known_results};

/// Nested minima or maxima are not merged into one with more results.
const MAX_MERGED_RESULTS: usize = 32;

macro_rules! simplify_subscripts {
    ($view:ident) => {{
        fn simplify_subscripts(builder: &mut Builder, access: $view) -> Rewritten {
            let (memref, subscripts) = (access.memref(builder), canonical(builder, &access.subscripts(builder))?);
            access.set_access(builder, memref, &subscripts);
            Some(())
        }
        Pattern::new(simplify_subscripts)
    }};
}

pub(super) fn patterns() -> Vec<Pattern> {
    let mut patterns = map_patterns();
    patterns.extend([
        Pattern::new(unroll_short_loop),
        Pattern::new(drop_needless_iter_args),
        Pattern::new(drop_needless_results::<If>),
        Pattern::new(drop_empty_else::<If>),
    ]);
    patterns.extend(basis::patterns());
    patterns
}

fn map_patterns() -> Vec<Pattern> {
    vec![
        Pattern::new(simplify_apply),
        Pattern::new(expand_non_affine_apply),
        Pattern::new(simplify_extremum),
        Pattern::new(merge_extrema),
        simplify_subscripts!(Load),
        simplify_subscripts!(Store),
        simplify_subscripts!(VectorLoad),
        simplify_subscripts!(VectorStore),
        simplify_subscripts!(Prefetch),
        Pattern::new(simplify_dma_start),
        Pattern::new(simplify_dma_wait),
        Pattern::new(simplify_bounds),
        Pattern::new(simplify_parallel_bounds),
        Pattern::new(simplify_condition),
    ]
}

/// Brings the maps and sets of `ops` into their canonical form, and touches nothing else. An `affine.apply` that comes
/// down to a constant or an operand is replaced by that, and a decided `affine.if` by one of its sides.
pub fn simplify_affine(module: &mut Module, ops: &[Op]) {
    static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(map_patterns);
    for &op in ops {
        let Some(def) = module.def(op) else { continue };
        let own = || PATTERNS.iter().filter(|pattern| pattern.roots.iter().any(|&root| std::ptr::eq(root, def)));
        for _ in 0..MAX_MERGED_RESULTS {
            if module.is_erased(op) || !own().any(|pattern| pattern.apply(module, op).is_some()) {
                break;
            }
        }
        if let Some(apply) = module.cast::<Apply>(op).filter(|_| !module.is_erased(op))
            && let Some(value) = plain_value(&mut Builder::before(module, op), apply)
        {
            module.replace_op(op, &[value]);
        }
    }
}

fn plain_value(builder: &mut Builder, apply: Apply) -> Option<Value> {
    let applied = apply.applied(builder);
    match applied.map.as_constant() {
        Some(constant) => Some(Constant::index(builder, constant)),
        None => as_operand(&applied, &applied.results()[0]),
    }
}

/// `applied` with constants and the maps of `affine.apply` substituted, and its expressions simplified.
pub fn canonical_map(module: &Module, applied: &AppliedMap) -> AppliedMap {
    canonical(module, applied).unwrap_or_else(|| applied.clone())
}

/// Like [`canonical_map`] for a bound, which also loses the results that cannot be the extreme one.
pub fn canonical_bound(module: &Module, kind: MinMaxKind, bound: &AppliedMap) -> AppliedMap {
    canonical_map(module, &canonical_extremum(module, kind, bound).unwrap_or_else(|| bound.clone()))
}

fn simplify_apply(builder: &mut Builder, apply: Apply) -> Rewritten {
    let applied = canonical(builder, &apply.applied(builder))?;
    apply.set_applied(builder, &applied);
    Some(())
}

/// Other rewrites can reveal that a symbol is an induction variable, which an `affine.apply` may not take as one. Where
/// it cannot become a dimension either, as in `s0 * s1`, only `arith` can say what is meant.
fn expand_non_affine_apply(builder: &mut Builder, apply: Apply) -> Rewritten {
    let applied = apply.applied(builder);
    let is_dimension = |&symbol| Roles::default().within(builder, symbol, maps::ROLE_BUDGET) == Some(Role::Dimension);
    require(applied.symbols().iter().any(is_dimension))?;
    let values = expand_map(builder, &applied);
    builder.replace_op(apply.op(), &values);
    Some(())
}

/// The canonical form of a bound, without the results that cannot be the extreme one. `None` if nothing changes.
fn canonical_extremum(module: &Module, kind: MinMaxKind, applied: &AppliedMap) -> Option<AppliedMap> {
    let simplified = canonical(module, applied);
    let applied = simplified.as_ref().unwrap_or(applied);
    if applied.results().len() == 1 {
        return simplified;
    }
    let ends =
        |known: KnownValues| if kind == MinMaxKind::Min { (known.min, known.max) } else { (known.max, known.min) };
    let (best_cases, worst_cases): (Vec<_>, Vec<_>) = known_results(module, applied).into_iter().map(ends).unzip();
    let limit = worst_cases.iter().flatten().copied().reduce(|a, b| kind.choose(a, b));
    let keeper = worst_cases.iter().position(|&worst| worst == limit);
    let is_beaten = |position: usize| {
        let never_better =
            best_cases[position].zip(limit).is_some_and(|(best, limit)| kind.choose(best, limit) == limit);
        never_better && Some(position) != keeper
    };
    let mut seen = FxHashSet::default();
    let results =
        applied.results().iter().enumerate().filter(|&(position, result)| !is_beaten(position) && seen.insert(result));
    let results: Vec<_> = results.map(|(_, result)| result.clone()).collect();
    if results.len() < applied.results().len() { Some(applied.with_results(results)) } else { simplified }
}

fn simplify_extremum(builder: &mut Builder, extremum: MinMax) -> Rewritten {
    let applied = extremum.applied(builder);
    if applied.results().len() == 1 {
        let value = Apply::build(builder, &applied);
        builder.replace_op(extremum.op(), &[value]);
    } else {
        let applied = canonical_extremum(builder, extremum.kind(builder), &applied)?;
        extremum.set_applied(builder, &applied);
    }
    Some(())
}

/// `min(a, min(b, c))` becomes `min(a, b, c)`.
fn merge_extrema(builder: &mut Builder, outer: MinMax) -> Rewritten {
    let applied = outer.applied(builder);
    require(applied.results().len() < MAX_MERGED_RESULTS)?;
    let (position, inner) = applied.results().iter().enumerate().find_map(|(position, result)| {
        let inner = builder.defined_by::<MinMax>(as_operand(&applied, result)?)?;
        let fits = applied.results().len() + inner.map(builder).results().len() <= MAX_MERGED_RESULTS;
        (fits && inner != outer && inner.kind(builder) == outer.kind(builder)).then_some((position, inner))
    })?;
    let mut others = applied.results().to_vec();
    others.remove(position);
    let merged = AppliedMap::concatenate([&applied.with_results(others), &inner.applied(builder)]);
    outer.set_applied(builder, &merged);
    Some(())
}

fn canonical_access(module: &Module, access: &Access) -> Option<Access> {
    Some(Access { memref: access.memref, subscripts: canonical(module, &access.subscripts)? })
}

fn simplify_dma_start(builder: &mut Builder, start: DmaStart) -> Rewritten {
    let old = start.accesses(builder);
    let new = old.clone().map(|access| canonical_access(builder, &access).unwrap_or(access));
    require(new != old)?;
    start.set_accesses(builder, &new);
    Some(())
}

fn simplify_dma_wait(builder: &mut Builder, wait: DmaWait) -> Rewritten {
    let tag = canonical_access(builder, &wait.tag(builder))?;
    wait.set_tag(builder, &tag);
    Some(())
}

fn simplify_bounds(builder: &mut Builder, old: For) -> Rewritten {
    if let Some(lower) = canonical_extremum(builder, MinMaxKind::Max, &old.lower_bound(builder)) {
        old.set_lower_bound(builder, &lower);
    } else {
        let upper = canonical_extremum(builder, MinMaxKind::Min, &old.upper_bound(builder))?;
        old.set_upper_bound(builder, &upper);
    }
    Some(())
}

fn trips(lower: &AppliedMap, upper: &AppliedMap, step: i64) -> Trips {
    if lower == upper {
        return Trips::None;
    }
    let [lower, upper] = [lower, upper].map(|bound| bound.map.as_constant().map(i128::from));
    Trips::of(lower, upper, Some(step.into()))
}

fn counted(module: &Module, old: For) -> CountedLoop {
    let trips = trips(&old.lower_bound(module), &old.upper_bound(module), old.step(module));
    CountedLoop { op: old.op(), body: old.body(module), inits: old.inits(module).to_vec(), trips }
}

fn unroll_short_loop(builder: &mut Builder, old: For) -> Rewritten {
    let first = old.lower_map(builder).as_constant().unwrap_or_default();
    counted(builder, old).unroll(builder, |builder| Constant::index(builder, first))
}

fn drop_needless_iter_args(builder: &mut Builder, old: For) -> Rewritten {
    counted(builder, old).drop_needless_values(builder)
}

fn simplify_parallel_bounds(builder: &mut Builder, nest: Parallel) -> Rewritten {
    let (lower, upper) = (nest.lower_bounds(builder), nest.upper_bounds(builder));
    let (new_lower, new_upper) = (canonical(builder, &lower), canonical(builder, &upper));
    require(new_lower.is_some() || new_upper.is_some())?;
    nest.set_bounds(builder, &new_lower.unwrap_or(lower), &new_upper.unwrap_or(upper));
    Some(())
}

/// Whether a constraint holds, if that is the same for all the `known` values of its expression.
fn decide(known: KnownValues, is_equality: bool) -> Option<bool> {
    match (known.min, known.max, is_equality) {
        (_, Some(..0), _) | (Some(1..), _, true) => Some(false),
        (Some(0..), _, false) | (Some(0), Some(0), true) => Some(true),
        _ => None,
    }
}

/// Simplifies the constraints, drops those that always hold, and takes a side if the condition is decided.
fn simplify_condition(builder: &mut Builder, branch: If) -> Rewritten {
    let old = branch.condition(builder);
    let expressions = old.expressions();
    let expressions = canonical(builder, &expressions).unwrap_or(expressions);
    let (mut open, mut seen, mut can_hold) = (Vec::new(), FxHashSet::default(), true);
    let known = known_results(builder, &expressions);
    for ((expression, known), &Constraint { is_equality, .. }) in
        expressions.results().iter().zip(known).zip(old.set.constraints())
    {
        match decide(known, is_equality) {
            Some(holds) => can_hold &= holds,
            None if seen.insert((expression, is_equality)) => {
                open.push(Constraint { expression: expression.clone(), is_equality })
            }
            None => {}
        }
    }
    if open.is_empty() || !can_hold {
        take_branch(builder, branch.op(), can_hold);
        return Some(());
    }
    let set = IntegerSet::new(expressions.map.dims(), expressions.map.symbols(), open);
    let new = AppliedSet::new(set, &expressions.operands);
    require(new != old)?;
    branch.set_condition(builder, &new);
    Some(())
}
