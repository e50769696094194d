//! The custom forms of `gpu.launch` and `gpu.launch_func`.
//!
//! ```text
//! launch ::= tokens (`clusters` axes)? `blocks` axes `threads` axes shared? (`module` `(` @name `)`)?
//!            (`function` `(` @name `)`)? (`workgroup` buffers)? (`private` buffers)? region dictionary?
//! axes   ::= `(` %x `,` %y `,` %z `)` `in` `(` %size `=` %operand `,` ... `)`
//! call   ::= tokens @module::@name (`clusters` sizes)? `blocks` sizes `threads` sizes (`:` type)? shared?
//!            (`args` `(` (%operand `:` type),* `)`)? dictionary?
//! sizes  ::= `in` `(` %x `,` %y `,` %z `)`
//! shared ::= `dynamic_shared_memory_size` %operand
//! ```

use loopwright_ir::{Argument, Attribute, Op, OpState, OpView, Operand, ParseResult, Parser, Printer, Type, Value};

use super::asynchronous::{parse_tokens, print_tokens};
use super::launch::cluster_sizes;
use super::{Launch, LaunchFunc, WORKGROUP_COUNT};

const SHARED: &str = "dynamic_shared_memory_size";
const NAMES: [&str; 2] = ["module", "function"];
const BUFFERS: [&str; 2] = ["workgroup", "private"];

#[derive(Default)]
struct Axes {
    ids: Vec<Argument>,
    sizes: Vec<Argument>,
    operands: Vec<Operand>,
}

/// What `part` reads after each of `blocks`, `threads` and `clusters`. The last comes first in the text, if at all.
fn parse_levels<T: Default>(parser: &mut Parser, part: fn(&mut Parser) -> ParseResult<T>) -> ParseResult<[T; 3]> {
    let clusters = if parser.eat("clusters") { part(parser)? } else { T::default() };
    let mut level = |keyword| parser.expect(keyword).and_then(|()| part(parser));
    Ok([level("blocks")?, level("threads")?, clusters])
}

fn check_three(parser: &Parser, count: usize) -> ParseResult<()> {
    if count == 3 { Ok(()) } else { Err(parser.error_behind("expected three values, for x, y and z")) }
}

fn parse_axes(parser: &mut Parser) -> ParseResult<Axes> {
    let ids = parser.list("(", ")", |parser| parser.argument(Type::index()))?;
    check_three(parser, ids.len())?;
    parser.expect("in")?;
    let (sizes, operands) = parser.assignments()?;
    check_three(parser, sizes.len())?;
    Ok(Axes { ids, sizes, operands })
}

fn parse_sizes(parser: &mut Parser) -> ParseResult<Vec<Operand>> {
    parser.expect("in")?;
    let sizes = parser.operands_in("(", ")")?;
    check_three(parser, sizes.len()).map(|()| sizes)
}

/// Appends the operands that both operations have after their tokens, and returns the sizes of all groups so far.
fn add_sizes(
    parser: &mut Parser,
    state: &mut OpState,
    awaited: usize,
    levels: [&[Operand]; 3],
    ty: Type,
) -> ParseResult<Vec<usize>> {
    levels.iter().try_for_each(|sizes| parser.add_operands(state, sizes, ty))?;
    let has_shared = parser.eat(SHARED);
    if has_shared {
        let bytes = parser.operand()?;
        parser.add_operands(state, &[bytes], Type::i32())?;
    }
    Ok([&[awaited][..], &[1; 6], &[levels[2].len() / 3; 3], &[has_shared.into()]].concat())
}

pub(super) fn parse_launch(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let awaited = parse_tokens(parser, state)?;
    let [blocks, threads, clusters] = parse_levels(parser, parse_axes)?;
    let levels = [&blocks, &threads, &clusters].map(|axes| &axes.operands[..]);
    let segments = add_sizes(parser, state, awaited, levels, Type::index())?;
    state.set_segments(segments);
    for name in NAMES {
        if parser.eat(name) {
            parser.expect("(")?;
            state.attributes.set(name, Attribute::symbol(&parser.symbol_name()?));
            parser.expect(")")?;
        }
    }
    let coordinates = [blocks.ids, threads.ids, blocks.sizes, threads.sizes, clusters.ids, clusters.sizes];
    let mut entry: Vec<_> = coordinates.into_iter().flatten().collect();
    let mut counts = Vec::new();
    for keyword in BUFFERS {
        let buffers = if parser.eat(keyword) { parser.list("(", ")", Parser::typed_argument)? } else { Vec::new() };
        counts.push(buffers.len() as i64);
        entry.extend(buffers);
    }
    state.attributes.set(WORKGROUP_COUNT, Attribute::integer(counts[0], Type::i64()));
    state.regions.push(parser.region(&entry)?);
    parser.attr_dict(state)
}

fn print_shared(printer: &mut Printer, bytes: Option<Value>) {
    if let Some(bytes) = bytes {
        printer.text(&format!(" {SHARED} "));
        printer.value(bytes);
    }
}

pub(super) fn print_launch(printer: &mut Printer, op: Op) {
    let (module, launch) = (printer.module(), Launch::wrap(op));
    let ([coordinates, buffers @ ..], grid) = (launch.entry_values(module), launch.grid(module));
    print_tokens(printer, launch.token(module), launch.awaited(module));
    let levels = [
        ("clusters", 12, 15, cluster_sizes(module, op)),
        ("blocks", 0, 6, grid.groups.into()),
        ("threads", 3, 9, grid.threads.into()),
    ];
    for (keyword, ids, sizes, operands) in levels.into_iter().filter(|level| !level.3.is_empty()) {
        printer.values_in(&format!(" {keyword}("), &coordinates[ids..ids + 3], ") in ");
        printer.assignments(&coordinates[sizes..sizes + 3], &operands);
    }
    print_shared(printer, launch.dynamic_shared_bytes(module));
    for (keyword, name) in NAMES.into_iter().zip([launch.module_name(module), launch.function_name(module)]) {
        if let Some(name) = name {
            printer.text(&format!(" {keyword}("));
            printer.symbol_name(name);
            printer.text(")");
        }
    }
    for (keyword, buffers) in BUFFERS.into_iter().zip(buffers).filter(|(_, buffers)| !buffers.is_empty()) {
        printer.text(&format!(" {keyword}("));
        printer.separated(buffers, |printer, &buffer| printer.typed_argument(buffer, None));
        printer.text(")");
    }
    printer.text(" ");
    printer.body_with_terminator(launch.body(module));
    printer.attr_dict(op, &[&NAMES[..], &[WORKGROUP_COUNT]].concat());
}

pub(super) fn parse_call(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let awaited = parse_tokens(parser, state)?;
    state.attributes.set("kernel", parser.attribute()?);
    let levels = parse_levels(parser, parse_sizes)?;
    let ty = if parser.peek(":") { parser.colon_type()? } else { Type::index() };
    let segments = add_sizes(parser, state, awaited, levels.each_ref().map(Vec::as_slice), ty)?;
    let typed = |parser: &mut Parser| Ok((parser.operand()?, parser.colon_type()?));
    let arguments = if parser.eat("args") { parser.list("(", ")", typed)? } else { Vec::new() };
    state.set_segments(segments.into_iter().chain([arguments.len(), 0]));
    let (arguments, types): (Vec<_>, Vec<_>) = arguments.into_iter().unzip();
    parser.add_typed_operands(state, &arguments, &types)?;
    parser.attr_dict(state)
}

pub(super) fn print_call(printer: &mut Printer, op: Op) {
    let (module, launch) = (printer.module(), LaunchFunc::wrap(op));
    let grid = launch.grid(module);
    print_tokens(printer, launch.token(module), launch.awaited(module));
    printer.text(" ");
    printer.attribute(launch.reference(module));
    let levels =
        [("clusters", cluster_sizes(module, op)), ("blocks", grid.groups.into()), ("threads", grid.threads.into())];
    for (keyword, sizes) in levels.into_iter().filter(|(_, sizes)| !sizes.is_empty()) {
        printer.values_in(&format!(" {keyword} in ("), &sizes, ")");
    }
    if !module.ty(grid.groups[0]).is_index() {
        printer.colon_type_of(grid.groups[0]);
    }
    print_shared(printer, launch.dynamic_shared_bytes(module));
    if !launch.arguments(module).is_empty() {
        printer.text(" args(");
        printer.separated(launch.arguments(module), |printer, &argument| {
            printer.value(argument);
            printer.colon_type_of(argument);
        });
        printer.text(")");
    }
    printer.attr_dict(op, &["kernel"]);
}
