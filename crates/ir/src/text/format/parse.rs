//! Reads an operation by its format.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::inference::{Inference, Source};
use super::{Element, Format, Values};
use crate::definition::attributes::Spelling;
use crate::definition::types::Typed;
use crate::definition::{Arity, EnumDef, EnumStorage, ValueGroup, even_range};
use crate::{Attribute, Block, OpDef, OpState, Operand, ParseResult, Parser, Region, Type};

/// Items that arrive group by group in any order.
struct Grouped<T> {
    items: SmallVec<[T; 4]>,
    ranges: SmallVec<[Range<usize>; 4]>,
}

impl<T> Grouped<T> {
    fn new(groups: usize) -> Self {
        Self { items: SmallVec::new(), ranges: smallvec![0..0; groups] }
    }

    /// Starts `group`, unless it was the last to get an item.
    fn push(&mut self, group: usize, item: T) {
        let range = &mut self.ranges[group];
        if range.end != self.items.len() {
            range.start = self.items.len();
        }
        self.items.push(item);
        range.end = self.items.len();
    }

    fn get(&self, group: usize) -> &[T] {
        &self.items[self.ranges[group].clone()]
    }
}

/// The parts of an operation that have been read.
struct Reading<'s> {
    def: &'static OpDef,
    state: &'s mut OpState,
    operands: Grouped<Operand>,
    operand_types: Grouped<Type>,
    result_types: Grouped<Type>,
    /// What `type(operands)` gave, which is shared out once the operands are counted.
    all_operand_types: Option<Vec<Type>>,
    regions: Grouped<Region>,
    successors: Grouped<Block>,
}

impl Format {
    pub(in crate::text) fn parse(&self, parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        let (def, start) = (self.def, parser.offset());
        let mut reading = Reading {
            def,
            state,
            operands: Grouped::new(def.operands.len()),
            operand_types: Grouped::new(def.operands.len()),
            result_types: Grouped::new(def.results.len()),
            all_operand_types: None,
            regions: Grouped::new(def.regions.len()),
            successors: Grouped::new(def.successors.len()),
        };
        reading.elements(parser, &self.elements)?;
        reading.share_out_operand_types().map_err(|message| parser.error_at(start, message))?;
        for inference in &self.inferences {
            reading.infer(inference).map_err(|message| parser.error_at(start, message))?;
        }
        reading.finish(parser)
    }
}

impl Reading<'_> {
    fn elements(&mut self, parser: &mut Parser, elements: &[Element]) -> ParseResult<()> {
        elements.iter().try_for_each(|element| self.element(parser, element))
    }

    fn element(&mut self, parser: &mut Parser, element: &Element) -> ParseResult<()> {
        let def = self.def;
        match *element {
            Element::Literal(token) => parser.expect(token),
            Element::Space | Element::NoSpace | Element::Newline => Ok(()),
            Element::Operands(group) => repeat(
                parser,
                def.operands[group].arity,
                |parser| parser.peek("%"),
                |parser| parser.operand().map(|operand| self.operands.push(group, operand)),
            ),
            Element::Regions(group) => repeat(
                parser,
                def.regions[group].1,
                |parser| parser.peek("{"),
                |parser| parser.region(&[]).map(|region| self.regions.push(group, region)),
            ),
            Element::Successors(group) => repeat(
                parser,
                def.successors[group].1,
                |parser| parser.peek("^"),
                |parser| parser.successor().map(|block| self.successors.push(group, block)),
            ),
            Element::Attribute(index) => self.attribute(parser, index),
            Element::Types(values) => self.types(parser, values),
            Element::FunctionalType(inputs, results) => {
                let ty = parser.function_type()?;
                self.set_types(parser, inputs, &ty.inputs)?;
                self.set_types(parser, results, &ty.results)
            }
            Element::AttrDict { with_keyword: false } => parser.attr_dict(self.state),
            Element::AttrDict { with_keyword: true } => parser.attr_dict_with_keyword(self.state),
            Element::Optional { ref present, ref absent, .. } => {
                let is_present = present.iter().find_map(|first| self.is_next(parser, first)).unwrap_or(false);
                self.elements(parser, if is_present { present } else { absent })
            }
        }
    }

    /// `None` for an element that has no text.
    fn is_next(&self, parser: &Parser, element: &Element) -> Option<bool> {
        Some(match *element {
            Element::Space | Element::NoSpace | Element::Newline => return None,
            Element::Literal(token) => parser.peek(token),
            Element::Operands(_) => parser.peek("%"),
            Element::Successors(_) => parser.peek("^"),
            Element::Regions(_) | Element::AttrDict { with_keyword: false } => parser.peek("{"),
            Element::AttrDict { with_keyword: true } => parser.peek("attributes"),
            Element::Types(_) | Element::FunctionalType(..) => parser.peek_type(),
            Element::Optional { ref present, .. } => present.iter().find_map(|first| self.is_next(parser, first))?,
            Element::Attribute(index) => match self.def.attributes[index].spelling {
                Spelling::Presence => return None,
                Spelling::Full => parser.peek_attribute(),
                Spelling::Number(_) => parser.peek_integer(),
                Spelling::List(_) => parser.peek("["),
                Spelling::Text => parser.peek("\""),
                Spelling::SymbolName => parser.peek("@"),
                Spelling::Enum(EnumDef { storage: EnumStorage::Bracketed(_), .. }) => parser.peek("<"),
                Spelling::Enum(cases) => parser.peek_keyword().is_some_and(|word| cases.value_of(word).is_some()),
            },
        })
    }

    fn attribute(&mut self, parser: &mut Parser, index: usize) -> ParseResult<()> {
        let (declared, offset) = (&self.def.attributes[index], parser.offset());
        let value = match declared.spelling {
            Spelling::Presence => Attribute::Unit,
            Spelling::Full => parser.attribute()?,
            Spelling::Number(ty) => parser.attribute_of(ty())?,
            Spelling::List(element) => {
                let value = |parser: &mut Parser| {
                    parser
                        .attribute_of(element())?
                        .as_integer()
                        .ok_or_else(|| parser.error_at(offset, "expected a list of integers"))
                };
                Attribute::dense_array(element(), parser.list("[", "]", value)?)
            }
            Spelling::Text => Attribute::String(parser.string()?.into(), None),
            Spelling::SymbolName => Attribute::String(parser.symbol_name()?, None),
            Spelling::Enum(cases) => parser.enumeration(cases)?,
        };
        if !(declared.accepts)(&value) {
            return Err(parser.error_at(offset, format!("expected {}", declared.description)));
        }
        match self.state.attributes.set(declared.name, value) {
            Some(_) => Err(parser.error_at(offset, format!("the attribute `{}` is given twice", declared.name))),
            None => Ok(()),
        }
    }

    fn types(&mut self, parser: &mut Parser, values: Values) -> ParseResult<()> {
        let arity = match values {
            Values::Operands(group) => self.def.operands[group].arity,
            Values::Results(group) => self.def.results[group].arity,
            Values::AllOperands | Values::AllResults => Arity::Many,
        };
        let mut types = SmallVec::<[Type; 4]>::new();
        repeat(parser, arity, |parser| parser.peek_type(), |parser| parser.ty().map(|ty| types.push(ty)))?;
        self.set_types(parser, values, &types)
    }

    fn set_types(&mut self, parser: &Parser, values: Values, types: &[Type]) -> ParseResult<()> {
        match values {
            Values::Operands(group) => types.iter().for_each(|&ty| self.operand_types.push(group, ty)),
            Values::Results(group) => types.iter().for_each(|&ty| self.result_types.push(group, ty)),
            Values::AllOperands => self.all_operand_types = Some(types.to_vec()),
            Values::AllResults if !ValueGroup::can_share(self.def.results, types.len()) => {
                return Err(parser.error_behind(format!("`{}` cannot have {} results", self.def.name, types.len())));
            }
            Values::AllResults => {
                for group in 0..self.def.results.len() {
                    self.set_types(
                        parser,
                        Values::Results(group),
                        &types[even_range(self.def.results, group, types.len())],
                    )?;
                }
            }
        }
        Ok(())
    }

    fn share_out_operand_types(&mut self) -> Result<(), String> {
        let Some(types) = self.all_operand_types.take() else { return Ok(()) };
        if types.len() != self.operands.items.len() {
            return Err(format!(
                "each operand needs one type, but there are {} and {}",
                self.operands.items.len(),
                types.len()
            ));
        }
        let groups =
            self.operands.ranges.iter().enumerate().flat_map(|(group, range)| range.clone().map(move |_| group));
        groups.zip(types).for_each(|(group, ty)| self.operand_types.push(group, ty));
        Ok(())
    }

    fn infer(&mut self, &Inference { target, name, ref source }: &Inference) -> Result<(), String> {
        let ty = match *source {
            Source::Fixed(ty) => Ok(ty()),
            Source::Derived(from, derive) => match self.first_type(from) {
                Some(from) => derive(from).ok_or(Some(from)),
                None => Err(None),
            },
        };
        let (types, group, count) = match target {
            Typed::Operands(group) => (&mut self.operand_types, group, self.operands.get(group).len()),
            Typed::Results(group) => (&mut self.result_types, group, 1),
            Typed::Attribute(_) => unreachable!("an attribute's type is never left out"),
        };
        for _ in 0..count {
            types.push(
                group,
                ty.map_err(|from| match from {
                    Some(from) => {
                        format!("`{}` cannot take the type `{from}`, which gives its `{name}` no type", self.def.name)
                    }
                    None => format!("nothing gives the `{name}` of `{}` a type", self.def.name),
                })?,
            );
        }
        Ok(())
    }

    fn first_type(&self, part: Typed) -> Option<Type> {
        match part {
            Typed::Operands(group) => self.operand_types.get(group).first().copied(),
            Typed::Results(group) => self.result_types.get(group).first().copied(),
            Typed::Attribute(index) => self.state.attributes.get(self.def.attributes[index].name)?.ty(),
        }
    }

    fn finish(&mut self, parser: &mut Parser) -> ParseResult<()> {
        let (def, state) = (self.def, &mut *self.state);
        for group in 0..def.operands.len() {
            parser.add_typed_operands(state, self.operands.get(group), self.operand_types.get(group))?;
        }
        state.set_segments(self.operands.ranges.iter().map(Range::len));
        (0..def.results.len()).for_each(|group| state.result_types.extend_from_slice(self.result_types.get(group)));
        (0..def.successors.len()).for_each(|group| state.successors.extend_from_slice(self.successors.get(group)));
        for (group, &(_, arity)) in def.regions.iter().enumerate() {
            match self.regions.get(group) {
                [] if arity == Arity::One => state.regions.push(parser.module().create_region()),
                regions => state.regions.extend_from_slice(regions),
            }
        }
        Ok(())
    }
}

/// Reads as many items as `arity` allows, with commas between them.
fn repeat(
    parser: &mut Parser,
    arity: Arity,
    is_next: fn(&Parser) -> bool,
    mut item: impl FnMut(&mut Parser) -> ParseResult<()>,
) -> ParseResult<()> {
    match arity {
        Arity::Optional | Arity::Many if !is_next(parser) => Ok(()),
        Arity::One | Arity::Optional => item(parser),
        Arity::Many => parser.separated(|parser| item(parser)).map(drop),
    }
}
