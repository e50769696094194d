//! A file's metadata: `{-# dialect_resources: { builtin: { key: "0x..." } } #-}`.

use std::sync::Arc;

use super::elements::hex_data;
use super::{ParseResult, Parser};
use crate::{Resource, ResourceValue};

impl Parser<'_> {
    /// `(section (, section)*)? #-}`
    pub(super) fn metadata(&mut self) -> ParseResult<()> {
        if !self.peek("#-}") {
            self.separated(Self::resource_section)?;
        }
        self.expect("#-}")
    }

    /// `kind: { owner: { key: value, ... }, ... }`
    fn resource_section(&mut self) -> ParseResult<()> {
        let is_external = self.eat("external_resources");
        if !is_external && !self.eat("dialect_resources") {
            return Err(self.expected("`dialect_resources` or `external_resources`"));
        }
        self.expect(":")?;
        let owners = self.list("{", "}", |parser| {
            let owner = parser.key()?;
            parser.expect(":")?;
            parser.list("{", "}", |parser| {
                let key = parser.key()?;
                parser.expect(":")?;
                Ok(Resource { is_external, owner: owner.clone(), key, value: parser.resource_value()? })
            })
        })?;
        self.module.resources.extend(owners.into_iter().flatten());
        Ok(())
    }

    /// A bare word or a string.
    pub(super) fn key(&mut self) -> ParseResult<Arc<str>> {
        Ok(self.word_or_string()?.into())
    }

    fn resource_value(&mut self) -> ParseResult<ResourceValue> {
        if let Some(value) = self.optional_bool() {
            return Ok(ResourceValue::Bool(value));
        }
        let (offset, text) = (self.at, self.string()?);
        if !text.starts_with(b"0x") {
            return Ok(ResourceValue::String(text.into()));
        }
        let blob = hex_data(&text).and_then(|bytes| {
            let (alignment, data) = bytes.split_first_chunk()?;
            let alignment = u32::from_le_bytes(*alignment);
            (alignment.count_ones() <= 1).then(|| ResourceValue::Blob { alignment, data: data.into() })
        });
        blob.ok_or_else(|| {
            self.error_at(offset, "expected hexadecimal bytes, of which the first four give an alignment")
        })
    }
}
