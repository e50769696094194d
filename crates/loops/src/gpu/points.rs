//! The plain kind of kernel, in which each thread runs the body for its own points of the grid.

use loopwright_dialects::arith::Constant;
use loopwright_dialects::arith::IntBinaryKind::AndI;
use loopwright_dialects::gpu::Launch;
use loopwright_dialects::{memref, scf};
use loopwright_ir::{Builder, Op, OpView};
use loopwright_isl::{Expr, Node};

use super::THREADS;
use super::describe::Shape;
use super::grid::{Axis, Group, enter_loop};
use super::host::Host;
use super::place::Place;
use super::plan::Kernel;
use super::staging::Stager;
use crate::Obstacle;
use crate::arithmetic::reduce;
use crate::generate::{build_loops, forget_member, member_of};
use crate::kernel::QUOTA;
use crate::model::{Index, Range};
use crate::schedule::{Loops, Member, Tree, generate_loops};

/// The threads that issue their loads together.
const WARP: i64 = 32;

/// With loops inside, one loop gives few threads, so the groups are smaller to reach more of the device.
const THREADS_WITH_LOOPS: i64 = 64;

/// A thread with so little to do takes several points, or too few loads would be under way to keep memory busy.
const MOST_COST_TO_REPEAT: u32 = 48;

/// Its points then have about so many bytes of each array, which also spreads the cost of finding them.
const BYTES_PER_THREAD: u32 = 32;

impl Host<'_> {
    pub fn points<'p>(
        &self,
        builder: &mut Builder,
        place: &Place<'p>,
        kernel: &Kernel,
        ranges: &[Range],
    ) -> Result<(Launch, Shape), Obstacle> {
        let threads = self.group_shape(kernel, ranges);
        let repeated = usize::from(ranges.len() > 1);
        let points = self.points_per_thread(place, kernel, ranges.get(repeated), threads);
        let tile = |at: usize| threads.get(at).copied().unwrap_or(1) * if at == repeated { points } else { 1 };
        let axes: Vec<_> =
            (0..ranges.len()).map(|at| Axis { member: &kernel.grid[at], range: &ranges[at], tile: tile(at) }).collect();
        let group = Group::launch(builder, place, &axes, threads)?;
        let builder = &mut group.builder(builder);

        // Along `y` a thread's points are neighbours, which may share loads. Along `x` its neighbours are in between.
        let point = |builder: &mut Builder, mut place: Place<'p>, number: Index| {
            for (at, (axis, (origin, magnitude))) in axes.iter().zip(&group.origins).enumerate() {
                let offset = match (at, group.thread.get(at).cloned().unwrap_or_default()) {
                    (1, thread) => thread * points.into() + number.clone(),
                    (0, thread) if repeated == 0 => thread + number.clone() * threads[0].into(),
                    (_, thread) => thread,
                };
                let value = place.value(builder, &(origin.clone() + offset))?;
                place.fix(axis.member, value, *magnitude);
            }
            Ok(place)
        };
        let mut shape = Shape { points: [1, points], ..Shape::of(&group) };
        if points > 1 {
            self.repeat(builder, &group.place, &kernel.body, points, point)?;
        } else {
            let own = point(builder, group.place.clone(), 0.into())?;
            shape.staged = Stager::new(self, &group, kernel).run(builder, &own)?;
        }
        Ok((group.launch, shape))
    }

    fn group_shape(&self, kernel: &Kernel, ranges: &[Range]) -> [i64; 2] {
        let fit = |at: usize, most: i64| {
            let length = ranges[at].count().as_constant().map_or(most, |count| count.clamp(1, most.into()) as i64);
            self.tile_or(
                (length as u64).next_power_of_two() as i64,
                if ranges.len() > 1 { THREADS.isqrt() } else { THREADS },
            )
        };
        match ranges.len() {
            0 => [1, 1],
            1 => [fit(0, if kernel.body.has_loops() { THREADS_WITH_LOOPS } else { THREADS }), 1],
            _ => {
                let y = fit(1, THREADS / fit(0, WARP));
                [fit(0, THREADS / y), y]
            }
        }
    }

    /// The size that the user has asked for, up to `most`, or else `own`.
    pub fn tile_or(&self, own: i64, most: i64) -> i64 {
        self.task.options.tile.map_or(own, |tile| i64::from(tile).min(most))
    }

    fn points_per_thread(&self, place: &Place, kernel: &Kernel, range: Option<&Range>, threads: [i64; 2]) -> i64 {
        let statements = kernel.body.statements().into_iter().map(|id| &place.model.statements[id]);
        let cost =
            statements.map(|each| if each.hides_loop { u32::MAX } else { each.cost }).fold(0, u32::saturating_add);
        let accesses = kernel.body.statements().into_iter().flat_map(|id| &place.model.statements[id].accesses);
        let widest = accesses.map(|access| place.model.arrays[access.array].element_bytes()).fold(4, u32::max);
        let (points, along) =
            (self.tile_or((BYTES_PER_THREAD / widest).into(), 2), threads[usize::from(kernel.grid.len() > 1)]);
        let is_long = |range: &Range| range.count().as_constant().is_none_or(|count| count >= (along * points).into());
        let is_light =
            !kernel.body.has_loops() && cost <= MOST_COST_TO_REPEAT && !super::staging::crosses_rows(place, kernel);
        if is_light && range.is_some_and(is_long) { points } else { 1 }
    }

    /// Where all of a thread's points are inside every domain, they run without tests, and load before they store.
    fn repeat<'p>(
        &self,
        builder: &mut Builder,
        group: &Place<'p>,
        body: &Tree,
        count: i64,
        point: impl Fn(&mut Builder, Place<'p>, Index) -> Result<Place<'p>, Obstacle>,
    ) -> Result<(), Obstacle> {
        let points = (0..count)
            .map(|number| point(builder, group.clone(), i128::from(number).into()))
            .collect::<Result<Vec<_>, _>>()?;
        let loops = loops_at(&points[0], body)?;
        let (mut conditions, mut statements, mut tests) = (Vec::new(), Vec::new(), Vec::new());
        if take_apart(&loops.root, &mut conditions, &mut statements).is_some() {
            for condition in conditions {
                let condition = points[0].scope.test(condition)?;
                for place in points.iter().step_by(if condition.is_linear() { points.len() - 1 } else { 1 }) {
                    tests.push(place.scope.truth(builder, &condition)?);
                }
            }
            let is_inside = reduce(builder, AndI, tests).unwrap_or_else(|| Constant::bool(builder, true));
            let branch = scf::If::build(builder, is_inside, &[], true);
            let inside = &mut builder.inside(branch.then_block(builder));
            for statement in statements {
                let mut stores = Vec::new();
                for place in &points {
                    build_loops(inside, &place.model, (&loops, statement), &place.scope, &self.mapping)?;
                    stores.extend(inside.last_op(inside.point.block).and_then(|op| inside.cast::<memref::Store>(op)));
                }
                stores.into_iter().for_each(|store| _ = inside.insert(store.op()));
            }
            scf::Yield::build(inside, &[]);
            let block = branch.else_block(builder).expect("it was built with one");
            builder.point.before = Some(scf::Yield::build(&mut builder.inside(block), &[]).op());
            builder.point.block = block;
        }
        let [zero, end, one] = [0, count, 1].map(|number| Constant::index(builder, number));
        let mut place = group.clone();
        let number = place.parameter("point", enter_loop(builder, zero, end, one), count as u128);
        let place = point(builder, place, number)?;
        self.thread_code(builder, &place, body).map(drop)
    }

    /// Builds the loops of `tree` for one thread, and returns those that run a member. The ones that may keep
    /// elements in registers still name it.
    pub fn thread_code(&self, builder: &mut Builder, place: &Place, tree: &Tree) -> Result<Vec<scf::For>, Obstacle> {
        let loops = loops_at(place, tree)?;
        let owner = builder.block_owner(builder.point.block).expect("it is in a launch");
        let earlier = builder.descendants(owner);
        build_loops(builder, &place.model, (&loops, &loops.root), &place.scope, &self.mapping)?;
        let with_member =
            |op: Op| Some((op, member_of(builder, builder.cast(op)?).filter(|_| !earlier.contains(&op))?));
        let built: Vec<_> = builder.descendants(owner).into_iter().filter_map(with_member).collect();
        let promotes = |member: &Member| member.role.promotes;
        built
            .iter()
            .filter(|(_, member)| !promotes(loops.members[*member]))
            .for_each(|&(op, _)| forget_member(builder, op));
        Ok(built.into_iter().map(|(op, _)| scf::For::wrap(op)).collect())
    }
}

fn loops_at<'t>(place: &Place, tree: &'t Tree) -> Result<Loops<'t>, Obstacle> {
    place.context.renew(QUOTA);
    Ok(generate_loops(tree, &place.model, place.context)?)
}

/// Lists the statements, and the conditions under which all of them run. `None` if they never all do.
fn take_apart<'n>(node: &'n Node, conditions: &mut Vec<&'n Expr>, statements: &mut Vec<&'n Node>) -> Option<()> {
    match node {
        Node::Statement(..) => statements.push(node),
        Node::Block(children) => children.iter().try_for_each(|child| take_apart(child, conditions, statements))?,
        Node::If { condition, then, otherwise: None } => {
            conditions.push(condition);
            take_apart(then, conditions, statements)?;
        }
        Node::If { .. } | Node::For { .. } => return None,
    }
    Some(())
}
