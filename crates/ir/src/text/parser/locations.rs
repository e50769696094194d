//! `loc(...)`, as an attribute and behind operations and arguments.

use std::sync::Arc;

use super::{ParseResult, Parser};
use crate::{Attribute, Location, LocationAttribute, Op, Position, Value};

#[derive(Clone, Debug)]
pub(super) enum TrailingLocation {
    Known(Arc<LocationAttribute>),
    /// The offset of an alias, which in this place alone may be defined further down.
    Deferred(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Located {
    Op(Op),
    Argument(Value, Position),
}

impl Parser<'_> {
    /// Passes a `loc(location)` that has nothing to belong to, such as that of a declaration's argument.
    pub fn skip_location(&mut self) -> ParseResult<()> {
        self.trailing_location().map(drop)
    }

    /// `loc(location)` or nothing.
    pub(super) fn trailing_location(&mut self) -> ParseResult<Option<TrailingLocation>> {
        if !self.eat("loc") {
            return Ok(None);
        }
        self.expect("(")?;
        let location = if self.peek("#") && self.is_alias(self.at) {
            let offset = self.at;
            self.sigil_name(b'#', "an alias")?;
            TrailingLocation::Deferred(offset)
        } else {
            TrailingLocation::Known(self.location()?)
        };
        self.expect(")").map(|()| Some(location))
    }

    pub(super) fn locate(&mut self, target: Located, location: TrailingLocation) {
        match (target, location) {
            (_, TrailingLocation::Deferred(offset)) => self.aliases.deferred.push((target, offset)),
            (Located::Op(op), TrailingLocation::Known(written)) => {
                self.module.set_location(op, Location { position: self.module.position(op), written: Some(written) });
            }
            (Located::Argument(value, position), TrailingLocation::Known(written)) => {
                self.module.set_argument_location(value, Location { position: Some(position), written: Some(written) });
            }
        }
    }

    pub(super) fn resolve_deferred_locations(&mut self) -> ParseResult<()> {
        for (target, offset) in std::mem::take(&mut self.aliases.deferred) {
            let name = self.alias_name(offset);
            match self.expand_alias(offset)? {
                Some(Attribute::Location(location)) => self.locate(target, TrailingLocation::Known(location)),
                Some(_) => return Err(self.error_at(offset, format!("`{name}` is not a location"))),
                None => return Err(self.error_at(offset, format!("the alias `{name}` is never defined"))),
            }
        }
        Ok(())
    }

    /// What stands inside `loc(...)`.
    pub(super) fn location(&mut self) -> ParseResult<Arc<LocationAttribute>> {
        if self.peek("#") {
            let offset = self.at;
            let Attribute::Location(location) = self.attribute()? else {
                return Err(self.error_at(offset, "this is not a location"));
            };
            return Ok(location);
        }
        self.nested(Self::written_location).map(Arc::new)
    }

    /// `unknown | callsite(location at location) | fused <attribute>? [locations] | "name" (location)? | "file":...`
    fn written_location(&mut self) -> ParseResult<LocationAttribute> {
        if self.eat("unknown") {
            return Ok(LocationAttribute::Unknown);
        }
        if self.eat("callsite") {
            self.expect("(")?;
            let callee = self.location()?;
            self.expect("at")?;
            let caller = self.location()?;
            return self.expect(")").map(|()| LocationAttribute::CallSite { callee, caller });
        }
        if self.eat("fused") {
            let metadata = self.eat("<").then(|| self.attribute()).transpose()?;
            if metadata.is_some() {
                self.expect(">")?;
            }
            return Ok(LocationAttribute::Fused { metadata, parts: self.list("[", "]", Self::location)? });
        }
        if !self.peek("\"") {
            return Err(self.expected("a location"));
        }
        let name = self.string()?.into();
        if self.eat(":") {
            return self.file_location(name);
        }
        let child = self.eat("(").then(|| self.location()).transpose()?;
        if child.is_some() {
            self.expect(")")?;
        }
        Ok(LocationAttribute::Named { name, child })
    }

    /// `line (: column (to line? : column)?)?`
    fn file_location(&mut self, file: Arc<[u8]>) -> ParseResult<LocationAttribute> {
        let line = self.unsigned()?;
        let column = self.eat(":").then(|| self.unsigned()).transpose()?;
        let mut end = None;
        if column.is_some() && self.eat("to") {
            let end_line = if self.peek(":") { line } else { self.unsigned()? };
            self.expect(":")?;
            end = Some((end_line, self.unsigned()?));
        }
        Ok(LocationAttribute::File { file, line, column, end })
    }
}
