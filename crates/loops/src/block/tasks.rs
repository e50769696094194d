//! Chooses at run time between blocks and the plain loops, and cuts the work into tasks for threads and chunks for caches.

use loopwright_dialects::arith::Constant;
use loopwright_dialects::arith::IntBinaryKind::AndI;
use loopwright_dialects::{lw, scf};
use loopwright_ir::{Builder, Mapping, Value};

use super::Block;
use super::panels::Panels;
use super::sizes::rounded_up;
use super::writer::{Result, Writer, below, either};
use crate::arithmetic::{Scope, is_several, reduce};
use crate::model::space::Space;
use crate::model::{Atom, Condition, Estimate, Index, Model, Range};

/// With fewer, a packed column is used too seldom.
const LEAST_ROWS: i128 = 3;

/// Tasks of a triangle differ in size, so each further thread adds several.
const TASKS_IN_A_TRIANGLE: i128 = 4;

/// A result with fewer elements would leave a register tile all but empty.
const LEAST_AREA: u32 = 16;

/// A perfect nest of plain loops around the statement.
pub struct Nest {
    /// Its last counters are those of the nest's loops, with any value.
    pub scope: Scope,
    pub loops: usize,
    pub domain: Condition,
    /// The statement's.
    pub counters: Vec<Index>,
}

/// The loop over a block's tasks, which is to run on threads when `is_threaded` holds.
pub struct Tasks {
    pub for_op: scf::For,
    pub is_threaded: Value,
}

/// Builds the blocks, and has `plain` build the nest's own loops where they may be needed. Returns `None`, with nothing
/// built, if the nest has a shape that blocks do not take.
pub fn try_blocks(
    builder: &mut Builder,
    (model, mapping): (&Model, &Mapping),
    block: &Block,
    nest: &Nest,
    mut plain: impl FnMut(&mut Builder) -> Result<()>,
) -> Result<Option<Option<Tasks>>> {
    let Some((mut writer, space)) = read(model, mapping, block, nest) else { return Ok(None) };
    let mut conditions = vec![space.has_points()];
    let mut ranges = Vec::new();
    for variable in [writer.row, writer.column, writer.depth] {
        ranges.push(writer.named_range(builder, space.extent(variable))?);
    }
    conditions.extend(writer.inner.iter().map(|(_, range)| Condition::less(0.into(), range.count())));
    conditions.extend((block.least_work > 0).then(|| Condition::at_most(LEAST_ROWS.into(), ranges[0].count())));
    let area = Estimate::Product(ranges[..2].iter().map(|range| Estimate::Count(range.count())).collect());
    let sides = ranges.iter().chain(writer.inner.iter().map(|(_, range)| range)).map(Range::count);
    let work =
        Estimate::Product(sides.map(Estimate::Count).chain([Estimate::number(writer.statement().cost)]).collect());
    let mut tests = vec![writer.scope.truth(builder, &Condition::all(conditions))?];
    for (amount, least) in [(&work, block.least_work), (&area, block.least_work.min(LEAST_AREA))] {
        tests.push(match amount.known() {
            Some(known) => Constant::bool(builder, known >= least.into()),
            None if least == 0 => Constant::bool(builder, true),
            None => writer.scope.is_at_least(builder, amount, &Estimate::number(least))?,
        });
    }
    tests.retain(|&test| builder.constant_integer(test) != Some(-1));
    let is_chosen = reduce(builder, AndI, tests).unwrap_or_else(|| Constant::bool(builder, true));

    let mut launched = None;
    either(builder, is_chosen, &[], |builder, is_chosen| {
        if !is_chosen {
            return plain(builder).map(|()| Vec::new());
        }
        let Some(least) = block.work_for_threads else {
            let one = Constant::index(builder, 1);
            return tasks(writer.clone(), builder, &space, &ranges, one).map(|_| Vec::new());
        };
        let work = if least == 0 { &Estimate::endless() } else { &work };
        let threads = writer.scope.threads(builder, work, &Estimate::number(least))?;
        let is_threaded = is_several(builder, threads);
        launched = Some(Tasks { for_op: tasks(writer.clone(), builder, &space, &ranges, threads)?, is_threaded });
        Ok(Vec::new())
    })?;
    Ok(Some(launched))
}

fn read<'a>(model: &'a Model, mapping: &'a Mapping, block: &'a Block, nest: &'a Nest) -> Option<(Writer<'a>, Space)> {
    let own = nest.scope.counters.len() - nest.loops..nest.scope.counters.len();
    let variable = |level: usize| own.clone().find(|&each| nest.counters[level] == Atom::Counter(each).into());
    let [row, column, depth] =
        [variable(block.axes.row)?, variable(block.axes.column)?, variable(block.axes.depth[0])?];
    // The further loops along the depth may turn out to have one iteration, and then isl leaves them out.
    let inner: Vec<_> = own.clone().filter(|each| ![row, column, depth].contains(each)).collect();
    let everything = Space::new(&own.clone().collect::<Vec<_>>(), &nest.domain)?;
    if inner.iter().any(|&each| each < depth || everything.is_tied(each)) {
        return None;
    }
    let inner = inner.into_iter().map(|each| (each, everything.range(each))).collect();
    let space = Space::new(&[row, column, depth], &everything.among(&[row, column, depth]).condition())?;
    let (scope, counters) = (nest.scope.clone(), &nest.counters[..]);
    Some((Writer { model, block, scope, mapping, counters, row, column, depth, inner }, space))
}

/// Threads share out the columns first, since each then packs only its own.
fn tasks(
    mut writer: Writer,
    builder: &mut Builder,
    space: &Space,
    ranges: &[Range],
    threads: Value,
) -> Result<scf::For> {
    let (block, [rows, columns, depth]) = (writer.block, ranges) else { unreachable!("a block has three axes") };
    let threads = writer.variable(threads, &i128::from(lw::Threads::MOST).into())?;
    let wanted = if space.is_tied(writer.row) || space.is_tied(writer.column) {
        (threads - 1) * TASKS_IN_A_TRIANGLE + 1
    } else {
        threads
    };

    let fewest = rounded_up(columns.count(), block.column_chunk);
    let row_parts = writer.quotient(builder, &wanted, &fewest)?;
    let row_parts = writer.named(builder, Index::max_of([row_parts, 1.into()]))?;
    let across = writer.quotient(builder, &wanted, &row_parts)?;
    let rounds = writer.quotient(builder, &(fewest + across.clone() - 1), &across)?;
    let column_parts = writer.product(builder, &rounds, &across, &(columns.count() + wanted.clone()))?;
    let height = writer.share(builder, rows, &row_parts, block.rows)?;
    let width = writer.share(builder, columns, &column_parts, block.columns())?;

    let longer = writer.quotient(builder, &i128::from(block.chunk_area).into(), &width)?;
    let mut steps = writer.named(builder, Index::max_of([longer, i128::from(block.depth_chunk).into()]))?;
    for (_, range) in writer.inner.clone() {
        steps = writer.quotient(builder, &steps, &range.count())?;
    }
    let steps = writer.named(builder, Index::max_of([steps, 1.into()]))?;
    let chunks = writer.quotient(builder, &(depth.count() + steps.clone() - 1), &steps)?;
    let steps = writer.share(builder, depth, &chunks, 1)?;

    let count = writer.product(builder, &row_parts, &column_parts, &(column_parts.clone() + wanted))?;
    writer.each(builder, (&below(count), 1), |mut writer, builder, task| {
        let (mut column_part, row_part) =
            (writer.quotient(builder, &task, &row_parts)?, writer.remainder(builder, &task, &row_parts)?);
        // The largest tasks start first.
        if space.widens_along(writer.column) {
            column_part = column_parts - 1 - column_part;
        }
        let rows = writer.part(builder, rows, &row_part, &height)?;
        let columns = writer.part(builder, columns, &column_part, &width)?;
        let own = space.ties().within(writer.row, &rows).within(writer.column, &columns);
        let panels = Panels::allocate(&writer, builder, &width, &steps)?;
        either(builder, panels.succeeded, &[], |builder, has_memory| {
            if !has_memory {
                return writer.one_by_one(builder, &own.within(writer.depth, depth)).map(|()| Vec::new());
            }
            writer.each(builder, (&below(chunks.clone()), 1), |mut writer, builder, chunk| {
                let depth = writer.part(builder, depth, &chunk, &steps)?;
                let space = own.within(writer.depth, &depth);
                writer.when(builder, &space.has_points(), |builder| panels.run(writer.clone(), builder, &space))
            })?;
            Ok(Vec::new())
        })?;
        panels.free(builder);
        Ok(())
    })
}
