//! The tokens by which operations on a device wait for each other. Running them in program order honours every token.

use loopwright_ir::definition::{Syntax, TypeConstraint};
use loopwright_ir::{Op, OpState, Opaque, ParseResult, Parser, Printer, Type, TypeKind, Value, op};

pub(super) const TOKEN: TypeConstraint = TypeConstraint::new("`!gpu.async.token`", is_token);

pub(super) fn token_type() -> Type {
    Type::new(TypeKind::Opaque(Opaque("gpu.async.token".into())))
}

pub fn is_token(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Opaque(Opaque(text)) if &**text == "gpu.async.token")
}

/// `async? ([tokens])?`. Appends the token that `async` makes and those that are awaited, and returns how many those are.
pub(super) fn parse_tokens(parser: &mut Parser, state: &mut OpState) -> ParseResult<usize> {
    if parser.eat("async") {
        state.result_types.push(token_type());
    }
    let awaited = if parser.peek("[") { parser.operands_in("[", "]")? } else { Vec::new() };
    parser.add_operands(state, &awaited, token_type())?;
    Ok(awaited.len())
}

pub(super) fn print_tokens(printer: &mut Printer, made: Option<Value>, awaited: &[Value]) {
    if made.is_some() {
        printer.text(" async");
    }
    if !awaited.is_empty() {
        printer.values_in(" [", awaited, "]");
    }
}

op! {
    /// Waits for tokens, or with `async` joins them into one.
    Wait = "gpu.wait"
    operands { awaited: Many(TOKEN) }
    results { token: Optional(TOKEN) }
    where { syntax: Syntax::Custom { parse: Wait::parse, print: Wait::print } }
}

impl Wait {
    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        parse_tokens(parser, state)?;
        parser.attr_dict(state)
    }

    fn print(printer: &mut Printer, op: Op) {
        let module = printer.module();
        print_tokens(printer, Self(op).token(module), Self(op).awaited(module));
        printer.attr_dict(op, &[]);
    }
}
