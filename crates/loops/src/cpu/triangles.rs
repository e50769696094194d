//! Finds the contractions inside factorisations and triangular solves, whose rows or columns depend on each other.
//!
//! The result is cut into tiles. The *far* part of a statement is that part of its depth which all elements of a tile
//! have. It reads only other tiles, so it runs in blocks, or several rows at once if the result is a vector. The *near*
//! part keeps the plain loops.
//!
//! ```text
//! for i, j, k < j: A[i, j] -= A[i, k] * A[k, j]    =>    for tiles I, J:
//!                                                          for i in I, j in J, k < J:      far
//!                                                          for i in I, j in J, k in J, k < j: near
//! ```

use loopwright_isl::Result;

use super::Mapper;
use super::fuse::STRIP_ROWS;
use crate::block::{Axes, Block};
use crate::locality::{free_counters, only_counter};
use crate::model::{Atom, Condition, Distance, Index, Model, Part, StatementId};
use crate::schedule::{Member, Tree};

/// Longer sides put more of the work in the near part, and shorter ones pack more often.
const SIDE: u32 = 48;
/// Along an axis that the depth does not follow.
const FREE_SIDE: u32 = 144;
const MOST_TIES: usize = 2;

/// A statement that accumulates into a matrix or a vector, and its counters.
struct Update {
    statement: StatementId,
    outputs: Vec<usize>,
    depth: usize,
}

impl Mapper<'_> {
    /// Adds the parts of such statements to `model`, and returns `tree` with their tiles.
    pub(super) fn cut_triangles(&self, tree: &Tree, model: &mut Model) -> Result<Tree> {
        match tree {
            Tree::Statement(_) => Ok(tree.clone()),
            Tree::Sequence(children) => {
                let cut = children.iter().map(|child| self.of(&child.statements()).cut_triangles(child, model));
                cut.collect::<Result<_>>().map(Tree::Sequence)
            }
            Tree::Band(members, child) => {
                let Some(tiles) = self.triangle_tiles(members)? else {
                    let child = self.enter(&mut members.clone())?.cut_triangles(child, model)?;
                    let members = members.iter().map(|member| with_parts(member, &child, model)).collect();
                    return Ok(Tree::Band(members, Box::new(child)));
                };
                for statement in self.dependences.model.deepest(&tree.statements()) {
                    self.cut(statement, &tiles, model);
                }
                let inside =
                    Tree::sequence(tree.statements().into_iter().flat_map(|id| parts(id, model)).map(Tree::Statement));
                let tiles = tiles.iter().map(|(member, side)| with_parts(&member.strips(*side), &inside, model));
                Ok(Tree::Band(tiles.collect(), Box::new(expanded(tree, model))))
            }
        }
    }

    fn update(&self, statement: StatementId) -> Option<Update> {
        let model = self.dependences.model;
        match free_counters(model, statement, &self.outer)?[..] {
            [first, second] => {
                let write = Block::write(&model.statements[statement])?;
                let follows = [first, second].map(|level| write.uses_counter(level));
                let (output, depth) = if follows[0] { (first, second) } else { (second, first) };
                // Down a column, the plain loops can be vectorised as they are.
                let reads_rows = model.statements[statement]
                    .accesses
                    .iter()
                    .any(|access| access.uses_counter(output) && access.runs_along(depth));
                (follows[0] != follows[1] && reads_rows).then_some(Update { statement, outputs: vec![output], depth })
            }
            ref free @ [_, _, _] => {
                let Axes { row, column, depth } = Block::plan(self.module, model, statement, free, self.options)?.axes;
                Some(Update { statement, outputs: vec![row, column], depth: depth[0] })
            }
            _ => None,
        }
    }

    /// The members of a band that go through an update's result, with the sides of their tiles.
    fn triangle_tiles(&self, band: &[Member]) -> Result<Option<Vec<(Member, u32)>>> {
        let (model, statements) = (self.dependences.model, band[0].statements());
        let updates: Vec<_> = model.deepest(&statements).into_iter().filter_map(|id| self.update(id)).collect();
        let Some(first) = updates.first().filter(|_| band.len() > 1) else { return Ok(None) };
        let mut tiles = Vec::new();
        for &level in &first.outputs {
            let Some(member) = band.iter().find(|member| only_counter(&member.rows[&first.statement]) == Some(level))
            else {
                return Ok(None);
            };
            let is_tied = updates.iter().any(|update| {
                let own = only_counter(&member.rows[&update.statement]);
                update.ties(model).iter().any(|margin| own.is_some_and(|own| margin.uses_counter(own)))
            });
            let side = self.options.tile.unwrap_or(if is_tied { SIDE } else { FREE_SIDE });
            if !self.options.always && member.extent(model).typical() < (2 * SIDE).into() {
                return Ok(None);
            }
            tiles.push((member.clone(), side));
        }
        let outputs: Vec<_> = tiles.iter().map(|(member, _)| member.clone()).collect();
        let is_plain = (statements.len() == 1 || outputs.len() == 1) && !self.parallel(&outputs)?.contains(&false);
        Ok((!is_plain && updates.iter().any(|update| !update.ties(model).is_empty())).then_some(tiles))
    }

    fn cut(&self, id: StatementId, tiles: &[(Member, u32)], model: &mut Model) {
        let Some(update) = self.update(id) else { return };
        let margins = update.ties(model);
        let axes: Vec<_> = tiles.iter().filter_map(|(member, _)| only_counter(&member.rows[&id])).collect();
        if margins.is_empty() || margins.len() > MOST_TIES || update.outputs.iter().any(|each| !axes.contains(each)) {
            return;
        }
        let mut far = model.statements[id].clone();
        let mut near = Vec::new();
        for margin in margins {
            // The margin at the worst corner of the tile.
            let worst = tiles.iter().zip(&axes).fold(margin.clone(), |worst, ((member, side), &level)| {
                let (by, past) = (margin.coefficient(&Atom::Counter(level)), member.rows[&id].modulo((*side).into()));
                worst - (if by > 0 { past } else { past - i128::from(side - 1) }) * by
            });
            let holds = Condition::NonNegative(worst);
            near.push(far.narrowed(&holds.negated(), Part::Near));
            far = far.narrowed(&holds, Part::Far);
        }
        model.statements[id] = far;
        model.statements.extend(near);
    }

    /// Maps a band of tiles from [`Self::cut_triangles`]. `None` if a far part is not free of the rest of its tile.
    pub(super) fn triangle(&self, tiles: Vec<Member>, child: &Tree) -> Result<Option<Tree>> {
        let (model, parallel) = (self.dependences.model, self.parallel(&tiles)?);
        let in_tile =
            tiles.iter().try_fold(self.dependences.clone(), |left, tile| left.at(Distance::Zero, &tile.rows))?;
        let mut tiles = self.share_out(tiles.into_iter().zip(parallel).collect());
        let inside = Mapper { dependences: in_tile, is_in_triangle: true, ..self.enter(&mut tiles)? };
        let is_far = |group: &Vec<StatementId>| group.iter().any(|&id| model.statements[id].part == Part::Far);
        let groups = inside.dependences.components(&child.statements());
        let mut nests = Vec::new();
        for run in groups.chunk_by(|first, second| !is_far(first) && !is_far(second)) {
            let (place, own) = (inside.of(&run.concat()), child.restricted(&run.concat()));
            match is_far(&run[0]) {
                true if tiles.len() == 1 => nests.extend(place.rows_at_once(own)?),
                true => nests.extend(place.contraction(&own)?),
                false => nests.push(place.tree(own)?),
            }
        }
        let tree = Tree::sequence(nests);
        Ok((tree.statements().len() == child.statements().len()).then(|| tree.inside(tiles)))
    }

    /// Maps the far part of a vector's tile, if it is one statement. Threads take strips of the elements.
    fn rows_at_once(&self, far: Tree) -> Result<Option<Tree>> {
        let (Tree::Band(members, _), [_]) = (&far, &far.statements()[..]) else { return Ok(None) };
        let Some(position) = self.parallel(members)?.into_iter().position(|is_parallel| is_parallel) else {
            return Ok(None);
        };
        let mut strips = vec![members[position].strips(self.options.tile.map_or(STRIP_ROWS, |side| side.div_ceil(2)))];
        strips[0].role.threads = self.threads_for(&strips[0]);
        Ok(Some(self.enter(&mut strips)?.tree(far)?.inside(strips)))
    }
}

impl Update {
    /// The inequalities of the domain that tie the depth to the result.
    fn ties(&self, model: &Model) -> Vec<Index> {
        let Condition::All(parts) = &model.statements[self.statement].domain else { return Vec::new() };
        let margins =
            parts.iter().filter_map(|part| if let Condition::NonNegative(margin) = part { Some(margin) } else { None });
        let is_tie = |margin: &&Index| {
            margin.uses_counter(self.depth) && self.outputs.iter().any(|&output| margin.uses_counter(output))
        };
        margins.filter(is_tie).cloned().collect()
    }
}

/// A statement, and the near parts that were cut from it.
fn parts(id: StatementId, model: &Model) -> Vec<StatementId> {
    let is_part = |&other: &StatementId| other == id || model.statements[other].is_near_part_of(&model.statements[id]);
    model.all_statements().into_iter().filter(is_part).collect()
}

/// `member` with a row for each statement of `tree`, some of which are parts of its own.
fn with_parts(member: &Member, tree: &Tree, model: &Model) -> Member {
    let (inside, rows) = (tree.statements(), member.rows.iter());
    let rows = rows.flat_map(|(&id, row)| parts(id, model).into_iter().map(move |part| (part, row.clone())));
    Member { rows: rows.filter(|(part, _)| inside.contains(part)).collect(), role: member.role.clone() }
}

fn expanded(tree: &Tree, model: &Model) -> Tree {
    match tree {
        Tree::Statement(id) => Tree::sequence(parts(*id, model).into_iter().map(Tree::Statement)),
        Tree::Sequence(children) => Tree::sequence(children.iter().map(|child| expanded(child, model))),
        Tree::Band(members, child) => {
            let child = expanded(child, model);
            Tree::Band(members.iter().map(|member| with_parts(member, &child, model)).collect(), Box::new(child))
        }
    }
}
