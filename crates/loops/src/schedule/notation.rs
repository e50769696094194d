//! Hands a schedule to isl's loop generator, with a mark on each loop by which it is recognised afterwards.

use loopwright_isl::{Context, Node, Result, Schedule, Set};

use super::{Member, Tree};
use crate::model::Model;
use crate::model::notation::{FIRST, join};

/// The loops, and the members that their marks name: mark `m3` stands above the loops of member number 3.
pub fn generate_loops<'t>(tree: &'t Tree, model: &Model, context: &Context) -> Result<(Node, Vec<&'t Member>)> {
    let mut writer = Writer { model, members: Vec::new() };
    let domains = model.braces(model.all_statements().into_iter().map(|statement| model.instances(statement)));
    let schedule = Schedule::parse(context, &format!("{{ domain: \"{domains}\"{} }}", writer.child(tree)))?;
    let any_parameters = Set::parse(context, &model.braces([":".into()]))?;
    Ok((any_parameters.generate_loops(&schedule)?, writer.members))
}

struct Writer<'t, 'm> {
    model: &'m Model,
    members: Vec<&'t Member>,
}

impl<'t> Writer<'t, '_> {
    /// `, child: {...}`, or nothing for a leaf.
    fn child(&mut self, tree: &'t Tree) -> String {
        match tree {
            Tree::Statement(_) => String::new(),
            Tree::Sequence(children) => {
                let filters = children.iter().map(|child| {
                    let instances =
                        child.statements().into_iter().map(|statement| self.model.instance(statement, FIRST));
                    format!("{{ filter: \"{}\"{} }}", self.model.braces(instances), self.child(child))
                });
                format!(", child: {{ sequence: [ {} ] }}", join(filters, ", "))
            }
            Tree::Band(members, child) => {
                let mut text = self.child(child);
                for member in members.iter().rev() {
                    text = self.member(member, &text);
                }
                text
            }
        }
    }

    fn member(&mut self, member: &'t Member, child: &str) -> String {
        let rows = member.rows.iter().map(|(&statement, row)| {
            format!("{} -> [({})]", self.model.instance(statement, FIRST), row.notation(FIRST))
        });
        let function = self.model.braces(rows).replacen('{', "[{", 1) + "]";
        // One copy of an outer loop keeps the code small. Tests of which statements run cost little there.
        let is_outer = member.role.tile.is_some() || member.role.is_wavefront || member.role.threads.is_some();
        let options = if is_outer && !member.role.is_vector { ", options: \"{ atomic[x] }\"" } else { "" };
        self.members.push(member);
        let mark = self.members.len() - 1;
        format!(", child: {{ mark: \"m{mark}\", child: {{ schedule: \"{function}\"{options}{child} }} }}")
    }
}
