//! Copies tiles of the arrays that a kernel only reads into shared memory.
//!
//! ```text
//! for k: y[i] += A[i][k] * x[k]    =>    for each chunk of k:                the same in all threads
//!                                          copy the group's A and x; barrier
//!                                          for k in the chunk: y[i] += a[..] * b[..]
//!                                          barrier
//! ```
//!
//! A tile pays if threads read its elements many times, or if they would otherwise each read another row.

use loopwright_dialects::arith::IntBinaryKind::AndI;
use loopwright_dialects::arith::{CmpI, Constant, IntPredicate};
use loopwright_dialects::gpu::{Barrier, Space};
use loopwright_dialects::{lw, memref, scf};
use loopwright_ir::Builder;

use super::SHARED_BYTES;
use super::grid::{Group, enter_loop};
use super::host::Host;
use super::place::Place;
use super::plan::Kernel;
use crate::Obstacle;
use crate::arithmetic::reduce;
use crate::locality::{Nest, Stride};
use crate::model::{Array, ArrayId, Atom, Estimate, Index, Model, Range, StatementId};
use crate::schedule::{Member, Tree};

/// The lengths to try for a chunk of a sequential loop.
const CHUNKS: [i64; 3] = [32, 16, 8];

/// Less reuse than this is left to the caches.
const LEAST_REUSE: i128 = 8;

/// A shorter row is less than the least that memory delivers.
const SHORTEST_ROW: i128 = 8;

/// A box of an array, which holds all that some accesses read in one step of a group.
struct Tile {
    array: ArrayId,
    first: Vec<Index>,
    shape: Vec<i128>,
    /// Each by its statement, and its place among that one's.
    accesses: Vec<(StatementId, usize)>,
    reads: i128,
    /// Whether neighbouring threads read different rows.
    is_scattered: bool,
}

pub struct Stager<'s> {
    host: &'s Host<'s>,
    group: &'s Group<'s>,
    kernel: &'s Kernel,
    free_bytes: i64,
    staged: Vec<ArrayId>,
}

/// Whether a kernel without loops reads down the columns of an array, as a transposition does.
pub fn crosses_rows(place: &Place, kernel: &Kernel) -> bool {
    let outer: Vec<_> = place.known.iter().map(|(member, _)| member.clone()).collect();
    kernel.grid.len() > 1 && Nest { model: &place.model, outer: &outer, band: &kernel.grid }.crosses_rows(0)
}

impl<'s> Stager<'s> {
    pub fn new(host: &'s Host<'s>, group: &'s Group<'s>, kernel: &'s Kernel) -> Self {
        Self { host, group, kernel, free_bytes: SHARED_BYTES, staged: Vec::new() }
    }

    /// Builds the body for the thread at `place`, and returns the arrays that it has staged.
    pub fn run(mut self, builder: &mut Builder, place: &Place) -> Result<Vec<ArrayId>, Obstacle> {
        let body = &self.kernel.body;
        let parts = if let Tree::Sequence(parts) = body { &parts[..] } else { std::slice::from_ref(body) };
        let plans: Vec<_> = parts.iter().map(|part| self.plan(place, part)).collect();
        if plans.iter().all(|(_, tiles)| tiles.is_empty()) {
            return self.host.thread_code(builder, place, body).map(|_| Vec::new());
        }
        for (part, (chunk, tiles)) in parts.iter().zip(plans) {
            let (mut place, start) = (place.clone(), builder.point);
            if let Some((member, length)) = chunk {
                self.enter_chunks(builder, &mut place, member, length)?;
            }
            tiles.iter().try_for_each(|tile| self.fill(builder, &mut place, tile))?;
            let synchronise = |builder: &mut Builder| (!tiles.is_empty()).then(|| Barrier::build(builder));
            synchronise(builder);
            self.host.thread_code(builder, &place, part)?;
            synchronise(builder);
            builder.point = start;
        }
        Ok(self.staged)
    }

    /// The loop to cut into chunks, if any, and the tiles. The next parameter of `place` is the start of a chunk.
    fn plan<'t>(&mut self, place: &Place, part: &'t Tree) -> (Option<(&'t Member, i64)>, Vec<Tile>) {
        let model = &place.model;
        let mut choices = vec![None];
        if let Tree::Band(members, _) = part {
            let lengths = CHUNKS.map(|length| self.host.tile_or(length, length));
            let extent = members[0].extent(model).typical();
            choices.extend(
                lengths.into_iter().filter(|&length| extent > length.into()).map(|length| Some((&members[0], length))),
            );
        }
        let plans = choices.into_iter().filter(|_| self.group.size() > 1).map(|chunk| {
            let range =
                chunk.map(|(member, length)| (member.clone(), Range::of_length(place.next_parameter(), length.into())));
            (chunk, self.tiles(model, part, range))
        });
        let bytes = |tiles: &[Tile]| tiles.iter().map(|tile| tile.bytes(model)).fold(0, i128::saturating_add);
        let fitting = plans.filter(|(_, tiles)| !tiles.is_empty() && bytes(tiles) <= self.free_bytes.into());
        let plan = fitting.min_by_key(|(_, tiles)| usize::MAX - tiles.len()).unwrap_or_default();
        self.free_bytes -= bytes(&plan.1) as i64;
        self.staged.extend(plan.1.iter().map(|tile| tile.array));
        plan
    }

    fn tiles(&self, model: &Model, part: &Tree, chunk: Option<(Member, Range)>) -> Vec<Tile> {
        let (all, mut tiles) = (self.kernel.body.statements(), Vec::<Tile>::new());
        let is_written =
            |array| model.accesses().any(|(id, access)| all.contains(&id) && access.array == array && access.is_write);
        for (id, inner) in part.paths() {
            let ranges = counter_ranges(model, id, self.group.tile.known.iter().chain(&chunk));
            let instances =
                Estimate::Product(ranges.iter().map(|range| Estimate::Count(range.count())).collect()).typical();
            let own = |member: &Member| member.restricted(&[id]);
            let outer: Vec<_> = self.group.place.known.iter().map(|(member, _)| own(member)).collect();
            let band: Vec<_> = self.kernel.grid.iter().chain(inner).map(own).collect();
            let nest = Nest { model, outer: &outer, band: &band };
            for (position, (access, along_x)) in nest.strides(0).into_iter().enumerate() {
                // What does not move with a thread's loop stays in a register.
                let is_loaded_once = |at| at < band.len() && nest.strides(at)[position].1 == Stride::Invariant;
                let Some(subscripts) = access.subscripts.as_ref().filter(|_| !is_written(access.array)) else {
                    continue;
                };
                let reach: Vec<_> = subscripts.iter().map(|subscript| subscript.range(&ranges)).collect();
                let shape = reach.iter().map(|range| range.count().as_constant().filter(|&count| count > 0)).collect();
                let Some(shape) = Option::filter(shape, |_| !is_loaded_once(self.kernel.grid.len())) else { continue };
                let first = reach.into_iter().map(|range| range.first).collect();
                let is_scattered = along_x == Stride::Scattered;
                let new = Tile {
                    array: access.array,
                    first,
                    shape,
                    accesses: vec![(id, position)],
                    reads: instances,
                    is_scattered,
                };
                if !tiles.iter_mut().any(|tile| tile.absorb(&new)) {
                    tiles.push(new);
                }
            }
        }
        let least = |usual: i128| if self.host.task.options.tile.is_some() { 2 } else { usual };
        tiles.retain(|tile| {
            let has_rows = tile.shape.last().is_some_and(|&row| row >= least(SHORTEST_ROW));
            has_rows
                && (tile.reads / least(LEAST_REUSE) >= tile.elements()
                    || tile.is_scattered && tile.reads >= tile.elements() / 2)
        });
        tiles
    }

    /// The loop covers what any thread of the group needs, so that all of them reach its barriers.
    fn enter_chunks(
        &self,
        builder: &mut Builder,
        place: &mut Place,
        member: &Member,
        length: i64,
    ) -> Result<(), Obstacle> {
        let area = self.group.tile.iterations(std::slice::from_ref(member))?;
        let range = &area.ranges[0];
        let start = area.if_used(range.tiles(length.into()).first * length.into());
        let (start, end) =
            (place.value(builder, &start)?, place.value(builder, &area.if_used(range.last.clone() + 1))?);
        let step = Constant::index(builder, length);
        let magnitude = place.magnitude(range, length)?;
        let first = place.parameter("chunk", enter_loop(builder, start, end, step), magnitude);
        place.narrow(member, Range::of_length(first, length.into()));
        Ok(())
    }

    /// Copies the part of a tile that the array has, and lets the accesses at `place` read the copy.
    fn fill(&self, builder: &mut Builder, place: &mut Place, tile: &Tile) -> Result<(), Obstacle> {
        let array = place.model.arrays[tile.array].clone();
        let shared =
            self.group.launch.add_workgroup_buffer(builder, Space::Workgroup.array(&tile.padded(), array.element));
        let buffer =
            self.host.buffers.iter().find(|buffer| buffer.transfer.array == tile.array).expect("it is accessed");
        let (mut inner, outside) = (place.clone(), builder.point);
        let start = place.value(builder, &self.group.rank())?;
        let [zero, end, step] =
            [0, tile.elements() as i64, self.group.size()].map(|number| Constant::index(builder, number));
        let mut rest = inner.parameter("element", enter_loop(builder, start, end, step), tile.elements() as u128);
        let (mut offsets, mut subscripts) = (Vec::new(), Vec::new());
        for (first, &size) in tile.first.iter().zip(&tile.shape).rev() {
            offsets.insert(0, inner.value(builder, &rest.modulo(size))?);
            subscripts.insert(0, inner.value(builder, &(first.clone() + rest.modulo(size)))?);
            rest = rest.floor(size);
        }
        let (indices, mut tests) = (buffer.indices(builder, &subscripts), Vec::new());
        for (&index, &size) in indices.iter().zip(&buffer.sizes) {
            tests.extend([
                CmpI::build(builder, IntPredicate::Sge, index, zero),
                CmpI::build(builder, IntPredicate::Slt, index, size),
            ]);
        }
        let exists = reduce(builder, AndI, tests).expect("a tile has a row");
        let branch = scf::If::build(builder, exists, &[], false);
        let inside = &mut builder.inside(branch.then_block(builder));
        let element = memref::Load::build(inside, buffer.memref, &indices);
        let load = inside.defining_op(element).expect("it is a result");
        lw::set_speculated(inside, load);
        memref::Store::build(inside, element, shared, &offsets);
        scf::Yield::build(inside, &[]);
        builder.point = outside;

        place.model.arrays.push(Array { memref: shared, ..array });
        for &(id, position) in &tile.accesses {
            let access = &mut place.model.statements[id].accesses[position];
            access.array = place.model.arrays.len() - 1;
            let subscripts = access.subscripts.iter_mut().flatten().zip(&tile.first);
            subscripts.for_each(|(subscript, first)| *subscript = subscript.clone() - first.clone());
        }
        Ok(())
    }
}

impl Tile {
    fn elements(&self) -> i128 {
        self.shape.iter().copied().fold(1, i128::saturating_mul)
    }

    /// Rows of an odd length put a column's elements into different banks.
    fn padded(&self) -> Vec<i64> {
        let last = self.shape.len() - 1;
        self.shape
            .iter()
            .enumerate()
            .map(|(at, &size)| size as i64 | i64::from(at == last && self.is_scattered))
            .collect()
    }

    fn bytes(&self, model: &Model) -> i128 {
        let rows = self.elements() / self.shape.last().expect("a tile has a row");
        let elements = self.elements().saturating_add(rows);
        elements.saturating_mul(model.arrays[self.array].element_bytes().into()).saturating_add(16)
    }

    /// Grows to hold `other` too, if that lies at a fixed distance and meets it.
    fn absorb(&mut self, other: &Self) -> bool {
        let distances =
            self.first.iter().zip(&other.first).map(|(own, other)| (other.clone() - own.clone()).as_constant());
        let Some(distances) = distances.collect::<Option<Vec<_>>>().filter(|_| self.array == other.array) else {
            return false;
        };
        let sizes = self.shape.iter().zip(&other.shape);
        if !distances.iter().zip(sizes).all(|(distance, (&own, &other))| (-other..=own).contains(distance)) {
            return false;
        }
        for (at, distance) in distances.into_iter().enumerate() {
            self.shape[at] = self.shape[at].max(distance + other.shape[at]) - distance.min(0);
            self.first[at] = self.first[at].clone() + distance.min(0);
        }
        self.accesses.extend(&other.accesses);
        self.reads = self.reads.saturating_add(other.reads);
        self.is_scattered |= other.is_scattered;
        true
    }
}

/// Ranges that hold a statement's counters, given those of some loops of the schedule.
pub fn counter_ranges<'k>(
    model: &Model,
    id: StatementId,
    known: impl Iterator<Item = &'k (Member, Range)>,
) -> Vec<Range> {
    let mut ranges = model.counter_ranges(id);
    for (member, range) in known {
        let row = &member.rows[&id];
        let varying: Vec<_> = row.terms().iter().filter(|(atom, _)| !matches!(atom, Atom::Parameter(_))).collect();
        if let [&(Atom::Counter(level), sign @ (1 | -1))] = varying[..] {
            let shift = row.clone() - Index::counter(level) * sign;
            let [first, last] = [&range.first, &range.last].map(|end| (end.clone() - shift.clone()) * sign);
            ranges[level] = if sign > 0 { Range { first, last } } else { Range { first: last, last: first } };
        }
    }
    ranges
}
