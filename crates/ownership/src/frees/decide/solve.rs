//! Turns formulas into flags. On a cycle it first assumes that a column gets one value all the time, and gives that up
//! only when an input says otherwise, so what a loop or a recursion keeps true stays a constant.

use std::collections::VecDeque;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use loopwright_analysis::components;
use rustc_hash::FxHashMap;

use super::flags::{Flag, Flags, Term};
use super::formulas::{Formula, Formulas, Node};
use crate::frees::channels::{ChannelId, Channels};

pub fn solve(channels: &Channels, formulas: &Formulas) -> (Flags, PrimaryMap<Formula, Flag>) {
    let nodes = &formulas.nodes;
    let mut solver = Solver { channels, nodes, flags: Flags::new(), values: SecondaryMap::new() };
    for component in components(nodes.keys(), |formula| nodes[formula].operands()) {
        if component.is_cycle {
            solver.cycle(&component.members);
        } else {
            solver.values[component.members[0]] = solver.evaluate(component.members[0]);
        }
    }
    let solution = nodes.keys().map(|formula| solver.values[formula].expect("every formula was solved")).collect();
    (solver.flags, solution)
}

struct Solver<'a> {
    channels: &'a Channels,
    nodes: &'a PrimaryMap<Formula, Node>,
    flags: Flags,
    /// `None` while nothing is known.
    values: SecondaryMap<Formula, Option<Flag>>,
}

impl Solver<'_> {
    fn evaluate(&mut self, formula: Formula) -> Option<Flag> {
        Some(match self.nodes[formula] {
            Node::Constant(value) => {
                if value {
                    Flag::TRUE
                } else {
                    Flag::FALSE
                }
            }
            Node::Condition(value) => self.flags.intern(Term::Condition(value)),
            Node::SameAddress(first, second) => self.flags.intern(Term::SameAddress(first, second)),
            Node::Defined([other]) => self.values[other]?,
            Node::Select(operands) => match operands.map(|operand| self.values[operand]) {
                [Some(Flag::TRUE), chosen, _] | [Some(Flag::FALSE), _, chosen] => chosen?,
                [condition, then, otherwise] => self.flags.select(condition?, then?, otherwise?),
            },
            Node::Column(channel, ref inputs) => {
                let inputs: Vec<Flag> = inputs.iter().map(|&input| self.values[input]).collect::<Option<_>>()?;
                self.uniform(channel, &inputs).unwrap_or_else(|| self.flags.column(channel, inputs))
            }
            Node::Received([column], target) => self.flags.received(self.values[column]?, target),
        })
    }

    /// The one flag that all of `inputs` are, if the targets of `channel` can use it in place of a column.
    fn uniform(&self, channel: ChannelId, inputs: &[Flag]) -> Option<Flag> {
        let first = inputs.first().copied().unwrap_or(Flag::FALSE);
        let is_in_scope = first.as_constant().is_some() || self.channels[channel].is_transparent;
        (is_in_scope && inputs.iter().all(|&input| input == first)).then_some(first)
    }

    fn cycle(&mut self, members: &[Formula]) {
        let mut users: FxHashMap<Formula, Vec<Formula>> = members.iter().map(|&member| (member, Vec::new())).collect();
        for &member in members {
            for operand in self.nodes[member].operands() {
                users.entry(*operand).and_modify(|users| users.push(member));
            }
        }
        let mut varying = Vec::new();
        let mut pending: VecDeque<Formula> = members.iter().copied().collect();
        let mut unreached = members.iter().copied().filter(|&member| matches!(self.nodes[member], Node::Column(..)));
        loop {
            let (formula, value) = if let Some(formula) = pending.pop_front() {
                let value = match self.nodes[formula] {
                    Node::Column(channel, _) => self.assume(formula, channel, &mut varying),
                    _ => self.evaluate(formula),
                };
                (formula, value)
            } else if let Some(column) = unreached.find(|&column| self.values[column].is_none()) {
                // No run gets here, as in a recursion without an end.
                (column, Some(Flag::FALSE))
            } else {
                break;
            };
            if value.is_some() && std::mem::replace(&mut self.values[formula], value) != value {
                pending.extend(&users[&formula]);
            }
        }
        for (column, channel) in varying {
            let solved = |&formula: &Formula| self.values[formula].expect("every cycle has a column");
            let inputs = self.nodes[column].operands().iter().map(solved).collect();
            self.flags.close_column(solved(&column), channel, inputs);
        }
    }

    /// The value of a column on a cycle. It changes at most twice: to one flag, and then to a column of its own.
    fn assume(&mut self, column: Formula, channel: ChannelId, varying: &mut Vec<(Formula, ChannelId)>) -> Option<Flag> {
        let assumed = self.values[column];
        if assumed.is_some_and(|flag| matches!(self.flags[flag.term], Term::Column(..))) {
            return assumed;
        }
        let inputs = self.nodes[column].operands().iter().filter_map(|&input| self.values[input]);
        let known: Vec<Flag> = assumed.into_iter().chain(inputs).collect();
        known.first()?;
        self.uniform(channel, &known).or_else(|| {
            varying.push((column, channel));
            Some(self.flags.open_column(channel))
        })
    }
}
