//! Gives a contraction the loops that `block` replaces at run time. They also run it when it is small or has few rows.

use std::rc::Rc;

use loopwright_isl::Result;

use super::Mapper;
use crate::Options;
use crate::block::Block;
use crate::locality::free_counters;
use crate::model::{Distance, Index};
use crate::schedule::{Member, Tree, can_promote};

/// Loops that are known to be shorter than this do better without blocks.
const LEAST_SIDE: i128 = 4;

impl Mapper<'_> {
    /// The loops of `tree`, if it is one statement that can run in blocks.
    pub(super) fn contraction(&self, tree: &Tree) -> Result<Option<Tree>> {
        let (model, &[statement]) = (self.dependences.model, &tree.statements()[..]) else { return Ok(None) };
        let Some(free) = free_counters(model, statement, &self.outer) else { return Ok(None) };
        let is_in_tile = self.outer.iter().any(|outer| outer.role.tile.is_some());
        let options = Options { threads: self.options.threads && !is_in_tile, ..self.options.clone() };
        let Some(block) = Block::plan(self.module, model, statement, &free, &options) else { return Ok(None) };

        let member = |&level: &usize| Member::new([(statement, Index::counter(level))].into());
        let [mut row, column] = [&block.axes.row, &block.axes.column].map(member);
        let mut depth: Vec<_> = block.axes.depth.iter().map(member).collect();
        let length = |member: &Member| member.extent(model).known().unwrap_or(LEAST_SIDE).min(LEAST_SIDE);
        let sides = [length(&row), length(&column), depth.iter().map(length).product()];
        if sides.iter().any(|&side| side < LEAST_SIDE) && !options.always {
            return Ok(None);
        }
        let mut batches: Vec<_> = free.iter().filter(|&&level| !block.axes.contains(level)).map(member).collect();
        let mut inside = self.of(&[statement]);
        for batch in &mut batches {
            if inside.dependences.any_at(Distance::Negative, &batch.rows)? {
                return Ok(None);
            }
            inside = inside.enter(std::slice::from_mut(batch))?;
        }
        if inside.parallel(&[row.clone(), column.clone()])?.contains(&false)
            || !can_promote(&row, &inside.outer.iter().collect::<Vec<_>>(), &inside.dependences)?
        {
            return Ok(None);
        }

        let serial = Options { threads: false, ..options };
        let last = depth.pop().expect("a contraction has a depth");
        let plain = Mapper { options: &serial, ..inside }.enter(std::slice::from_mut(&mut row))?.enter(&mut depth)?;
        row.role.block = Some(Rc::new(block));
        Ok(Some(plain.points(vec![last, column])?.inside(depth).inside(vec![row]).inside(batches)))
    }
}
