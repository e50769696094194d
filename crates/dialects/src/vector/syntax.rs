//! The custom forms of the vector operations that no format describes.

use loopwright_ir::definition::AttributeKind;
use loopwright_ir::{Attribute, Op, OpState, OpView, Operand, ParseResult, Parser, Printer, Type, VectorType};

use super::{Extract, FromElements, Insert, Print, Punctuation, Shuffle, ToElements, element_count};

/// A type of a few bytes could otherwise ask for any number of results.
const MOST_RESULTS: usize = 1 << 16;

pub(super) fn vector_type(parser: &mut Parser) -> ParseResult<(Type, &'static VectorType)> {
    let start = parser.offset();
    let ty = parser.ty()?;
    Ok((ty, ty.as_vector().ok_or_else(|| parser.error_at(start, "expected a vector type"))?))
}

/// `[1, %i] attr-dict :`, of which it returns the operands.
fn position(parser: &mut Parser, state: &mut OpState) -> ParseResult<Vec<Operand>> {
    let (indices, operands) = parser.mixed_list("[", "]")?;
    parser.attr_dict(state)?;
    state.attributes.set("static_position", Attribute::dense_array(Type::i64(), indices));
    parser.expect(":")?;
    Ok(operands)
}

/// `%source[position] attr-dict : type from vector-type`
pub(super) fn parse_extract(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let source = parser.operand()?;
    let position = position(parser, state)?;
    state.result_types.push(parser.ty()?);
    parser.expect("from")?;
    let (ty, _) = vector_type(parser)?;
    parser.add_operands(state, &[source], ty)?;
    parser.add_operands(state, &position, Type::index())
}

pub(super) fn print_extract(printer: &mut Printer, op: Op) {
    let (module, extract) = (printer.module(), Extract::wrap(op));
    printer.text(" ");
    printer.value(extract.source(module));
    printer.mixed_list("[", extract.static_position(module), extract.dynamic_position(module), "]");
    printer.attr_dict(op, &["static_position"]);
    printer.colon_type_of(extract.result(module));
    printer.text(" from ");
    printer.types_of(&[extract.source(module)]);
}

/// `%value, %dest [position] attr-dict : type into vector-type`
pub(super) fn parse_insert(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let value = parser.operand()?;
    parser.expect(",")?;
    let dest = parser.operand()?;
    let position = position(parser, state)?;
    let part = parser.ty()?;
    parser.expect("into")?;
    let (ty, _) = vector_type(parser)?;
    state.result_types.push(ty);
    parser.add_typed_operands(state, &[value, dest], &[part, ty])?;
    parser.add_operands(state, &position, Type::index())
}

pub(super) fn print_insert(printer: &mut Printer, op: Op) {
    let (module, insert) = (printer.module(), Insert::wrap(op));
    printer.values_in(" ", &[insert.value(module), insert.dest(module)], " ");
    printer.mixed_list("[", insert.static_position(module), insert.dynamic_position(module), "]");
    printer.attr_dict(op, &["static_position"]);
    printer.colon_type_of(insert.value(module));
    printer.text(" into ");
    printer.types_of(&[insert.dest(module)]);
}

/// `%a, %b attr-dict : vector-type`
pub(super) fn parse_from_elements(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let elements = parser.operands()?;
    parser.attr_dict(state)?;
    parser.expect(":")?;
    let (ty, vector) = vector_type(parser)?;
    state.result_types.push(ty);
    parser.add_operands(state, &elements, vector.element)
}

pub(super) fn print_from_elements(printer: &mut Printer, op: Op) {
    let (module, list) = (printer.module(), FromElements::wrap(op));
    printer.values_in(" ", list.elements(module), "");
    printer.attr_dict(op, &[]);
    printer.colon_type_of(list.result(module));
}

/// `%source attr-dict : vector-type`
pub(super) fn parse_to_elements(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let source = parser.operand()?;
    parser.attr_dict(state)?;
    parser.expect(":")?;
    let start = parser.offset();
    let (ty, vector) = vector_type(parser)?;
    let Some(count) = element_count(vector).filter(|&count| count <= MOST_RESULTS) else {
        return Err(parser.error_at(start, format!("a vector that is split may have at most {MOST_RESULTS} elements")));
    };
    state.result_types.resize(count, vector.element);
    parser.add_operands(state, &[source], ty)
}

pub(super) fn print_to_elements(printer: &mut Printer, op: Op) {
    let source = ToElements::wrap(op).source(printer.module());
    printer.text(" ");
    printer.value(source);
    printer.attr_dict(op, &[]);
    printer.colon_type_of(source);
}

/// `%v1, %v2 [mask] attr-dict : vector-type, vector-type`
pub(super) fn parse_shuffle(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let operands = parser.operands()?;
    let start = parser.offset();
    let mask = parser.list("[", "]", Parser::integer)?;
    if mask.is_empty() {
        return Err(parser.error_at(start, "a shuffle needs at least one index in its mask"));
    }
    parser.attr_dict(state)?;
    parser.expect(":")?;
    let (first, vector) = vector_type(parser)?;
    parser.expect(",")?;
    let (second, _) = vector_type(parser)?;
    state.result_types.push(Shuffle::result_type(vector, &mask));
    state.attributes.set("mask", Attribute::dense_array(Type::i64(), mask));
    parser.add_typed_operands(state, &operands, &[first, second])
}

pub(super) fn print_shuffle(printer: &mut Printer, op: Op) {
    let (module, shuffle) = (printer.module(), Shuffle::wrap(op));
    printer.values_in(" ", module.operands(op), " [");
    printer.separated(shuffle.mask(module).iter().copied(), Printer::integer);
    printer.text("]");
    printer.attr_dict(op, &["mask"]);
    printer.text(" : ");
    printer.types_of(module.operands(op));
}

/// `(%source : type)? (str "text" | punctuation <keyword>)* attr-dict`
pub(super) fn parse_print(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    if let Some(source) = parser.optional_operand()? {
        let ty = parser.colon_type()?;
        parser.add_operands(state, &[source], ty)?;
    }
    loop {
        let start = parser.offset();
        let (name, value) = if parser.eat("str") {
            ("stringLiteral", Attribute::String(parser.string()?.into(), None))
        } else if parser.eat("punctuation") {
            ("punctuation", punctuation(parser)?)
        } else {
            return parser.attr_dict(state);
        };
        if state.attributes.set(name, value).is_some() {
            return Err(parser.error_at(start, "this clause may be given only once"));
        }
    }
}

/// `<keyword>`, or the attribute in full.
fn punctuation(parser: &mut Parser) -> ParseResult<Attribute> {
    if !parser.eat("<") {
        return parser.attribute();
    }
    let value = parser.peek_keyword().and_then(|keyword| Punctuation::DEF.value_of(keyword));
    let value = value.ok_or_else(|| parser.expected(Punctuation::DESCRIPTION))?;
    parser.keyword()?;
    parser.expect(">")?;
    Ok(Punctuation::DEF.encode(value))
}

pub(super) fn print_print(printer: &mut Printer, op: Op) {
    let (module, print) = (printer.module(), Print::wrap(op));
    if let Some(source) = print.source(module) {
        printer.text(" ");
        printer.value(source);
        printer.colon_type_of(source);
    }
    if let Some(text) = print.string(module) {
        printer.text(" str ");
        printer.string(text);
    }
    if let Some(punctuation) = print.punctuation(module).filter(|&punctuation| punctuation != Punctuation::NewLine) {
        printer.text(&format!(" punctuation <{}>", Punctuation::DEF.keywords(punctuation as u64)));
    }
    printer.attr_dict(op, &["punctuation", "stringLiteral"]);
}
