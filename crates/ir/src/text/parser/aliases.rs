//! `#name = attribute` and `!name = type`, and what their uses would cost if they were written out.

use rustc_hash::FxHashMap;

use super::locations::Located;
use super::{Named, ParseResult, Parser};
use crate::Attribute;
use crate::text::limits::max_alias_expansion;

#[derive(Default)]
pub(super) struct Aliases<'a> {
    /// By sigil and name. A type is held as [`Attribute::Type`].
    definitions: FxHashMap<&'a str, Alias>,
    /// The bytes that the uses so far stand for.
    pub expansion: usize,
    /// What has a location whose alias was not defined yet, and where that alias is used.
    pub deferred: Vec<(Located, usize)>,
}

struct Alias {
    value: Attribute,
    offset: usize,
    /// The length and depth of its text with the aliases in it written out.
    length: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn attribute_alias_definition(&mut self) -> ParseResult<()> {
        self.alias_definition(Self::attribute)
    }

    pub(super) fn type_alias_definition(&mut self) -> ParseResult<()> {
        self.alias_definition(|parser| parser.ty().map(Attribute::Type))
    }

    fn alias_definition(&mut self, value: fn(&mut Self) -> ParseResult<Attribute>) -> ParseResult<()> {
        let (offset, name) = (self.at, self.alias_name(self.at));
        if self.sigil_name(self.byte(0), "the name of an alias")?.contains('.') {
            return Err(self.error_at(offset, "the name of an alias cannot hold a `.`, which marks a dialect's names"));
        }
        if let Some(earlier) = self.aliases.definitions.get(name) {
            return Err(self.defined_twice(name, offset, earlier.offset));
        }
        self.expect("=")?;
        let (start, expansion) = (self.at, self.aliases.expansion);
        self.deepest = 0;
        let value = value(self)?;
        let length = self.token_end - start + self.aliases.expansion - expansion;
        self.note(|mentions| {
            mentions.add(offset..offset + name.len(), Named::Alias(offset), true, Some(value.clone()))
        });
        self.aliases.definitions.insert(name, Alias { value, offset, length, depth: self.deepest.saturating_sub(1) });
        Ok(())
    }

    /// The `#name` or `!name` that starts at `offset`.
    pub(super) fn alias_name(&self, offset: usize) -> &'a str {
        &self.source[offset..=offset + self.name_after_sigil(offset).len()]
    }

    /// Whether the `#` or `!` at `offset` starts an alias, and not a dialect's attribute or type.
    pub(super) fn is_alias(&self, offset: usize) -> bool {
        let name = self.alias_name(offset);
        !name.contains('.') && self.byte_at(offset + name.len()) != b'<'
    }

    /// What the alias at `offset` stands for, if it is defined.
    pub(super) fn expand_alias(&mut self, offset: usize) -> ParseResult<Option<Attribute>> {
        let Some(alias) = self.aliases.definitions.get(self.alias_name(offset)) else { return Ok(None) };
        let (value, depth) = (alias.value.clone(), alias.depth);
        self.aliases.expansion += alias.length;
        let (span, named) = (offset..offset + self.alias_name(offset).len(), Named::Alias(alias.offset));
        self.note(|mentions| mentions.add(span, named, false, Some(value.clone())));
        let limit = max_alias_expansion(self.source.len());
        if self.aliases.expansion > limit {
            return Err(self.error_at(
                offset,
                format!("the aliases of this file stand for more than {} MiB of text", limit >> 20),
            ));
        }
        self.reach(depth, offset).map(|()| Some(value))
    }

    /// `#name` or `!name`
    pub(super) fn alias(&mut self) -> ParseResult<Attribute> {
        let name = self.alias_name(self.at);
        let value = self.expand_alias(self.at)?;
        let value = value.ok_or_else(|| self.error(format!("the alias `{name}` is not defined above this use")))?;
        self.advance(name.len());
        Ok(value)
    }
}
