//! Lets neighbouring nests that stream through one matrix take turns on panels of its rows, so that it is read from
//! memory once.
//!
//! ```text
//! for i, j: t[i] += A[i, j] * x[j]          for panels of i:
//! for j, i: y[j] += A[i, j] * t[i]    =>      for i, j: t[i] += A[i, j] * x[j]
//!                                             for i, j: y[j] += A[i, j] * t[i]
//! ```
//!
//! The panels run in order. Each nest has its own threads within a panel.

use loopwright_isl::Result;

use super::Mapper;
use crate::locality::only_counter;
use crate::model::{ArrayId, Distance, Rows};
use crate::schedule::{Member, Pattern, Tree};

/// With rows of a few thousand elements, a panel fits the caches and is worth starting threads for.
const PANEL_ROWS: u32 = 128;

impl Mapper<'_> {
    /// The first of the `later` nests that can share panels with `first`: how many lie between and can run before both,
    /// the nest, and the loop over the panels.
    pub(super) fn partner(
        &self,
        first: &Tree,
        later: impl Iterator<Item = Tree>,
    ) -> Result<Option<(usize, Tree, Member)>> {
        for (between, second) in later.enumerate() {
            if let Some(panels) = self.panels(first, &second)? {
                return Ok(Some((between, second, panels)));
            }
            let is_small = !matches!(&second, Tree::Band(members, child) if members.len() > 1 || child.has_loops());
            if !is_small || self.dependences.between(&first.statements(), &second.statements()).ends().next().is_some()
            {
                break;
            }
        }
        Ok(None)
    }

    fn panels(&self, first: &Tree, second: &Tree) -> Result<Option<Member>> {
        let (model, before, after) = (self.dependences.model, first.statements(), second.statements());
        for matrix in 0..model.arrays.len() {
            let Some((own, other)) = self.rows_of(first, matrix).zip(self.rows_of(second, matrix)) else { continue };
            let shared = Member::new(own.into_iter().chain(other).collect());
            let (between, both) =
                (self.dependences.between(&before, &after), self.dependences.within(&shared.statements()));
            // Nests that agree on a parallel loop do better to share its threads.
            if (self.options.always || shared.extent(model).typical() >= (4 * PANEL_ROWS).into())
                && !between.any_at(Distance::Negative, &shared.rows)?
                && !both.is_parallel(&shared.rows)?
            {
                return Ok(Some(shared.strips(self.options.tile.unwrap_or(PANEL_ROWS)).through(Pattern::Panels)));
            }
        }
        Ok(None)
    }

    /// The loop of a band of two that goes down the rows of `matrix`, if each instance touches an element of its own.
    fn rows_of(&self, tree: &Tree, matrix: ArrayId) -> Option<Rows> {
        let (Tree::Band(members, child), model) = (tree, self.dependences.model) else { return None };
        let statement = model.deepest(&tree.statements())[0];
        let access = model.statements[statement].accesses.iter().find(|access| access.array == matrix)?;
        let ([.., row, column], [a, b]) = (&access.subscripts.as_ref()?[..], &members[..]) else { return None };
        let follows = |member: &Member, subscript| {
            only_counter(subscript).is_some_and(|level| only_counter(&member.rows[&statement]) == Some(level))
        };
        let down = [(a, b), (b, a)].into_iter().find(|(down, across)| follows(down, row) && follows(across, column))?;
        (!child.has_loops()).then(|| down.0.rows.clone())
    }
}
