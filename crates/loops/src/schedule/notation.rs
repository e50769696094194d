//! Hands a schedule to isl's loop generator, and recognises its members in the loops that come back.

use loopwright_isl::{Context, Error, Node, Result, Schedule, Set};

use super::audit::stays_in_domains;
use super::{Member, Tree};
use crate::model::notation::{FIRST, join, number_in};
use crate::model::{Model, StatementId};

/// Starts the name of a loop's iterator, which ends in its member's depth. isl's names for loops of its own start with `c`.
const MEMBER_PREFIX: char = 'd';

pub struct Loops<'t> {
    pub root: Node,
    /// Every member of the schedule, once.
    pub members: Vec<&'t Member>,
    paths: Vec<(StatementId, Vec<&'t Member>)>,
}

pub fn generate_loops<'t>(tree: &'t Tree, model: &Model, context: &Context) -> Result<Loops<'t>> {
    let domains = model.braces(tree.statements().into_iter().map(|statement| model.instances(statement)));
    let schedule = Schedule::parse(context, &format!("{{ domain: \"{domains}\"{} }}", child(tree, model)))?;
    let paths = tree.paths();
    let depth = paths.iter().map(|(_, members)| members.len()).max().unwrap_or(0);
    let iterators: Vec<_> = (0..depth).map(|level| format!("{MEMBER_PREFIX}{level}")).collect();
    let root = Set::parse(context, &model.braces([":".into()]))?.generate_loops(&schedule, &iterators)?;
    let mut members: Vec<&Member> = Vec::new();
    for &member in paths.iter().flat_map(|(_, members)| members) {
        if !members.iter().any(|&known| std::ptr::eq(known, member)) {
            members.push(member);
        }
    }
    if schedule.member_count()? != members.len() {
        return Err(Error::Failed("it did not read the whole schedule".into()));
    }
    if !stays_in_domains(&root, model, context)? {
        return Err(Error::Failed("its loops would run iterations that the source does not".into()));
    }
    Ok(Loops { root, members, paths })
}

impl Loops<'_> {
    /// The position among `members` of the one that a generated loop runs, if it runs one.
    pub fn member_of(&self, iterator: &str, body: &Node) -> Option<usize> {
        let depth = iterator.starts_with(MEMBER_PREFIX).then(|| number_in(iterator))?;
        let inside = first_statement(body)?;
        let &member = self.paths.iter().find(|(statement, _)| *statement == inside)?.1.get(depth)?;
        self.members.iter().position(|&known| std::ptr::eq(known, member))
    }
}

fn first_statement(node: &Node) -> Option<StatementId> {
    match node {
        Node::For { body: inner, .. } | Node::If { then: inner, .. } => first_statement(inner),
        Node::Block(children) => children.iter().find_map(first_statement),
        Node::Statement(name, _) => Some(number_in(name)),
    }
}

/// `, child: {...}` in isl's notation for schedule trees, or nothing for a leaf.
fn child(mut tree: &Tree, model: &Model) -> String {
    // isl projects out exactly what lies below a band, which for tiles can take very long. So bands are made as deep as
    // they can be.
    let mut members = Vec::new();
    while let Tree::Band(own, inner) = tree {
        members.extend(own);
        tree = inner;
    }
    let below = match tree {
        Tree::Sequence(children) => {
            let filters = children.iter().map(|each| {
                let instances = each.statements().into_iter().map(|statement| model.instance(statement, FIRST));
                format!("{{ filter: \"{}\"{} }}", model.braces(instances), child(each, model))
            });
            format!(", child: {{ sequence: [ {} ] }}", join(filters, ", "))
        }
        _ => String::new(),
    };
    if members.is_empty() { below } else { format!(", child: {{ {}{below} }}", band(&members, model)) }
}

fn band(members: &[&Member], model: &Model) -> String {
    let function = |member: &&Member| {
        let rows = member
            .rows
            .iter()
            .map(|(&id, row)| format!("{} -> [({})]", model.instance(id, FIRST), row.notation(FIRST)));
        format!("{{ {} }}", join(rows, "; "))
    };
    // One copy of an outer loop keeps the code small. Tests of which statements run cost little there.
    let is_outer =
        |member: &Member| member.role.tile.is_some() || member.role.threads.is_some() && !member.role.is_vector;
    let atomic = (0..members.len())
        .filter(|&position| is_outer(members[position]))
        .map(|position| format!("atomic[{position}]"));
    let functions = join(members.iter().map(function), ", ");
    format!("schedule: \"{}[{functions}]\", options: \"{{ {} }}\"", model.parameter_prefix(), join(atomic, "; "))
}
