//! The schedules that a target's mapping starts from: isl's, or the source's own.

use loopwright_isl::{Error, Result, Row, ScheduleTree, UnionSet};

use super::{Member, Tree};
use crate::model::notation::number_in;
use crate::model::{Atom, Dependences, Distance, Index, Parameter, StatementId};

/// The scheduler has a small quota of its own. Its steps are pivots that get ever slower once a search goes astray.
const STEPS_PER_STATEMENT: u32 = 7000;
const MOST_STATEMENTS: usize = 14;

/// Distributes, interchanges, shifts and skews the loops to make bands deep and outer loops parallel.
pub fn by_isl(dependences: &Dependences) -> Result<Tree> {
    let model = dependences.model;
    let domains = model.braces(model.all_statements().into_iter().map(|statement| model.instances(statement)));
    let (domains, relaxed) = (UnionSet::parse(dependences.context, &domains)?.coalesce()?, dependences.relaxed()?);
    dependences.context.renew(STEPS_PER_STATEMENT * (1 + model.statements.len().min(MOST_STATEMENTS) as u32));
    convert(&domains.schedule(&relaxed)?)
}

/// isl's schedule for loops whose constant lengths are taken for a parameter. `None` if none is long.
///
/// Given the numbers, isl shifts statements against each other to shorten a distance from 1999 to 1998.
pub fn for_any_size(dependences: &Dependences) -> Result<Option<Tree>> {
    const LONG: i128 = 32;
    let mut model = dependences.model.clone();
    let constants = model.statements.iter().flat_map(|statement| statement.domain.operands()).map(Index::offset);
    let Some(size) = constants.max().filter(|&size| size >= LONG) else { return Ok(None) };
    let open = Atom::Parameter(model.parameters.len());
    // No code is made from this model, so any value will do.
    model.parameters.push(Parameter { value: model.loops[0].induction_variable, magnitude: size.unsigned_abs() });
    let loosen =
        |margin: &Index| if margin.offset() >= LONG { margin.clone() + open.clone() - size } else { margin.clone() };
    for statement in &mut model.statements {
        statement.domain = statement.domain.map(&loosen);
        statement.accesses.iter_mut().for_each(|access| access.domain = access.domain.map(&loosen));
    }
    let tree = by_isl(&Dependences::compute(&model, dependences.context)?)?;
    let is_fixed =
        tree.paths().iter().all(|(id, path)| path.iter().all(|member| member.rows[id].coefficient(&open) == 0));
    Ok(is_fixed.then_some(tree))
}

fn convert(tree: &ScheduleTree) -> Result<Tree> {
    Ok(match tree {
        ScheduleTree::Leaf(names) => Tree::sequence(names.iter().map(|name| Tree::Statement(number_in(name)))),
        ScheduleTree::Sequence(children) => Tree::sequence(children.iter().map(convert).collect::<Result<Vec<_>>>()?),
        ScheduleTree::Band { members, is_permutable, child } => {
            let child = convert(child)?;
            let statements = child.statements();
            let members: Vec<_> = members
                .iter()
                .map(|rows| Member::new(rows.iter().map(|(name, row)| (number_in(name), index(row))).collect()))
                .collect();
            if !members.iter().all(|member| statements.iter().all(|statement| member.rows.contains_key(statement))) {
                return Err(Error::Unrepresentable("a loop that leaves out a statement"));
            }
            let members = members.iter().map(|member| member.restricted(&statements)).collect();
            if *is_permutable { Tree::Band(members, Box::new(child)) } else { child.inside(members) }
        }
    })
}

fn index(row: &Row) -> Index {
    let counters = row.coordinates.iter().enumerate().map(|(depth, &by)| (Atom::Counter(depth), by));
    let parameters = row.parameters.iter().map(|(name, by)| (Atom::Parameter(number_in(name)), *by));
    let constant = Index::from(i128::from(row.constant));
    counters.chain(parameters).fold(constant, |sum, (atom, by)| sum + Index::from(atom) * by.into())
}

/// The loops as they are written, distributed where they can be, and joined into bands where they are permutable.
pub fn source_order(dependences: &Dependences) -> Result<Tree> {
    loops_from(dependences, &dependences.model.all_statements(), 0)
}

fn loops_from(dependences: &Dependences, statements: &[StatementId], depth: usize) -> Result<Tree> {
    let model = dependences.model;
    let mut children = Vec::new();
    for group in dependences.components(statements) {
        // A cycle needs a loop around all its statements, or they would run one after another.
        if model.statements[group[0]].loops.len() <= depth {
            children.extend(group.into_iter().map(Tree::Statement));
            continue;
        }
        let member = Member::new(group.iter().map(|&statement| (statement, Index::counter(depth))).collect());
        let entering = dependences.within(&group);
        children.push(match loops_from(&entering.at(Distance::Zero, &member.rows)?, &group, depth + 1)? {
            Tree::Band(inner, child) if all_forward(&entering, &inner)? => {
                Tree::Band([vec![member], inner].concat(), child)
            }
            child => child.inside(vec![member]),
        });
    }
    Ok(Tree::sequence(children))
}

fn all_forward(dependences: &Dependences, members: &[Member]) -> Result<bool> {
    members.iter().try_fold(true, |so_far, member| Ok(so_far && !dependences.any_at(Distance::Negative, &member.rows)?))
}
