//! `--convert-scf-to-cf`: replaces every `scf` operation by blocks and branches. Parallel loops become sequential.

use loopwright_dialects::KnownOp;
use loopwright_dialects::arith::IntBinaryKind::{AddI, MinUI, SubI};
use loopwright_dialects::arith::{Cast, CastKind, CmpI, IntBinary};
use loopwright_dialects::cf::{Br, Case, CondBr, Switch};
use loopwright_dialects::memref::Mixed;
use loopwright_dialects::scf::{self, ScfOp};
use loopwright_ir::{
    Attribute, Block, Builder, Diagnostic, InsertionPoint, Module, Op, OpView, Region, Traits, Type, Value,
};

use crate::regions::replace_keeping_regions;

pub fn convert_scf_to_cf(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    // Going from the outside in, and backwards through each block, moves every operation and block only once.
    let mut pending: Vec<Op> = module.children(root).collect();
    while let Some(op) = pending.pop() {
        let start = pending.len();
        pending.extend(module.children(op).filter(|&child| !module.regions(child).is_empty()));
        let Some(KnownOp::Scf(view)) = KnownOp::of(module, op) else { continue };
        check_room(module, op)?;
        let builder = &mut Builder::before(module, op);
        match view {
            ScfOp::For(view) => lower_for(builder, view),
            ScfOp::While(view) => lower_while(builder, view),
            ScfOp::If(view) => lower_if(builder, view),
            ScfOp::IndexSwitch(view) => lower_switch(builder, view),
            ScfOp::ExecuteRegion(view) => inline_execute_region(builder, view),
            ScfOp::Parallel(view) => drop(pending.splice(start.., [parallel_to_loops(builder, view)])),
            ScfOp::Forall(view) => drop(pending.splice(start.., [forall_to_parallel(builder, view)?])),
            // A terminator goes with the operation that holds it.
            ScfOp::Condition(_)
            | ScfOp::InParallel(_)
            | ScfOp::Reduce(_)
            | ScfOp::ReduceReturn(_)
            | ScfOp::Yield(_) => {}
        }
    }
    Ok(())
}

/// Replaces each `scf.parallel` and `scf.forall` by a nest of `scf.for`.
pub fn make_loops_sequential(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    for op in module.descendants(root) {
        let parallel = match module.cast::<scf::Forall>(op) {
            Some(forall) => Some(scf::Parallel::wrap(forall_to_parallel(&mut Builder::before(module, op), forall)?)),
            None => module.cast::<scf::Parallel>(op),
        };
        if let Some(parallel) = parallel {
            make_loop_sequential(module, parallel);
        }
    }
    Ok(())
}

/// Replaces one `scf.parallel` by a nest of `scf.for`.
pub fn make_loop_sequential(module: &mut Module, parallel: scf::Parallel) {
    parallel_to_loops(&mut Builder::before(module, parallel.op()), parallel);
}

fn check_room(module: &Module, op: Op) -> Result<(), Diagnostic> {
    let Some(parent) = module.parent_op(op).filter(|&parent| module.has(parent, Traits::SINGLE_BLOCK)) else {
        return Ok(());
    };
    let name = module.name(parent);
    let help =
        if name.dialect() == "affine" { "run --lower-affine first" } else { "move it into a function of its own" };
    let message =
        format!("cannot turn `{}` into branches inside `{name}`, which holds only one block", module.name(op));
    Err(module.error(op, message).with_note(module.position(parent), "it stands in this operation").with_help(help))
}

/// Moves `op` and what follows it into a new block, and the blocks of its regions in front of that, which is returned.
fn splice_regions(module: &mut Module, op: Op, regions: &[Region]) -> Block {
    let rest = module.split_block(op);
    let outer = module.parent_region(rest).expect("the block is in a region");
    for &region in regions {
        while let Some(block) = module.entry_block(region) {
            module.insert_block(block, outer, Some(rest));
        }
    }
    rest
}

/// Replaces the terminator of `block` by a branch that passes its operands to `target`.
fn redirect(module: &mut Module, block: Block, target: Block) {
    let end = module.terminator(block);
    let values = module.operands(end).to_vec();
    Br::build(&mut Builder::before(module, end), target, &values);
    module.erase_op(end);
}

/// Replaces `op` by the blocks of its regions, whose yields go on to a block that takes its results. Returns that block.
fn join_regions(module: &mut Module, op: Op) -> Block {
    let is_exit = |&block: &Block| module.cast::<scf::Yield>(module.terminator(block)).is_some();
    let exits: Vec<Block> = module.child_blocks(op).filter(is_exit).collect();
    let regions = module.regions(op).to_vec();
    let rest = splice_regions(module, op, &regions);
    let results: Vec<_> =
        module.types(module.results(op)).into_iter().map(|ty| module.add_argument(rest, ty)).collect();
    for exit in exits {
        redirect(module, exit, rest);
    }
    module.replace_op(op, &results);
    rest
}

pub(crate) fn inline_execute_region(module: &mut Module, region: scf::ExecuteRegion) {
    let entry = region.entry_block(module);
    Br::build(&mut Builder::before(module, region.op()), entry, &[]);
    join_regions(module, region.op());
}

fn lower_if(builder: &mut Builder, branch: scf::If) {
    let (condition, head) = (branch.condition(builder), builder.point.block);
    let (then_block, else_block) = (branch.then_block(builder), branch.else_block(builder));
    let rest = join_regions(builder, branch.op());
    CondBr::build(&mut builder.inside(head), condition, then_block, &[], else_block.unwrap_or(rest), &[]);
}

fn lower_switch(builder: &mut Builder, switch: scf::IndexSwitch) {
    let flag = Cast::build(builder, CastKind::IndexCast, switch.selector(builder), Type::i64());
    let cases = switch.case_blocks(builder).map(|(value, target)| Case {
        value: Attribute::integer(value, Type::i64()),
        target,
        arguments: Vec::new(),
    });
    let cases: Vec<_> = cases.collect();
    Switch::build(builder, flag, switch.default_block(builder), &[], &cases);
    join_regions(builder, switch.op());
}

/// ```text
///   br ^test(lower, inits)
/// ^test(i, carried): cond_br i < upper, ^body, ^rest
/// ^body: ...; br ^test(next, yielded)
/// ```
fn lower_for(builder: &mut Builder, old: scf::For) {
    let (test, variable) = (old.body(builder), old.induction_variable(builder));
    let (upper, carried) = (old.upper_bound(builder), old.iter_args(builder).to_vec());
    let inits = [&[old.lower_bound(builder)], old.inits(builder)].concat();
    Br::build(builder, test, &inits);

    let end = builder.terminator(test);
    let next = next_value(&mut Builder::before(builder, end), old);
    let passed = [&[next], old.yielded(builder)].concat();
    builder.set_operands(end, &passed);
    let first = builder.first_op(test).expect("the body has a terminator");
    let body = builder.split_block(first);
    redirect(builder, body, test);

    let region = old.region(builder);
    let rest = splice_regions(builder, old.op(), &[region]);
    let predicate = old.predicate(builder);
    let goes_on = CmpI::build(&mut builder.inside(test), predicate, variable, upper);
    CondBr::build(&mut builder.inside(test), goes_on, body, &[], rest, &[]);
    builder.replace_op(old.op(), &carried);
}

/// Builds `i + step`. Where that could wrap around and so restart the loop, it stops at the upper bound.
fn next_value(builder: &mut Builder, old: scf::For) -> Value {
    let (variable, upper, mut step) = (old.induction_variable(builder), old.upper_bound(builder), old.step(builder));
    if may_wrap(builder, old) {
        let remaining = IntBinary::build(builder, SubI, upper, variable);
        step = IntBinary::build(builder, MinUI, step, remaining);
    }
    IntBinary::build(builder, AddI, variable, step)
}

fn may_wrap(module: &Module, old: scf::For) -> bool {
    let Some(step @ 1..) = module.constant_integer(old.step(module)) else { return true };
    let Some(upper) = module.constant_integer(old.upper_bound(module)) else { return step > 1 };
    let largest = i64::MAX >> (64 - module.ty(old.step(module)).width().unwrap_or(64));
    step > 1 && (upper < 0 && old.is_unsigned(module) || upper > largest - (step - 1))
}

fn lower_while(builder: &mut Builder, old: scf::While) {
    let (before, after, test) = (old.before_block(builder), old.after_block(builder), old.condition(builder));
    let inits = old.inits(builder).to_vec();
    Br::build(builder, before, &inits);
    redirect(builder, after, before);

    let regions = [old.before(builder), old.after(builder)];
    let rest = splice_regions(builder, old.op(), &regions);
    let (goes_on, values) = (test.condition(builder), test.values(builder).to_vec());
    CondBr::build(&mut Builder::before(builder, test.op()), goes_on, after, &values, rest, &[]);
    builder.erase_op(test.op());
    builder.replace_op(old.op(), &values);
}

/// Returns the outermost of the `scf.for` loops that replace `old`.
fn parallel_to_loops(builder: &mut Builder, old: scf::Parallel) -> Op {
    let mut loops: Vec<scf::For> = Vec::new();
    let mut carried = old.inits(builder).to_vec();
    for level in 0..old.steps(builder).len() {
        let (lower, upper) = (old.lower_bounds(builder)[level], old.upper_bounds(builder)[level]);
        let new = scf::For::build(builder, lower, upper, old.steps(builder)[level], &carried);
        if level > 0 {
            let results = new.results(builder).to_vec();
            scf::Yield::build(builder, &results);
        }
        carried = new.iter_args(builder).to_vec();
        builder.point = InsertionPoint { block: new.body(builder), before: None };
        loops.push(new);
    }

    let (reduce, body) = (old.reduce(builder), old.body(builder));
    let combined = reduce.inline_reductions(builder, &carried);
    let end = scf::Yield::build(builder, &combined);
    let variables: Vec<_> = loops.iter().map(|each| each.induction_variable(builder)).collect();
    for (old, &new) in old.induction_variables(builder).to_vec().into_iter().zip(&variables) {
        builder.copy_value_name(old, new);
    }
    builder.inline_block_before(body, &variables, end.op());
    let results = loops[0].results(builder).to_vec();
    builder.replace_op(old.op(), &results);
    loops[0].op()
}

fn forall_to_parallel(builder: &mut Builder, old: scf::Forall) -> Result<Op, Diagnostic> {
    let (body, end) = (old.body(builder), old.in_parallel(builder));
    if !old.outputs(builder).is_empty() || builder.first_op(end.body(builder)).is_some() {
        let error = builder.error(old.op(), "cannot turn an `scf.forall` that writes tensors into branches");
        return Err(error.with_help("bufferise it first, as with mlir-opt --one-shot-bufferize"));
    }
    let mut lists = [old.lower_bounds(builder), old.upper_bounds(builder), old.steps(builder)];
    // An `scf.parallel` needs at least one loop.
    if lists[0].is_empty() {
        lists = [0, 1, 1].map(|value| vec![Mixed::Static(value)]);
        builder.add_argument(body, Type::index());
    }
    let mut materialize = |item: Mixed| item.materialize(builder);
    let [lower, upper, steps]: [Vec<_>; 3] = lists.map(|list| list.into_iter().map(&mut materialize).collect());
    let new = scf::Parallel::build(builder, &lower, &upper, &steps, &[]);
    scf::Reduce::build(&mut Builder::before(builder, end.op()), &[]);
    builder.erase_op(end.op());
    replace_keeping_regions(builder, old.op(), new.op());
    Ok(new.op())
}
