//! How counters and accesses move when one loop of a schedule takes a step. Strides guide choices and prove nothing.

use std::collections::BTreeMap;

use crate::model::{Access, Atom, Hint, Index, Model, StatementId};
use crate::schedule::Member;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stride {
    Invariant,
    Contiguous,
    Scattered,
}

const TOLERANCE: f64 = 1e-6;

/// Steps of up to so many elements still use a line of the cache several times, as a red-black sweep does.
const NEAR: f64 = 4.0;

/// The change in a statement's counters that advances one loop by one, and leaves the others where they are.
pub struct Direction(Vec<f64>);

impl Direction {
    /// `None` if `others` fix the statement's place in `member`.
    pub fn of(model: &Model, statement: StatementId, member: &Member, others: &[&Member]) -> Option<Self> {
        let depth = model.statements[statement].loops.len();
        let row = |member: &Member| -> Vec<f64> {
            (0..depth).map(|level| member.rows[&statement].coefficient(&Atom::Counter(level)) as f64).collect()
        };
        // Gram-Schmidt: what is left of the member's row is orthogonal to all the others.
        let mut basis: Vec<Vec<f64>> = Vec::new();
        let residue = |mut vector: Vec<f64>, basis: &[Vec<f64>]| {
            for axis in basis {
                let share = dot(&vector, axis) / dot(axis, axis);
                vector.iter_mut().zip(axis).for_each(|(entry, along)| *entry -= share * along);
            }
            (dot(&vector, &vector) > TOLERANCE).then_some(vector)
        };
        for other in others.iter().filter(|other| other.role.tile.is_none()) {
            basis.extend(residue(row(other), &basis));
        }
        let free = residue(row(member), &basis)?;
        let step = dot(&free, &row(member));
        Some(Self(free.iter().map(|entry| entry / step).collect()))
    }

    /// How far a subscript moves, or `None` if that differs from step to step.
    pub fn change(&self, subscript: &Index) -> Option<f64> {
        let moving = |level: &usize| self.0[*level].abs() > TOLERANCE;
        subscript.terms().iter().try_fold(0.0, |sum, (atom, by)| match atom {
            Atom::Counter(level) => Some(sum + self.0[*level] * *by as f64),
            _ => {
                let atom = Index::from(atom.clone());
                (!(0..self.0.len()).filter(moving).any(|level| atom.uses_counter(level))).then_some(sum)
            }
        })
    }

    pub fn stride(&self, access: &Access) -> Stride {
        let of_hint = |hint: &Hint| match hint {
            Hint::Affine(subscript) => self.change(subscript),
            Hint::Follows { levels, .. } => levels.iter().all(|&level| self.0[level].abs() <= TOLERANCE).then_some(0.0),
        };
        let changes: Vec<_> = match &access.subscripts {
            Some(subscripts) => subscripts.iter().map(|subscript| self.change(subscript)).collect(),
            None => access.hints.iter().map(of_hint).collect(),
        };
        let stays = |change: &Option<f64>| change.is_some_and(|change| change.abs() < TOLERANCE);
        // A skewed loop that jumps has a sibling that does not.
        let near = if self.0.iter().filter(|step| step.abs() > TOLERANCE).count() == 1 { NEAR } else { 1.0 };
        match changes.split_last() {
            _ if changes.iter().all(stays) => Stride::Invariant,
            Some((last, outer)) if outer.iter().all(stays) && last.is_some_and(|by| by.abs() < near + TOLERANCE) => {
                Stride::Contiguous
            }
            _ => Stride::Scattered,
        }
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

/// The loops of one band, and those around it.
#[derive(Clone, Copy)]
pub struct Nest<'a> {
    pub model: &'a Model,
    pub outer: &'a [Member],
    pub band: &'a [Member],
}

impl<'a> Nest<'a> {
    pub fn direction(&self, statement: StatementId, position: usize) -> Option<Direction> {
        let siblings = self.band.iter().enumerate().filter(|&(other, _)| other != position).map(|(_, member)| member);
        let others: Vec<_> = self.outer.iter().chain(siblings).collect();
        Direction::of(self.model, statement, &self.band[position], &others)
    }

    /// The accesses of the deepest statements, each with its stride along one member of the band.
    pub fn strides(&self, position: usize) -> Vec<(&'a Access, Stride)> {
        let mut strides = Vec::new();
        for statement in self.model.deepest(&self.band[position].statements()) {
            let direction = self.direction(statement, position);
            let stride = |access| direction.as_ref().map_or(Stride::Scattered, |direction| direction.stride(access));
            strides.extend(self.model.statements[statement].accesses.iter().map(|access| (access, stride(access))));
        }
        strides
    }

    pub fn has_stride(&self, position: usize, wanted: Stride) -> bool {
        self.strides(position).iter().any(|&(_, stride)| stride == wanted)
    }

    /// Whether one access reads what another does a step further along this member, as in a stencil.
    pub fn shares_neighbours(&self, position: usize) -> bool {
        self.model.deepest(&self.band[position].statements()).into_iter().any(|statement| {
            let Some(direction) = self.direction(statement, position) else { return false };
            let is_next = |(a, b): (&Index, &Index)| {
                let distance = (b.clone() - a.clone()).as_constant();
                distance
                    .zip(direction.change(a))
                    .is_some_and(|(distance, step)| (distance as f64 - step).abs() < TOLERANCE)
            };
            let accesses = &self.model.statements[statement].accesses;
            let mut pairs = accesses.iter().flat_map(|a| accesses.iter().map(move |b| (a, b)));
            pairs.any(|(a, b)| match (&a.subscripts, &b.subscripts) {
                (Some(own), Some(other)) => a.array == b.array && own != other && own.iter().zip(other).all(is_next),
                _ => false,
            })
        })
    }

    /// Whether some access jumps along this member but runs through memory along another, as in a transposition.
    pub fn crosses_rows(&self, position: usize) -> bool {
        let own = self.strides(position);
        let runs_along = |other| {
            self.strides(other).iter().zip(&own).any(|(a, b)| a.1 == Stride::Contiguous && b.1 == Stride::Scattered)
        };
        (0..self.band.len()).any(runs_along)
    }

    /// Whether every array element is used again and again, as in a matrix product or a stencil under a time loop.
    pub fn reuses_everything(&self) -> bool {
        let strides: Vec<_> = (0..self.band.len()).map(|position| self.strides(position)).collect();
        let fewer_dimensions = |access: &Access| self.model.arrays[access.array].rank < self.band.len();
        (0..strides[0].len())
            .all(|n| fewer_dimensions(strides[0][n].0) || strides.iter().any(|along| along[n].1 == Stride::Invariant))
    }

    /// The bytes that one tile touches.
    pub fn footprint(&self, sizes: &[u32]) -> f64 {
        let mut bytes = vec![0.0_f64; self.model.arrays.len()];
        for statement in self.model.deepest(&self.band[0].statements()) {
            let directions: Vec<_> = (0..self.band.len()).map(|position| self.direction(statement, position)).collect();
            let span = |subscript: &Index| {
                if let Some(period) = subscript.period() {
                    return period as f64;
                }
                let moves =
                    directions.iter().map(|along| along.as_ref().map_or(0.0, |d| d.change(subscript).unwrap_or(1.0)));
                1.0 + moves.zip(sizes).map(|(by, &size)| by.abs() * f64::from(size - 1)).sum::<f64>()
            };
            for access in &self.model.statements[statement].accesses {
                let elements: f64 = access.subscripts.iter().flatten().map(span).product();
                let size = elements * f64::from(self.model.arrays[access.array].element_bytes());
                bytes[access.array] = bytes[access.array].max(size);
            }
        }
        bytes.iter().sum()
    }

    /// How many different arrays, or buffers that take turns in one array, the deepest statements use.
    pub fn arrays(&self) -> u32 {
        let buffers = |access: &Access| access.subscripts.iter().flatten().find_map(Index::period).unwrap_or(1) as u32;
        let counts: BTreeMap<_, _> =
            self.strides(0).iter().map(|(access, _)| (access.array, buffers(access))).collect();
        counts.values().sum::<u32>().max(1)
    }

    /// The bytes in the widest element that the band's statements access.
    pub fn element_bytes(&self) -> u32 {
        self.strides(0).iter().map(|(access, _)| self.model.arrays[access.array].element_bytes()).max().unwrap_or(8)
    }
}

/// The counters of a statement that the loops around leave open, if each of those fixes at most one.
pub fn free_counters(model: &Model, statement: StatementId, outer: &[Member]) -> Option<Vec<usize>> {
    let mut free: Vec<_> = (0..model.statements[statement].loops.len()).collect();
    for row in outer.iter().filter(|member| member.role.tile.is_none()).map(|member| &member.rows[&statement]) {
        if free.iter().any(|&level| row.uses_counter(level)) {
            let level = only_counter(row)?;
            free.retain(|&other| other != level);
        }
    }
    Some(free)
}

/// The counter that `row` is, up to a shift.
pub fn only_counter(row: &Index) -> Option<usize> {
    match row.terms().iter().filter(|(atom, _)| !matches!(atom, Atom::Parameter(_))).collect::<Vec<_>>()[..] {
        [&(Atom::Counter(level), 1)] => Some(level),
        _ => None,
    }
}
