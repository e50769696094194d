//! Packs operands in the order in which register tiles read them, and walks over the tiles of one chunk.
//!
//! Only what the statement itself would compute is packed. A panel or strip that reaches past the end repeats its last
//! column or row.

use loopwright_dialects::arith::IntBinaryKind::AndI;
use loopwright_dialects::{lw, memref, vector};
use loopwright_ir::{Builder, Layout, Type, Value};

use super::formula::{Operand, Source};
use super::registers::Tile;
use super::sizes::rounded_up;
use super::writer::{Result, Writer, below, span};
use crate::arithmetic::reduce;
use crate::model::space::{Space, Variable};
use crate::model::{Condition, Index, Range};
use crate::rewrite::vectorise_whole;

/// The buffers of one task.
pub struct Panels {
    buffers: Vec<Buffer>,
    pub succeeded: Value,
}

/// Subscripted by panel, by each loop along the depth, by operand and by lane.
struct Buffer {
    memref: Value,
    source: Source,
    operands: Vec<Value>,
}

/// A few neighbouring rows or columns, with the part of the depth that they all have.
#[derive(Clone)]
pub struct Strip {
    /// Its place in the buffers.
    pub number: Index,
    pub across: Range,
    pub depth: Range,
}

impl Panels {
    pub fn allocate(writer: &Writer, builder: &mut Builder, width: &Index, steps: &Index) -> Result<Self> {
        let (block, mut buffers, mut successes) = (writer.block, Vec::<Buffer>::new(), Vec::new());
        let operands = &block.formula.operands;
        for operand in operands {
            let (count, lanes) = match operand.source {
                _ if buffers.iter().any(|buffer| buffer.operands.contains(&operand.value)) => continue,
                Source::Columns => (rounded_up(width.clone(), block.columns()), block.columns()),
                Source::Rows => (1.into(), block.rows),
                Source::Fixed | Source::InPlace => continue,
            };
            let alike = operands.iter().filter(|other| (other.source, other.ty) == (operand.source, operand.ty));
            let operands: Vec<_> = alike.map(|other| other.value).collect();
            // One more step keeps the panels from starting in the same set of a cache.
            let sizes =
                [count, steps.clone() + 1].into_iter().chain(writer.inner.iter().map(|(_, range)| range.count()));
            let sizes = writer.values(builder, &sizes.collect::<Vec<_>>())?;
            let shape = [vec![None; sizes.len()], vec![Some(operands.len() as i64), Some(lanes.into())]].concat();
            let allocation = lw::TryAlloc::build(builder, Type::memref(shape, operand.ty, Layout::Identity), &sizes);
            successes.push(allocation.succeeded(builder));
            buffers.push(Buffer { memref: allocation.memref(builder), source: operand.source, operands });
        }
        Ok(Self { buffers, succeeded: reduce(builder, AndI, successes).expect("a contraction has a column operand") })
    }

    pub fn free(&self, builder: &mut Builder) {
        self.buffers.iter().for_each(|buffer| _ = memref::Dealloc::build(builder, buffer.memref));
    }

    /// Where an operand is kept for the writer's place along the depth, which starts at `origin`.
    pub fn slot(
        &self,
        writer: &Writer,
        operand: &Operand,
        strip: &Index,
        origin: &Index,
        lane: Index,
    ) -> (Value, Vec<Index>) {
        let place =
            |buffer: &Buffer| Some((buffer.memref, buffer.operands.iter().position(|&each| each == operand.value)?));
        let (memref, position) = self.buffers.iter().find_map(place).expect("the operand is packed");
        let inner = writer.inner.iter().map(|(variable, range)| Index::counter(*variable) - range.first.clone());
        let outer = [strip.clone(), Index::counter(writer.depth) - origin.clone()];
        (memref, outer.into_iter().chain(inner).chain([(position as i128).into(), lane]).collect())
    }

    /// Runs the statement at all the points of `space`, which has some and fits the buffers.
    pub fn run(&self, mut writer: Writer, builder: &mut Builder, space: &Space) -> Result<()> {
        let (block, row, column) = (writer.block, writer.row, writer.column);
        let rows = writer.named_range(builder, space.extent(row))?;
        let columns = writer.named_range(builder, space.extent(column))?;
        let depth = writer.named_range(builder, space.extent(writer.depth))?;
        let space = space.ties().within(row, &rows).within(column, &columns).within(writer.depth, &depth);
        let chunk = Chunk { panels: self, space: &space, columns: &columns, origin: &depth.first };
        chunk.pack_columns(&writer, builder, &depth)?;

        writer.each(builder, (&rows, block.rows), |mut writer, builder, first| {
            let strip =
                chunk.strip(&mut writer, builder, row, 0.into(), span(&first, i128::from(block.rows), &rows.last))?;
            if self.buffers.iter().any(|buffer| buffer.source == Source::Rows) {
                chunk.pack_rows(&writer, builder, &strip)?;
            }
            let reach = space.within(row, &strip.across).extent(column);
            let panel_of = |column: Index| (column - columns.first.clone()).floor(block.columns().into());
            let reach = writer.named_range(builder, reach)?;
            let numbers = Range { first: panel_of(reach.first), last: panel_of(reach.last) };
            writer.each(builder, (&numbers, 1), |mut writer, builder, number| {
                let panel = chunk.panel(&mut writer, builder, number)?;
                Tile { panels: self, space: &space, origin: &depth.first, strip: &strip, panel: &panel }
                    .run(writer, builder)
            })?;
            Ok(())
        })?;
        Ok(())
    }
}

struct Chunk<'a> {
    panels: &'a Panels,
    space: &'a Space,
    columns: &'a Range,
    /// The start of its depth.
    origin: &'a Index,
}

impl Chunk<'_> {
    fn strip(
        &self,
        writer: &mut Writer,
        builder: &mut Builder,
        axis: Variable,
        number: Index,
        across: Range,
    ) -> Result<Strip> {
        let across = Range { last: writer.named(builder, across.last)?, ..across };
        let other = if axis == writer.row { writer.column } else { writer.row };
        let depth = self.space.for_some(other).for_all(axis, &across).range(writer.depth);
        Ok(Strip { number, across, depth: writer.named_range(builder, depth)? })
    }

    fn panel(&self, writer: &mut Writer, builder: &mut Builder, number: Index) -> Result<Strip> {
        let width = i128::from(writer.block.columns());
        let first = self.columns.first.clone() + number.clone() * width;
        self.strip(writer, builder, writer.column, number, span(&first, width, &self.columns.last))
    }

    /// Whole panels are read in the order of their source: row by row if it runs along the columns.
    fn pack_columns(&self, writer: &Writer, builder: &mut Builder, depth: &Range) -> Result<()> {
        let (block, width) = (writer.block, writer.block.columns());
        let operands = block.formula.operands.iter().filter(|operand| operand.source == Source::Columns);
        let is_read = |op| operands.clone().any(|operand| operand.ops.contains(&op));
        let mut loads = writer.statement().accesses.iter().filter(|access| is_read(access.op));
        let is_in_rows = loads.all(|load| !load.uses_counter(block.axes.column) || load.runs_along(block.axes.column));
        let whole = self.columns.count().floor(width.into());
        let whole_lanes = |writer: &Writer, builder: &mut Builder, number: &Index| {
            let lanes = writer.each(builder, (&below(i128::from(width)), 1), |writer, builder, lane| {
                let column = self.columns.first.clone() + number.clone() * width.into() + lane.clone();
                self.pack(&writer.at(builder, writer.column, &column)?, builder, Source::Columns, number, lane)
            })?;
            vectorise_whole(builder, lanes, block.lanes);
            Ok(Vec::new())
        };
        if is_in_rows && !self.space.for_some(writer.row).is_tied(writer.column) {
            writer.through(builder, &writer.depth_loops(depth), Vec::new(), &|writer, builder, none| {
                let panel =
                    |writer: Writer, builder: &mut Builder, number| whole_lanes(&writer, builder, &number).map(drop);
                writer.each(builder, (&below(whole.clone()), 1), panel).map(|_| none)
            })?;
        } else {
            writer.each(builder, (&below(whole.clone()), 1), |mut writer, builder, number| {
                let panel = self.panel(&mut writer, builder, number)?;
                let lanes = |writer: &Writer, builder: &mut Builder, _| whole_lanes(writer, builder, &panel.number);
                writer.through(builder, &writer.depth_loops(&panel.depth), Vec::new(), &lanes).map(drop)
            })?;
        }
        writer.when(builder, &Condition::less(whole.clone() * width.into(), self.columns.count()), |builder| {
            let mut writer = writer.clone();
            let panel = self.panel(&mut writer, builder, whole.clone())?;
            self.pack_last_panel(&writer, builder, &panel, is_in_rows)
        })
    }

    /// All the lanes get the last column first, and then the others their own.
    fn pack_last_panel(&self, writer: &Writer, builder: &mut Builder, panel: &Strip, is_in_rows: bool) -> Result<()> {
        let lanes = |writer: &Writer, builder: &mut Builder, none| {
            let (last, count) = (writer.at(builder, writer.column, &panel.across.last)?, writer.block.lanes);
            for operand in writer.block.formula.operands.iter().filter(|operand| operand.source == Source::Columns) {
                let value = last.copy(builder, &operand.ops)?.value(operand.value);
                let spread = vector::Broadcast::build(builder, value, Type::vector(count.into(), operand.ty));
                for lane in (0..writer.block.columns()).step_by(count as usize) {
                    let (buffer, slot) =
                        self.panels.slot(writer, operand, &panel.number, self.origin, i128::from(lane).into());
                    let slot = writer.values(builder, &slot)?;
                    vector::Store::build(builder, spread, buffer, &slot);
                }
            }
            let others = writer.each(builder, (&below(panel.across.count() - 1), 1), |writer, builder, lane| {
                let point = writer.at(builder, writer.column, &(panel.across.first.clone() + lane.clone()))?;
                self.pack(&point, builder, Source::Columns, &panel.number, lane)
            })?;
            writer.shorten(builder, others, is_in_rows);
            Ok(none)
        };
        writer.through(builder, &writer.depth_loops(&panel.depth), Vec::new(), &lanes).map(drop)
    }

    fn pack_rows(&self, writer: &Writer, builder: &mut Builder, strip: &Strip) -> Result<()> {
        let rows = |writer: &Writer, builder: &mut Builder, none| {
            for lane in (0..i128::from(writer.block.rows)).map(Index::from) {
                let row = Index::min_of([strip.across.first.clone() + lane.clone(), strip.across.last.clone()]);
                self.pack(&writer.at(builder, writer.row, &row)?, builder, Source::Rows, &strip.number, lane)?;
            }
            Ok(none)
        };
        writer.through(builder, &writer.depth_loops(&strip.depth), Vec::new(), &rows).map(drop)
    }

    /// Packs the operands from one source at the writer's point.
    fn pack(&self, writer: &Writer, builder: &mut Builder, source: Source, strip: &Index, lane: Index) -> Result<()> {
        for operand in writer.block.formula.operands.iter().filter(|operand| operand.source == source) {
            let value = writer.copy(builder, &operand.ops)?.value(operand.value);
            let (buffer, slot) = self.panels.slot(writer, operand, strip, self.origin, lane.clone());
            let slot = writer.values(builder, &slot)?;
            memref::Store::build(builder, value, buffer, &slot);
        }
        Ok(())
    }
}
