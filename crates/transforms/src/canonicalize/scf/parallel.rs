//! Patterns for `scf.parallel` and `scf.forall`.

use loopwright_dialects::memref::Mixed;
use loopwright_dialects::scf::{Forall, Parallel};
use loopwright_ir::{Builder, Module, OpView, Pattern, Rewritten, Type, Value, require};

use crate::canonicalize::structured::{Trips, allocates_on_stack, kept};
use crate::regions::replace_keeping_regions;

pub(super) fn patterns() -> Vec<Pattern> {
    vec![Pattern::new(drop_short_parallel_loops), Pattern::new(merge_parallel_nests), Pattern::new(simplify_forall)]
}

/// How often each loop runs, given the lower bounds, upper bounds and steps.
fn trips<T: Copy + Into<Mixed>>(module: &Module, [lower, upper, steps]: &[Vec<T>; 3]) -> Vec<Trips> {
    let of_loop = |level: usize| {
        let range: [Mixed; 3] = [lower, upper, steps].map(|list| list[level].into());
        let [lower, upper, step] = range.map(|item| item.constant(module).map(i128::from));
        if range[0] == range[1] { Trips::None } else { Trips::of(lower, upper, step) }
    };
    (0..steps.len()).map(of_loop).collect()
}

fn ranges(module: &Module, nest: Parallel) -> [Vec<Value>; 3] {
    [nest.lower_bounds(module), nest.upper_bounds(module), nest.steps(module)].map(<[Value]>::to_vec)
}

/// Replaces `old` by a nest with the same body and other ranges.
fn replace_ranges(builder: &mut Builder, old: Parallel, [lower, upper, steps]: &[Vec<Value>; 3]) {
    let inits = old.inits(builder).to_vec();
    let new = Parallel::build(builder, lower, upper, steps, &inits);
    replace_keeping_regions(builder, old.op(), new.op());
}

/// Removes a nest that never runs, and from any other the loops that run once.
fn drop_short_parallel_loops(builder: &mut Builder, nest: Parallel) -> Rewritten {
    let (ranges, body, inits) = (ranges(builder, nest), nest.body(builder), nest.inits(builder).to_vec());
    let trips = trips(builder, &ranges);
    if trips.contains(&Trips::None) {
        builder.replace_op(nest.op(), &inits);
        return Some(());
    }
    let keep: Vec<bool> = trips.iter().map(|&trips| trips != Trips::One).collect();
    require(keep.contains(&false))?;
    if !keep.contains(&true) {
        require(!allocates_on_stack(builder, nest.op()))?;
        let reduce = nest.reduce(builder);
        let results = reduce.inline_reductions(builder, &inits);
        builder.set_operands(reduce.op(), &results);
        let results = builder.inline_block_before(body, &ranges[0], nest.op());
        builder.replace_op(nest.op(), &results);
        return Some(());
    }
    for level in (0..keep.len()).filter(|&level| !keep[level]) {
        let variable = builder.arguments(body)[level];
        builder.replace_uses(variable, ranges[0][level]);
    }
    builder.retain_arguments(body, |level| keep[level]);
    replace_ranges(builder, nest, &ranges.map(|list| kept(&list, &keep)));
    Some(())
}

/// A nest that holds nothing but another, whose ranges do not depend on it, becomes one nest.
fn merge_parallel_nests(builder: &mut Builder, outer: Parallel) -> Rewritten {
    let body = outer.body(builder);
    let inner = builder.cast::<Parallel>(builder.first_op(body)?)?;
    require(builder.next_op(inner.op()) == builder.last_op(body))?;
    require(outer.inits(builder).is_empty() && inner.inits(builder).is_empty())?;
    require(builder.operands(inner.op()).iter().all(|&operand| builder.defining_block(operand) != Some(body)))?;

    let (mut all, inner_body) = (ranges(builder, outer), inner.body(builder));
    all.iter_mut().zip(ranges(builder, inner)).for_each(|(list, more)| list.extend(more));
    let variables: Vec<_> =
        (0..inner.steps(builder).len()).map(|_| builder.add_argument(body, Type::index())).collect();
    builder.inline_block_before(inner_body, &variables, inner.op());
    builder.erase_op(inner.op());
    replace_ranges(builder, outer, &all);
    Some(())
}

/// Makes constant ranges static, removes a nest that never runs, and from any other the loops that run once.
fn simplify_forall(builder: &mut Builder, old: Forall) -> Rewritten {
    let (body, outputs) = (old.body(builder), old.outputs(builder).to_vec());
    let ranges = [old.lower_bounds(builder), old.upper_bounds(builder), old.steps(builder)];
    let trips = trips(builder, &ranges);
    if trips.contains(&Trips::None) {
        builder.replace_op(old.op(), &outputs);
        return Some(());
    }
    // A mapping names a thread for each loop, and only a nest can hold the writes to shared outputs.
    let is_mapped = old.mapping(builder).is_some_and(|mapping| !mapping.is_empty());
    let keep: Vec<bool> = trips.iter().map(|&trips| is_mapped || trips != Trips::One).collect();
    let is_plain = outputs.is_empty() && builder.first_op(old.in_parallel(builder).body(builder)).is_none();
    let dissolves = is_plain && !keep.contains(&true) && !allocates_on_stack(builder, old.op());
    let make_static =
        |item: Mixed| item.constant(builder).filter(|&value| value != i64::MIN).map_or(item, Mixed::Static);
    let new_ranges = ranges.each_ref().map(|list| kept(list, &keep).into_iter().map(make_static).collect::<Vec<_>>());
    require(dissolves || new_ranges != ranges)?;

    for level in (0..keep.len()).filter(|&level| !keep[level]) {
        let first = ranges[0][level].materialize(builder);
        let variable = builder.arguments(body)[level];
        builder.replace_uses(variable, first);
    }
    builder.retain_arguments(body, |position| keep.get(position) != Some(&false));
    if dissolves {
        builder.inline_block_before(body, &[], old.op());
        builder.erase_op(old.op());
    } else {
        let [lower, upper, steps] = &new_ranges;
        old.set_ranges(builder, lower, upper, steps);
    }
    Some(())
}
