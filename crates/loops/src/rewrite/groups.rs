//! Splits a loop into one over its whole groups of iterations and one over the rest, as unrolling and vectorising need.

use loopwright_dialects::affine::{self, AppliedMap, MinMaxKind};
use loopwright_dialects::arith::Constant;
use loopwright_dialects::scf;
use loopwright_ir::{AffineBinary, AffineExpr, Attribute, Builder, KnownValues, Mapping, Module, OpView, Value};

use super::steps::{advance, constant_step, group_count};
use super::{Loop, as_one_result, combine, non_negative, spans};

pub struct Groups {
    pub whole: Loop,
    /// The original loop, unless no iteration can be left for it.
    pub rest: Option<Loop>,
}

impl Loop {
    /// Builds in front of it a loop over the first iteration of each whole group, with an empty body.
    pub(super) fn whole_groups(self, module: &mut Module, size: u32, inits: &[Value]) -> Self {
        let (builder, size) = (&mut Builder::before(module, self.op()), i64::from(size));
        let Some(for_op) = builder.cast::<affine::For>(self.op()) else {
            let for_op = scf::For::wrap(self.op());
            let (start, stride) = (for_op.lower_bound(builder), constant_step(builder, for_op) * size);
            let groups = group_count(builder, for_op, size);
            let (end, step) = (advance(builder, start, groups, stride), Constant::index(builder, stride));
            return Self::wrap(scf::For::build(builder, start, end, step, inits).op());
        };
        let (step, lower, upper) = (for_op.step(builder), for_op.lower_bound(builder), for_op.upper_bound(builder));
        let end = match self.constant_trips(builder) {
            _ if leaves_no_rest(builder, for_op, size) => upper,
            Some(_) if lower.results().len() == 1 && upper.results().len() == 1 => {
                end_of_groups(&lower, &upper, step, size)
            }
            _ => upper.with_results(upper.results().iter().map(|end| end.clone() - (size - 1) * step).collect()),
        };
        let whole = self.empty_copy(builder, &Mapping::default(), inits);
        affine::For::wrap(whole.op()).set_upper_bound(builder, &end);
        builder.attributes_mut(whole.op()).set("step", Attribute::index(size * step));
        whole
    }

    /// Leaves it the iterations that `whole` does not have, starting from the values `carried`.
    pub(super) fn keep_rest(self, module: &mut Module, whole: Self, size: u32, carried: &[Value]) -> Groups {
        self.set_inits(module, carried);
        let Some(for_op) = module.cast::<affine::For>(self.op()) else {
            let for_op = scf::For::wrap(self.op());
            for_op.set_bounds(module, scf::For::wrap(whole.op()).upper_bound(module), for_op.upper_bound(module));
            return Groups { whole, rest: Some(self) };
        };
        let (step, size) = (for_op.step(module), i64::from(size));
        if leaves_no_rest(module, for_op, size) {
            module.replace_op(self.op(), carried);
            return Groups { whole, rest: None };
        }
        let builder = &mut Builder::before(module, self.op());
        let lower = as_one_result(builder, MinMaxKind::Max, &for_op.lower_bound(builder));
        match lower.zip(as_one_result(builder, MinMaxKind::Min, &for_op.upper_bound(builder))) {
            Some((lower, upper)) => {
                let end = end_of_groups(&lower, &upper, step, size);
                // Where the bounds have crossed, the number of groups is negative.
                let runs = self.constant_trips(builder).is_some_and(|trips| trips > 0);
                for_op.set_lower_bound(builder, &if runs { end } else { AppliedMap::concatenate([&lower, &end]) });
            }
            None => search_for_rest(builder, for_op, size),
        }
        Groups { whole, rest: Some(self) }
    }
}

fn leaves_no_rest(module: &Module, for_op: affine::For, size: i64) -> bool {
    if let Some(trips) = Loop::from(for_op).constant_trips(module) {
        return trips % size as u64 == 0;
    }
    let is_whole =
        |span: &AffineExpr| span.known_values(&|_| KnownValues::ANY).divisor % (size * for_op.step(module)) == 0;
    spans(module, &for_op.lower_bound(module), &for_op.upper_bound(module)).results().iter().all(is_whole)
}

fn end_of_groups(lower: &AppliedMap, upper: &AppliedMap, step: i64, size: i64) -> AppliedMap {
    combine(lower, upper, |lower, upper| {
        let trips = AffineExpr::binary(AffineBinary::CeilDiv, upper - lower.clone(), step.into());
        lower + AffineExpr::binary(AffineBinary::FloorDiv, trips, size.into()) * (size * step)
    })
}

/// Where no affine bound can name the start of the rest, a loop over all the groups finds the one that is not whole.
fn search_for_rest(builder: &mut Builder, for_op: affine::For, size: i64) {
    let (step, lower, upper) = (for_op.step(builder), for_op.lower_bound(builder), for_op.upper_bound(builder));
    let (inits, results) = (for_op.inits(builder).to_vec(), for_op.results(builder).to_vec());
    let search = affine::For::build(builder, &lower, &upper, size * step, &inits);
    for (&old, new) in results.iter().zip(search.results(builder).to_vec()) {
        builder.replace_uses(old, new);
    }
    let (first, carried) =
        (AppliedMap::identity(&[search.induction_variable(builder)]), search.iter_args(builder).to_vec());
    let inside = &mut builder.inside(search.body(builder));
    let is_whole = non_negative(&spans(inside, &first, &upper), (size - 1) * step + 1);
    let branch = affine::If::build(inside, &is_whole, &inside.types(&inits), true);
    let chosen = branch.results(inside).to_vec();
    affine::Yield::build(inside, &chosen);
    affine::Yield::build(&mut inside.inside(branch.then_block(inside)), &carried);
    let partial = &mut inside.inside(branch.else_block(inside).expect("it was built with one"));
    partial.insert(for_op.op());
    for_op.set_lower_bound(partial, &first);
    Loop::from(for_op).set_inits(partial, &carried);
    affine::Yield::build(partial, &results);
}
