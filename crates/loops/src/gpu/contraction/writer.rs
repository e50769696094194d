//! Builds the code of a contraction's kernel.
//!
//! An operand is computed only where the source computes it, and is zero elsewhere. Cells outside the domain are
//! updated like the others, but never stored.

use loopwright_dialects::arith::IntBinaryKind::{AddI, AndI, DivUI, MaxSI, MinSI, MulI, RemUI, SubI};
use loopwright_dialects::arith::{Constant, IntBinary, Select};
use loopwright_dialects::gpu::{self, Barrier, Launch};
use loopwright_dialects::{lw, memref, scf};
use loopwright_ir::{Builder, Mapping, OpView, Type, Value};

use super::{Contraction, PADDING};
use crate::Obstacle;
use crate::arithmetic::{Scope, Variable, only_if, reduce};
use crate::block::{Block, Operand, Source};
use crate::generate::instantiate;
use crate::gpu::describe::Shape;
use crate::gpu::grid::{Axis, Group};
use crate::gpu::host::Host;
use crate::gpu::place::Place;
use crate::gpu::plan::Kernel;
use crate::gpu::staging::counter_ranges;
use crate::model::{Condition, Index, Model, Range, SAFE_MAGNITUDE, Statement, element_bytes};
use crate::rewrite::{exact, zeros};

/// A device reads so many neighbouring bytes of shared memory at once.
const WIDEST_LOAD: u32 = 16;

type Result<T> = std::result::Result<T, Obstacle>;

impl Host<'_> {
    pub fn contraction(
        &self,
        builder: &mut Builder,
        place: &Place,
        kernel: &Kernel,
        ranges: &[Range],
        plan: &Contraction,
    ) -> Result<(Launch, Shape)> {
        let tile = |at: usize| if at < 2 { plan.side() } else { 1 };
        let axes: Vec<_> =
            (0..ranges.len()).map(|at| Axis { member: &kernel.grid[at], range: &ranges[at], tile: tile(at) }).collect();
        let group = Group::launch(builder, place, &axes, [plan.threads; 2])?;
        let builder = &mut group.builder(builder);
        let model = self.task.dependences.model;
        let ranges = counter_ranges(model, plan.statement, group.tile.known.iter());

        let mut scope = group.place.scope.clone();
        for range in &ranges {
            let (value, magnitude) = (scope.value(builder, &range.first)?, group.place.magnitude(range, plan.chunk)?);
            scope.counters.push(Variable { name: String::new(), value, magnitude });
        }
        let (statement, mapping) = (&model.statements[plan.statement], &self.mapping);
        let writer = Writer { plan, model, statement, mapping, group: &group, scope, ranges };
        writer.write(builder)?;
        let staged =
            statement.accesses.iter().map(|access| access.array).filter(|&array| array != writer.write_access().array);
        Ok((group.launch, Shape { points: [plan.cells; 2], staged: staged.collect(), ..Shape::of(&group) }))
    }
}

impl Contraction {
    /// Of a group's tile.
    fn side(&self) -> i64 {
        self.threads * self.cells
    }
}

struct Writer<'w> {
    plan: &'w Contraction,
    model: &'w Model,
    statement: &'w Statement,
    mapping: &'w Mapping,
    group: &'w Group<'w>,
    /// Its counters are the statement's. Those of the batches and of the host's loops have their values.
    scope: Scope,
    /// What the counters stay within in this group.
    ranges: Vec<Range>,
}

/// The steps that a group takes along the depth.
struct Depth {
    start: Value,
    end: Value,
    /// With several loops the steps are numbered from zero, and each loop has its first value and its length here.
    loops: Vec<[Value; 2]>,
}

/// An operand, and the two chunks of it in shared memory.
struct Staged<'w> {
    operand: &'w Operand,
    memory: Value,
    /// The counter along its side, and whether that is the columns'.
    level: usize,
    is_of_columns: bool,
    /// Where the source computes it.
    is_needed: Condition,
    /// For each element that this thread fetches, its step in the chunk and its place along the side.
    elements: Vec<[Index; 2]>,
}

impl<'w> Writer<'w> {
    fn write(&self, builder: &mut Builder) -> Result<()> {
        let (plan, depth) = (self.plan, self.depth(builder)?);
        let (fixed, moving): (Vec<_>, Vec<_>) =
            plan.formula.operands.iter().partition(|each| each.source == Source::Fixed);
        let mut mapping = self.mapping.clone();
        for operand in fixed {
            mapping.insert(operand.value, self.compute(builder, &self.scope, &plan.space.has_points(), operand)?);
        }
        let staged: Vec<_> = moving.into_iter().map(|operand| self.staged(builder, operand)).collect();
        let (cells, exists) = (
            self.cells(builder)?,
            plan.axes.depth.iter().fold(plan.space.clone(), |space, &level| space.for_some(level)).condition(),
        );
        let element = builder.ty(plan.formula.stored);
        let load =
            |cell: &Scope| if_else_zero(builder, cell, &exists, element, |builder| self.load_cell(builder, cell));
        let first = cells.iter().map(load).collect::<Result<Vec<_>>>()?;

        let [zero, one, chunk] = [0, 1, plan.chunk].map(|number| Constant::index(builder, number));
        let fetched = self.fetch(builder, &staged, &depth, depth.start)?;
        self.share(builder, &staged, fetched, zero)?;
        let for_op = scf::For::build(builder, depth.start, depth.end, chunk, &[&[zero], &first[..]].concat());
        lw::set_in_range(builder, for_op.op());
        let inside = &mut builder.inside(for_op.body(builder));
        let (start, carried) = (for_op.induction_variable(inside), for_op.iter_args(inside).to_vec());
        let (next, other_half) = (exact(inside, AddI, start, chunk), exact(inside, SubI, one, carried[0]));
        let fetched = self.fetch(inside, &staged, &depth, next)?;
        let chunk = Chunk { staged: &staged, mapping: &mapping, half: carried[0], start, end: depth.end };
        let updated = self.run_chunk(inside, &chunk, &carried[1..])?;
        self.share(inside, &staged, fetched, other_half)?;
        scf::Yield::build(inside, &[&[other_half], &updated[..]].concat());

        let last = for_op.results(builder)[1..].to_vec();
        self.cells(builder)?.iter().zip(last).try_for_each(|(cell, value)| {
            only_if(builder, cell, &exists, |builder| {
                let (memref, indices) = self.element(builder, cell)?;
                memref::Store::build(builder, value, memref, &indices);
                Ok(())
            })
        })
    }

    fn depth(&self, builder: &mut Builder) -> Result<Depth> {
        let axes = &self.plan.axes;
        let space =
            self.plan.space.within(axes.row, &self.ranges[axes.row]).within(axes.column, &self.ranges[axes.column]);
        let (zero, mut loops) = (Constant::index(builder, 0), Vec::new());
        let has_points = self.scope.truth(builder, &space.has_points())?;
        for &level in &axes.depth {
            let range = space.extent(level);
            let (first, count) = (self.scope.value(builder, &range.first)?, self.scope.value(builder, &range.count())?);
            loops.push([first, Select::build(builder, has_points, count, zero)]);
        }
        if let [[start, count]] = loops[..] {
            return Ok(Depth { start, end: exact(builder, AddI, start, count), loops: Vec::new() });
        }
        let end = reduce(builder, MulI, loops.iter().map(|[_, count]| *count).collect()).expect("there is a depth");
        Ok(Depth { start: zero, end, loops })
    }

    /// Sets the counters of the depth for one of its steps. After the last step, the outermost is outside its range.
    fn go_to_step(&self, builder: &mut Builder, scope: &mut Scope, depth: &Depth, mut step: Value) {
        let (levels, one) = (&self.plan.axes.depth, Constant::index(builder, 1));
        for (&level, &[first, count]) in levels.iter().zip(&depth.loops).skip(1).rev() {
            let divisor = IntBinary::build(builder, MaxSI, count, one);
            let own = IntBinary::build(builder, RemUI, step, divisor);
            step = IntBinary::build(builder, DivUI, step, divisor);
            scope.counters[level].value = exact(builder, AddI, first, own);
        }
        scope.counters[levels[0]].value =
            depth.loops.first().map_or(step, |&[first, _]| exact(builder, AddI, first, step));
    }

    /// Where a thread's cell of this number lies along a side. Its cells come in runs that one load can fetch.
    fn offset(&self, builder: &Builder, is_of_columns: bool, number: i64) -> Index {
        let run = i64::from(WIDEST_LOAD / element_bytes(builder.ty(self.plan.formula.stored)))
            .min(self.plan.cells)
            .min(PADDING);
        let thread = self.group.thread[usize::from(!is_of_columns)].clone();
        thread * run.into() + i128::from(number / run * run * self.plan.threads + number % run)
    }

    /// For each of the thread's cells, row by row, a scope at its row and column.
    fn cells(&self, builder: &mut Builder) -> Result<Vec<Scope>> {
        let (axes, count, mut cells) = (&self.plan.axes, self.plan.cells, Vec::new());
        for number in 0..count * count {
            let mut scope = self.scope.clone();
            for (level, is_of_columns, number) in
                [(axes.row, false, number / count), (axes.column, true, number % count)]
            {
                let index = self.ranges[level].first.clone() + self.offset(builder, is_of_columns, number);
                scope.counters[level].value = self.scope.value(builder, &index)?;
            }
            cells.push(scope);
        }
        Ok(cells)
    }

    fn write_access(&self) -> &'w crate::model::Access {
        Block::write(self.statement).expect("a contraction has one")
    }

    fn element(&self, builder: &mut Builder, cell: &Scope) -> Result<(Value, Vec<Value>)> {
        let write = self.write_access();
        let indices =
            write.subscripts.iter().flatten().map(|subscript| cell.value(builder, subscript)).collect::<Result<_>>()?;
        Ok((self.mapping.value(self.model.arrays[write.array].memref), indices))
    }

    fn load_cell(&self, builder: &mut Builder, cell: &Scope) -> Result<Value> {
        if self.plan.formula.accumulators.is_empty() {
            return Ok(zeros(builder, builder.ty(self.plan.formula.stored)));
        }
        let (memref, indices) = self.element(builder, cell)?;
        Ok(memref::Load::build(builder, memref, &indices))
    }

    fn compute(&self, builder: &mut Builder, scope: &Scope, is_needed: &Condition, operand: &Operand) -> Result<Value> {
        let counters: Vec<_> = (0..scope.counters.len()).map(Index::counter).collect();
        if_else_zero(builder, scope, is_needed, operand.ty, |builder| {
            Ok(instantiate(builder, self.model, scope, self.mapping, self.statement, &operand.ops, &counters)?
                .value(operand.value))
        })
    }

    /// Neighbouring threads fetch neighbouring elements, whichever way the operand's arrays run.
    fn staged(&self, builder: &mut Builder, operand: &'w Operand) -> Staged<'w> {
        let (plan, is_of_columns) = (self.plan, operand.source == Source::Columns);
        let level = if is_of_columns { plan.axes.column } else { plan.axes.row };
        let ty = gpu::Space::Workgroup.array(&[2, plan.chunk, plan.side() + PADDING], operand.ty);
        let mut loads = self.statement.accesses.iter().filter(|access| operand.ops.contains(&access.op));
        let runs_along_side = loads.any(|access| access.runs_along(level));
        let (threads, row) =
            (i128::from(self.group.size()), i128::from(if runs_along_side { plan.side() } else { plan.chunk }));
        let element = |round: i64| {
            // Where the threads cover whole rows, the rounds differ by a constant.
            let number = self.group.rank() + if threads % row == 0 { 0 } else { i128::from(round) * threads };
            let rows_before = if threads % row == 0 { i128::from(round) * threads / row } else { 0 };
            let (outer, inner) = (number.floor(row) + rows_before, number.modulo(row));
            if runs_along_side { [outer, inner] } else { [inner, outer] }
        };
        let is_needed = plan.space.for_some(if is_of_columns { plan.axes.row } else { plan.axes.column }).condition();
        let elements = (0..plan.side() * plan.chunk / self.group.size()).map(element).collect();
        Staged {
            operand,
            memory: self.group.launch.add_workgroup_buffer(builder, ty),
            level,
            is_of_columns,
            is_needed,
            elements,
        }
    }

    /// The thread's elements of the chunk that begins at `start`. If all the group's are needed, none is tested.
    fn fetch(&self, builder: &mut Builder, staged: &[Staged], depth: &Depth, start: Value) -> Result<Vec<Value>> {
        let (plan, mut tests, mut types) = (self.plan, Vec::new(), Vec::new());
        let at = |builder: &mut Builder, each: &Staged, [step, offset]: &[Index; 2]| -> Result<Scope> {
            let (mut scope, step) = (self.scope.clone(), self.scope.value(builder, step)?);
            let place = self.ranges[each.level].first.clone() + offset.clone();
            scope.counters[each.level].value = self.scope.value(builder, &place)?;
            let step = exact(builder, AddI, start, step);
            self.go_to_step(builder, &mut scope, depth, step);
            Ok(scope)
        };
        for each in staged {
            for corner in [0, plan.chunk - 1].into_iter().flat_map(|step| [[step, 0], [step, plan.side() - 1]]) {
                let corner = at(builder, each, &corner.map(|number| i128::from(number).into()))?;
                tests.push(corner.truth(builder, &each.is_needed)?);
            }
            types.extend(each.elements.iter().map(|_| each.operand.ty));
        }
        let is_inside = reduce(builder, AndI, tests).expect("a contraction has operands");
        let branch = scf::If::build(builder, is_inside, &types, true);
        for (block, is_inside) in builder.child_blocks(branch.op()).zip([true, false]).collect::<Vec<_>>() {
            let (builder, mut values) = (&mut builder.inside(block), Vec::new());
            for (each, element) in staged.iter().flat_map(|each| each.elements.iter().map(move |own| (each, own))) {
                let (scope, test) =
                    (at(builder, each, element)?, if is_inside { &Condition::TRUE } else { &each.is_needed });
                values.push(self.compute(builder, &scope, test, each.operand)?);
            }
            scf::Yield::build(builder, &values);
        }
        Ok(branch.results(builder).to_vec())
    }

    fn share(&self, builder: &mut Builder, staged: &[Staged], fetched: Vec<Value>, half: Value) -> Result<()> {
        let places = staged.iter().flat_map(|each| each.elements.iter().map(|element| (each.memory, element)));
        for ((memory, [step, offset]), value) in places.zip(fetched) {
            let indices = [half, self.scope.value(builder, step)?, self.scope.value(builder, offset)?];
            memref::Store::build(builder, value, memory, &indices);
        }
        Barrier::build(builder);
        Ok(())
    }

    /// A chunk that is whole, and inside the domain for every cell, has a fixed length and no tests.
    fn run_chunk(&self, builder: &mut Builder, chunk: &Chunk, cells: &[Value]) -> Result<Vec<Value>> {
        let (plan, mut place) = (self.plan, self.group.place.clone());
        let [start, end] = [chunk.start, chunk.end].map(|value| place.parameter("step", value, SAFE_MAGNITUDE / 64));
        let scope = Scope { counters: self.scope.counters.clone(), ..place.scope };
        let steps = Range::of_length(start, plan.chunk.into());
        let is_whole =
            Condition::less(steps.last.clone(), end).and(&self.keeps_ties(&steps, |level| self.ranges[level].clone()));
        let is_whole = scope.truth(builder, &is_whole)?;
        let branch = scf::If::build(builder, is_whole, &builder.types(cells), true);
        for (block, is_whole) in builder.child_blocks(branch.op()).zip([true, false]).collect::<Vec<_>>() {
            let builder = &mut builder.inside(block);
            let [zero, one, mut length] = [0, 1, plan.chunk].map(|number| Constant::index(builder, number));
            if !is_whole {
                let rest = exact(builder, SubI, chunk.end, chunk.start);
                length = IntBinary::build(builder, MinSI, length, rest);
            }
            let for_op = scf::For::build(builder, zero, length, one, cells);
            if is_whole {
                lw::set_unrolled(builder, for_op.op());
            }
            let inside = &mut builder.inside(for_op.body(builder));
            let (step, old) = (for_op.induction_variable(inside), for_op.iter_args(inside).to_vec());
            let mut new = self.update(inside, chunk, step, &old)?;
            if !is_whole {
                let step = exact(inside, AddI, chunk.start, step);
                self.undo_outside(inside, step, &old, &mut new)?;
            }
            scf::Yield::build(inside, &new);
            let results = for_op.results(builder).to_vec();
            scf::Yield::build(builder, &results);
        }
        Ok(branch.results(builder).to_vec())
    }

    /// Whether these steps are inside the bounds that the rows and the columns in `range_of` put on the depth.
    fn keeps_ties(&self, steps: &Range, range_of: impl Fn(usize) -> Range) -> Condition {
        let (axes, space) = (&self.plan.axes, &self.plan.space);
        Condition::all(
            [axes.row, axes.column].map(|level| space.holds([(axes.depth[0], steps), (level, &range_of(level))])),
        )
    }

    fn undo_outside(&self, builder: &mut Builder, step: Value, old: &[Value], new: &mut [Value]) -> Result<()> {
        let (level, point) = (self.plan.axes.depth[0], |level| Range::of_length(Index::counter(level), 1));
        let is_inside = self.keeps_ties(&point(level), point);
        for ((mut cell, &old), new) in
            self.cells(builder)?.into_iter().zip(old).zip(new).filter(|_| is_inside != Condition::TRUE)
        {
            cell.counters[level].value = step;
            let is_inside = cell.truth(builder, &is_inside)?;
            *new = Select::build(builder, is_inside, *new, old);
        }
        Ok(())
    }

    /// One step of a chunk for every cell.
    fn update(&self, builder: &mut Builder, chunk: &Chunk, step: Value, cells: &[Value]) -> Result<Vec<Value>> {
        let (formula, count) = (&self.plan.formula, self.plan.cells as usize);
        let mut loaded = Vec::new();
        for (each, number) in
            chunk.staged.iter().flat_map(|each| (0..self.plan.cells).map(move |number| (each, number)))
        {
            let offset = self.scope.value(builder, &self.offset(builder, each.is_of_columns, number))?;
            loaded.push(memref::Load::build(builder, each.memory, &[chunk.half, step, offset]));
        }
        let update = |(number, &cell): (usize, &Value)| {
            let mut mapping = chunk.mapping.clone();
            formula.accumulators.iter().for_each(|&accumulator| mapping.insert(accumulator, cell));
            for (each, values) in chunk.staged.iter().zip(loaded.chunks(count)) {
                mapping.insert(
                    each.operand.value,
                    values[if each.is_of_columns { number % count } else { number / count }],
                );
            }
            formula.steps.iter().flatten().for_each(|&op| _ = builder.copy(op, &mut mapping));
            mapping.value(formula.stored)
        };
        Ok(cells.iter().enumerate().map(update).collect())
    }
}

/// The chunk that is in one half of shared memory.
struct Chunk<'c> {
    staged: &'c [Staged<'c>],
    /// Has the fixed operands too.
    mapping: &'c Mapping,
    half: Value,
    /// Its first step, and the end of the whole depth.
    start: Value,
    end: Value,
}

fn if_else_zero(
    builder: &mut Builder,
    scope: &Scope,
    condition: &Condition,
    ty: Type,
    value: impl FnOnce(&mut Builder) -> Result<Value>,
) -> Result<Value> {
    if *condition == Condition::TRUE {
        return value(builder);
    }
    let (condition, zero) = (scope.truth(builder, condition)?, zeros(builder, ty));
    let branch = scf::If::build(builder, condition, &[ty], true);
    let inside = &mut builder.inside(branch.then_block(builder));
    let value = value(inside)?;
    scf::Yield::build(inside, &[value]);
    scf::Yield::build(&mut builder.inside(branch.else_block(builder).expect("it was built with one")), &[zero]);
    Ok(branch.results(builder)[0])
}
