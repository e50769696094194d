//! Maps a schedule onto a CPU: fusion and tiles for the caches, threads outside, and vectors and registers inside.
//!
//! ```text
//! band(i, j, k)        loop i/32          threads
//!   statement     =>     loop j/256, k/32
//!                          loop i, k      jammed
//!                            loop j       vector
//! ```

mod apply;
mod contraction;
mod cost;
mod demands;
mod diamonds;
mod fuse;
mod panels;
mod points;
mod reductions;
mod sink;
mod tiles;
mod triangles;

pub use apply::{Achieved, NarrowSum, apply_roles};
pub use cost::{has_slow_loop, is_clearly_faster};
pub use demands::{Demand, least_work, long_runs};
use loopwright_ir::Module;
use loopwright_isl::{Error, Result};

use crate::Options;
use crate::model::{Dependences, Distance, Estimate, Model, Part};
use crate::schedule::{Member, Tree};

/// Threads start when one run of a loop has this many instructions, which is some ten times the cost of waking them.
pub const WORK_FOR_THREADS: u32 = 400_000;

pub fn map(module: &Module, tree: Tree, dependences: &Dependences, options: &Options) -> Result<Tree> {
    let mapper = Mapper::new(module, dependences, options);
    let mut tree = mapper.tree(tree)?;
    mapper.offer_shares(&mut tree);
    Ok(tree)
}

/// A model and a tree for [`map`] in which the contractions inside triangular nests stand apart, if there are any.
pub fn cut_triangles(
    module: &Module,
    tree: &Tree,
    dependences: &Dependences,
    options: &Options,
) -> Result<Option<(Model, Tree)>> {
    let mut model = dependences.model.clone();
    if model.statements.iter().any(|statement| statement.part != Part::Whole) {
        return Ok(None);
    }
    let tree = Mapper::new(module, dependences, options).cut_triangles(tree, &mut model)?;
    Ok((model.statements.len() > dependences.model.statements.len()).then_some((model, tree)))
}

/// A place in the tree that is being built.
#[derive(Clone)]
struct Mapper<'a> {
    module: &'a Module,
    options: &'a Options,
    /// The loops around it.
    outer: Vec<Member>,
    /// Between the statements below it, and not ordered by the loops around. Loops over tiles are not counted, so
    /// there may be more here than the finished schedule has.
    dependences: Dependences<'a>,
    /// Whether it is in a tile of a triangle, which is small enough as it is.
    is_in_triangle: bool,
}

impl<'a> Mapper<'a> {
    fn new(module: &'a Module, dependences: &Dependences<'a>, options: &'a Options) -> Self {
        Self { module, options, outer: Vec::new(), dependences: dependences.clone(), is_in_triangle: false }
    }
}

impl Mapper<'_> {
    fn tree(&self, tree: Tree) -> Result<Tree> {
        if !self.is_in_triangle
            && let Some(mapped) = self.contraction(&tree)?
        {
            return Ok(mapped);
        }
        match tree {
            Tree::Statement(_) => Ok(tree),
            Tree::Sequence(children) => self.sequence(children),
            Tree::Band(tiles, child) if tiles[0].role.tile.is_some() => self
                .triangle(tiles, &child)?
                .ok_or(Error::Unrepresentable("a triangle whose tiles depend on themselves")),
            Tree::Band(members, child) => {
                let mut tiles = self.tiles(&members, &child)?;
                let inside = self.enter(&mut tiles)?;
                if !child.has_loops() {
                    return Ok(inside.points(members)?.inside(tiles));
                }
                let mut members = members;
                let child = inside.sink(&mut members, *child, !tiles.is_empty())?;
                let child = inside.enter(&mut members)?.tree(child)?;
                Ok(child.inside(members).inside(tiles))
            }
        }
    }

    /// Contractions and triangles stay by themselves, and the nests between them may be fused.
    fn sequence(&self, children: Vec<Tree>) -> Result<Tree> {
        let (mut mapped, mut waiting) = (Vec::new(), Vec::new());
        let fused = |nests| -> Result<Vec<_>> {
            self.fuse(nests)?.into_iter().map(|group| self.of(&group.statements()).fused(group)).collect()
        };
        let mut children = children.into_iter().peekable();
        while let Some(child) = children.next() {
            if let Some((between, next, mut panels)) = self.partner(&child, children.clone())? {
                mapped.extend(fused(
                    std::mem::take(&mut waiting).into_iter().chain(children.by_ref().take(between)).collect(),
                )?);
                children.next();
                let inside = self.of(&panels.statements()).enter(std::slice::from_mut(&mut panels))?;
                let nests = [child, next].map(|nest| inside.of(&nest.statements()).tree(nest));
                mapped.push(Tree::sequence(nests.into_iter().collect::<Result<Vec<_>>>()?).inside(vec![panels]));
                continue;
            }
            let place = self.of(&child.statements());
            let alone = match &child {
                Tree::Band(members, _) if members[0].role.tile.is_some() => Some(place.tree(child.clone())?),
                _ if self.is_in_triangle => None,
                _ => place.contraction(&child)?,
            };
            match alone {
                Some(tree) => mapped.extend(fused(std::mem::take(&mut waiting))?.into_iter().chain([tree])),
                None => waiting.push(child),
            }
        }
        Ok(Tree::sequence(mapped.into_iter().chain(fused(waiting)?)))
    }

    fn of(&self, statements: &[usize]) -> Self {
        let outer = self.outer.iter().map(|member| member.restricted(statements)).collect();
        Self { outer, dependences: self.dependences.within(statements), ..*self }
    }

    /// For each member of a band, whether it would be parallel as the band's outermost loop.
    fn parallel(&self, band: &[Member]) -> Result<Vec<bool>> {
        band.iter().map(|member| self.dependences.is_parallel(&member.rows)).collect()
    }

    fn inside(&self, member: &Member) -> Self {
        Self { outer: [&self.outer[..], std::slice::from_ref(member)].concat(), ..self.clone() }
    }

    fn is_on_threads(&self) -> bool {
        self.outer.iter().any(|outer| outer.role.threads.is_some())
    }

    /// Goes inside `members`, and puts those that are parallel and worth it on threads.
    fn enter(&self, members: &mut [Member]) -> Result<Self> {
        let mut inside = self.clone();
        for member in members {
            if member.role.tile.is_none() {
                if let Some(threads) = inside.threads_for(member)
                    && inside.dependences.is_parallel(&member.rows)?
                {
                    member.role.threads = Some(threads);
                }
                inside.dependences = inside.dependences.at(Distance::Zero, &member.rows)?;
            }
            inside.outer.push(member.clone());
        }
        Ok(inside)
    }

    /// When threads would pay for a parallel loop here, or `None` if they never would.
    fn threads_for(&self, member: &Member) -> Option<(Estimate, Estimate)> {
        if !self.options.threads || self.is_on_threads() && !self.can_stand_in(member) {
            return None;
        }
        if self.options.always {
            return Some((Estimate::endless(), Estimate::number(0)));
        }
        let model = self.dependences.model;
        let work = model.work(&member.statements());
        // The first and last wavefronts have few tiles, and leave threads idle.
        let idling = self.outer.iter().filter(|outer| outer.role.is_wavefront).map(|_| Estimate::number(2));
        let runs = self.outer.iter().map(|outer| outer.extent(model)).chain(idling);
        let needed = Estimate::Product(runs.chain([Estimate::number(WORK_FOR_THREADS)]).collect());
        let too_little = work.known().zip(needed.known()).is_some_and(|(work, needed)| work < needed);
        let too_short = member.extent(model).known().is_some_and(|count| count < 2);
        (!too_little && !too_short).then_some((work, needed))
    }

    /// Whether `member` should have the threads when the threaded loop just around it turns out to have one iteration,
    /// as a batch often does. Inside threads it runs as a plain loop, at the cost of a call.
    fn can_stand_in(&self, member: &Member) -> bool {
        let model = self.dependences.model;
        let Some((around, further)) = self.outer.split_last() else { return false };
        let depth = model.statements[model.deepest(&member.statements())[0]].loops.len();
        let is_coarse = match (around.role.tile, member.role.tile) {
            (Some(_), Some(_)) => true,
            (None, None) => depth >= self.outer.len() + 3,
            _ => false,
        };
        is_coarse && around.extent(model).known().is_none() && further.iter().all(|outer| outer.role.threads.is_none())
    }
}
