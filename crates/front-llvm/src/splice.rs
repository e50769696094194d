//! Puts the calls of kernels in front of their regions.
//!
//! ```text
//! before → header … latch → after    =>    before → kernel ran? → no  → header … latch → end → after
//!                                                               → yes → load results  ↗
//! ```
//!
//! New values and blocks have names, so the numbers of all others stay.

use std::fmt::Write;
use std::ops::Range;

use crate::function::Function;
use crate::lex::{Token, lex};
use crate::regions::Beyond;
use crate::unit::Unit;

/// How a region's function is called from the text.
pub struct Call {
    pub(crate) function: usize,
    /// The place of its first block in the function's order.
    pub(crate) rank: usize,
    /// Blocks go by name, since each splice makes a new function.
    pub(crate) header: String,
    pub(crate) blocks: Vec<String>,
    /// Its last block, and the way out among that block's targets, which another splice may have changed.
    pub(crate) exit: (String, usize),
    pub(crate) arguments: Vec<Argument>,
}

pub(crate) enum Argument {
    /// A type and a value.
    Value(String, String),
    /// The first value of the header's phi at this position, with its type.
    Initial(String, usize),
    /// The address at which the kernel leaves the value of this type and name.
    Result(String, String),
}

/// The names of internal functions, which take the call's arguments and return an `i8`.
pub struct Replacement<'a> {
    pub call: &'a Call,
    /// Returns 0 if the kernel is not worth calling.
    pub test: Option<&'a str>,
    /// Returns 0 if it did nothing.
    pub kernel: &'a str,
}

type Edits = Vec<(Range<usize>, String)>;

impl Unit<'_> {
    pub fn splice(&self, replacements: &[Replacement]) -> String {
        // Later regions go first, so that their calls are among the uses of what earlier ones compute.
        let mut order: Vec<_> = replacements.iter().zip(0..).collect();
        order.sort_by_key(|(each, _)| (each.call.function, std::cmp::Reverse(each.call.rank)));
        let edits = order.chunk_by(|a, b| a.0.call.function == b.0.call.function).map(|group| {
            let function = &self.functions[group[0].0.call.function];
            let (start, original) = (function.tokens[0].span().start, function.spell(&function.tokens));
            let text = group.iter().fold(original.to_owned(), |text, (replacement, number)| {
                let parsed = lex(&text).and_then(|tokens| Function::parse(&text, &tokens));
                let function = parsed.expect("a splice keeps a function well formed");
                let name = format!("{}{number}", self.free_prefix);
                edited(&text, Splicer::run(&function, replacement, &name, self.has_typed_pointers))
            });
            (start..start + original.len(), text)
        });
        edited(self.text, edits.collect())
    }
}

fn edited(text: &str, mut edits: Edits) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for (range, new) in edits {
        result.extend([&text[done..range.start], &new]);
        done = range.end;
    }
    result + &text[done..]
}

fn span(tokens: &[Token]) -> Range<usize> {
    tokens[0].span().start..tokens[tokens.len() - 1].span().end
}

struct Splicer<'a, 't> {
    function: &'a Function<'t>,
    call: &'a Call,
    /// Begins every new name.
    name: &'a str,
    has_typed_pointers: bool,
    edits: Edits,
    /// The new blocks.
    text: String,
}

impl<'a, 't> Splicer<'a, 't> {
    fn run(
        function: &'a Function<'t>,
        replacement: &Replacement<'a>,
        name: &'a str,
        has_typed_pointers: bool,
    ) -> Edits {
        let text = format!("\n{name}:\n");
        let mut splicer = Self { function, call: replacement.call, name, has_typed_pointers, edits: Vec::new(), text };
        splicer.divert_entries();
        let arguments = splicer.arguments();
        for (callee, next) in
            replacement.test.map(|test| (test, "try")).into_iter().chain([(replacement.kernel, "done")])
        {
            let flag = format!("%{name}.{next}");
            _ = writeln!(
                splicer.text,
                "  {flag}.byte = call i8 @{callee}({arguments})\n  {flag}.bit = icmp ne i8 {flag}.byte, 0"
            );
            _ = writeln!(splicer.text, "  br i1 {flag}.bit, label {flag}, label %{name}.original\n\n{name}.{next}:");
        }
        splicer.join();
        _ = writeln!(splicer.text, "\n{name}.original:\n  br label %{}", replacement.call.header);
        let end = function.tokens[function.tokens.len() - 1].span().start;
        splicer.edits.push((end..end, splicer.text));
        splicer.edits
    }

    fn retarget(&mut self, block: usize, old: &str, new: &str) {
        let labels = self.function.targets(block).filter(|label| label.name() == old);
        self.edits.extend(labels.map(|label| (label.span(), format!("%{new}"))));
    }

    /// Leads the edges into the region to the new block, which takes over their entries in the header's phis.
    fn divert_entries(&mut self) {
        let (function, name, header) = (self.function, self.name, self.function.labels[&self.call.header]);
        let is_outside = |block: usize| !self.call.blocks.contains(&function.blocks[block].name);
        let mut entries = function.flow.predecessors[header].clone();
        entries.dedup();
        entries
            .into_iter()
            .filter(|&from| is_outside(from))
            .for_each(|from| self.retarget(from, &self.call.header, name));
        for (position, phi) in function.phis(header).enumerate() {
            let (ty, entries) = function.incoming(phi).expect("it was lowered");
            let list = |wanted: bool| {
                let own = entries.iter().filter(|entry| is_outside(entry.block) == wanted);
                own.map(|entry| function.spell(entry.whole)).collect::<Vec<_>>().join(", ")
            };
            _ = writeln!(self.text, "  %{name}.first{position} = phi {} {}", function.spell(ty), list(true));
            let whole = span(entries[0].whole).start..span(entries[entries.len() - 1].whole).end;
            self.edits.push((whole, format!("[ %{name}.first{position}, %{name}.original ], {}", list(false))));
        }
    }

    fn arguments(&mut self) -> String {
        let (name, mut passed) = (self.name, Vec::new());
        for (position, argument) in self.call.arguments.iter().enumerate() {
            let (mut ty, mut value) = match argument {
                Argument::Value(ty, value) => (ty.clone(), value.clone()),
                Argument::Initial(ty, phi) => (ty.clone(), format!("%{name}.first{phi}")),
                Argument::Result(ty, _) => {
                    let (slot, start) =
                        (format!("%{name}.slot{position}"), self.function.instructions[0].offset as usize);
                    self.edits.push((start..start, format!("{slot} = alloca {ty}\n  ")));
                    _ = writeln!(self.text, "  store {ty} zeroinitializer, {} {slot}", self.pointer_to(ty));
                    (self.pointer_to(ty), slot)
                }
            };
            let width = ty.strip_prefix('i').and_then(|width| width.parse::<u32>().ok());
            let container = width.map(|width| format!("i{}", width.next_power_of_two().max(8)));
            // The guard branches on values that the loops might not have used, and that may thus be poison.
            let steps = [
                (!self.has_typed_pointers && matches!(argument, Argument::Value(..) | Argument::Initial(..)))
                    .then_some(("freeze", None)),
                ty.ends_with('*').then(|| ("bitcast", Some("i8*".to_owned()))),
                container.filter(|container| *container != ty).map(|container| ("zext", Some(container))),
            ];
            for (opcode, to) in steps.into_iter().flatten() {
                let (result, suffix) = (format!("%{name}.{opcode}{position}"), to.iter().map(|to| format!(" to {to}")));
                _ = writeln!(self.text, "  {result} = {opcode} {ty} {value}{}", suffix.collect::<String>());
                (ty, value) = (to.unwrap_or(ty), result);
            }
            passed.push(format!("{ty} {value}"));
        }
        passed.join(", ")
    }

    fn pointer_to(&self, ty: &str) -> String {
        if self.has_typed_pointers { format!("{ty}*") } else { "ptr".into() }
    }

    /// Ends the kernel's path and the original's in one block, whose phis stand for the region's values from there on.
    fn join(&mut self) {
        let (function, name, (last, way_out)) = (self.function, self.name, &self.call.exit);
        let exit = (function.labels[last], function.flow.successors[function.labels[last]][*way_out]);
        let (after, end) = (&function.blocks[exit.1].name, format!("{name}.end"));
        self.retarget(exit.0, after, &end);
        for (_, entries) in function.phis(exit.1).filter_map(|phi| function.incoming(phi)) {
            let own = entries.iter().filter(|entry| entry.block == exit.0);
            self.edits.extend(own.map(|entry| (entry.label.span(), format!("%{end}"))));
        }
        let blocks = self.call.blocks.iter().map(|block| function.labels[block]).collect();
        let (beyond, uses) =
            (Beyond::new(function, &blocks, function.labels[&self.call.header], exit), function.uses());
        let mut phis = String::new();
        for (position, argument) in self.call.arguments.iter().enumerate() {
            let Argument::Result(ty, value) = argument else { continue };
            let (loaded, merged) = (format!("%{name}.result{position}"), format!("%{name}.last{position}"));
            _ = writeln!(self.text, "  {loaded} = load {ty}, {} %{name}.slot{position}", self.pointer_to(ty));
            _ = writeln!(phis, "  {merged} = phi {ty} [ %{value}, %{last} ], [ {loaded}, %{name}.done ]");
            let later = uses.get(&value[..]).into_iter().flatten().filter(|each| beyond.holds(function, each));
            self.edits.extend(later.map(|each| (each.token.span(), merged.clone())));
        }
        _ = writeln!(self.text, "  br label %{end}\n\n{end}:\n{phis}  br label %{after}");
    }
}
