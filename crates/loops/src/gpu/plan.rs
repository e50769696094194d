//! Divides a schedule's loops among the host, the grids of kernels, and their threads.
//!
//! ```text
//! loop t                        host: loop t
//!   band(i, j, k)        =>       kernel with the grid (j, i)
//!     statement                     thread: loop k
//! ```

use loopwright_dialects::arith::{FastMath, FloatBinary, FloatBinaryKind};
use loopwright_ir::{Module, Op};
use loopwright_isl::Result;

use super::contraction::Contraction;
use super::{cost, sliding};
use crate::locality::{Direction, Nest, Stride};
use crate::model::{Dependences, Distance, Model, StatementId};
use crate::schedule::{Member, Pattern, Tree, can_promote};
use crate::{FloatingPoint, Options};

/// A shorter loop does not keep a group busy, so one thread runs it.
const SHORTEST_REDUCTION: i128 = 64;

pub enum Plan {
    Sequence(Vec<Plan>),
    /// A loop on the host.
    Loop(Member, Box<Plan>),
    Kernel(Kernel),
}

pub struct Kernel {
    /// Parallel loops. Neighbouring threads differ in the first.
    pub grid: Vec<Member>,
    /// What is run for each point of the grid.
    pub body: Tree,
    pub kind: Kind,
}

pub enum Kind {
    Points,
    /// The body looks as if it only accumulates. That is proved on its code.
    Reduction,
    Contraction(Box<Contraction>),
}

impl Plan {
    /// As a schedule in which the loops of grids are marked as parallel.
    pub fn tree(&self) -> Tree {
        match self {
            Self::Sequence(parts) => Tree::sequence(parts.iter().map(Self::tree)),
            Self::Loop(member, inside) => inside.tree().inside(vec![member.clone()]),
            Self::Kernel(Kernel { grid, body, .. }) => {
                let mut grid = grid.clone();
                grid.iter_mut().for_each(|member| member.role.is_on_grid = true);
                body.clone().inside(grid)
            }
        }
    }

    /// Each kernel, with the host's loops around it.
    pub fn kernels(&self) -> Vec<(&Kernel, Vec<&Member>)> {
        match self {
            Self::Sequence(parts) => parts.iter().flat_map(Self::kernels).collect(),
            Self::Loop(member, inside) => {
                inside.kernels().into_iter().map(|(kernel, inner)| (kernel, [vec![member], inner].concat())).collect()
            }
            Self::Kernel(kernel) => vec![(kernel, Vec::new())],
        }
    }

    pub fn may_be_parallel(&self) -> bool {
        self.kernels().iter().any(|(kernel, _)| !kernel.grid.is_empty() || matches!(kernel.kind, Kind::Reduction))
    }
}

pub fn plan(module: &Module, tree: Tree, dependences: &Dependences, options: &Options) -> Result<Plan> {
    Planner { module, options, outer: Vec::new(), dependences: dependences.clone() }.tree(tree)
}

pub(super) struct Planner<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    /// The host's loops around this place.
    pub outer: Vec<Member>,
    /// Those that they leave unordered.
    pub dependences: Dependences<'a>,
}

impl<'a> Planner<'a> {
    fn model(&self) -> &'a Model {
        self.dependences.model
    }

    fn of(&self, statements: &[StatementId]) -> Self {
        let outer = self.outer.iter().map(|member| member.restricted(statements)).collect();
        Self { outer, dependences: self.dependences.within(statements), ..*self }
    }

    fn tree(&self, tree: Tree) -> Result<Plan> {
        let groups = self.dependences.components(&tree.statements());
        match tree {
            _ if groups.len() > 1 => self.sequence(groups.iter().map(|group| tree.restricted(group))),
            Tree::Sequence(children) => self.sequence(children),
            Tree::Statement(_) => self.kernel(Vec::new(), tree),
            Tree::Band(..) => {
                self.contraction(&tree)?.map_or_else(|| self.nest(tree), |kernel| Ok(Plan::Kernel(kernel)))
            }
        }
    }

    fn sequence(&self, children: impl IntoIterator<Item = Tree>) -> Result<Plan> {
        let mut parts = Vec::new();
        for child in children {
            let next = self.of(&child.statements()).tree(child)?;
            match (parts.last_mut(), &next) {
                (Some(Plan::Kernel(last)), Plan::Kernel(next)) if let Some(both) = self.fused(last, next)? => {
                    *last = both
                }
                _ => parts.push(next),
            }
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Plan::Sequence(parts) })
    }

    /// One launch for both, if their grids are alike and each thread of the second needs only its twin in the first.
    fn fused(&self, first: &Kernel, second: &Kernel) -> Result<Option<Kernel>> {
        let is_alike = |(a, b): (&Member, &Member)| {
            let [a, b] = [a, b].map(|member| member.extent(self.model()).typical());
            a <= 2 * b && b <= 2 * a
        };
        let pairs = || first.grid.iter().zip(&second.grid);
        let are_plain = matches!((&first.kind, &second.kind), (Kind::Points, Kind::Points));
        if !are_plain || first.grid.len() != second.grid.len() || !pairs().all(is_alike) {
            return Ok(None);
        }
        let grid: Vec<_> =
            pairs().map(|(a, b)| Member::new(a.rows.clone().into_iter().chain(b.rows.clone()).collect())).collect();
        let body = Tree::sequence([first.body.clone(), second.body.clone()]);
        let dependences = self.dependences.within(&body.statements());
        for member in &grid {
            if !dependences.is_parallel(&member.rows)? {
                return Ok(None);
            }
        }
        Ok(Some(Kernel { grid, body, kind: Kind::Points }))
    }

    /// The fastest of one kernel for the whole nest, a loop on the host, and a loop over wavefronts on the host.
    fn nest(&self, tree: Tree) -> Result<Plan> {
        let (grid, body) = self.take_parallel(tree)?;
        let mut others = Vec::new();
        if let (Tree::Band(members, child), ..2) = (&body, grid.len()) {
            let rest = Tree::band(members[1..].to_vec(), (**child).clone());
            others.push(self.on_host(members[0].clone(), rest.inside(grid.clone()))?);
            let mut front = members[0].clone();
            for (position, member) in members.iter().enumerate().skip(1).filter(|_| grid.is_empty()) {
                front = front.plus(member).through(Pattern::AntiDiagonals);
                // The front and the others determine the first.
                let rest = Tree::band(members[position + 1..].to_vec(), (**child).clone());
                others.push(self.on_host(front.clone(), Tree::band(members[1..=position].to_vec(), rest))?);
            }
        }
        let choose = |best: Plan, other: Plan| {
            let is_better = !best.may_be_parallel() || cost::is_clearly_faster(&other, &best, self.model());
            if is_better { other } else { best }
        };
        Ok(others.into_iter().filter(Plan::may_be_parallel).fold(self.kernel(grid, body)?, choose))
    }

    fn on_host(&self, member: Member, inside: Tree) -> Result<Plan> {
        let dependences = self.dependences.at(Distance::Zero, &member.rows)?;
        let outer = [&self.outer[..], std::slice::from_ref(&member)].concat();
        Ok(Plan::Loop(member, Box::new(Self { outer, dependences, ..*self }.tree(inside)?)))
    }

    /// Takes out the loops that are around all of `tree` and carry no dependence. One that the others determine is dropped.
    fn take_parallel(&self, mut tree: Tree) -> Result<(Vec<Member>, Tree)> {
        let (mut grid, mut bands) = (Vec::new(), Vec::new());
        while let Tree::Band(members, child) = tree {
            let mut sequential = Vec::new();
            for member in members {
                let known: Vec<_> = self.outer.iter().chain(&grid).collect();
                let moves = |&id: &StatementId| Direction::of(self.model(), id, &member, &known).is_some();
                if !self.dependences.is_parallel(&member.rows)? {
                    sequential.push(member);
                } else if member.statements().iter().any(moves) {
                    grid.push(member);
                }
            }
            bands.push(sequential);
            tree = *child;
        }
        Ok((grid, bands.into_iter().rev().fold(tree, |child, members| Tree::band(members, child))))
    }

    fn kernel(&self, mut grid: Vec<Member>, mut body: Tree) -> Result<Plan> {
        let model = self.model();
        sliding::anchor(model, &mut grid, &mut body);
        let inner = body.paths().into_iter().map(|(_, members)| members).max_by_key(Vec::len).unwrap_or_default();
        let shared: Vec<_> =
            inner.into_iter().filter(|member| member.rows.len() == body.statements().len()).cloned().collect();
        let band = [&grid[..], &shared].concat();
        let nest = Nest { model, outer: &self.outer, band: &band };
        let count = |position, wanted| {
            let strides = nest.strides(position).into_iter().filter(|&(_, stride)| stride == wanted);
            strides.map(|(access, _)| 2 + usize::from(access.is_write)).sum::<usize>()
        };
        let mut order: Vec<_> = (0..grid.len()).collect();
        order.sort_by_key(|&at| (!grid[at].is_short(model), count(at, Stride::Contiguous), at));
        let would_scatter = order.last().is_none_or(|&x| {
            let last = band.len() - 1;
            let is_long = self.options.always || band[last].extent(model).typical() >= SHORTEST_REDUCTION;
            count(x, Stride::Scattered) > count(last, Stride::Scattered) && is_long
        });
        grid = order.into_iter().rev().map(|at| grid[at].clone()).collect();
        let kind = if would_scatter && self.may_accumulate(&body, &grid) { Kind::Reduction } else { Kind::Points };
        self.promote(&mut body, &self.outer.iter().chain(&grid).cloned().collect::<Vec<_>>())?;
        Ok(Plan::Kernel(Kernel { grid, body, kind }))
    }

    /// Whether the body is one nest that updates the same elements throughout, in an order that may be free.
    fn may_accumulate(&self, body: &Tree, grid: &[Member]) -> bool {
        let model = self.model();
        let stays = |(id, members): &(StatementId, Vec<&Member>)| {
            let (statement, known) = (&model.statements[*id], self.outer.iter().chain(grid));
            let others = |own: &Member| {
                known
                    .clone()
                    .chain(members.iter().copied().filter(move |other| !std::ptr::eq(*other, own)))
                    .collect::<Vec<_>>()
            };
            let ops = statement.ops.iter().flat_map(|&op| self.module.descendants(op));
            let reorders = self.options.floating_point == FloatingPoint::Fast
                || ops.into_iter().any(|op| has_free_order(self.module, op));
            statement.accesses.iter().filter(|access| access.is_write).all(|write| {
                let moves = |member: &&Member| {
                    Direction::of(model, *id, member, &others(member))
                        .is_some_and(|along| along.stride(write) != Stride::Invariant)
                };
                (reorders || !model.arrays[write.array].element.is_float()) && !members.iter().any(moves)
            })
        };
        matches!(body, Tree::Band(..)) && body.paths().iter().all(stays)
    }

    /// Lets each innermost loop keep in registers what it updates.
    fn promote(&self, tree: &mut Tree, outer: &[Member]) -> Result<()> {
        match tree {
            Tree::Statement(_) => Ok(()),
            Tree::Sequence(children) => children.iter_mut().try_for_each(|child| self.promote(child, outer)),
            Tree::Band(members, child) if child.has_loops() => self.promote(child, &[outer, members].concat()),
            Tree::Band(members, _) => {
                let (last, around) = members.split_last_mut().expect("a band has a member");
                last.role.promotes =
                    can_promote(last, &outer.iter().chain(&*around).collect::<Vec<_>>(), &self.dependences)?;
                Ok(())
            }
        }
    }
}

/// Whether an operation on floats may accumulate in any order, whatever `--fp` says.
fn has_free_order(module: &Module, op: Op) -> bool {
    use FloatBinaryKind::{MaxNumF, MaximumF, MinNumF, MinimumF};
    let is_extremum = |op: FloatBinary| matches!(op.kind(module), MaxNumF | MaximumF | MinNumF | MinimumF);
    module.cast(op).is_some_and(is_extremum) || FastMath::of(module, op).contains(FastMath::REASSOC)
}
