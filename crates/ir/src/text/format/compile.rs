//! Turns the text of a format into elements, and checks that it says all that its operation holds.
//!
//! An error is a phrase that follows "the format of `name`".

use super::{Element, Format, Values, inference};
use crate::OpDef;
use crate::definition::types::Typed;

pub(super) fn compile(def: &'static OpDef, text: &'static str) -> Result<Format, String> {
    let mut reader = Reader { def, rest: text.trim_start(), seen: Vec::new() };
    let mut elements = Vec::new();
    while !reader.rest.is_empty() {
        elements.push(reader.element()?);
    }
    let seen = reader.seen;
    let operands = def.operands.iter().enumerate().map(|(index, group)| (Element::Operands(index), group.name));
    let regions = def.regions.iter().enumerate().map(|(index, region)| (Element::Regions(index), region.0));
    let successors = def.successors.iter().enumerate().map(|(index, block)| (Element::Successors(index), block.0));
    if let Some((_, name)) = operands.chain(regions).chain(successors).find(|(element, _)| !seen.contains(element)) {
        return Err(format!("lacks `${name}`"));
    }
    if !seen.iter().any(|element| matches!(element, Element::AttrDict { .. })) {
        return Err("lacks `attr-dict`".into());
    }
    let (mut placed_attributes, mut written_types) = (Vec::new(), Vec::new());
    for element in &seen {
        match *element {
            Element::Attribute(index) => placed_attributes.push(def.attributes[index].name),
            Element::Types(values) => written_types.push(values),
            Element::FunctionalType(inputs, results) => written_types.extend([inputs, results]),
            _ => {}
        }
    }
    Ok(Format { def, elements, placed_attributes, inferences: inference::plan(def, &written_types)? })
}

struct Reader {
    def: &'static OpDef,
    rest: &'static str,
    /// Every element so far, at any depth.
    seen: Vec<Element>,
}

impl Reader {
    fn element(&mut self) -> Result<Element, String> {
        let element = if let Some((literal, rest)) = self.rest.strip_prefix('`').and_then(|rest| rest.split_once('`')) {
            self.rest = rest.trim_start();
            match literal {
                "" => Element::NoSpace,
                " " => Element::Space,
                "\\n" | "\n" => Element::Newline,
                _ => Element::Literal(literal),
            }
        } else if self.eat("$") {
            self.variable()?
        } else if self.eat("(") {
            self.optional_group()?
        } else {
            self.directive()?
        };
        self.seen.push(element.clone());
        Ok(element)
    }

    fn variable(&mut self) -> Result<Element, String> {
        let (def, name) = (self.def, self.word());
        match Typed::named(def, name) {
            Some(Typed::Operands(index)) => Ok(Element::Operands(index)),
            Some(Typed::Attribute(index)) => Ok(Element::Attribute(index)),
            _ => {
                let region = def.regions.iter().position(|region| region.0 == name).map(Element::Regions);
                let successor = def.successors.iter().position(|block| block.0 == name).map(Element::Successors);
                region
                    .or(successor)
                    .ok_or_else(|| format!("names `${name}`, which is no operand, attribute, region or successor"))
            }
        }
    }

    fn directive(&mut self) -> Result<Element, String> {
        match self.word() {
            "attr-dict" => Ok(Element::AttrDict { with_keyword: false }),
            "attr-dict-with-keyword" => Ok(Element::AttrDict { with_keyword: true }),
            "type" => {
                let values = self.values_after("(")?;
                self.expect(")").map(|()| Element::Types(values))
            }
            "functional-type" => {
                let (inputs, results) = (self.values_after("(")?, self.values_after(",")?);
                self.expect(")").map(|()| Element::FunctionalType(inputs, results))
            }
            word => Err(format!("has no element at `{word}{}`", self.rest)),
        }
    }

    fn values_after(&mut self, punctuation: &str) -> Result<Values, String> {
        self.expect(punctuation)?;
        match (self.eat("$"), self.word()) {
            (false, "operands") => Ok(Values::AllOperands),
            (false, "results") => Ok(Values::AllResults),
            (is_variable, name) => match Typed::named(self.def, name).filter(|_| is_variable) {
                Some(Typed::Operands(index)) => Ok(Values::Operands(index)),
                Some(Typed::Results(index)) => Ok(Values::Results(index)),
                _ => Err(format!("asks for the type of `{name}`, which is no operand or result")),
            },
        }
    }

    /// `elements ) (: ( elements ))? ?`
    fn optional_group(&mut self) -> Result<Element, String> {
        let (mut anchor, mut present, mut absent) = (None, Vec::new(), Vec::new());
        while !self.eat(")") {
            present.push(self.element()?);
            if self.eat("^") {
                anchor = present.last().cloned().map(Box::new);
            }
        }
        if self.eat(":") {
            self.expect("(")?;
            while !self.eat(")") {
                absent.push(self.element()?);
            }
        }
        self.expect("?")?;
        Ok(Element::Optional { anchor: anchor.ok_or("has an optional group without a `^`")?, present, absent })
    }

    fn word(&mut self) -> &'static str {
        let rest = self.rest.trim_start_matches(|each: char| each.is_ascii_alphanumeric() || matches!(each, '_' | '-'));
        let word = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest.trim_start();
        word
    }

    fn eat(&mut self, punctuation: &str) -> bool {
        self.rest.strip_prefix(punctuation).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expect(&mut self, punctuation: &str) -> Result<(), String> {
        if self.eat(punctuation) { Ok(()) } else { Err(format!("lacks a `{punctuation}` at `{}`", self.rest)) }
    }
}
