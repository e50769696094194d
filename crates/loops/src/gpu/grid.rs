//! Starts a launch whose groups each take tiles of the parallel loops.
//!
//! The first loop goes along `x`, the second along `y`, and all others share `z`. Tiles start at multiples of their
//! size, which keeps a row's accesses aligned. Where a device may have too few groups, each takes several tiles.

use loopwright_dialects::arith::IntBinaryKind::{AddI, DivUI, MinSI, MulI, RemUI};
use loopwright_dialects::arith::{Constant, IntBinary};
use loopwright_dialects::gpu::{self, Grid, Launch};
use loopwright_dialects::{lw, scf};
use loopwright_ir::{Builder, InsertionPoint, OpView, Value};

use super::place::Place;
use crate::Obstacle;
use crate::arithmetic::reduce;
use crate::model::{Index, Range};
use crate::rewrite::exact;
use crate::schedule::Member;

/// CUDA's limits along `y` and `z`. Along `x`, the threads of all groups can be counted in 32 bits.
const MOST_GROUPS: [i64; 3] = [1 << 22, 65_535, 65_535];

/// One parallel loop, and how many of its iterations a group takes.
pub struct Axis<'k> {
    pub member: &'k Member,
    pub range: &'k Range,
    pub tile: i64,
}

/// The inside of a launch, where all threads of a group are at the same tile.
pub struct Group<'a> {
    pub launch: Launch,
    /// Where the tile's code goes.
    pub point: InsertionPoint,
    pub place: Place<'a>,
    /// The same, with just the instances in the group's tile.
    pub tile: Place<'a>,
    /// For each axis, the tile's first iteration, and a bound on the absolute value of any.
    pub origins: Vec<(Index, u128)>,
    /// The thread's `x` and `y`.
    pub thread: [Index; 2],
    pub threads: [i64; 2],
    /// The iterations along each axis, and the size of its tiles.
    pub axes: Vec<(Range, i64)>,
}

impl<'a> Group<'a> {
    pub fn launch(
        builder: &mut Builder,
        place: &Place<'a>,
        axes: &[Axis],
        threads: [i64; 2],
    ) -> Result<Self, Obstacle> {
        let tiles: Vec<_> = axes.iter().map(|axis| axis.range.tiles(axis.tile.into())).collect();
        let sizes = tiles.iter().map(|tiles| place.value(builder, &tiles.count())).collect::<Result<Vec<_>, _>>()?;
        let shares = [0..1, 1..2, 2..usize::MAX]
            .map(|share| (0..axes.len()).filter(|at| share.contains(at)).collect::<Vec<_>>());
        let one = Constant::index(builder, 1);
        let totals = shares
            .each_ref()
            .map(|share| reduce(builder, MulI, share.iter().map(|&at| sizes[at]).collect()).unwrap_or(one));
        let groups = [0, 1, 2].map(|axis| match builder.constant_integer(totals[axis]) {
            Some(total) if total <= MOST_GROUPS[axis] => totals[axis],
            _ => {
                let most = Constant::index(builder, MOST_GROUPS[axis]);
                IntBinary::build(builder, MinSI, totals[axis], most)
            }
        });
        let [x, y] = threads.map(|count| Constant::index(builder, count));
        let launch = Launch::build(builder, Grid { groups, threads: [x, y, one] });

        let (ids, counts) = (launch.ids(builder), launch.counts(builder));
        let inside = &mut builder.inside(launch.entry_block(builder));
        inside.point.before = Some(gpu::Terminator::build(inside).op());
        let mut numbers = vec![one; axes.len()];
        for axis in (0..3).rev() {
            let mut number = ids.groups[axis];
            if groups[axis] != totals[axis] {
                number = enter_loop(inside, number, totals[axis], counts.groups[axis]);
            }
            for (position, &at) in shares[axis].iter().enumerate() {
                numbers[at] = number;
                if position + 1 < shares[axis].len() {
                    numbers[at] = IntBinary::build(inside, RemUI, number, sizes[at]);
                    number = IntBinary::build(inside, DivUI, number, sizes[at]);
                }
            }
        }
        let (mut place, mut origins) = (place.clone(), Vec::new());
        for ((axis, tiles), number) in axes.iter().zip(&tiles).zip(numbers) {
            let (first, size) = (place.value(inside, &tiles.first)?, Constant::index(inside, axis.tile));
            let tile = exact(inside, AddI, first, number);
            let (origin, magnitude) = (exact(inside, MulI, tile, size), place.magnitude(axis.range, axis.tile)?);
            origins.push((place.parameter(&axis.member.name(&place.model), origin, magnitude), magnitude));
        }
        let thread = [0, 1].map(|axis| match threads[axis] {
            1 => Index::default(),
            count => place.parameter("thread", ids.threads[axis], count as u128),
        });
        let mut tile = place.clone();
        for (axis, (origin, _)) in axes.iter().zip(&origins) {
            tile.narrow(axis.member, Range::of_length(origin.clone(), axis.tile.into()));
        }
        let axes = axes.iter().map(|axis| (axis.range.clone(), axis.tile)).collect();
        Ok(Self { launch, point: inside.point, place, tile, origins, thread, threads, axes })
    }

    pub fn builder<'m>(&self, builder: &'m mut Builder) -> Builder<'m> {
        let mut inside = builder.inside(self.point.block);
        inside.point = self.point;
        inside
    }

    pub fn size(&self) -> i64 {
        self.threads[0] * self.threads[1]
    }

    /// The thread's number in its group.
    pub fn rank(&self) -> Index {
        self.thread[1].clone() * self.threads[0].into() + self.thread[0].clone()
    }
}

/// Builds a loop whose counter cannot overflow, moves the builder into it, and returns the counter.
pub fn enter_loop(builder: &mut Builder, start: Value, end: Value, step: Value) -> Value {
    let for_op = scf::For::build(builder, start, end, step, &[]);
    lw::set_in_range(builder, for_op.op());
    let block = for_op.body(builder);
    builder.point = InsertionPoint { block, before: Some(scf::Yield::build(&mut builder.inside(block), &[]).op()) };
    for_op.induction_variable(builder)
}
