//! The proof that a finished schedule is legal. It trusts neither isl's scheduler nor the choices made after it.

use loopwright_isl::{Map, Result};

use super::{Member, Tree};
use crate::block::Block;
use crate::model::notation::{FIRST, SECOND, join};
use crate::model::{Dependences, Distance, Index};

/// Whether every statement runs once, every dependence is kept in order, and every loop can play its role.
pub fn is_legal(tree: &Tree, dependences: &Dependences) -> Result<bool> {
    let mut statements = tree.statements();
    statements.sort_unstable();
    Ok(statements == dependences.model.all_statements() && orders(tree, &[], dependences)?)
}

/// `dependences` are those between the statements of `tree` that the `outer` loops leave unordered.
fn orders(tree: &Tree, outer: &[&Member], dependences: &Dependences) -> Result<bool> {
    match tree {
        Tree::Statement(_) => Ok(dependences.ends().next().is_none()),
        Tree::Sequence(children) => {
            let mut earlier = Vec::new();
            for child in children {
                let own = child.statements();
                if dependences.between(&own, &earlier).ends().next().is_some()
                    || !orders(child, outer, &dependences.within(&own))?
                {
                    return Ok(false);
                }
                earlier.extend(own);
            }
            Ok(true)
        }
        Tree::Band(members, child) => {
            let (mut unordered, mut outer) = (dependences.clone(), outer.to_vec());
            for (position, member) in members.iter().enumerate() {
                let must_be_parallel = member.role.threads.is_some() || member.role.is_on_grid || member.role.is_vector;
                if unordered.any_at(Distance::Negative, &member.rows)?
                    || must_be_parallel && unordered.any_at(Distance::Positive, &member.rows)?
                    || member.role.promotes && !can_promote(member, &points(&outer), dependences)?
                    || member
                        .role
                        .block
                        .as_ref()
                        .map_or(Ok(false), |block| can_run_blocks(block, member, &outer, &unordered).map(|can| !can))?
                    || member.role.jam.is_some() && !can_jam(member, &members[position + 1..], child, &unordered)?
                {
                    return Ok(false);
                }
                unordered = unordered.at(Distance::Zero, &member.rows)?;
                outer.push(member);
            }
            orders(child, &outer, &unordered)
        }
    }
}

fn points<'m>(members: &[&'m Member]) -> Vec<&'m Member> {
    members.iter().copied().filter(|member| member.role.tile.is_none()).collect()
}

/// Blocks take the rows and columns in any order, read operands early, and keep the result in registers.
fn can_run_blocks(block: &Block, row: &Member, outer: &[&Member], dependences: &Dependences) -> Result<bool> {
    let is_parallel = |level| dependences.is_parallel(&[(block.statement, Index::counter(level))].into());
    Ok(row.statements() == [block.statement]
        && is_parallel(block.axes.row)?
        && is_parallel(block.axes.column)?
        && can_promote(row, outer, dependences)?)
}

/// Jamming moves part of a loop inside all the loops that it holds, so they must form one permutable nest with it.
/// The copies then share the innermost loop, whose role must hold for them together.
fn can_jam(member: &Member, rest_of_band: &[Member], child: &Tree, dependences: &Dependences) -> Result<bool> {
    let paths = child.paths();
    let inner = &paths[0].1;
    let same_loops =
        |other: &[&Member]| other.len() == inner.len() && other.iter().zip(inner).all(|(a, b)| std::ptr::eq(*a, *b));
    if !paths.iter().all(|(_, loops)| same_loops(loops)) {
        return Ok(false);
    }
    for each in rest_of_band.iter().chain(inner.iter().copied()) {
        if dependences.any_at(Distance::Negative, &each.rows)?
            || each.role.threads.is_some()
            || each.role.is_vector && dependences.any_at(Distance::Positive, &each.rows)?
            || each.role.promotes && dependences.any_at(Distance::Positive, &member.rows)?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether, within one iteration of the `outer` loops, an element that is written is touched only by accesses of the
/// same statement with the same subscripts.
pub fn can_promote(member: &Member, outer: &[&Member], dependences: &Dependences) -> Result<bool> {
    let (model, context) = (dependences.model, dependences.context);
    let accesses: Vec<_> = model.accesses().filter(|(statement, _)| member.rows.contains_key(statement)).collect();
    for &(writer, write) in accesses.iter().filter(|(_, access)| access.is_write) {
        for &(other, access) in accesses.iter().filter(|(_, access)| access.array == write.array) {
            let (Some(written), Some(touched)) = (&write.subscripts, &access.subscripts) else { return Ok(false) };
            if other == writer && written == touched {
                continue;
            }
            let same_run = outer.iter().map(|outer| (&outer.rows[&writer], &outer.rows[&other]));
            let equations = written.iter().zip(touched).chain(same_run);
            let constraints =
                equations.map(|(a, b)| format!("{} = {}", a.notation(FIRST), b.notation(SECOND))).chain([
                    model.statements[writer].domain.notation(FIRST),
                    model.statements[other].domain.notation(SECOND),
                ]);
            let (from, to) = (model.instance(writer, FIRST), model.instance(other, SECOND));
            let clashes = model.braces([format!("{from} -> {to} : {}", join(constraints, " and "))]);
            if !Map::parse(context, &clashes)?.is_empty()? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
