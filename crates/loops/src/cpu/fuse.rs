//! Joins neighbouring nests that stream through the same array, so that it is read from the cache.
//!
//! Nests of one shape share all their loops. Others that agree on a parallel outer loop take turns on strips of it.

use loopwright_isl::Result;

use super::Mapper;
use crate::locality::{Nest, Stride};
use crate::model::{Model, StatementId};
use crate::schedule::{Member, Tree};

/// Iterations in a strip of rows.
pub(super) const STRIP_ROWS: u32 = 8;

/// Neighbours in a sequence, which are bands that can share their first loop unless there is only one.
pub(super) struct Group(Vec<Tree>);

impl Group {
    pub(super) fn statements(&self) -> Vec<StatementId> {
        self.0.iter().flat_map(Tree::statements).collect()
    }

    fn first_loop(&self) -> Option<Member> {
        self.0.iter().map(|tree| band(tree).map(|members| members[0].clone())).reduce(|a, b| Some(joined(&a?, &b?)))?
    }
}

impl Mapper<'_> {
    pub(super) fn fuse(&self, children: Vec<Tree>) -> Result<Vec<Group>> {
        let mut whole: Vec<Tree> = Vec::new();
        for child in children {
            match whole.last().map(|last| self.fuse_all_loops(last, &child)).transpose()?.flatten() {
                Some(fused) => *whole.last_mut().expect("it was just fused with") = fused,
                None => whole.push(child),
            }
        }
        let mut groups: Vec<Group> = Vec::new();
        for child in whole {
            match groups.last_mut() {
                Some(group) if self.can_share_strips(group, &child)? => group.0.push(child),
                _ => groups.push(Group(vec![child])),
            }
        }
        Ok(groups)
    }

    /// Maps a group, inside a loop over its strips if it has several nests.
    pub(super) fn fused(&self, mut group: Group) -> Result<Tree> {
        let Some(shared) = group.first_loop().filter(|_| group.0.len() > 1) else {
            return self.tree(group.0.remove(0));
        };
        let mut strips = shared.strips(self.options.tile.unwrap_or_else(|| self.strip_size(&group, &shared)));
        strips.role.threads = self.threads_for(&strips);
        let mut strips = vec![strips];
        let inside = self.enter(&mut strips)?;
        let nests = group.0.into_iter().map(|nest| inside.of(&nest.statements()).tree(nest));
        Ok(Tree::sequence(nests.collect::<Result<Vec<_>>>()?).inside(strips))
    }

    fn strip_size(&self, group: &Group, shared: &Member) -> u32 {
        let model = self.dependences.model;
        let deepest = model.deepest(&group.statements())[0];
        let members = group.0.iter().find(|tree| tree.statements().contains(&deepest)).and_then(band);
        let nest = Nest { model, outer: &self.outer, band: members.expect("a group holds bands") };
        let is_innermost = model.statements[deepest].loops.len() <= self.outer.len() + 1;
        if is_innermost || !nest.has_stride(0, Stride::Scattered) {
            self.row_length(nest, false)
        } else if shared.extent(model).typical() < (8 * STRIP_ROWS).into() {
            1
        } else {
            STRIP_ROWS
        }
    }

    fn fuse_all_loops(&self, first: &Tree, second: &Tree) -> Result<Option<Tree>> {
        let (Tree::Band(own, own_body), Tree::Band(other, other_body)) = (first, second) else { return Ok(None) };
        let (before, after) = (first.statements(), second.statements());
        let model = self.dependences.model;
        let same_extents = own.iter().map(|each| each.extent(model)).eq(other.iter().map(|each| each.extent(model)));
        if !same_extents || own_body.has_loops() || other_body.has_loops() || !share_array(model, &before, &after) {
            return Ok(None);
        }
        let (own_place, other_place) = (self.of(&before), self.of(&after));
        if own_place.best_innermost(own)? != other_place.best_innermost(other)? {
            return Ok(None);
        }
        let members: Vec<_> = own.iter().zip(other).map(|(a, b)| joined(a, b)).collect();
        for Member { rows, .. } in &members {
            if !self.dependences.between(&before, &after).is_parallel(rows)?
                || own_place.dependences.is_parallel(rows)? != other_place.dependences.is_parallel(rows)?
            {
                return Ok(None);
            }
        }
        Ok(Some(Tree::Band(members, Box::new(Tree::sequence([(**own_body).clone(), (**other_body).clone()])))))
    }

    fn can_share_strips(&self, group: &Group, next: &Tree) -> Result<bool> {
        let (Some(own), Some(other)) = (group.first_loop(), band(next)) else { return Ok(false) };
        let model = self.dependences.model;
        // A nest with reuse of its own gains more from its own tiles.
        let streams = |tree: &Tree| {
            band(tree)
                .is_some_and(|band| band.len() == 1 || !Nest { model, outer: &self.outer, band }.reuses_everything())
        };
        let shared = joined(&own, &other[0]);
        Ok(group.0.iter().chain([next]).all(streams)
            && own.extent(model) == other[0].extent(model)
            && share_array(model, &group.statements(), &next.statements())
            && self.dependences.within(&shared.statements()).is_parallel(&shared.rows)?)
    }
}

fn band(tree: &Tree) -> Option<&[Member]> {
    if let Tree::Band(members, _) = tree { Some(members) } else { None }
}

fn joined(first: &Member, second: &Member) -> Member {
    Member::new(first.rows.clone().into_iter().chain(second.rows.clone()).collect())
}

fn share_array(model: &Model, first: &[StatementId], second: &[StatementId]) -> bool {
    let arrays = |group: &[StatementId]| -> Vec<_> {
        let accessed =
            group.iter().flat_map(|&id| &model.statements[id].accesses).map(|access| &model.arrays[access.array]);
        accessed.filter(|array| array.rank > 0).map(|array| array.base).collect()
    };
    let others = arrays(second);
    arrays(first).iter().any(|base| others.contains(base))
}
