//! Puts the calls of kernels into the preprocessed text.
//!
//! ```text
//! { int __lw_test0; int __lw_copy0;
//!   if ((__lw_test0 = i, test(&__lw_test0, n)) && (__lw_copy0 = i, kernel(&__lw_copy0, n))) { i = __lw_copy0; }
//!   else { for (...) {...} } }
//! ```
//!
//! No line of the user's changes its number, so debug information stays as it was.

use std::collections::BTreeSet;

use crate::Unit;
use crate::lex::{Symbol, Token, Tokens};
use crate::locate::marked_position;
use crate::regions::pragmas::is_loop_hint;
use crate::syntax::{Decl, DeclKind, Function, Tag, TagKind};
use crate::types::TypeKind;

/// What the user's function must do to call a lowered region.
#[derive(Clone, Debug)]
pub struct CallSite {
    pub(crate) definition: usize,
    pub(crate) first: Token,
    pub(crate) last: Token,
    pub(crate) arguments: Vec<Argument>,
    /// The locals that are passed on though nothing may have set them yet.
    pub(crate) unset: BTreeSet<Decl>,
    /// The structs whose size the region relies on, and the members whose offsets it does.
    pub(crate) layouts: BTreeSet<(Tag, Option<Symbol>)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    /// An expression of C.
    pub text: String,
    pub ty: &'static str,
    /// Whether the kernel gets the address of a copy, which is then copied back.
    pub is_copied: bool,
}

/// The functions that stand for one region. Both take its arguments, and return whether they succeeded.
pub struct Replacement<'a> {
    pub call: &'a CallSite,
    /// Decides whether the kernel is worth calling.
    pub test: Option<&'a str>,
    pub kernel: &'a str,
}

impl Unit<'_> {
    /// The text with `prelude` at its top, which declares the callees. No replacement may lie inside another.
    pub fn splice(&self, prelude: &str, replacements: &[Replacement]) -> Vec<u8> {
        let top = self.tokens.span(Tokens::first()).start;
        let top = self.tokens.pragmas.first().map_or(top, |pragma| top.min(pragma.offset as usize));
        let mut insertions = vec![(top, [b"\n# 1 \"<loopwright>\"\n", prelude.as_bytes(), &self.marker(top)].concat())];

        // Clang takes the passing of an unset variable to be unreachable, even if the loops would not have read it.
        let unset: BTreeSet<_> = replacements.iter().flat_map(|replacement| &replacement.call.unset).collect();
        let end_of = |token| self.tokens.span(token).end;
        insertions.extend(
            unset.into_iter().map(|&variable| (end_of(self.tree.declarations[variable].last), b" = {0}".into())),
        );
        insertions.extend(replacements.iter().map(|replacement| (end_of(replacement.call.last), b" } }".into())));
        insertions.extend(replacements.iter().map(|replacement| self.opening(replacement)));
        insertions.sort_by_key(|&(offset, _)| offset);

        let (mut text, mut copied) = (Vec::with_capacity(self.tokens.text.len() + prelude.len()), 0);
        for (offset, inserted) in insertions {
            text.extend(&self.tokens.text[copied..offset]);
            text.extend(inserted);
            copied = offset;
        }
        text.extend(&self.tokens.text[copied..]);
        text
    }

    /// Starts a new line, and gives it the number that `offset` has.
    fn marker(&self, offset: usize) -> Vec<u8> {
        let (marker, line) = (self.tokens.marker_at(offset), marked_position(&self.tokens, offset).line);
        [format!("\n# {line} ").as_bytes(), marker.quoted_file, if marker.is_system { b" 3\n" } else { b"\n" }].concat()
    }

    /// What goes in front of the user's text, and where.
    fn opening(&self, replacement: &Replacement) -> (usize, Vec<u8>) {
        let call = replacement.call;
        let (guard, start) = (self.guard(replacement).into_bytes(), self.tokens.span(call.first).start);
        match self.tokens.pragmas_before(call.first, call.first).iter().find(|pragma| is_loop_hint(pragma)) {
            Some(hint) => {
                (hint.offset as usize, [self.marker(start), guard, self.marker(hint.offset as usize)].concat())
            }
            None => (start, guard),
        }
    }

    fn guard(&self, &Replacement { call, test, kernel }: &Replacement) -> String {
        let copies = || call.arguments.iter().enumerate().filter(|(_, argument)| argument.is_copied);
        let mut declarations = String::new();
        let mut conditions = self.layout_checks(call);
        // The test has copies of its own, so that it leaves nothing in memory once it is inlined.
        for (callee, prefix) in test.map(|test| (test, "__lw_test")).into_iter().chain([(kernel, "__lw_copy")]) {
            let mut steps = Vec::new();
            for (index, Argument { text, ty, .. }) in copies() {
                declarations += &format!("{ty} {prefix}{index}; ");
                steps.push(format!("{prefix}{index} = ({ty}){text}"));
            }
            let arguments = call.arguments.iter().enumerate().map(|(index, argument)| match argument.is_copied {
                true => format!("&{prefix}{index}"),
                false => format!("({}){}", argument.ty, argument.text),
            });
            steps.push(format!("{callee}({})", arguments.collect::<Vec<_>>().join(", ")));
            conditions.push(format!("({})", steps.join(", ")));
        }
        let results: String =
            copies().map(|(index, argument)| format!("{} = __lw_copy{index}; ", argument.text)).collect();
        format!("{{ {declarations}if ({}) {{ {results}}} else {{ ", conditions.join(" && "))
    }

    /// Constant conditions by which the host compiler confirms our layout. A mismatch costs only the optimisation.
    fn layout_checks(&self, call: &CallSite) -> Vec<String> {
        let check = |&(tag, member): &(Tag, Option<Symbol>)| {
            let (record, name) =
                (self.typing.types.record(tag)?, self.record_name(tag, &self.tree.functions[call.definition])?);
            Some(match member {
                Some(member) => {
                    format!("__builtin_offsetof({name}, {}) == {}", self.spell(member), record.by_name[&member].offset)
                }
                None => format!("sizeof({name}) == {}", record.size),
            })
        };
        call.layouts.iter().filter_map(check).collect()
    }

    /// A name that the complete struct has everywhere in `function`.
    fn record_name(&self, tag: Tag, function: &Function) -> Option<String> {
        let declaration = &self.tree.tags[tag];
        let (_, close) =
            declaration.braces.filter(|&(_, close)| declaration.is_at_file_scope && close < function.first)?;
        if let Some(name) = declaration.name {
            let is_hidden = self.tree.tags.values().any(|other| other.name == Some(name) && !other.is_at_file_scope);
            let keyword = if declaration.kind == TagKind::Union { "union" } else { "struct" };
            return (!is_hidden).then(|| format!("{keyword} {}", self.spell(name)));
        }
        let (_, alias) =
            self.tree.declarations.iter().take(function.locals.start as usize).find(|&(alias, data)| {
                let is_it = || *self.typing.types.kind(self.typing.declarations[alias]) == TypeKind::Record(tag);
                data.token > close && data.is_at_file_scope && matches!(data.kind, DeclKind::Typedef(_)) && is_it()
            })?;
        let name = alias.name?;
        let is_hidden =
            function.locals.clone().any(|local| self.tree.declarations[Decl::from_u32(local)].name == Some(name));
        (!is_hidden).then(|| self.spell(name))
    }

    /// For the host compiler to read.
    pub(crate) fn spell(&self, name: Symbol) -> String {
        String::from_utf8_lossy(self.tokens.word(name)).into_owned()
    }
}
