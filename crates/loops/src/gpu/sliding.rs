//! Counts a loop from its lower bound where both of its bounds move with the grid.
//!
//! ```text
//! for b: for j in 64 b .. 64 b + 64    =>    for b: for j' in 0 .. 64
//! ```
//!
//! The box around the first has as many times too many points as `b` has values.

use crate::model::{Atom, Condition, Index, Model};
use crate::schedule::{Member, Tree};

/// No dependence has a distance along a loop of the grid, so adding multiples of those to other loops changes none.
pub fn anchor(model: &Model, grid: &mut [Member], body: &mut Tree) {
    let original = grid.to_vec();
    grid.iter_mut().for_each(|member| anchor_member(model, &original, member));
    anchor_tree(model, &original, body);
}

fn anchor_tree(model: &Model, grid: &[Member], tree: &mut Tree) {
    match tree {
        Tree::Statement(_) => {}
        Tree::Sequence(children) => children.iter_mut().for_each(|child| anchor_tree(model, grid, child)),
        Tree::Band(members, child) => {
            members.iter_mut().for_each(|member| anchor_member(model, grid, member));
            anchor_tree(model, grid, child);
        }
    }
}

fn anchor_member(model: &Model, grid: &[Member], member: &mut Member) {
    let id = model.deepest(&member.statements())[0];
    let statement = &model.statements[id];
    let level_of =
        |member: &Member| (0..statement.loops.len()).find(|&level| member.rows[&id] == Index::counter(level));
    let Some(level) = level_of(member) else { return };
    let Some(distance) = distance_from_start(&statement.domain, level, statement.loops.len()) else { return };
    for outer in grid {
        let Some(own) = level_of(outer).filter(|&own| own < level) else { continue };
        let slope = distance.coefficient(&Atom::Counter(own));
        member.rows.iter_mut().for_each(|(id, row)| *row = row.clone() + outer.rows[id].clone() * slope);
    }
}

/// The margin of a counter over its lower bound, if that depends on outer counters and the loop's length on none.
fn distance_from_start(domain: &Condition, level: usize, depth: usize) -> Option<&Index> {
    let Condition::All(parts) = domain else { return None };
    let margins =
        || parts.iter().filter_map(|part| if let Condition::NonNegative(it) = part { Some(it) } else { None });
    let uses = |index: &Index, mut levels: std::ops::Range<usize>| levels.any(|level| index.uses_counter(level));
    margins().find(|&lower| {
        lower.coefficient(&Atom::Counter(level)) == 1
            && uses(lower, 0..level)
            && !uses(lower, level + 1..depth)
            && margins().any(|upper| !uses(&(lower.clone() + upper.clone()), 0..depth))
    })
}
