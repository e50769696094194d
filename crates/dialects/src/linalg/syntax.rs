//! The custom forms of the structured operations.

use loopwright_ir::definition::attributes::I64ArrayAttr;
use loopwright_ir::definition::{AttributeKind, Syntax};
use loopwright_ir::{
    Attribute, Builder, Module, Op, OpState, OpView, ParseResult, Parser, Printer, Region, Type, Value,
};

use super::bodies::argument_types;
use super::named::ranks;
use super::{Named, NamedKind, Reduce, Structured, Yield};
use crate::indexing::{INDEXING_MAPS, ITERATOR_TYPES, MapsAttr, ReductionsAttr};

/// Upstream's cache of a named operation's maps, which its generic form shows.
const MEMOIZED_MAPS: &str = "linalg.memoized_indexing_maps";
const GENERIC_TRAITS: &[&str] = &["doc", INDEXING_MAPS, ITERATOR_TYPES, "library_call"];

/// A dictionary, or an alias of one, whose iterator types may be strings.
pub(crate) fn parse_traits(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let start = parser.offset();
    let Attribute::Dictionary(traits) = parser.attribute()? else {
        return Err(parser.error_at(start, "expected a dictionary with `indexing_maps` and `iterator_types`"));
    };
    traits.iter().for_each(|(name, value)| drop(state.attributes.set(name, value.clone())));
    ReductionsAttr::replace_strings(state);
    Ok(())
}

/// `attr-dict (ins(%values : types))? (outs(%values : types))?`, of which it returns the two lists of types.
fn parse_operands(parser: &mut Parser, state: &mut OpState) -> ParseResult<[Vec<Type>; 2]> {
    if parser.eat("<") {
        parser.attr_dict(state)?;
        parser.expect(">")?;
    }
    parser.attr_dict(state)?;
    let mut group = |keyword| {
        if !parser.eat(keyword) {
            return Ok(Vec::new());
        }
        parser.expect("(")?;
        let values = parser.operands()?;
        let types = if parser.eat(":") { parser.types()? } else { Vec::new() };
        parser.expect(")")?;
        parser.add_typed_operands(state, &values, &types).map(|()| types)
    };
    let groups = [group("ins")?, group("outs")?];
    if state.name.def().is_some_and(|def| def.has_operand_segments()) {
        state.set_segments(groups.iter().map(Vec::len));
    }
    Ok(groups)
}

fn print_operands(printer: &mut Printer, op: Op) {
    for (group, opening) in [" ins(", " outs("].into_iter().enumerate() {
        let values = printer.module().operand_group(op, group);
        if !values.is_empty() {
            printer.values_in(opening, values, " : ");
            printer.types_of(values);
            printer.text(")");
        }
    }
}

fn print_results(printer: &mut Printer, op: Op) {
    let module = printer.module();
    printer.optional_arrow_types(&module.types(module.results(op)));
}

/// The region that `element` fills, for operands of these types.
fn implied_body(
    parser: &mut Parser,
    types: &[Type],
    element: impl FnOnce(&mut Builder, &[Value]) -> Option<Value>,
) -> Option<Region> {
    let location = parser.implied_location();
    let (region, block) = parser.module().create_body(&argument_types(types));
    let mut builder = Builder::at_end(parser.module(), block, location);
    let arguments = builder.arguments(block).to_vec();
    let element = element(&mut builder, &arguments)?;
    Yield::build(&mut builder, &[element]);
    Some(region)
}

/// `{traits} operands (attrs = {...})? region (-> types)?`
pub(super) const GENERIC: Syntax = Syntax::Custom {
    parse: |parser, state| {
        parse_traits(parser, state)?;
        parse_operands(parser, state)?;
        if parser.eat("attrs") {
            parser.expect("=")?;
            parser.attr_dict(state)?;
        }
        state.regions.push(parser.region(&[])?);
        state.result_types.extend(parser.optional_arrow_types()?);
        Ok(())
    },
    print: |printer, op| {
        let module = printer.module();
        ReductionsAttr::print_with_strings(printer, op, GENERIC_TRAITS);
        print_operands(printer, op);
        let is_extra = |name: loopwright_ir::Name, _: &Attribute| !super::Generic::DEF.is_inherent(name.as_str());
        printer.entries(" attrs =  {", module.attributes(op), is_extra, "}");
        printer.text(" ");
        printer.region(module.regions(op)[0]);
        print_results(printer, op);
    },
};

/// `(kind = attribute)? (indexing_maps = [maps])? operands attr-dict (-> types)?`
pub(super) const NAMED: Syntax = Syntax::Custom { parse: parse_named, print: print_named };

fn parse_named(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let (start, name, kind) = (parser.offset(), state.name, NamedKind::named(state.name));
    for clause in ["kind", INDEXING_MAPS] {
        if kind.def().is_inherent(clause) && parser.eat(clause) {
            parser.expect("=")?;
            state.attributes.set(clause, parser.attribute()?);
        }
    }
    let [inputs, outputs] = parse_operands(parser, state)?;
    parser.attr_dict(state)?;
    state.result_types.extend(parser.optional_arrow_types()?);
    let (body, is_unsigned) = (kind.body(&state.attributes), kind.is_unsigned(&state.attributes));
    if (inputs.len(), outputs.len()) != (body.inputs(), 1) {
        return Err(parser.error_at(start, format!("`{name}` needs {} inputs and one output", body.inputs())));
    }
    let types = [inputs, outputs].concat();
    if kind.def().is_inherent(INDEXING_MAPS)
        && kind != NamedKind::Contract
        && state.attributes.get(INDEXING_MAPS).is_none()
    {
        let maps = kind.default_maps(&state.attributes, &ranks(&types));
        state.attributes.set(INDEXING_MAPS, MapsAttr::attribute(&maps));
    }
    let region = implied_body(parser, &types, |builder, arguments| body.build(builder, arguments, is_unsigned));
    state.regions.push(
        region.ok_or_else(|| parser.error_at(start, format!("`{name}` cannot compute with these element types")))?,
    );
    Ok(())
}

fn print_named(printer: &mut Printer, op: Op) {
    let (module, named) = (printer.module(), Named::wrap(op));
    let (kind, maps, mut elided) = (named.kind(module), named.maps(module), vec![MEMOIZED_MAPS]);
    if let Some(function) = module.attributes(op).get("kind").filter(|_| kind == NamedKind::Elementwise) {
        printer.text(" kind=");
        printer.attribute(function);
        elided.push("kind");
    }
    if kind.def().is_inherent(INDEXING_MAPS) {
        if kind == NamedKind::Contract || maps != named.default_maps(module) {
            printer.text(" indexing_maps = ");
            printer.attribute(&MapsAttr::attribute(&maps));
        }
        elided.push(INDEXING_MAPS);
    }
    printer.attr_dict(op, &elided);
    print_operands(printer, op);
    print_results(printer, op);
}

/// `operands (list = [numbers])? attr-dict`, with a result for each tensor among the outputs. Returns the
/// operands' types.
fn parse_short_form(parser: &mut Parser, state: &mut OpState, list: Option<&'static str>) -> ParseResult<Vec<Type>> {
    let [inputs, outputs] = parse_operands(parser, state)?;
    state.result_types.extend(outputs.iter().copied().filter(|ty| ty.is_tensor()));
    if let Some(name) = list {
        parser.expect(name).and_then(|()| parser.expect("="))?;
        state.attributes.set(name, Attribute::dense_array(Type::i64(), parser.list("[", "]", Parser::integer)?));
    }
    parser.attr_dict(state).map(|()| [inputs, outputs].concat())
}

fn print_short_form(printer: &mut Printer, op: Op, list: Option<&str>) {
    print_operands(printer, op);
    if let Some(name) = list {
        let numbers = printer.module().attributes(op).get(name).and_then(I64ArrayAttr::read).unwrap_or_default();
        printer.mixed_list(&format!(" {name} = ["), numbers, &[], "] ");
    }
    printer.attr_dict(op, list.as_slice());
}

macro_rules! copying {
    ($list:literal) => {
        Syntax::Custom {
            parse: |parser, state| {
                let types = parse_short_form(parser, state, Some($list))?;
                let region = implied_body(parser, &types, |_, arguments| arguments.first().copied());
                state.regions.push(region.ok_or_else(|| parser.error_behind("expected an input and an output"))?);
                Ok(())
            },
            print: |printer, op| print_short_form(printer, op, Some($list)),
        }
    };
}

pub(super) const TRANSPOSE: Syntax = copying!("permutation");
pub(super) const BROADCAST: Syntax = copying!("dimensions");

pub(super) const MAP: Syntax = Syntax::Custom {
    parse: |parser, state| parse_with_body(parser, state, None),
    print: |printer, op| print_with_body(printer, op, None),
};
pub(super) const REDUCE: Syntax = Syntax::Custom {
    parse: |parser, state| parse_with_body(parser, state, Some("dimensions")),
    print: |printer, op| print_with_body(printer, op, Some("dimensions")),
};

/// What the one operation of a body is given: for a reduction the output and then the inputs, and else the inputs.
fn payload_operands(arguments: &[Value], is_reduction: bool) -> Vec<Value> {
    let Some((&output, inputs)) = arguments.split_last() else { return Vec::new() };
    is_reduction.then_some(output).into_iter().chain(inputs.iter().copied()).collect()
}

/// `{ name attr-dict } short-form` or `short-form (%arguments) region`
fn parse_with_body(parser: &mut Parser, state: &mut OpState, list: Option<&'static str>) -> ParseResult<()> {
    if !parser.eat("{") {
        parse_short_form(parser, state, list)?;
        let arguments = parser.list("(", ")", Parser::typed_argument)?;
        state.regions.push(parser.region(&arguments)?);
        return Ok(());
    }
    let (start, name) = (parser.offset(), parser.keyword()?);
    let def =
        crate::registry().get(name).ok_or_else(|| parser.error_at(start, format!("unknown operation `{name}`")))?;
    let mut payload = OpState::new(def);
    parser.attr_dict(&mut payload)?;
    parser.expect("}")?;
    let (types, is_reduction) = (parse_short_form(parser, state, list)?, state.name == Reduce::DEF.into());
    let region = implied_body(parser, &types, |builder, arguments| {
        let ty = builder.ty(*arguments.last()?);
        Some(builder.create_value(payload.operands(&payload_operands(arguments, is_reduction)).results(&[ty])))
    });
    state.regions.push(region.ok_or_else(|| parser.error_behind("expected an output"))?);
    Ok(())
}

/// The body's one operation, if its name and attributes say all about the body.
fn payload(module: &Module, nest: Structured) -> Option<Op> {
    let body = nest.body(module);
    let [only, _] = module.ops(body).collect::<Vec<_>>()[..] else { return None };
    let wanted = payload_operands(module.arguments(body), module.cast::<Reduce>(nest.op()).is_some());
    let is_plain = module.def(only).is_some() && module.regions(only).is_empty() && module.results(only).len() == 1;
    (is_plain && !wanted.is_empty() && module.operands(only) == wanted && module.results(only) == nest.yielded(module))
        .then_some(only)
}

fn print_with_body(printer: &mut Printer, op: Op, list: Option<&str>) {
    let module = printer.module();
    let nest = Structured::of(module, op).expect("it is one");
    let Some(only) = payload(module, nest) else {
        print_short_form(printer, op, list);
        printer.newline();
        printer.text("  (");
        printer.separated(module.arguments(nest.body(module)), |printer, &argument| {
            printer.typed_argument(argument, None)
        });
        printer.text(") ");
        return printer.body(module.regions(op)[0]);
    };
    printer.text(&format!(" {{ {}", module.name(only)));
    printer.attr_dict(only, &[]);
    printer.text(" }");
    print_short_form(printer, op, list);
}
