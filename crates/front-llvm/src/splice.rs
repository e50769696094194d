//! Puts the calls of kernels in front of their regions.
//!
//! ```text
//! before → header … latch → after    =>    before → kernel ran? → no  → header … latch → end → after
//!                                                               → yes → load results  ↗
//! ```
//!
//! New values and blocks have names, so the numbers of all others stay. The end of one region may be the start of the
//! next, so a function gets all its ends first, and is read again before it gets the calls.

use std::fmt::Write;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::function::Function;
use crate::lex::{Token, lex};
use crate::regions::Beyond;
use crate::unit::Unit;

/// How a region's function is called from the text.
pub struct Call {
    pub(crate) function: usize,
    /// Blocks go by name, since the function is read again.
    pub(crate) header: String,
    pub(crate) blocks: Vec<String>,
    /// Its last block, and the one after that.
    pub(crate) exit: (String, String),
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

pub(crate) type Edits = Vec<(Range<usize>, String)>;

/// For each value that a call takes, and the header of that call's region: what stands for the value there.
type Passed = FxHashMap<String, FxHashMap<String, String>>;

impl Unit<'_> {
    pub fn splice(&self, replacements: &[Replacement]) -> String {
        let mut order: Vec<_> = replacements
            .iter()
            .enumerate()
            .map(|(number, each)| (each, format!("{}{number}", self.free_prefix)))
            .collect();
        order.sort_by_key(|(each, _)| each.call.function);
        let mut others = self.withdraw_promises(replacements.iter().map(|each| each.call.function));
        others.sort_by_key(|(range, _)| range.start);
        let (mut others, mut edits) = (others.into_iter().peekable(), Edits::new());
        for group in order.chunk_by(|a, b| a.0.call.function == b.0.call.function) {
            let whole = span(&self.functions[group[0].0.call.function].tokens);
            edits.extend(std::iter::from_fn(|| others.next_if(|(range, _)| range.start < whole.start)));
            let own = std::iter::from_fn(|| others.next_if(|(range, _)| range.start < whole.end));
            let own = own.map(|(range, new)| (range.start - whole.start..range.end - whole.start, new));
            let text = edited(&self.text[whole.clone()], own.collect());
            edits.push((whole, self.spliced(&text, group)));
        }
        edits.extend(others);
        edited(self.text, edits)
    }

    /// The text of a function with its replacements, each of which has the start of its new names.
    fn spliced(&self, text: &str, replacements: &[(&Replacement, String)]) -> String {
        let mut passed = Passed::default();
        for (replacement, _) in replacements {
            for argument in &replacement.call.arguments {
                if let Argument::Value(_, value) = argument {
                    passed.entry(value.clone()).or_default().insert(replacement.call.header.clone(), value.clone());
                }
            }
        }
        let text = self.edit_each(text, replacements, |splicer, _| splicer.join(&mut passed));
        self.edit_each(&text, replacements, |splicer, replacement| splicer.call(replacement, &passed))
    }

    fn edit_each(
        &self,
        text: &str,
        replacements: &[(&Replacement, String)],
        mut edit: impl FnMut(&mut Splicer, &Replacement),
    ) -> String {
        let parsed = lex(text).and_then(|tokens| Function::parse(text, &tokens));
        let (function, has_typed_pointers) =
            (&parsed.expect("a splice keeps a function well formed"), self.has_typed_pointers);
        let end = function.tokens[function.tokens.len() - 1].span().start;
        let edits = replacements.iter().flat_map(|(replacement, name)| {
            let mut splicer = Splicer {
                function,
                call: replacement.call,
                name,
                has_typed_pointers,
                edits: Vec::new(),
                text: String::new(),
            };
            edit(&mut splicer, replacement);
            splicer.edits.into_iter().chain([(end..end, splicer.text)])
        });
        edited(text, edits.collect())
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

pub(crate) fn span(tokens: &[Token]) -> Range<usize> {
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

impl Splicer<'_, '_> {
    /// Puts the call in front of the region, whose end is joined already.
    fn call(&mut self, replacement: &Replacement, passed: &Passed) {
        let name = self.name;
        _ = writeln!(self.text, "\n{name}:");
        self.divert_entries();
        let arguments = self.arguments(passed);
        for (callee, next) in
            replacement.test.map(|test| (test, "try")).into_iter().chain([(replacement.kernel, "done")])
        {
            let flag = format!("%{name}.{next}");
            _ = writeln!(
                self.text,
                "  {flag}.byte = call i8 @{callee}({arguments})\n  {flag}.bit = icmp ne i8 {flag}.byte, 0"
            );
            let onward = if next == "try" { format!("{name}.try:\n") } else { String::new() };
            _ = write!(self.text, "  br i1 {flag}.bit, label {flag}, label %{name}.original\n\n{onward}");
        }
        _ = writeln!(self.text, "{name}.original:\n  br label %{}", self.call.header);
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

    fn arguments(&mut self, renamed: &Passed) -> String {
        let (name, mut passed) = (self.name, Vec::new());
        for (position, argument) in self.call.arguments.iter().enumerate() {
            let (mut ty, mut value) = match argument {
                Argument::Value(ty, value) => (ty.clone(), renamed[value][&self.call.header].clone()),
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
    fn join(&mut self, passed: &mut Passed) {
        let (function, name, (last, after)) = (self.function, self.name, &self.call.exit);
        let (exit, end) = ((function.labels[last], function.labels[after]), format!("{name}.end"));
        _ = writeln!(self.text, "\n{name}.done:");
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
            let calls = passed.get_mut(&format!("%{value}")).into_iter().flatten();
            calls
                .filter(|(header, _)| beyond.holds_block(function.labels[*header]))
                .for_each(|(_, own)| own.clone_from(&merged));
        }
        _ = writeln!(self.text, "  br label %{end}\n\n{end}:\n{phis}  br label %{after}");
    }
}
