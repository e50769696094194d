//! The custom forms of `gpu.module` and `gpu.func`.
//!
//! ```text
//! module   ::= @name (`<` attribute `>`)? array? (`attributes` dictionary)? region
//! function ::= signature (`workgroup` buffers)? (`private` buffers)? `kernel`? (`attributes` dictionary)? region
//! buffers  ::= `(` (%name `:` type dictionary?),* `)`
//! ```

use loopwright_ir::{Attribute, Op, OpState, OpView, ParseResult, Parser, Printer, SYMBOL_NAME, Type};

use super::function::KERNEL;
use super::{Func, GpuModule, WORKGROUP_COUNT};
use crate::func::dictionary;
use crate::func::syntax::{IN_SIGNATURE, parse_signature, print_signature, record};

/// The keyword of each list of buffers, and the attribute that holds their dictionaries.
const BUFFERS: [(&str, &str); 2] = [("workgroup", "workgroup_attrib_attrs"), ("private", "private_attrib_attrs")];

const HANDLER: &str = "offloadingHandler";
const TARGETS: &str = "targets";

pub(super) fn parse_module(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    state.attributes.set(SYMBOL_NAME, Attribute::String(parser.symbol_name()?, None));
    if parser.eat("<") {
        state.attributes.set(HANDLER, parser.attribute()?);
        parser.expect(">")?;
    }
    if parser.peek("[") {
        state.attributes.set(TARGETS, parser.attribute()?);
    }
    parser.attr_dict_with_keyword(state)?;
    state.regions.push(parser.region(&[])?);
    Ok(())
}

pub(super) fn print_module(printer: &mut Printer, op: Op) {
    let (module, holder) = (printer.module(), GpuModule::wrap(op));
    printer.text(" ");
    printer.symbol_name(holder.name(module));
    for (name, open, close) in [(HANDLER, " <", ">"), (TARGETS, " ", "")] {
        if let Some(attribute) = module.attributes(op).get(name) {
            printer.text(open);
            printer.attribute(attribute);
            printer.text(close);
        }
    }
    printer.attr_dict_with_keyword(op, &[SYMBOL_NAME, HANDLER, TARGETS]);
    printer.text(" ");
    printer.body(holder.body(module));
}

pub(super) fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let mut entry = parse_signature(parser, state)?;
    let mut counts = Vec::new();
    for (keyword, list) in BUFFERS {
        let buffers = if parser.eat(keyword) { parser.list("(", ")", Parser::typed_argument)? } else { Vec::new() };
        record(state, list, buffers.iter().map(|buffer| (buffer.ty, buffer.attributes.clone())).collect());
        counts.push(buffers.len() as i64);
        entry.extend(buffers);
    }
    state.attributes.set(WORKGROUP_COUNT, Attribute::integer(counts[0], Type::i64()));
    if parser.eat("kernel") {
        state.attributes.set(KERNEL, Attribute::Unit);
    }
    parser.attr_dict_with_keyword(state)?;
    state.regions.push(parser.region(&entry)?);
    Ok(())
}

pub(super) fn print(printer: &mut Printer, op: Op) {
    let (module, function) = (printer.module(), Func::wrap(op));
    let [arguments, buffers @ ..] = function.entry_values(module).expect("the verifier checked it");
    printer.text(" ");
    print_signature(printer, op, function.function_type(module), arguments);
    for ((keyword, list), buffers) in BUFFERS.into_iter().zip(buffers).filter(|(_, buffers)| !buffers.is_empty()) {
        printer.text(&format!(" {keyword}("));
        printer.separated(buffers.iter().enumerate(), |printer, (index, &buffer)| {
            printer.typed_argument(buffer, dictionary(module, op, list, index));
        });
        printer.text(")");
    }
    if function.is_kernel(module) {
        printer.text(" kernel");
    }
    printer
        .attr_dict_with_keyword(op, &[IN_SIGNATURE, &[KERNEL, WORKGROUP_COUNT], &BUFFERS.map(|each| each.1)].concat());
    printer.text(" ");
    printer.body_with_terminator(function.body(module));
}
