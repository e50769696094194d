//! Finds accesses that would race if the iterations, which run here one after another, ran at once.
//!
//! A clock ticks at each iteration, and each access is stamped with it. An earlier access is concurrent with the
//! present one if it was made within a parallel loop that is still running, before that loop's present iteration. Of
//! several reads it is enough to keep one that is still concurrent, as in Feng and Leiserson's SP-bags.

use std::ops::Range;

use loopwright_ir::Op;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    Atomic,
}

impl Access {
    const ALL: [Self; 3] = [Self::Write, Self::Read, Self::Atomic];

    fn conflicts_with(self, other: Self) -> bool {
        self == Self::Write || self != other
    }

    pub(super) fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::Atomic => "atomically updates",
        }
    }
}

/// The parallel loops that are running, outermost first.
#[derive(Default)]
pub(crate) struct Clock {
    now: u64,
    /// Each with the times of its finished iterations.
    loops: Vec<(Op, Range<u64>)>,
}

impl Clock {
    pub(crate) fn begin_loop(&mut self, op: Op) {
        self.now += 1;
        self.loops.push((op, self.now..self.now));
    }

    pub(crate) fn begin_iteration(&mut self) {
        self.now += 1;
        self.innermost().end = self.now;
    }

    /// What runs from here to the next iteration, which is the combining of reductions, is ordered after all so far.
    pub(crate) fn end_iteration(&mut self) {
        let finished = self.innermost();
        finished.end = finished.start;
    }

    pub(crate) fn end_loop(&mut self) {
        self.loops.pop();
    }

    #[inline]
    pub(super) fn is_parallel(&self) -> bool {
        !self.loops.is_empty()
    }

    fn innermost(&mut self) -> &mut Range<u64> {
        &mut self.loops.last_mut().expect("an iteration is inside its loop").1
    }

    /// The loop in another iteration of which `time` lies.
    fn concurrent_in(&self, time: u64) -> Option<Op> {
        let begun = self.loops.partition_point(|(_, finished)| finished.start <= time);
        self.loops[..begun].last().filter(|(_, finished)| time < finished.end).map(|&(op, _)| op)
    }
}

pub(super) struct Conflict {
    pub access: Access,
    pub op: Op,
    pub parallel_loop: Op,
}

/// Time 0 is before every loop.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Stamp {
    time: u64,
    op: Op,
}

/// A stamp for each kind of access.
type Cell = [Stamp; 3];

const PAGE: usize = 256;

/// The accesses to one buffer inside parallel loops. A cell covers as many bytes as the accesses so far allow.
#[derive(Default)]
pub(super) struct History {
    cell_bits: u32,
    /// Each is empty until it is touched.
    pages: Vec<Vec<Cell>>,
}

impl History {
    /// Records an access to elements of `element_size` bytes, unless it races.
    pub(super) fn record(
        &mut self,
        clock: &Clock,
        bytes: Range<usize>,
        element_size: usize,
        access: Access,
        op: Op,
    ) -> Result<(), Conflict> {
        let bits = (bytes.start | bytes.end | element_size).trailing_zeros();
        if self.pages.is_empty() || bits < self.cell_bits {
            self.refine(bits, op);
        }
        for index in bytes.start >> self.cell_bits..bytes.end >> self.cell_bits {
            let cell = self.cell(index, op);
            check(cell, clock, access)?;
            let stamp = &mut cell[access as usize];
            if clock.concurrent_in(stamp.time).is_none() {
                *stamp = Stamp { time: clock.now, op };
            }
        }
        Ok(())
    }

    /// Freeing is a write to every byte.
    pub(super) fn check_free(&self, clock: &Clock) -> Result<(), Conflict> {
        self.pages.iter().flatten().try_for_each(|cell| check(cell, clock, Access::Write))
    }

    fn cell(&mut self, index: usize, filler: Op) -> &mut Cell {
        if self.pages.len() <= index / PAGE {
            self.pages.resize_with(index / PAGE + 1, Vec::new);
        }
        let page = &mut self.pages[index / PAGE];
        if page.len() <= index % PAGE {
            page.resize((index % PAGE + 1).next_power_of_two(), [Stamp { time: 0, op: filler }; 3]);
        }
        &mut page[index % PAGE]
    }

    fn refine(&mut self, cell_bits: u32, filler: Op) {
        let coarse = std::mem::replace(self, Self { cell_bits, pages: Vec::new() });
        let split = coarse.cell_bits.saturating_sub(cell_bits);
        for (number, page) in coarse.pages.into_iter().enumerate() {
            for (index, cell) in (number * PAGE..).zip(page).filter(|(_, cell)| cell.iter().any(|stamp| stamp.time > 0))
            {
                (index << split..(index + 1) << split).for_each(|part| *self.cell(part, filler) = cell);
            }
        }
    }
}

fn check(cell: &Cell, clock: &Clock, access: Access) -> Result<(), Conflict> {
    for earlier in Access::ALL.into_iter().filter(|&earlier| access.conflicts_with(earlier)) {
        let Stamp { time, op } = cell[earlier as usize];
        if let Some(parallel_loop) = clock.concurrent_in(time) {
            return Err(Conflict { access: earlier, op, parallel_loop });
        }
    }
    Ok(())
}
