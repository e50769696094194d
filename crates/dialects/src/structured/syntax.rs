//! The pieces of text that the loops and branches of `scf` and `affine` have in common.

use loopwright_ir::{Argument, Op, OpState, Operand, ParseResult, Parser, Printer, Type, Value};

/// `(keyword (%argument = %init, ...) -> types)?`. The types become the results, and the inits are appended.
pub(crate) fn parse_carried(parser: &mut Parser, state: &mut OpState, keyword: &str) -> ParseResult<Vec<Argument>> {
    if !parser.eat(keyword) {
        return Ok(Vec::new());
    }
    let (arguments, inits) = parser.assignments()?;
    if !parser.peek("->") {
        return Err(parser.expected("`->` and the types of the results"));
    }
    let types = parser.optional_arrow_types()?;
    state.result_types.extend_from_slice(&types);
    bind(parser, state, arguments, &inits, &types)
}

/// Appends `inits` to the operands, and gives them and their `arguments` the `types`.
pub(crate) fn bind(
    parser: &mut Parser,
    state: &mut OpState,
    mut arguments: Vec<Argument>,
    inits: &[Operand],
    types: &[Type],
) -> ParseResult<Vec<Argument>> {
    parser.add_typed_operands(state, inits, types)?;
    for (argument, &ty) in arguments.iter_mut().zip(types) {
        argument.ty = ty;
    }
    Ok(arguments)
}

pub(crate) fn print_carried(printer: &mut Printer, keyword: &str, arguments: &[Value], inits: &[Value]) {
    if !inits.is_empty() {
        printer.text(" ");
        printer.text(keyword);
        printer.assignments(arguments, inits);
        print_result_list(printer, inits);
    }
}

/// ` -> (types)`, with parentheses even around one type; nothing if there are no `values`.
pub(crate) fn print_result_list(printer: &mut Printer, values: &[Value]) {
    if !values.is_empty() {
        printer.text(" -> (");
        printer.types_of(values);
        printer.text(")");
    }
}

/// `(%i, %j)`
pub(crate) fn parse_induction_variables(parser: &mut Parser) -> ParseResult<Vec<Argument>> {
    parser.list("(", ")", |parser| parser.argument(Type::index()))
}

/// `region attr-dict`
pub(crate) fn parse_body(parser: &mut Parser, state: &mut OpState, arguments: &[Argument]) -> ParseResult<()> {
    state.regions.push(parser.region(arguments)?);
    parser.attr_dict(state)
}

pub(crate) fn print_body(printer: &mut Printer, op: Op, elided: &[&str]) {
    printer.text(" ");
    printer.body(printer.module().regions(op)[0]);
    printer.attr_dict(op, elided);
}

/// `(-> types)? region (else region)? attr-dict`
pub(crate) fn parse_branches(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    state.result_types.extend(parser.optional_arrow_types()?);
    state.regions.push(parser.region(&[])?);
    state.regions.push(if parser.eat("else") { parser.region(&[])? } else { parser.module().create_region() });
    parser.attr_dict(state)
}

/// Writes what follows the result types.
pub(crate) fn print_branches(printer: &mut Printer, op: Op, elided: &[&str]) {
    let module = printer.module();
    for (&region, introduction) in module.regions(op).iter().zip([" ", " else "]) {
        if module.entry_block(region).is_some() {
            printer.text(introduction);
            printer.body(region);
        }
    }
    printer.attr_dict(op, elided);
}
