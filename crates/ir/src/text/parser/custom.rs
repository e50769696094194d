//! What the custom form of an operation is read with, besides tokens (`tokens.rs`), types and attributes.

use std::sync::Arc;

use super::locations::TrailingLocation;
use super::{ParseError, ParseResult, Parser};
use crate::definition::{EnumDef, EnumStorage};
use crate::text::DYNAMIC;
use crate::{Attribute, Attributes, FunctionType, Module, OpState, Position, Region, Type};

/// `%name` or `%name#1`, whose type is not known yet.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// Where it starts, for [`Parser::error_at`].
    pub offset: usize,
    pub(super) end: usize,
    pub(super) number: u32,
}

/// An argument of a region's entry block that is named in front of the region.
#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Operand,
    pub ty: Type,
    /// The dictionary behind a function's argument. The region ignores it.
    pub attributes: Attributes,
    pub(super) location: Option<(Position, TrailingLocation)>,
}

impl Argument {
    pub fn new(name: Operand, ty: Type) -> Self {
        Self { name, ty, attributes: Attributes::default(), location: None }
    }
}

impl Parser<'_> {
    /// The module that is being filled.
    pub fn module(&mut self) -> &mut Module {
        &mut self.module
    }

    /// `item (, item)*`
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> ParseResult<T>) -> ParseResult<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// `open (item (, item)*)? close`
    pub fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        item: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        self.expect(open)?;
        let items = if self.peek(close) { Vec::new() } else { self.separated(item)? };
        if self.eat(close) { Ok(items) } else { Err(self.expected(&format!("`,` or `{close}`"))) }
    }

    /// `%name (#number)?`
    pub fn operand(&mut self) -> ParseResult<Operand> {
        let offset = self.offset();
        let name = self.sigil_name(b'%', "a value such as `%name`")?;
        let is_numbered = self.byte(0) == b'#' && self.byte(1).is_ascii_digit();
        let number = if is_numbered && self.eat("#") { self.unsigned()? } else { 0 };
        Ok(Operand { offset, end: offset + 1 + name.len(), number })
    }

    pub fn optional_operand(&mut self) -> ParseResult<Option<Operand>> {
        self.peek("%").then(|| self.operand()).transpose()
    }

    /// Any number of operands, with commas between them.
    pub fn operands(&mut self) -> ParseResult<Vec<Operand>> {
        if self.peek("%") { self.separated(Self::operand) } else { Ok(Vec::new()) }
    }

    /// `open operands close`
    pub fn operands_in(&mut self, open: &str, close: &str) -> ParseResult<Vec<Operand>> {
        self.list(open, close, Self::operand)
    }

    /// Appends operands that all have the type `ty` to `state`.
    pub fn add_operands(&mut self, state: &mut OpState, operands: &[Operand], ty: Type) -> ParseResult<()> {
        for &operand in operands {
            state.operands.push(self.resolve(operand, ty)?);
        }
        Ok(())
    }

    /// Appends operands that each have their own type to `state`.
    pub fn add_typed_operands(&mut self, state: &mut OpState, operands: &[Operand], types: &[Type]) -> ParseResult<()> {
        if operands.len() != types.len() {
            let offset = operands.first().map_or(self.offset(), |first| first.offset);
            let (operands, types) = (operands.len(), types.len());
            return Err(
                self.error_at(offset, format!("each operand needs one type, but there are {operands} and {types}"))
            );
        }
        operands.iter().zip(types).try_for_each(|(&operand, &ty)| self.add_operands(state, &[operand], ty))
    }

    /// `(%a, %b : type, type)` if a `(` is next: what a branch passes to its successor. Returns how many it appended.
    pub fn successor_operands(&mut self, state: &mut OpState) -> ParseResult<usize> {
        if !self.eat("(") || self.eat(")") {
            return Ok(0);
        }
        let operands = self.operands()?;
        self.expect(":")?;
        let types = self.types()?;
        self.expect(")")?;
        self.add_typed_operands(state, &operands, &types)?;
        Ok(operands.len())
    }

    /// `open 1, %n, 3 close`: the integers, with [`DYNAMIC`] in the place of each operand, and the operands.
    pub fn mixed_list(&mut self, open: &str, close: &str) -> ParseResult<(Vec<i64>, Vec<Operand>)> {
        let mut operands = Vec::new();
        let integers = self.list(open, close, |parser| {
            let Some(operand) = parser.optional_operand()? else { return parser.integer() };
            operands.push(operand);
            Ok(DYNAMIC)
        })?;
        Ok((integers, operands))
    }

    /// `type (, type)*`
    pub fn types(&mut self) -> ParseResult<Vec<Type>> {
        self.separated(Self::ty)
    }

    /// `: type`
    pub fn colon_type(&mut self) -> ParseResult<Type> {
        self.expect(":")?;
        self.ty()
    }

    /// `-> type`, `-> (types)` or nothing.
    pub fn optional_arrow_types(&mut self) -> ParseResult<Vec<Type>> {
        if self.eat("->") { self.result_types() } else { Ok(Vec::new()) }
    }

    /// `(types) -> results`
    pub fn function_type(&mut self) -> ParseResult<&'static FunctionType> {
        let offset = self.offset();
        self.ty()?.as_function().ok_or_else(|| self.error_at(offset, "expected a function type such as `(i32) -> i32`"))
    }

    /// Adds `{name = value, ...}` to the attributes of `state`, if a `{` is next.
    pub fn attr_dict(&mut self, state: &mut OpState) -> ParseResult<()> {
        if self.peek("{") { self.dictionary_into(&mut state.attributes) } else { Ok(()) }
    }

    /// `(attributes {...})?`
    pub fn attr_dict_with_keyword(&mut self, state: &mut OpState) -> ParseResult<()> {
        if self.eat("attributes") { self.dictionary_into(&mut state.attributes) } else { Ok(()) }
    }

    /// `{name = value, ...}`; empty unless a `{` is next.
    pub fn optional_dictionary(&mut self) -> ParseResult<Attributes> {
        let mut attributes = Attributes::default();
        if self.peek("{") {
            self.dictionary_into(&mut attributes)?;
        }
        Ok(attributes)
    }

    /// `keyword`, `keyword, keyword` for flags, or either in `<>`, as the storage of `cases` has it. The whole
    /// attribute may stand for the last.
    pub fn enumeration(&mut self, cases: &EnumDef) -> ParseResult<Attribute> {
        let is_bracketed = matches!(cases.storage, EnumStorage::Bracketed(_));
        if is_bracketed && self.peek("#") {
            let (offset, value) = (self.offset(), cases.decode(&self.attribute()?));
            return value.map(|value| cases.encode(value)).ok_or_else(|| self.unknown_case(cases, offset));
        }
        if is_bracketed {
            self.expect("<")?;
        }
        let mut value = self.enumeration_case(cases)?;
        while cases.is_flags && self.eat(",") {
            value |= self.enumeration_case(cases)?;
        }
        if is_bracketed {
            self.expect(">")?;
        }
        Ok(cases.encode(value))
    }

    fn enumeration_case(&mut self, cases: &EnumDef) -> ParseResult<u64> {
        let offset = self.offset();
        self.word_or_string()
            .ok()
            .and_then(|word| cases.value_of(&word))
            .ok_or_else(|| self.unknown_case(cases, offset))
    }

    fn unknown_case(&self, cases: &EnumDef, offset: usize) -> ParseError {
        let keywords: Vec<_> = cases.cases.iter().map(|&(keyword, _)| keyword).collect();
        self.error_at(offset, format!("expected one of {}", keywords.join(", ")))
    }

    /// `@name` or `@"name"`
    pub fn symbol_name(&mut self) -> ParseResult<Arc<[u8]>> {
        let start = self.at;
        let name: Arc<[u8]> = if self.byte(0) == b'@' && self.byte(1) == b'"' {
            self.advance(1);
            self.string()?.into()
        } else {
            self.sigil_name(b'@', "a symbol such as `@name`")?.as_bytes().into()
        };
        let span = start..self.token_end;
        self.note(|mentions| mentions.symbol(span, name.clone()));
        Ok(name)
    }

    /// `%name loc(...)?`: an argument whose type the text does not give here, such as an induction variable.
    pub fn argument(&mut self, ty: Type) -> ParseResult<Argument> {
        let name = self.operand()?;
        Ok(Argument { location: self.argument_location(name)?, ..Argument::new(name, ty) })
    }

    /// `%name: type {attributes}? loc(...)?`
    pub fn typed_argument(&mut self) -> ParseResult<Argument> {
        let (name, ty) = (self.operand()?, self.colon_type()?);
        Ok(Argument { name, ty, attributes: self.optional_dictionary()?, location: self.argument_location(name)? })
    }

    pub(super) fn argument_location(&mut self, name: Operand) -> ParseResult<Option<(Position, TrailingLocation)>> {
        Ok(self.trailing_location()?.map(|location| (self.position_at(name.offset), location)))
    }

    /// `(%argument = %operand, ...)`. The arguments are of type `index` until the caller sets their types.
    pub fn assignments(&mut self) -> ParseResult<(Vec<Argument>, Vec<Operand>)> {
        let pairs = self.list("(", ")", |parser| {
            let argument = parser.argument(Type::index())?;
            parser.expect("=")?;
            Ok((argument, parser.operand()?))
        })?;
        Ok(pairs.into_iter().unzip())
    }

    /// `{ blocks }`, whose entry block takes `arguments`; without them it may declare its own.
    ///
    /// The operation's implicit terminator is added if it is missing. Without one, `{}` has a block only if there are
    /// arguments or the operation has [`Traits::SINGLE_BLOCK`](crate::Traits::SINGLE_BLOCK).
    pub fn region(&mut self, arguments: &[Argument]) -> ParseResult<Region> {
        let region = self.region_as_written(arguments)?;
        self.complete_region(region);
        Ok(region)
    }

    /// The location of the operation that is being read, for the operations that its form implies.
    pub fn implied_location(&self) -> crate::Location {
        self.current.map(|(_, position)| position.into()).unwrap_or_default()
    }

    /// Like [`Self::region`] if a `{` is next, and else a region without blocks.
    pub fn optional_region(&mut self, arguments: &[Argument]) -> ParseResult<Region> {
        if self.peek("{") { self.region(arguments) } else { Ok(self.module.create_region()) }
    }
}
