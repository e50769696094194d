//! Orders the loops of an innermost band, and distributes its statements so that each gets the inner loop it wants.

use loopwright_isl::{Map, Result, Set};

use super::Mapper;
use crate::locality::{Direction, Nest, Stride};
use crate::model::notation::{FIRST, join};
use crate::model::{Access, Distance, Statement, StatementId};
use crate::schedule::{Member, Pattern, Tree, can_promote};

/// What one access costs in an innermost loop, and what it costs that the loop is not parallel.
const CONTIGUOUS_COST: u32 = 1;
const SCATTERED_COST: u32 = 8;
const SEQUENTIAL_COST: u32 = 6;

/// The instructions in a statement from which on its result takes longer than its work.
const LONG_WAIT: u32 = 10;

/// Jamming stops when the innermost loop has about this many instructions.
const VECTOR_BODY_PER_REGISTER: u32 = 6;
const LARGEST_SCALAR_BODY: u32 = 160;

impl Mapper<'_> {
    /// The loops of `band`, which is permutable and holds only statements.
    pub(super) fn points(&self, band: Vec<Member>) -> Result<Tree> {
        self.distribute(&band[0].statements(), &band)
    }

    fn distribute(&self, statements: &[StatementId], band: &[Member]) -> Result<Tree> {
        let mut groups: Vec<Vec<StatementId>> = Vec::new();
        for component in self.dependences.components(statements) {
            match groups.last_mut() {
                Some(group) if !band.is_empty() && self.belong_together(group, &component, band)? => {
                    group.extend(component)
                }
                _ => groups.push(component),
            }
        }
        let nests = groups.iter().map(|group| self.of(group).nest(group, &restricted(band, group)));
        Ok(Tree::sequence(nests.collect::<Result<Vec<_>>>()?))
    }

    /// Whether two groups lose nothing by sharing all their loops.
    fn belong_together(&self, first: &[StatementId], second: &[StatementId], band: &[Member]) -> Result<bool> {
        let innermost = |group| -> Result<_> {
            let (place, band) = (self.of(group), restricted(band, group));
            let position = place.best_innermost(&band)?;
            Ok((position, place.is_parallel_innermost(&band, position)?))
        };
        for member in band {
            if !self.dependences.between(first, second).is_parallel(&member.rows)? {
                return Ok(false);
            }
        }
        Ok(innermost(first)? == innermost(second)?
            && self.iterations(first[0], band)?.is_equal(&self.iterations(second[0], band)?)?)
    }

    /// The points of all the loops around it at which a statement runs.
    fn iterations(&self, statement: StatementId, band: &[Member]) -> Result<Set<'_>> {
        let (model, context) = (self.dependences.model, self.dependences.context);
        let time = self.point_loops().chain(band).map(|member| member.rows[&statement].notation(FIRST));
        let to_time = format!("{} -> [{}]", model.instance(statement, FIRST), join(time, ", "));
        Set::parse(context, &model.braces([model.instances(statement)]))?
            .apply(&Map::parse(context, &model.braces([to_time]))?)
    }

    fn point_loops(&self) -> impl Iterator<Item = &Member> {
        self.outer.iter().filter(|member| member.role.tile.is_none())
    }

    /// The loops of a group of statements that share at least the next one.
    fn nest(&self, group: &[StatementId], band: &[Member]) -> Result<Tree> {
        let mut band = self.without_fixed_loops(group, band);
        if band.is_empty() {
            return Ok(Tree::sequence(self.dependences.components(group).concat().into_iter().map(Tree::Statement)));
        }
        if self.waits_both_ways(group, &band)? {
            let mut diagonals = vec![band[0].plus(&band[1]).through(Pattern::AntiDiagonals)];
            let body = self.enter(&mut diagonals)?.distribute(group, &band[..1])?;
            return Ok(body.inside(diagonals));
        }
        let innermost = self.best_innermost(&band)?;
        let position = self.next_loop(group, &band, innermost)?;
        let mut next = vec![band.remove(position)];
        let inside = self.enter(&mut next)?;
        let body = inside.distribute(group, &band)?;
        if band.is_empty() {
            next[0].role.is_vector = self.dependences.is_parallel(&next[0].rows)?;
            next[0].role.promotes = !next[0].role.is_vector
                && can_promote(&next[0], &self.point_loops().collect::<Vec<_>>(), &self.dependences)?;
        } else if next[0].role.threads.is_none() {
            next[0].role.jam = self.jam_factor(&next[0], &body)?;
        }
        Ok(body.inside(next))
    }

    /// Whether the last two loops of a tile both make each iteration wait long for the one before. The points of an
    /// anti-diagonal do not wait for each other.
    fn waits_both_ways(&self, group: &[StatementId], band: &[Member]) -> Result<bool> {
        let model = self.dependences.model;
        let cost: u32 = model.deepest(group).into_iter().map(|id| model.statements[id].cost).sum();
        // An anti-diagonal crosses many rows, which must be in the cache already.
        let is_swept_again = |&id: &StatementId| {
            let statement = &model.statements[id];
            statement.accesses.iter().all(|access| model.arrays[access.array].rank < statement.loops.len())
        };
        Ok(band.len() == 2
            && cost >= LONG_WAIT
            && self.outer.iter().any(|outer| outer.role.tile.is_some())
            && group.iter().all(is_swept_again)
            && self.dependences.components(group).len() == 1
            && !self.is_parallel_innermost(band, 0)?
            && !self.is_parallel_innermost(band, 1)?)
    }

    /// Drops the loops in which the group has one iteration. A statement that is alone is placed by the first loops
    /// that tell its instances apart.
    fn without_fixed_loops(&self, group: &[StatementId], band: &[Member]) -> Vec<Member> {
        let mut kept: Vec<Member> = Vec::new();
        for member in band {
            let is_fixed = if let [statement] = group {
                let earlier: Vec<_> = self.outer.iter().chain(&kept).collect();
                Direction::of(self.dependences.model, *statement, member, &earlier).is_none()
            } else {
                let first = &member.rows[&group[0]];
                first.as_constant().is_some() && member.rows.values().all(|row| row == first)
            };
            if !is_fixed {
                kept.push(member.clone());
            }
        }
        kept
    }

    /// The loop that goes outermost: one that frees the statements from each other if there is one, else the first.
    fn next_loop(&self, group: &[StatementId], band: &[Member], innermost: usize) -> Result<usize> {
        let candidates: Vec<_> = (0..band.len()).filter(|&position| position != innermost).collect();
        if candidates.len() > 1 && self.dependences.components(group).len() < group.len() {
            for &position in &candidates {
                if self.dependences.at(Distance::Zero, &band[position].rows)?.components(group).len() > 1 {
                    return Ok(position);
                }
            }
        }
        Ok(candidates.first().copied().unwrap_or(innermost))
    }

    /// The member along which the deepest statements run fastest. Of equals it takes the last.
    pub(super) fn best_innermost(&self, band: &[Member]) -> Result<usize> {
        let model = self.dependences.model;
        let nest = Nest { model, outer: &self.outer, band };
        let deepest = model.deepest(&band[0].statements());
        let (place, narrowed) = (self.of(&deepest), restricted(band, &deepest));
        let mut best = (u32::MAX, 0);
        for (position, member) in band.iter().enumerate() {
            let access_cost = |&(_, stride): &(&Access, Stride)| match stride {
                Stride::Invariant => 0,
                Stride::Contiguous => CONTIGUOUS_COST,
                Stride::Scattered => SCATTERED_COST,
            };
            let mut cost: u32 = nest.strides(position).iter().map(access_cost).sum();
            if !place.is_parallel_innermost(&narrowed, position)? {
                cost += SEQUENTIAL_COST * deepest.len() as u32;
            }
            // A loop that no access follows is over time, or over the source's own tiles.
            if member.is_short(model) || nest.strides(position).iter().all(|&(_, stride)| stride == Stride::Invariant) {
                cost += 4 * SCATTERED_COST * deepest.len() as u32;
            }
            if cost <= best.0 {
                best = (cost, position);
            }
        }
        Ok(best.1)
    }

    fn is_parallel_innermost(&self, band: &[Member], position: usize) -> Result<bool> {
        let mut unordered = self.dependences.at(Distance::Positive, &band[position].rows)?;
        for (_, member) in band.iter().enumerate().filter(|&(other, _)| other != position) {
            unordered = unordered.at(Distance::Zero, &member.rows)?;
        }
        Ok(unordered.ends().next().is_none())
    }

    /// How many iterations of `member` to run together: they share loads and stores, or fill the wait for a sum.
    fn jam_factor(&self, member: &Member, body: &Tree) -> Result<Option<u32>> {
        let model = self.dependences.model;
        let paths = body.paths();
        let inner = &paths[0].1;
        let is_perfect = paths
            .iter()
            .all(|(_, loops)| loops.len() == inner.len() && loops.iter().all(|each| each.rows.len() == paths.len()));
        let Some(innermost) = inner.last().filter(|_| is_perfect && inner.len() <= 2) else { return Ok(None) };
        let statements = member.statements().into_iter().map(|statement| &model.statements[statement]);
        // Branches on data that stay branches are harder to predict for several rows together.
        let is_masked = |access: &Access| {
            let can_mask = self.options.cpu.can_mask(model.arrays[access.array].element);
            innermost.role.is_vector && access.subscripts.is_some() && can_mask
        };
        let has_branch =
            |statement: &Statement| statement.accesses.iter().any(|each| !each.is_certain && !is_masked(each));
        if statements.clone().any(|statement| statement.hides_loop || has_branch(statement))
            || inner.iter().any(|each| each.role.threads.is_some())
        {
            return Ok(None);
        }

        let band: Vec<_> = [member].into_iter().chain(inner.iter().copied()).cloned().collect();
        let nest = Nest { model, outer: &self.outer, band: &band };
        let mut strides = nest.strides(0).into_iter().zip(nest.strides(inner.len()));
        let shares = strides.any(|((_, across), (_, along))| across == Stride::Invariant && along != Stride::Invariant);
        let shares = shares || inner.len() == 1 && nest.shares_neighbours(0);
        let pays = if innermost.role.is_vector {
            shares && self.dependences.is_parallel(&innermost.rows)?
        } else {
            // Even rows that depend on each other overlap their waits, but registers can be kept only for independent ones.
            let overlaps = inner.len() == 1 && !innermost.role.promotes;
            overlaps || (shares || inner.len() == 1) && self.dependences.is_parallel(&member.rows)?
        };
        let cost = statements.map(|statement| statement.cost).sum::<u32>() * inner[0].role.jam.unwrap_or(1);
        let registers = self.options.cpu.vector_registers;
        let largest = if innermost.role.is_vector { VECTOR_BODY_PER_REGISTER * registers } else { LARGEST_SCALAR_BODY };
        let wanted = if inner.len() == 1 { 4 } else { 2 };
        let fits = |&factor: &u32| {
            factor <= wanted && factor * cost <= largest && member.extent(model).typical() >= factor.into()
        };
        Ok([4, 2].into_iter().find(fits).filter(|_| pays))
    }
}

fn restricted(band: &[Member], statements: &[StatementId]) -> Vec<Member> {
    band.iter().map(|member| member.restricted(statements)).collect()
}
