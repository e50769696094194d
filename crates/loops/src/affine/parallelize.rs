//! `--affine-parallelize`: turns loops that carry no dependence into `affine.parallel`.

use loopwright_dialects::affine::{self, AppliedMap, AppliedSet, Parallel, ParallelLoop};
use loopwright_dialects::arith::AtomicRmwKind;
use loopwright_dialects::scalar::{Scalar, ScalarType};
use loopwright_ir::{Builder, Module, OpView, Value};

use super::Run;
use super::dependence::Accesses;
use crate::Obstacle;
use crate::rewrite::{Loop, Reduction, non_negative, spans};

/// No loop is turned that already stands in `max_nested` parallel ones.
pub fn parallelize(run: &mut Run, max_nested: usize, with_reductions: bool) {
    for for_op in run.all::<affine::For>() {
        let outcome = check(run, for_op, max_nested, with_reductions);
        if let Some(reductions) = run.report(for_op.op(), "parallelised", outcome) {
            make_parallel(run.module, for_op, &reductions);
        }
    }
}

fn check(run: &Run, for_op: affine::For, max_nested: usize, with_reductions: bool) -> Result<Vec<Reduction>, Obstacle> {
    let module = &*run.module;
    if module.ancestors(for_op.op()).filter(|&op| module.cast::<Parallel>(op).is_some()).count() >= max_nested {
        return Err(Obstacle::new(format!("`max-nested` allows {max_nested} parallel loops in a nest")));
    }
    let reductions = reductions(module, for_op.into(), with_reductions, "parallel-reductions")?;
    if let Some(other) = reductions.iter().find(|reduction| !is_portable(module, reduction)) {
        return Err(Obstacle::new("MLIR 22's `affine.parallel` has no such reduction").at(module, other.step));
    }
    Accesses::of(module, run.analysis, &[for_op.op()])?.check_parallel(module, 0)?;
    Ok(reductions)
}

/// What the loop carries, if that is only reductions and the option `switch` allows those.
pub(super) fn reductions(
    module: &Module,
    for_op: Loop,
    is_allowed: bool,
    switch: &str,
) -> Result<Vec<Reduction>, Obstacle> {
    match Reduction::all_of(module, for_op) {
        Some(all) if all.is_empty() || is_allowed => Ok(all),
        Some(_) => Err(Obstacle::new("it is a reduction").advise(format!("give the pass the option `{switch}`"))),
        None => Err(Obstacle::new("it carries a value that is not a plain reduction")),
    }
}

/// Upstream's verifier refuses the other kinds on the types that `arith` has.
fn is_portable(module: &Module, reduction: &Reduction) -> bool {
    use AtomicRmwKind::{AddF, AddI, AndI, MaximumF, MinimumF, MulF, MulI, OrI};
    matches!(reduction.kind, AddF | MulF | MaximumF | MinimumF | AddI | MulI | AndI | OrI)
        && !module.ty(reduction.term).is_index()
}

fn make_parallel(module: &mut Module, for_op: affine::For, reductions: &[Reduction]) {
    let builder = &mut Builder::before(module, for_op.op());
    let (lower, upper) = (for_op.lower_bound(builder), for_op.upper_bound(builder));
    let kinds: Vec<_> = reductions.iter().map(|each| (each.kind, builder.ty(each.term))).collect();
    let range = ParallelLoop { lower: lower.clone(), upper: upper.clone(), step: for_op.step(builder) };
    let nest = Parallel::build(builder, &[range], &kinds);
    let (variable, inits) = (nest.induction_variables(builder)[0], for_op.inits(builder).to_vec());
    let end = affine::Yield::build(&mut builder.inside(nest.body(builder)), &[]).op();
    let mut terms: Vec<_> = reductions.iter().map(|each| each.term).collect();

    builder.module.inline_block_before(for_op.body(builder), &[variable], end);

    let mut results = nest.results(builder).to_vec();
    for (position, (reduction, &init)) in reductions.iter().zip(&inits).enumerate() {
        builder.erase_op(reduction.step);
        let (term, result) = (terms[position], results[position]);
        if reduction.is_reorderable {
            results[position] = reduction.kind.build(builder, init, result);
        } else if !is_initial_value(builder, reduction.kind, init) {
            // The initial value joins the first term, so that one thread rounds as the loop did.
            let inside = &mut Builder::before(builder, end);
            let is_later = non_negative(&spans(inside, &lower, &AppliedMap::identity(&[variable])), 1);
            terms[position] = choose(inside, &is_later, term, |first| reduction.kind.build(first, init, term));
            results[position] = choose(builder, &non_negative(&spans(builder, &lower, &upper), 1), result, |_| init);
        }
    }
    builder.set_operands(end, &terms);
    builder.replace_op(for_op.op(), &results);
}

/// Whether `affine.parallel` starts a sum or product of floats from `init` anyway.
fn is_initial_value(module: &Module, kind: AtomicRmwKind, init: Value) -> bool {
    let own = module.constant(init).and_then(|constant| Scalar::from_attribute(&constant));
    own.is_some() && own == ScalarType::of(module.ty(init)).and_then(|ty| kind.initial_value(ty))
}

fn choose(
    builder: &mut Builder,
    test: &AppliedSet,
    then: Value,
    otherwise: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    let branch = affine::If::build(builder, test, &[builder.ty(then)], true);
    affine::Yield::build(&mut builder.inside(branch.then_block(builder)), &[then]);
    let inside = &mut builder.inside(branch.else_block(builder).expect("it was built with one"));
    let other = otherwise(inside);
    affine::Yield::build(inside, &[other]);
    branch.results(inside)[0]
}
