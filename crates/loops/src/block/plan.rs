//! Finds the axes of a contraction, and sizes its blocks from the CPU's registers and caches.

use loopwright_ir::Module;

use super::formula::{Formula, Source};
use crate::model::{Access, Model, Statement, StatementId, element_bytes};
use crate::{Cpu, Options};

/// More rows would only add to the waste at the edges.
const MOST_ROWS: u32 = 8;
const LEAST_ROWS: u32 = 2;

/// The third-level cache keeps up with vectors of up to 32 bytes, so their panels may take this much of it. The more
/// columns a chunk has, the less often the rows are read.
const STREAMED_BYTES: u64 = 1536 << 10;

/// The counters of the statement that a block runs through, by their depth in its loops.
#[derive(Clone, Debug)]
pub struct Axes {
    pub row: usize,
    pub column: usize,
    /// Outermost first. The written element follows none of them.
    pub depth: Vec<usize>,
}

impl Axes {
    pub fn contains(&self, level: usize) -> bool {
        level == self.row || level == self.column || self.depth.contains(&level)
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub statement: StatementId,
    pub axes: Axes,
    /// The rows of a register tile, the vectors in each, and the lanes in those.
    pub rows: u32,
    pub vectors: u32,
    pub lanes: u32,
    /// The vectors of a second, narrower tile for the last columns.
    pub(super) last_vectors: Option<u32>,
    /// The steps along the depth, and the most columns, that are packed at once.
    pub depth_chunk: u32,
    pub column_chunk: u32,
    /// Few columns get more steps, until a chunk has this many elements. The rows are then read in longer runs.
    pub(super) chunk_area: u32,
    pub(super) cpu: Cpu,
    /// The instructions from which on blocks beat the plain loops, and threads pay. `None` for no threads.
    pub(super) least_work: u32,
    pub(super) work_for_threads: Option<u32>,
    pub(super) formula: Formula,
}

/// The ways in which a statement is a contraction along some of its `free` counters, the most promising first.
pub fn contractions(
    module: &Module,
    model: &Model,
    id: StatementId,
    free: &[usize],
) -> impl Iterator<Item = (Axes, Formula)> {
    let statement = &model.statements[id];
    let is_certain = statement.accesses.iter().all(|access| access.is_certain);
    Block::write(statement).filter(|_| is_certain && !statement.hides_loop).into_iter().flat_map(move |write| {
        let (outputs, depth): (Vec<_>, Vec<_>) = free.iter().partition(|&&level| write.uses_counter(level));
        let ranges = model.counter_ranges(id);
        // A size that is not known is taken to be large.
        let length = |level: usize| ranges[level].count().as_constant().unwrap_or(i128::MAX).min(256);
        let mut pairs: Vec<_> =
            outputs.iter().flat_map(|&column| outputs.iter().map(move |&row| (row, column))).collect();
        pairs.retain(|(row, column)| row != column && !depth.is_empty());
        pairs.sort_by_key(|&(row, column)| (length(column) >= 8, write.runs_along(column), length(row), column, row));
        pairs.into_iter().rev().filter_map(move |(row, column)| {
            let axes = Axes { row, column, depth: depth.clone() };
            Formula::of(module, model, statement, write, &axes).map(|formula| (axes, formula))
        })
    })
}

impl Block {
    /// Plans blocks over some of the `free` counters of a statement, if it is a contraction along them. The caller
    /// must still prove that its rows and columns are independent.
    pub fn plan(module: &Module, model: &Model, id: StatementId, free: &[usize], options: &Options) -> Option<Self> {
        contractions(module, model, id, free).find_map(|(axes, formula)| {
            let width = model.counter_ranges(id)[axes.column].count().as_constant();
            Self::sized(module, id, axes, formula, width, options)
        })
    }

    /// The store of a statement that has just one, to an element that is known.
    pub fn write(statement: &Statement) -> Option<&Access> {
        let mut writes = statement.accesses.iter().filter(|access| access.is_write);
        writes.next().filter(|write| write.subscripts.is_some() && writes.next().is_none())
    }

    pub fn columns(&self) -> u32 {
        self.vectors * self.lanes
    }

    fn sized(
        module: &Module,
        statement: StatementId,
        axes: Axes,
        formula: Formula,
        width: Option<i128>,
        options: &Options,
    ) -> Option<Self> {
        let cpu = &options.cpu;
        let values = formula.steps.iter().flatten().flat_map(|&op| [module.operands(op), module.results(op)].concat());
        let lanes = cpu.vector_bytes / values.map(|value| element_bytes(module.ty(value))).max()?;
        let across = width.and_then(|width| u32::try_from(width.max(1)).ok()).map(|width| width.div_ceil(lanes.max(1)));
        let (vectors, last_vectors) = tile_widths(across, cpu);
        // Beside the tile: a row of each column operand, one of each other operand, and a temporary.
        let others = vectors * formula.most_in_a_step(module, &[Source::Columns])
            + formula.most_in_a_step(module, &[Source::Rows, Source::InPlace, Source::Fixed])
            + 1;
        let rows = (cpu.vector_registers.saturating_sub(others) / vectors).min(MOST_ROWS);
        if lanes < 2 || rows < LEAST_ROWS {
            return None;
        }

        let bytes = |sources: &[Source]| -> u64 {
            let operands = formula.operands.iter().filter(|operand| sources.contains(&operand.source));
            operands.map(|operand| u64::from(element_bytes(operand.ty))).sum()
        };
        let (columns, column_bytes) = (vectors * lanes, bytes(&[Source::Columns]));
        // A strip stays in the first-level cache while a panel passes through it.
        let step_bytes = u64::from(rows) * bytes(&[Source::Rows, Source::InPlace]) + u64::from(columns) * column_bytes;
        let depth_chunk = (cpu.l1_bytes * 7 / 8 / step_bytes).max(1);
        let panel_bytes =
            if cpu.vector_bytes <= 32 { STREAMED_BYTES.max(cpu.l2_bytes * 3 / 4) } else { cpu.l2_bytes * 3 / 4 };
        let column_chunk = (panel_bytes / (depth_chunk * column_bytes)) as u32;
        let [least_work, work_for_threads] = if options.always { [0, 0] } else { [LEAST_WORK, WORK_FOR_THREADS] };
        Some(Self {
            statement,
            axes,
            rows,
            vectors,
            lanes,
            last_vectors,
            chunk_area: options.tile.map_or((cpu.l2_bytes / 2 / column_bytes) as u32, |_| 0),
            cpu: cpu.clone(),
            depth_chunk: options.tile.unwrap_or(depth_chunk as u32),
            column_chunk: options.tile.unwrap_or(column_chunk).max(1).next_multiple_of(columns),
            least_work,
            work_for_threads: options.threads.then_some(work_for_threads),
            formula,
        })
    }
}

/// The vectors in a row of a tile, and in that of a narrower one at the end, for a result with `across` in a row.
fn tile_widths(across: Option<u32>, cpu: &Cpu) -> (u32, Option<u32>) {
    // Four vectors leave room for fewer rows than three, which pays only if they leave no narrow tile.
    let (usual, most) = if cpu.vector_registers >= 32 { (3, 4) } else { (2, 2) };
    let Some(across) = across else { return (usual, None) };
    let padded = |vectors: u32| across.next_multiple_of(vectors);
    match across % usual {
        _ if across <= most => (across, None),
        0 => (usual, None),
        _ if padded(usual) - across <= across / NEGLIGIBLE_PADDING => (usual, None),
        _ if padded(most) == across => (most, None),
        rest => (usual, Some(rest)),
    }
}

/// One vector of padding in so many costs less than the code of a second tile.
const NEGLIGIBLE_PADDING: u32 = 32;

/// Below this many instructions of the source, allocating and packing cost more than they save.
const LEAST_WORK: u32 = 16_000;

/// A block does the source's instructions some ten times as fast as plain loops do.
const WORK_FOR_THREADS: u32 = 5 * crate::cpu::WORK_FOR_THREADS;
