//! Operations, in custom and generic form, and their regions and blocks.

use smallvec::SmallVec;

use super::locations::Located;
use super::{Argument, Operand, ParseError, ParseResult, Parser};
use crate::definition::{Arity, OPERAND_SEGMENT_SIZES, Syntax};
use crate::text::format::Format;
use crate::{Attribute, Block, Name, Op, OpDef, OpName, OpState, Position, Region, Traits};

/// Each name in front of the `=`, with the number of results that it stands for.
type ResultNames = SmallVec<[(Operand, u32); 1]>;

impl Parser<'_> {
    /// `(results =)? (custom-form | generic-form) loc(...)?`
    pub(super) fn operation(&mut self, block: Block) -> ParseResult<()> {
        self.statement_start = self.at;
        let (start, names) = (self.at, self.result_names()?);
        let position = self.position_at(self.at);
        let state = if self.peek("\"") { self.generic_form()? } else { self.custom_form(position)? };
        let op = self.module.create_op(state, position.into());
        self.module.insert_op(op, block, None);
        if let Some(location) = self.trailing_location()? {
            self.locate(Located::Op(op), location);
        }
        if let Some(mentions) = &mut self.mentions {
            mentions.end_operation(&self.module, op, start..self.token_end);
        }
        self.bind_results(op, &names)
    }

    /// `%a, %b:2 =`
    fn result_names(&mut self) -> ParseResult<ResultNames> {
        let mut names = ResultNames::new();
        if !self.peek("%") {
            return Ok(names);
        }
        loop {
            let name = self.operand()?;
            let count = if self.eat(":") { self.unsigned()? } else { 1 };
            if count == 0 {
                return Err(self.error_at(name.offset, "a name must stand for at least one result"));
            }
            names.push((name, count));
            if !self.eat(",") {
                return self.expect("=").map(|()| names);
            }
        }
    }

    fn bind_results(&mut self, op: Op, names: &ResultNames) -> ParseResult<()> {
        let named: usize = names.iter().map(|&(_, count)| count as usize).sum();
        let results = self.module.results(op).len();
        if named != 0 && named != results {
            let message = format!("`{}` has {results} results here, but {named} are named", self.module.name(op));
            return Err(self.error_at(names[0].0.offset, message));
        }
        let mut next = 0;
        for &(name, count) in names {
            self.define(name, self.module.results(op)[next], count)?;
            next += count as usize;
        }
        Ok(())
    }

    fn custom_form(&mut self, position: Position) -> ParseResult<OpState> {
        let def = self.custom_name()?;
        let mut state = OpState::new(def);
        let outer = (self.current.replace((def, position)), self.default_dialect);
        self.default_dialect = def.default_dialect.unwrap_or(self.default_dialect);
        match def.syntax {
            Syntax::Format(_) => Format::of(def).parse(self, &mut state)?,
            Syntax::Custom { parse, .. } => parse(self, &mut state)?,
            Syntax::Generic => unreachable!("the name was refused"),
        }
        (self.current, self.default_dialect) = outer;
        Ok(state)
    }

    fn custom_name(&mut self) -> ParseResult<&'static OpDef> {
        let name = self.peek_keyword().ok_or_else(|| self.expected("an operation"))?;
        let in_dialect = |dialect: &str| self.registry.get(&[dialect, ".", name].concat());
        let def = self.registry.get(name).or_else(|| in_dialect(self.default_dialect));
        let def = def.or_else(|| in_dialect(OpName::Known(self.registry.root()).dialect()));
        match def {
            None => Err(self.unknown_custom_form(name)),
            Some(OpDef { syntax: Syntax::Generic, name, .. }) => {
                Err(self.error(format!("`{name}` has only the generic form: write `\"{name}\"(...)`")))
            }
            Some(def) => {
                self.advance(name.len());
                Ok(def)
            }
        }
    }

    fn unknown_custom_form(&self, name: &str) -> ParseError {
        let error = self.error(format!("unknown operation `{name}`"));
        let dialect = name.split_once('.').map_or("", |(dialect, _)| dialect);
        if dialect.is_empty() || !self.registry.is_open(dialect) && self.registry.defines(dialect) {
            return error;
        }
        Box::new(error.with_help(
            "lower it with `mlir-opt` first; its generic form (`--mlir-print-op-generic`) only passes through `opt`",
        ))
    }

    /// `"name" (operands) [successors]? <properties>? (regions)? {attributes}? : function-type`
    fn generic_form(&mut self) -> ParseResult<OpState> {
        let mut state = OpState::new(self.generic_name()?);
        let operands = self.operands_in("(", ")")?;
        if self.peek("[") {
            state.successors = self.list("[", "]", Self::successor)?.into();
        }
        if self.eat("<") {
            self.properties(&mut state)?;
        }
        if self.peek("(") {
            let outer = self.default_dialect;
            self.default_dialect = state.name.def().and_then(|def| def.default_dialect).unwrap_or(outer);
            state.regions = self.list("(", ")", |parser| parser.region_as_written(&[]))?.into();
            self.default_dialect = outer;
        }
        self.attr_dict(&mut state)?;
        self.expect(":")?;
        let ty = self.function_type()?;
        self.add_typed_operands(&mut state, &operands, &ty.inputs)?;
        supply_segments(&mut state);
        Ok(state.results(&ty.results))
    }

    fn generic_name(&mut self) -> ParseResult<OpName> {
        let (offset, bytes) = (self.at, self.string()?);
        let name = std::str::from_utf8(&bytes).ok().filter(|name| !name.is_empty() && !name.contains('\0'));
        let name = name.ok_or_else(|| self.error_at(offset, "an operation's name must be text, and not empty"))?;
        if let Some(def) = self.registry.get(name) {
            return Ok(def.into());
        }
        let name = OpName::Unknown(Name::new(name));
        if self.allow_unregistered || self.registry.is_open(name.dialect()) {
            return Ok(name);
        }
        Err(self.unregistered(offset, &format!("operation `{name}`")))
    }

    pub(super) fn unregistered(&self, offset: usize, what: &str) -> ParseError {
        self.error_at(offset, format!("unknown {what}: pass --allow-unregistered-dialect to keep it as it is"))
    }

    /// `attribute >`
    fn properties(&mut self, state: &mut OpState) -> ParseResult<()> {
        let offset = self.at;
        if state.name.def().is_none() {
            state.properties = Some(self.attribute()?);
        } else if self.peek("{") {
            self.dictionary_into(&mut state.attributes)?;
        } else if let Attribute::Dictionary(entries) = self.attribute()? {
            state.attributes = (*entries).clone();
        } else {
            return Err(self.error_at(offset, format!("the properties of `{}` must be a dictionary", state.name)));
        }
        self.expect(">")
    }

    /// `{ operation* (label operation*)* }`
    pub(super) fn region_as_written(&mut self, arguments: &[Argument]) -> ParseResult<Region> {
        self.expect("{")?;
        let region = self.module.create_region();
        self.open_scope();
        let mut block = self.unlabelled_entry(region, arguments)?;
        self.nested(|parser| {
            while !parser.eat("}") {
                match block {
                    _ if parser.at == parser.source.len() => return Err(parser.expected("`}`")),
                    Some(block) if !parser.peek("^") => parser.operation(block)?,
                    _ => block = Some(parser.block_label(region)?),
                }
            }
            Ok(())
        })?;
        self.close_scope().map(|()| region)
    }

    fn unlabelled_entry(&mut self, region: Region, arguments: &[Argument]) -> ParseResult<Option<Block>> {
        if arguments.is_empty() && (self.peek("^") || self.peek("}")) {
            return Ok(None);
        }
        if self.peek("^") {
            return Err(
                self.error("the entry block takes no label, because its arguments are named in front of the region")
            );
        }
        let block = self.module.create_block(&[]);
        self.module.insert_block(block, region, None);
        arguments.iter().try_for_each(|argument| self.declare_argument(block, argument))?;
        Ok(Some(block))
    }

    /// `^name (arguments)? :`
    fn block_label(&mut self, region: Region) -> ParseResult<Block> {
        self.statement_start = self.at;
        let block = self.block_definition()?;
        self.module.insert_block(block, region, None);
        if self.peek("(") {
            self.list("(", ")", |parser| {
                let argument = Argument::new(parser.operand()?, parser.colon_type()?);
                let location = parser.argument_location(argument.name)?;
                parser.declare_argument(block, &Argument { location, ..argument })
            })?;
        }
        self.expect(":").map(|()| block)
    }

    fn declare_argument(&mut self, block: Block, argument: &Argument) -> ParseResult<()> {
        let value = self.module.add_argument(block, argument.ty);
        if let Some((position, location)) = &argument.location {
            self.locate(Located::Argument(value, *position), location.clone());
        }
        self.define(argument.name, value, 1)
    }

    /// Adds the block and the terminator that the custom form of the current operation may leave out.
    pub(super) fn complete_region(&mut self, region: Region) {
        let Some((def, position)) = self.current else { return };
        let module = &mut self.module;
        if module.entry_block(region).is_none()
            && (def.implicit_terminator.is_some() || def.traits.contains(Traits::SINGLE_BLOCK))
        {
            let block = module.create_block(&[]);
            module.insert_block(block, region, None);
        }
        if let Some(terminator) = def.implicit_terminator
            && let Some(block) = module.blocks(region).last()
            && !module.last_op(block).is_some_and(|last| module.has(last, Traits::TERMINATOR))
        {
            let mut state = OpState::new(terminator);
            let regions = terminator.regions.iter().filter(|(_, arity)| *arity == Arity::One);
            state.regions.extend(regions.map(|_| module.create_body(&[]).0));
            let op = module.create_op(state, position.into());
            module.insert_op(op, block, None);
        }
    }
}

/// MLIR also reads segment sizes under their former name, and takes them to be zero where they are missing.
fn supply_segments(state: &mut OpState) {
    let Some(def) = state.name.def().filter(|def| def.has_operand_segments()) else { return };
    if state.attributes.get(OPERAND_SEGMENT_SIZES).is_none() {
        match state.attributes.remove("operand_segment_sizes") {
            Some(sizes) => drop(state.attributes.set(OPERAND_SEGMENT_SIZES, sizes)),
            None => state.set_segments(def.operands.iter().map(|_| 0)),
        }
    }
}
