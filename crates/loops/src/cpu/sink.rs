//! Moves a parallel loop with unit stride below the sequential loops that it holds, so that it can be a vector loop.
//!
//! ```text
//! for x: for u: for v: O[x] += I[u, x + v]    =>    for strips of x: for u: for v: for x: O[x] += I[u, x + v]
//! ```
//!
//! Where there is none and the inner loops only wait for a sum, any parallel loop sinks, to be jammed.
//! No dependence crosses a parallel loop's iterations, so it may stand anywhere further in.

use loopwright_isl::Result;

use super::Mapper;
use super::fuse::STRIP_ROWS;
use crate::locality::{Nest, Stride};
use crate::model::{Distance, StatementId};
use crate::schedule::{Member, Tree};

impl Mapper<'_> {
    /// Takes the loop out of `band` and returns `child` with it. Unless the band is tiled, its strips take its place.
    pub(super) fn sink(&self, band: &mut Vec<Member>, child: Tree, is_tiled: bool) -> Result<Tree> {
        let model = self.dependences.model;
        let deepest = model.deepest(&child.statements())[0];
        let paths = child.paths();
        let (_, below) = paths.iter().find(|(statement, _)| *statement == deepest).expect("it is in the tree");
        let own: Vec<_> =
            band.iter().chain(below.iter().copied()).map(|member| member.restricted(&[deepest])).collect();
        let nest = Nest { model, outer: &self.outer, band: &own };
        let parallel = self.parallel(band)?;
        let is_wanted = |&position: &usize| {
            parallel[position]
                && nest.has_stride(position, Stride::Contiguous)
                && !nest.has_stride(position, Stride::Scattered)
                && !band[position].is_short(model)
        };
        let contiguous = (0..band.len()).rfind(is_wanted);
        let is_long = |&position: &usize| parallel[position] && !band[position].is_short(model);
        let position = match (contiguous, (0..band.len()).rfind(is_long)) {
            (Some(position), _) => position,
            (None, Some(position)) if self.only_waits(deepest, &own, band.len())? => position,
            _ => return Ok(child),
        };

        let member = band.remove(position);
        if !is_tiled {
            let mut strips = member.strips(if contiguous.is_some() { self.row_length(nest, true) } else { STRIP_ROWS });
            if parallel.iter().filter(|&&is_parallel| is_parallel).count() == 1 {
                strips.role.threads = self.threads_for(&strips);
            }
            band.insert(if strips.role.threads.is_some() { 0 } else { position }, strips);
        }
        Ok(innermost(child, &member))
    }

    /// Whether all the loops of a statement from the one at `start` on are sequential, and can be jammed.
    fn only_waits(&self, statement: StatementId, loops: &[Member], start: usize) -> Result<bool> {
        let mut unordered = self.dependences.within(&[statement]);
        for (position, member) in loops.iter().enumerate() {
            if position >= start && unordered.is_parallel(&member.rows)? {
                return Ok(false);
            }
            unordered = unordered.at(Distance::Zero, &member.rows)?;
        }
        Ok(loops.len() > start && !self.dependences.model.statements[statement].hides_loop)
    }
}

/// Adds `member` to each innermost band of `tree`.
fn innermost(tree: Tree, member: &Member) -> Tree {
    let own = member.restricted(&tree.statements());
    match tree {
        Tree::Band(members, child) if child.has_loops() => Tree::Band(members, Box::new(innermost(*child, member))),
        Tree::Band(members, child) => Tree::Band([members, vec![own]].concat(), child),
        Tree::Sequence(children) => {
            Tree::Sequence(children.into_iter().map(|child| innermost(child, member)).collect())
        }
        Tree::Statement(_) => tree.inside(vec![own]),
    }
}
