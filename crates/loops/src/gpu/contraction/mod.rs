//! Kernels for contractions: each thread keeps a tile of the result in registers, and operands pass through shared memory.
//!
//! ```text
//! load the thread's cells; fetch the first chunk of each operand into shared memory; barrier
//! for each chunk of the depth
//!   fetch the next chunk into registers
//!   for each step of this one: update every cell
//!   put the next chunk into the other half of shared memory; barrier
//! store the cells
//! ```
//!
//! Each cell takes its updates in the source's order. `block` says what a contraction is.

mod writer;

use loopwright_isl::Result;

use super::plan::{Kernel, Kind, Planner};
use super::{SHARED_BYTES, THREADS};
use crate::block::{Axes, Formula, Source, contractions};
use crate::locality::free_counters;
use crate::model::space::Space;
use crate::model::{Index, StatementId, element_bytes};
use crate::schedule::{Member, Tree, can_promote};

/// Loops that are known to be shorter than this do better with a thread for each cell.
const LEAST_SIDE: i128 = 8;

/// The cells of a thread along each side, and the length of a chunk, from the best down.
const SIZES: [(i64, i64); 5] = [(8, 8), (4, 16), (4, 8), (4, 4), (2, 8)];

/// The bytes that a thread's cells may take, and the operations that one step on all of them may have.
const MOST_CELL_BYTES: i64 = 256;
const MOST_OPERATIONS: i64 = 256;

/// Added to each row in shared memory, so that the threads that store a column use different banks.
const PADDING: i64 = 4;

pub struct Contraction {
    statement: StatementId,
    axes: Axes,
    formula: Formula,
    /// The statement's domain.
    space: Space,
    /// Along each side of a group.
    threads: i64,
    /// Along each side of a thread's tile.
    cells: i64,
    chunk: i64,
}

impl Planner<'_> {
    /// The kernel for `tree`, if it is one statement that is a contraction. Its grid starts with the columns and rows.
    pub(super) fn contraction(&self, tree: &Tree) -> Result<Option<Kernel>> {
        let (model, &[id]) = (self.dependences.model, &tree.statements()[..]) else { return Ok(None) };
        let Some(free) = free_counters(model, id, &self.outer) else { return Ok(None) };
        let Some(plan) =
            contractions(self.module, model, id, &free).find_map(|(axes, formula)| self.sized(id, axes, formula))
        else {
            return Ok(None);
        };
        let member = |&level: &usize| Member::new([(id, Index::counter(level))].into());
        let batches = free.iter().rev().filter(|&&level| !plan.axes.contains(level));
        let grid: Vec<_> = [&plan.axes.column, &plan.axes.row].into_iter().chain(batches).map(member).collect();
        for each in &grid {
            if !self.dependences.is_parallel(&each.rows)? {
                return Ok(None);
            }
        }
        // Operands are read early, and cells are written late.
        if !can_promote(&grid[0], &self.outer.iter().chain(&grid[2..]).collect::<Vec<_>>(), &self.dependences)? {
            return Ok(None);
        }
        let body = Tree::Statement(id).inside(plan.axes.depth.iter().map(member).collect());
        Ok(Some(Kernel { grid, body, kind: Kind::Contraction(Box::new(plan)) }))
    }

    fn sized(&self, statement: StatementId, axes: Axes, formula: Formula) -> Option<Contraction> {
        let (model, options) = (self.dependences.model, self.options);
        let space =
            Space::new(&[&[axes.row, axes.column], &axes.depth[..]].concat(), &model.statements[statement].domain)?;
        // Several loops of depth are walked as one, which needs a box.
        if axes.depth.len() > 1 && axes.depth.iter().any(|&level| space.is_tied(level)) {
            return None;
        }
        let ranges = model.counter_ranges(statement);
        let length = |level: usize| ranges[level].count().as_constant().unwrap_or(i128::MAX).min(1 << 20);
        let (side, depth) = (
            length(axes.row).min(length(axes.column)),
            axes.depth.iter().map(|&level| length(level)).fold(1, i128::saturating_mul),
        );
        if side.min(depth) < LEAST_SIDE && !options.always {
            return None;
        }
        let threads = options.tile.map_or(THREADS.isqrt(), |tile| i64::from(tile).min(THREADS.isqrt()));
        let staged = formula.operands.iter().filter(|operand| operand.source != Source::Fixed);
        let step_bytes: i64 = staged.map(|operand| i64::from(element_bytes(operand.ty))).sum();
        let (cell_bytes, operations) =
            (i64::from(element_bytes(self.module.ty(formula.stored))), formula.steps.concat().len() as i64);
        let fits = |&(cells, chunk): &(i64, i64)| {
            let is_filled = cells == 2 || side >= (threads * cells * cells / 4).into();
            let fits_registers =
                cells * cells * cell_bytes <= MOST_CELL_BYTES && cells * step_bytes <= MOST_CELL_BYTES / 2;
            let is_short = cells == 2 || cells * cells * operations <= MOST_OPERATIONS;
            is_filled
                && fits_registers
                && is_short
                && 2 * chunk * (threads * cells + PADDING) * step_bytes <= SHARED_BYTES
        };
        let (cells, chunk) =
            if options.tile.is_some() { Some((2, threads)).filter(fits) } else { SIZES.into_iter().find(fits) }?;
        Some(Contraction { statement, axes, formula, space, threads, cells, chunk })
    }
}
