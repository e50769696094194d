//! Arithmetic on the maps that bound affine loops, and the tidying of maps whose operands have been replaced.

use loopwright_dialects::affine::{AppliedMap, AppliedSet, Apply, MinMax, MinMaxKind, is_valid_symbol};
use loopwright_ir::{AffineExpr, Builder, Constraint, IntegerSet, Module, Op};
use loopwright_transforms::{canonical_bound, canonical_map, simplify_affine};

/// `join` of each result of `left` with each result of `right`.
pub fn combine(
    left: &AppliedMap,
    right: &AppliedMap,
    join: impl Fn(AffineExpr, AffineExpr) -> AffineExpr,
) -> AppliedMap {
    let both = AppliedMap::concatenate([left, right]);
    let (lefts, rights) = both.results().split_at(left.results().len());
    both.with_results(lefts.iter().flat_map(|a| rights.iter().map(|b| join(a.clone(), b.clone()))).collect())
}

/// The distance from each lower bound to each upper bound. A loop covers the least of them.
pub fn spans(module: &Module, lower: &AppliedMap, upper: &AppliedMap) -> AppliedMap {
    canonical_map(module, &combine(lower, upper, |lower, upper| upper - lower))
}

/// The condition that every result of `margins` is at least `least`.
pub fn non_negative(margins: &AppliedMap, least: i64) -> AppliedSet {
    let constraint = |margin: &AffineExpr| Constraint { expression: margin.clone() - least, is_equality: false };
    let constraints = margins.results().iter().map(constraint).collect();
    AppliedSet::new(IntegerSet::new(margins.map.dims(), margins.map.symbols(), constraints), &margins.operands)
}

/// A bound as a map with one result. An extreme of dimensions is not affine, so it has none, and nothing is built.
pub fn as_one_result(builder: &mut Builder, kind: MinMaxKind, bound: &AppliedMap) -> Option<AppliedMap> {
    let bound = canonical_bound(builder, kind, bound);
    if bound.results().len() == 1 {
        return Some(bound);
    }
    let is_symbolic = bound.operands.iter().all(|&operand| is_valid_symbol(builder, operand));
    is_symbolic.then(|| AppliedMap::symbol(MinMax::build(builder, kind, &bound)))
}

/// Erases the indices and index constants among `ops` that nothing uses.
pub fn erase_unused_indices(module: &mut Module, ops: Vec<Op>) {
    for op in ops.into_iter().rev() {
        let is_unused_index = |&result| module.ty(result).is_index() && module.uses(result).is_empty();
        let is_plain = module.cast::<Apply>(op).is_some()
            || module.cast::<MinMax>(op).is_some()
            || module.def(op).is_some_and(|def| def.constant.is_some());
        if !module.is_erased(op) && is_plain && module.results(op).iter().all(is_unused_index) {
            module.erase_op(op);
        }
    }
}

/// Lets `rewrite` replace `op` by other operations. Then simplifies the maps of those, into which it composes the
/// `affine.apply` operations that stand for old induction variables.
pub fn composing<T>(module: &mut Module, op: Op, rewrite: impl FnOnce(&mut Module) -> T) -> T {
    let (block, previous, next) = (module.parent_block(op), module.previous_op(op), module.next_op(op));
    let outcome = rewrite(module);
    let between = |module: &Module| -> Vec<Op> {
        let first = previous.map_or_else(|| module.first_op(block?), |previous| module.next_op(previous));
        let roots = std::iter::successors(first, |&op| module.next_op(op)).take_while(|&op| Some(op) != next);
        roots.flat_map(|root| module.descendants(root)).collect()
    };
    simplify_affine(module, &between(module));
    erase_unused_indices(module, between(module));
    outcome
}
