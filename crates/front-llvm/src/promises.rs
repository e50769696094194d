//! Takes from functions the attributes that stop holding once they may call a kernel.
//!
//! A kernel starts threads, allocates and frees scratch, and reads the run time's state. LLVM infers a caller's
//! attributes from those of its callees, so the callers lose them too, and so do the calls. A call counts if it names
//! the function or an alias of it anywhere, as in a cast or an argument.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::lex::{Cursor, Kind, Token};
use crate::splice::{Edits, span};
use crate::unit::Unit;

/// The last six are how `memory(...)` was written before LLVM 16.
const BROKEN: &str = "memory nofree nosync speculatable argmemonly inaccessiblememonly inaccessiblemem_or_argmemonly \
    readnone readonly writeonly";

impl<'t> Unit<'t> {
    /// The edits for the functions with these numbers. Groups are shared, so new ones go at the end of the text.
    pub(crate) fn withdraw_promises(&self, edited: impl Iterator<Item = usize>) -> Edits {
        let affected = self.with_callers(edited.map(|number| self.functions[number].name).collect());
        let mut lists = Vec::new();
        for function in self.functions.iter().filter(|function| affected.contains(function.name)) {
            lists.push(&function.tokens[function.attributes.clone()]);
            let calls = function
                .instructions
                .iter()
                .filter(|each| function.named_by_call(each).any(|name| affected.contains(name)));
            lists.extend(calls.map(|call| function.cursor(call).0));
        }
        let (mut edits, mut copies) = (Edits::new(), BTreeMap::new());
        let numbers = self.attribute_groups.keys().filter_map(|name| name.get(1..)?.parse::<u32>().ok());
        let first_free = numbers.max().map_or(0, |highest| highest as usize + 1);
        for attribute in lists.into_iter().flat_map(attributes) {
            let group = self.attribute_groups.get(attribute[0].text);
            let members = group.and_then(|group| Cursor(group.get(2..)?).inside("{")).map_or(&[][..], |list| list.0);
            if is_broken(attribute) || attributes(members).any(is_broken) {
                let kept: Vec<_> =
                    attributes(members).filter(|each| !is_broken(each)).map(|each| &self.text[span(each)]).collect();
                let next = format!("#{}", first_free + copies.len());
                // LLVM refuses an empty group.
                let name = (!kept.is_empty()).then(|| copies.entry(kept.join(" ")).or_insert(next).clone());
                edits.push((span(attribute), name.unwrap_or_default()));
            }
        }
        let end = self.text.len();
        edits
            .extend(copies.into_iter().map(|(kept, name)| (end..end, format!("\nattributes {name} = {{ {kept} }}\n"))));
        edits
    }

    fn with_callers(&self, mut pending: Vec<&'t str>) -> FxHashSet<&'t str> {
        let (mut callers, mut found) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        for function in &self.functions {
            for callee in function.instructions.iter().flat_map(|each| function.named_by_call(each)) {
                callers.entry(callee).or_default().push(function.name);
            }
        }
        self.aliases.iter().for_each(|&(alias, target)| callers.entry(target).or_default().push(alias));
        while let Some(name) = pending.pop() {
            found.insert(name);
            pending.extend(callers.remove(name).into_iter().flatten());
        }
        found
    }
}

/// The words outside brackets, each with its `(arguments)` or `=value`.
fn attributes<'a, 't>(tokens: &'a [Token<'t>]) -> impl Iterator<Item = &'a [Token<'t>]> {
    let mut cursor = Cursor(tokens);
    std::iter::from_fn(move || {
        let (start, first) = (cursor.0, cursor.group()?[0]);
        if first.kind == Kind::Word && cursor.peek() == "(" || cursor.eat("=").is_some() {
            cursor.group();
        }
        Some(&start[..start.len() - cursor.0.len()])
    })
}

fn is_broken(attribute: &[Token]) -> bool {
    BROKEN.split_whitespace().any(|word| word == attribute[0].text)
}
