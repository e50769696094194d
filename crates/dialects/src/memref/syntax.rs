//! The custom forms that a format cannot describe.

use loopwright_ir::definition::attributes::I64ArrayAttr;
use loopwright_ir::definition::{AttributeKind, OPERAND_SEGMENT_SIZES, Syntax};
use loopwright_ir::{Attribute, Module, Op, OpState, OpView, Operand, ParseResult, Parser, Printer, Type, Value};

use super::{AllocaScope, DmaPlace, DmaStart, ExpandShape, GenericAtomicRmw, Global, Prefetch, Transpose};

pub(crate) const STATIC_LISTS: [&str; 3] = ["static_offsets", "static_sizes", "static_strides"];

/// Upstream names most results after their operation.
pub(super) fn result_name(module: &Module, op: Op, number: usize) -> Option<String> {
    let name = match module.name(op).as_str().strip_prefix("memref.")? {
        "memory_space_cast" => "memspacecast",
        "assume_alignment" => "assume_align",
        "extract_aligned_pointer_as_index" => "intptr",
        "extract_strided_metadata" => match (number, module.results(op).len() / 2 - 1) {
            (0, _) => "base_buffer",
            (1, _) => "offset",
            (2, _) => "sizes",
            (_, rank) if number == 2 + rank => "strides",
            _ => return None,
        },
        name => name,
    };
    Some(name.into())
}

/// `%memref[%indices]`
fn parse_place(parser: &mut Parser) -> ParseResult<(Operand, Vec<Operand>)> {
    Ok((parser.operand()?, parser.operands_in("[", "]")?))
}

fn add_place(parser: &mut Parser, state: &mut OpState, place: &(Operand, Vec<Operand>), ty: Type) -> ParseResult<()> {
    parser.add_operands(state, &[place.0], ty)?;
    parser.add_operands(state, &place.1, Type::index())
}

fn print_place(printer: &mut Printer, memref: Value, indices: &[Value]) {
    printer.text(" ");
    printer.value(memref);
    printer.values_in("[", indices, "]");
}

/// `attr-dict : source-type keyword result-type`
pub(crate) fn parse_conversion(
    parser: &mut Parser,
    state: &mut OpState,
    source: Operand,
    keyword: &str,
) -> ParseResult<()> {
    parser.attr_dict(state)?;
    let ty = parser.colon_type()?;
    parser.add_operands(state, &[source], ty)?;
    parser.expect(keyword)?;
    state.result_types.push(parser.ty()?);
    Ok(())
}

pub(crate) fn print_conversion(printer: &mut Printer, op: Op, elided: &[&str], keyword: &str) {
    let module = printer.module();
    printer.attr_dict(op, elided);
    printer.colon_type_of(module.operands(op)[0]);
    printer.text(keyword);
    printer.types_of(module.results(op));
}

/// The offsets, sizes and strides, each behind its `labels`, of an operation with `before` operands in front of them.
/// It returns the dynamic ones.
pub(crate) fn parse_lists(
    parser: &mut Parser,
    state: &mut OpState,
    before: usize,
    labels: [&[&str]; 3],
) -> ParseResult<Vec<Operand>> {
    let (mut sizes, mut dynamic) = (vec![1; before], Vec::new());
    for (name, tokens) in STATIC_LISTS.into_iter().zip(labels) {
        tokens.iter().try_for_each(|token| parser.expect(token))?;
        let (statics, operands) = parser.mixed_list("[", "]")?;
        state.attributes.set(name, Attribute::dense_array(Type::i64(), statics));
        sizes.push(operands.len() as i64);
        dynamic.extend(operands);
    }
    state.attributes.set(OPERAND_SEGMENT_SIZES, Attribute::dense_array(Type::i32(), sizes));
    Ok(dynamic)
}

pub(crate) fn print_lists(printer: &mut Printer, op: Op, before: usize, openings: [&str; 3]) {
    let module = printer.module();
    for (at, (name, opening)) in STATIC_LISTS.into_iter().zip(openings).enumerate() {
        let statics = module.attributes(op).get(name).and_then(I64ArrayAttr::read).expect("the verifier checked it");
        printer.mixed_list(opening, statics, module.operand_group(op, before + at), "]");
    }
}

macro_rules! slice_syntax {
    ($labels:expr, $openings:expr) => {
        Syntax::Custom {
            parse: |parser, state| {
                let source = parser.operand()?;
                let dynamic = parse_lists(parser, state, 1, $labels)?;
                parse_conversion(parser, state, source, "to")?;
                parser.add_operands(state, &dynamic, Type::index())
            },
            print: |printer, op| {
                printer.values_in(" ", &printer.module().operands(op)[..1], "");
                print_lists(printer, op, 1, $openings);
                print_conversion(printer, op, &STATIC_LISTS, " to ");
            },
        }
    };
}

/// `%source[offsets] [sizes] [strides] attr-dict : type to type`
pub(crate) const SUBVIEW: Syntax = slice_syntax!([&[]; 3], ["[", " [", " ["]);

/// `%source to offset: [offset], sizes: [sizes], strides: [strides] attr-dict : type to type`
pub(super) const REINTERPRET_CAST: Syntax = slice_syntax!(
    [&["to", "offset", ":"], &[",", "sizes", ":"], &[",", "strides", ":"]],
    [" to offset: [", ", sizes: [", ", strides: ["]
);

/// `%source [[groups]] output_shape [sizes] attr-dict : type into type`
pub(crate) const EXPAND_SHAPE: Syntax = Syntax::Custom {
    parse: |parser, state| {
        let source = parser.operand()?;
        state.attributes.set("reassociation", parser.attribute()?);
        parser.expect("output_shape")?;
        let (statics, sizes) = parser.mixed_list("[", "]")?;
        state.attributes.set("static_output_shape", Attribute::dense_array(Type::i64(), statics));
        parse_conversion(parser, state, source, "into")?;
        parser.add_operands(state, &sizes, Type::index())
    },
    print: |printer, op| {
        // `tensor.expand_shape` has the same operands and attributes.
        let (module, expand) = (printer.module(), ExpandShape::wrap(op));
        printer.values_in(" ", &[expand.source(module)], " ");
        printer.attribute(&super::ReassociationAttr::attribute(&expand.reassociation(module)));
        printer.mixed_list(
            " output_shape [",
            expand.static_output_shape(module),
            expand.dynamic_output_shape(module),
            "]",
        );
        print_conversion(printer, op, &["reassociation", "static_output_shape"], " into ");
    },
};

/// `%source (i, j) -> (j, i) attr-dict : type to type`
pub(super) const TRANSPOSE: Syntax = Syntax::Custom {
    parse: |parser, state| {
        let source = parser.operand()?;
        state.attributes.set("permutation", Attribute::AffineMap(parser.bare_affine_map()?));
        parse_conversion(parser, state, source, "to")
    },
    print: |printer, op| {
        let (module, transpose) = (printer.module(), Transpose::wrap(op));
        printer.values_in(" ", &[transpose.source(module)], " ");
        printer.text(&transpose.permutation(module).to_string());
        print_conversion(printer, op, &["permutation"], " to ");
    },
};

/// `(-> (types))? region attr-dict`
pub(super) const ALLOCA_SCOPE: Syntax = Syntax::Custom {
    parse: |parser, state| {
        state.result_types.extend(parser.optional_arrow_types()?);
        state.regions.push(parser.region(&[])?);
        parser.attr_dict(state)
    },
    print: |printer, op| {
        let module = printer.module();
        if !module.results(op).is_empty() {
            printer.text(" -> (");
            printer.types_of(module.results(op));
            printer.text(")");
        }
        printer.text(" ");
        printer.body(AllocaScope::wrap(op).region(module));
        printer.attr_dict(op, &[]);
    },
};

/// `%memrefs attr-dict : types`
pub(super) const DISTINCT_OBJECTS: Syntax = Syntax::Custom {
    parse: |parser, state| {
        let memrefs = parser.operands()?;
        parser.attr_dict(state)?;
        parser.expect(":")?;
        let types = parser.types()?;
        state.result_types.extend_from_slice(&types);
        parser.add_typed_operands(state, &memrefs, &types)
    },
    print: |printer, op| {
        let memrefs = printer.module().operands(op);
        printer.values_in(" ", memrefs, "");
        printer.attr_dict(op, &[]);
        printer.text(" : ");
        printer.types_of(memrefs);
    },
};

/// `%memref[%indices] : type region attr-dict`
pub(super) const GENERIC_ATOMIC_RMW: Syntax = Syntax::Custom {
    parse: |parser, state| {
        let (place, ty) = (parse_place(parser)?, parser.colon_type()?);
        add_place(parser, state, &place, ty)?;
        state.result_types.push(ty.element_or_self());
        state.regions.push(parser.region(&[])?);
        parser.attr_dict(state)
    },
    print: |printer, op| {
        let (module, update) = (printer.module(), GenericAtomicRmw::wrap(op));
        print_place(printer, update.memref(module), update.indices(module));
        printer.colon_type_of(update.memref(module));
        printer.text(" ");
        printer.region(update.region(module));
        printer.attr_dict(op, &[]);
    },
};

/// `, (read | write), locality<n>, (data | instr)`
pub(crate) fn parse_hints(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    state.attributes.set("isWrite", parse_choice(parser, "write", "read")?);
    [",", "locality", "<"].into_iter().try_for_each(|token| parser.expect(token))?;
    // Clamping keeps a huge number from wrapping into the range that the verifier accepts.
    state.attributes.set("localityHint", Attribute::integer(parser.integer()?.clamp(-1, 4), Type::i32()));
    parser.expect(">")?;
    state.attributes.set("isDataCache", parse_choice(parser, "data", "instr")?);
    Ok(())
}

pub(crate) fn print_hints(printer: &mut Printer, is_write: bool, locality: i64, is_data_cache: bool) {
    printer.text(if is_write { ", write, locality<" } else { ", read, locality<" });
    printer.integer(locality);
    printer.text(if is_data_cache { ">, data" } else { ">, instr" });
}

/// `, yes` or `, no`
fn parse_choice(parser: &mut Parser, yes: &str, no: &str) -> ParseResult<Attribute> {
    parser.expect(",")?;
    let chosen = parser.eat(yes);
    if chosen || parser.eat(no) {
        Ok(Attribute::bool(chosen))
    } else {
        Err(parser.expected(&format!("`{yes}` or `{no}`")))
    }
}

/// `%memref[%indices], (read | write), locality<n>, (data | instr) attr-dict : type`
pub(super) const PREFETCH: Syntax = Syntax::Custom {
    parse: |parser, state| {
        let place = parse_place(parser)?;
        parse_hints(parser, state)?;
        parser.attr_dict(state)?;
        let ty = parser.colon_type()?;
        add_place(parser, state, &place, ty)
    },
    print: |printer, op| {
        let (module, prefetch) = (printer.module(), Prefetch::wrap(op));
        print_place(printer, prefetch.memref(module), prefetch.indices(module));
        print_hints(printer, prefetch.is_write(module), prefetch.locality_hint(module), prefetch.is_data_cache(module));
        printer.attr_dict(op, &["isWrite", "localityHint", "isDataCache"]);
        printer.colon_type_of(prefetch.memref(module));
    },
};

/// `%source[...], %target[...], %count, %tag[...] (, %stride, %per_stride)? attr-dict : type, type, type`
pub(super) const DMA_START: Syntax = Syntax::Custom {
    parse: |parser, state| {
        let source = parse_place(parser)?;
        let target = parser.expect(",").and_then(|()| parse_place(parser))?;
        let count = parser.expect(",").and_then(|()| parser.operand())?;
        let tag = parser.expect(",").and_then(|()| parse_place(parser))?;
        let stride = if parser.eat(",") { parser.separated(Parser::operand)? } else { Vec::new() };
        parser.attr_dict(state)?;
        for (before, place, after) in [(":", source, Vec::new()), (",", target, vec![count]), (",", tag, stride)] {
            let ty = parser.expect(before).and_then(|()| parser.ty())?;
            add_place(parser, state, &place, ty)?;
            parser.add_operands(state, &after, Type::index())?;
        }
        Ok(())
    },
    print: |printer, op| {
        let transfer = DmaStart::wrap(op).transfer(printer.module());
        let place = |printer: &mut Printer, place: DmaPlace| print_place(printer, place.memref, place.indices);
        place(printer, transfer.source);
        printer.text(",");
        place(printer, transfer.target);
        printer.values_in(", ", &[transfer.count], ",");
        place(printer, transfer.tag);
        if let Some((stride, per_stride)) = transfer.stride {
            printer.values_in(", ", &[stride, per_stride], "");
        }
        printer.attr_dict(op, &[]);
        printer.text(" : ");
        printer.types_of(&[transfer.source.memref, transfer.target.memref, transfer.tag.memref]);
    },
};

/// `"visibility"? constant? @name : type (= (uninitialized | elements))? attr-dict`
pub(super) const GLOBAL: Syntax = Syntax::Custom {
    parse: |parser, state| {
        if parser.peek("\"") {
            state.attributes.set("sym_visibility", Attribute::String(parser.string()?.into(), None));
        }
        if parser.eat("constant") {
            state.attributes.set("constant", Attribute::Unit);
        }
        state.attributes.set("sym_name", Attribute::String(parser.symbol_name()?, None));
        parser.expect(":")?;
        let (offset, ty) = (parser.offset(), parser.ty()?);
        let elements = Global::initial_value_type(ty);
        let elements =
            elements.ok_or_else(|| parser.error_at(offset, "a global must be a memref with a static shape"))?;
        state.attributes.set("type", Attribute::Type(ty));
        if parser.eat("=") {
            let value = if parser.eat("uninitialized") { Attribute::Unit } else { parser.attribute_of(elements)? };
            state.attributes.set("initial_value", value);
        }
        parser.attr_dict(state)
    },
    print: |printer, op| {
        let (module, global) = (printer.module(), Global::wrap(op));
        if let Some(visibility) = global.visibility(module) {
            printer.text(" ");
            printer.string(visibility);
        }
        printer.text(if global.is_constant(module) { " constant " } else { " " });
        printer.symbol_name(global.name(module));
        printer.text(" : ");
        printer.ty(global.ty(module));
        match global.initial_value(module) {
            Some(Attribute::Unit) => printer.text(" = uninitialized"),
            Some(elements) => {
                printer.text(" = ");
                printer.attribute_without_type(elements);
            }
            None => {}
        }
        printer.attr_dict(op, &["sym_name", "sym_visibility", "type", "initial_value", "constant"]);
    },
};
