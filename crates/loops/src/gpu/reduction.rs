//! Kernels whose threads share a loop that only accumulates, and combine their results in a tree.
//!
//! Each point of the grid gets a group. If there is no grid, many groups share the loop, and a second kernel combines
//! what they leave. The shares depend on the sizes alone, so a sum of floats has the same bits on every device.

use loopwright_dialects::arith::IntBinaryKind::{AddI, MulI};
use loopwright_dialects::arith::{CmpI, Constant, IntPredicate};
use loopwright_dialects::gpu::{Barrier, Grid, Launch, Space};
use loopwright_dialects::{lw, memref, scf};
use loopwright_ir::{Builder, Layout, Module, OpView, Type, Value};

use super::describe::Shape;
use super::grid::{Axis, Group, enter_loop};
use super::host::Host;
use super::place::Place;
use super::plan::Kernel;
use super::{SHARED_BYTES, THREADS};
use crate::generate::forget_member;
use crate::model::{Index, Range, element_bytes};
use crate::rewrite::{Accumulator, ElementAccess, exact, hoist_invariants, new_scalar};
use crate::schedule::Tree;
use crate::{FloatingPoint, Obstacle};

/// Enough to fill a large GPU.
const MOST_GROUPS: i64 = 1024;

/// A further group is worth starting for so many terms a thread.
const TERMS_PER_THREAD: i64 = 8;

/// A launch in which every thread still runs the whole nest.
struct Draft {
    launch: Launch,
    shape: Shape,
    outer: scf::For,
    /// The innermost loop around all the updates.
    inner: scf::For,
    accumulators: Vec<Accumulator>,
}

impl Host<'_> {
    /// There is no launch if the body turns out to do more than accumulate.
    pub fn reduction(
        &mut self,
        builder: &mut Builder,
        place: &Place,
        kernel: &Kernel,
        ranges: &[Range],
    ) -> Result<Vec<(Launch, Shape)>, Obstacle> {
        let Some(first) = self.draft(builder, place, kernel, ranges)? else { return Ok(Vec::new()) };
        let Grid { groups: [group, ..], threads: [thread, ..] } = first.launch.ids(builder);
        let Grid { groups: [groups, ..], threads: [threads, ..] } = first.launch.counts(builder);
        if !kernel.grid.is_empty() {
            let runs = first.runs(builder);
            take_turns(builder, first.inner, thread, threads);
            let shares = first.accumulate_apart(builder);
            first.combine(builder, &shares, runs, |builder, at, total| first.accumulators[at].take_in(builder, total));
            return Ok(vec![(first.launch, first.shape)]);
        }

        let Tree::Band(members, _) = &kernel.body else { unreachable!("a reduction is one nest") };
        let iterations = place.iterations(&members[..1])?.size(0);
        let per_group =
            if first.outer == first.inner { first.shape.threads[0] * self.tile_or(TERMS_PER_THREAD, 1) } else { 1 };
        let wanted = (iterations - 1).floor(per_group.into()) + 1;
        let count = Index::max_of([Index::min_of([wanted, i128::from(MOST_GROUPS).into()]), 1.into()]);
        let size = place.value(&mut Builder::before(builder, first.launch.op()), &count)?;
        let grid = first.launch.grid(builder);
        first.launch.set_grid(builder, Grid { groups: [size, grid.groups[1], grid.groups[2]], ..grid });
        let table = |each: &Accumulator| Type::memref(vec![Some(MOST_GROUPS)], each.ty, Layout::Identity);
        let results: Vec<_> = first.accumulators.iter().map(|each| self.allocate(builder, table(each), &[])).collect();
        let runs = first.runs(builder);
        if first.outer == first.inner {
            let before = &mut Builder::before(builder, first.outer.op());
            let (skipped, all) = (exact(before, MulI, group, threads), exact(before, MulI, groups, threads));
            let own = exact(before, AddI, skipped, thread);
            take_turns(builder, first.outer, own, all);
        } else {
            take_turns(builder, first.outer, group, groups);
            take_turns(builder, first.inner, thread, threads);
        }
        let shares = first.accumulate_apart(builder);
        first.combine(builder, &shares, runs, |builder, at, total| {
            _ = memref::Store::build(builder, total, results[at], &[group])
        });

        let second = self.draft(builder, place, kernel, ranges)?.expect("it is the same code");
        let runs = second.runs(builder);
        let shares = second.gather(builder, &results, size);
        second.combine(builder, &shares, runs, |builder, at, total| second.accumulators[at].take_in(builder, total));
        builder.erase_op(second.outer.op());
        let axes = vec![(Range { first: 1.into(), last: count }, 1)];
        Ok(vec![(first.launch, Shape { axes, ..first.shape }), (second.launch, second.shape)])
    }

    fn draft(
        &self,
        builder: &mut Builder,
        place: &Place,
        kernel: &Kernel,
        ranges: &[Range],
    ) -> Result<Option<Draft>, Obstacle> {
        let threads = 1 << self.tile_or(THREADS, THREADS).max(2).ilog2();
        let axes: Vec<_> =
            kernel.grid.iter().zip(ranges).map(|(member, range)| Axis { member, range, tile: 1 }).collect();
        let group = Group::launch(builder, place, &axes, [threads, 1])?;
        let (launch, loops) = (group.launch, self.thread_code(&mut group.builder(builder), &group.tile, &kernel.body)?);
        self.move_accesses(builder, launch);
        loops.iter().for_each(|for_op| forget_member(builder, for_op.op()));
        loops.first().into_iter().for_each(|outer| hoist_invariants(builder, outer.op()));
        loopwright_transforms::cse(builder, launch.op())?;

        let reorders_floats = self.task.options.floating_point == FloatingPoint::Fast;
        let draft = loops.first().and_then(|&outer| {
            let accumulators = Accumulator::all_in(builder, outer, reorders_floats)?;
            let accesses =
                builder.descendants(launch.op()).into_iter().filter(|&op| ElementAccess::of(builder, op).is_some());
            let is_alone = accesses.into_iter().all(|op| builder.contains(outer.op(), op));
            let bytes: i64 = accumulators.iter().map(|each| threads * i64::from(element_bytes(each.ty))).sum();
            let updates = || accumulators.iter().flat_map(|each| &each.accesses);
            let &inner = loops.iter().rfind(|for_op| updates().all(|&op| builder.contains(for_op.op(), op)))?;
            let shape = Shape { is_tree: true, ..Shape::of(&group) };
            (is_alone && bytes <= SHARED_BYTES / 2).then_some(Draft { launch, shape, outer, inner, accumulators })
        });
        if draft.is_none() {
            builder.erase_op(launch.op());
        }
        Ok(draft)
    }
}

/// Leaves a loop the iterations whose number is `own` modulo `count`.
fn take_turns(module: &mut Module, for_op: scf::For, own: Value, count: Value) {
    let builder = &mut Builder::before(module, for_op.op());
    let (start, end, step) = (for_op.lower_bound(builder), for_op.upper_bound(builder), for_op.step(builder));
    let (skipped, step) = (exact(builder, MulI, own, step), exact(builder, MulI, count, step));
    let start = exact(builder, AddI, start, skipped);
    for_op.set_bounds(module, start, end);
    for_op.set_step(module, step);
    lw::set_in_range(module, for_op.op());
}

impl Draft {
    /// Whether the nest has an iteration, before it is shared out.
    fn runs(&self, module: &mut Module) -> Value {
        let builder = &mut Builder::before(module, self.outer.op());
        CmpI::build(builder, IntPredicate::Slt, self.outer.lower_bound(builder), self.outer.upper_bound(builder))
    }

    /// Returns the variables in which each thread now accumulates.
    fn accumulate_apart(&self, module: &mut Module) -> Vec<Value> {
        self.accumulators
            .iter()
            .map(|each| each.move_to_variable(&mut Builder::before(module, self.outer.op())))
            .collect()
    }

    /// Has each thread accumulate its share of the `count` results of an earlier kernel, and returns its variables.
    fn gather(&self, module: &mut Module, results: &[Value], count: Value) -> Vec<Value> {
        let [thread, threads] = [self.launch.ids(module), self.launch.counts(module)].map(|grid| grid.threads[0]);
        let gather = |(accumulator, &results): (&Accumulator, _)| {
            let builder = &mut Builder::before(module, self.outer.op());
            let (variable, identity) =
                (new_scalar(builder, accumulator.ty), accumulator.identity(builder, accumulator.ty));
            memref::Store::build(builder, identity, variable, &[]);
            let at = enter_loop(builder, thread, count, threads);
            let (so_far, next) =
                (memref::Load::build(builder, variable, &[]), memref::Load::build(builder, results, &[at]));
            // No group has left a result if the nest has no iteration.
            let load = builder.defining_op(next).expect("it is a result");
            lw::set_speculated(builder, load);
            let total = accumulator.kind.build(builder, so_far, next);
            memref::Store::build(builder, total, variable, &[]);
            variable
        };
        self.accumulators.iter().zip(results).map(gather).collect()
    }

    /// Behind the nest, combines the threads' `shares`. If the nest `runs`, the first thread gets each total.
    fn combine(
        &self,
        module: &mut Module,
        shares: &[Value],
        runs: Value,
        deliver: impl Fn(&mut Builder, usize, Value),
    ) {
        let (threads, thread) = (self.shape.threads[0], self.launch.ids(module).threads[0]);
        let table =
            |each: &Accumulator| self.launch.add_workgroup_buffer(module, Space::Workgroup.array(&[threads], each.ty));
        let tables: Vec<_> = self.accumulators.iter().map(table).collect();
        let builder = &mut Builder::after(module, self.outer.op());
        for (&share, &table) in shares.iter().zip(&tables) {
            let share = memref::Load::build(builder, share, &[]);
            memref::Store::build(builder, share, table, &[thread]);
        }
        for half in (0..threads.ilog2()).rev().map(|level| 1 << level) {
            Barrier::build(builder);
            let distance = Constant::index(builder, half);
            let is_active = CmpI::build(builder, IntPredicate::Slt, thread, distance);
            let branch = scf::If::build(builder, is_active, &[], false);
            let inside = &mut builder.inside(branch.then_block(builder));
            let partner = exact(inside, AddI, thread, distance);
            let mut totals = Vec::new();
            for (accumulator, &table) in self.accumulators.iter().zip(&tables) {
                let [own, other] = [thread, partner].map(|at| memref::Load::build(inside, table, &[at]));
                totals.push(accumulator.kind.build(inside, own, other));
                memref::Store::build(inside, totals[totals.len() - 1], table, &[thread]);
            }
            if half == 1 {
                let last = scf::If::build(inside, runs, &[], false);
                let inside = &mut inside.inside(last.then_block(inside));
                totals.into_iter().enumerate().for_each(|(at, total)| deliver(inside, at, total));
                scf::Yield::build(inside, &[]);
            }
            scf::Yield::build(inside, &[]);
        }
        // The group may go on to another point.
        Barrier::build(builder);
    }
}
