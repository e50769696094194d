//! Writes an operation by its format, with spaces where MLIR puts them.

use super::{Element, Format, Values};
use crate::definition::attributes::Spelling;
use crate::definition::{Arity, AttributeDef, OPERAND_SEGMENT_SIZES};
use crate::text::parser::starts_word;
use crate::text::printer::RegionStyle;
use crate::{Attribute, Module, Name, Op, Printer, Value};

struct Writing<'p, 'm> {
    format: &'p Format,
    printer: &'p mut Printer<'m>,
    module: &'m Module,
    op: Op,
    /// False behind an opening bracket.
    allows_space: bool,
    follows_punctuation: bool,
}

impl Format {
    pub(in crate::text) fn print(&self, printer: &mut Printer, op: Op) {
        let module = printer.module();
        Writing { format: self, printer, module, op, allows_space: true, follows_punctuation: false }
            .elements(&self.elements);
    }
}

impl<'m> Writing<'_, 'm> {
    fn elements(&mut self, elements: &[Element]) {
        for element in elements {
            match *element {
                Element::Literal(token) => self.literal(token),
                Element::NoSpace => (self.allows_space, self.follows_punctuation) = (false, true),
                Element::Space => {
                    self.printer.text(" ");
                    (self.allows_space, self.follows_punctuation) = (false, false);
                }
                Element::Newline => self.printer.newline(),
                Element::AttrDict { with_keyword } => self.attr_dict(with_keyword),
                Element::Optional { ref anchor, ref present, ref absent } => {
                    self.elements(if self.is_present(anchor) { present } else { absent });
                }
                Element::Attribute(index)
                    if matches!(self.format.def.attributes[index].spelling, Spelling::Presence) => {}
                _ => {
                    if self.allows_space || !self.follows_punctuation {
                        self.printer.text(" ");
                    }
                    (self.allows_space, self.follows_punctuation) = (true, false);
                    self.variable(element);
                }
            }
        }
    }

    fn literal(&mut self, token: &str) {
        let clings = match token.as_bytes() {
            b">" | b")" | b"}" | b"]" | b"," => true,
            b"<" | b"(" | b"{" | b"[" | b"->" => !self.follows_punctuation && token != "->",
            _ => false,
        };
        if self.allows_space && !clings {
            self.printer.text(" ");
        }
        self.printer.text(token);
        self.allows_space = !matches!(token, "<" | "(" | "{" | "[");
        self.follows_punctuation = !starts_word(token.as_bytes()[0]);
    }

    fn attr_dict(&mut self, with_keyword: bool) {
        let Format { def, placed_attributes, .. } = self.format;
        let is_shown = |name: Name, value: &Attribute| {
            let name = name.as_str();
            !(placed_attributes.contains(&name)
                || name == OPERAND_SEGMENT_SIZES && def.has_operand_segments()
                || def.attributes.iter().any(|declared| declared.name == name && is_default(declared, value)))
        };
        self.printer.entries(
            if with_keyword { " attributes {" } else { " {" },
            self.module.attributes(self.op),
            is_shown,
            "}",
        );
        self.follows_punctuation = false;
    }

    fn variable(&mut self, element: &Element) {
        let (def, module, op) = (self.format.def, self.module, self.op);
        match *element {
            Element::Operands(group) => self.printer.values(module.operand_group(op, group)),
            Element::Types(values) => self.printer.types_of(self.values(values)),
            Element::FunctionalType(inputs, results) => {
                self.printer.function_type(&module.types(self.values(inputs)), &module.types(self.values(results)));
            }
            Element::Attribute(index) => self.attribute(&def.attributes[index]),
            Element::Regions(index) => {
                let style = RegionStyle { entry_arguments: true, implicit_terminator: false, empty_block: false };
                let regions = group(module.regions(op), def.regions, index);
                self.printer.separated(regions, |printer, &region| printer.styled_region(region, style));
            }
            Element::Successors(index) => {
                let successors = group(module.successors(op), def.successors, index);
                self.printer.separated(successors.iter().copied(), Printer::successor);
            }
            _ => unreachable!("the other elements are no variables"),
        }
    }

    fn attribute(&mut self, declared: &AttributeDef) {
        let Some(value) = self.module.attributes(self.op).get(declared.name) else { return };
        match (declared.spelling, value) {
            (Spelling::Number(_) | Spelling::Text, _) => self.printer.attribute_without_type(value),
            (Spelling::List(_), Attribute::DenseArray(array)) => self.printer.mixed_list("[", &array.values, &[], "]"),
            (Spelling::SymbolName, Attribute::String(name, _)) => self.printer.symbol_name(name),
            (Spelling::Enum(cases), _) => self.printer.enumeration(cases, value),
            _ => self.printer.attribute(value),
        }
    }

    fn is_present(&self, anchor: &Element) -> bool {
        let (def, module, op) = (self.format.def, self.module, self.op);
        match *anchor {
            Element::Operands(group) => !module.operand_group(op, group).is_empty(),
            Element::Types(values) => !self.values(values).is_empty(),
            Element::FunctionalType(inputs, results) => {
                !self.values(inputs).is_empty() || !self.values(results).is_empty()
            }
            Element::Attribute(index) => {
                let declared = &def.attributes[index];
                module.attributes(op).get(declared.name).is_some_and(|value| !is_default(declared, value))
            }
            Element::Regions(index) => {
                group(module.regions(op), def.regions, index).iter().any(|&region| module.entry_block(region).is_some())
            }
            Element::Successors(index) => !group(module.successors(op), def.successors, index).is_empty(),
            _ => true,
        }
    }

    fn values(&self, values: Values) -> &'m [Value] {
        match values {
            Values::Operands(group) => self.module.operand_group(self.op, group),
            Values::Results(group) => self.module.result_group(self.op, group),
            Values::AllOperands => self.module.operands(self.op),
            Values::AllResults => self.module.results(self.op),
        }
    }
}

/// Whether `value` is an optional set of flags with none set.
fn is_default(declared: &AttributeDef, value: &Attribute) -> bool {
    declared.is_optional
        && !declared.keeps_empty
        && matches!(declared.spelling, Spelling::Enum(cases) if cases.is_flags && cases.decode(value) == Some(0))
}

/// The regions or successors that have the declaration number `index`. Only the last may vary in number.
fn group<'a, T>(items: &'a [T], declared: &[(&str, Arity)], index: usize) -> &'a [T] {
    if declared[index].1 == Arity::One { &items[index..=index] } else { &items[index..] }
}
