//! The custom forms of the `affine` operations that access memory.

use loopwright_ir::definition::Syntax;
use loopwright_ir::{Attribute, Op, OpState, OpView, Operand, ParseResult, Parser, Printer, Type, Value};

use super::dma::{START_MAPS, WAIT_MAPS};
use super::{Access, DmaStart, DmaWait, Load, Prefetch, Store, VectorLoad, VectorStore};
use crate::memref::{parse_hints, print_hints};

pub(super) const LOAD: Syntax = Syntax::Custom {
    parse: |parser, state| parse_load(parser, state, false),
    print: |printer, op| print_transfer(printer, op, None, &Load::wrap(op).access(printer.module()), None),
};
pub(super) const STORE: Syntax = Syntax::Custom {
    parse: |parser, state| parse_store(parser, state, false),
    print: |printer, op| {
        let (module, this) = (printer.module(), Store::wrap(op));
        print_transfer(printer, op, Some(this.value(module)), &this.access(module), None);
    },
};
pub(super) const VECTOR_LOAD: Syntax = Syntax::Custom {
    parse: |parser, state| parse_load(parser, state, true),
    print: |printer, op| {
        let (module, this) = (printer.module(), VectorLoad::wrap(op));
        print_transfer(printer, op, None, &this.access(module), Some(this.result(module)));
    },
};
pub(super) const VECTOR_STORE: Syntax = Syntax::Custom {
    parse: |parser, state| parse_store(parser, state, true),
    print: |printer, op| {
        let (module, this) = (printer.module(), VectorStore::wrap(op));
        print_transfer(printer, op, Some(this.value(module)), &this.access(module), Some(this.value(module)));
    },
};
pub(super) const PREFETCH: Syntax = Syntax::Custom { parse: parse_prefetch, print: print_prefetch };
pub(super) const DMA_START: Syntax = Syntax::Custom {
    parse: |parser, state| parse_dma(parser, state, &START_MAPS),
    print: |printer, op| {
        let (module, this) = (printer.module(), DmaStart::wrap(op));
        print_dma(printer, &this.accesses(module), this.counts(module));
    },
};
pub(super) const DMA_WAIT: Syntax = Syntax::Custom {
    parse: |parser, state| parse_dma(parser, state, &WAIT_MAPS),
    print: |printer, op| {
        let (module, this) = (printer.module(), DmaWait::wrap(op));
        print_dma(printer, &[this.tag(module)], &[this.element_count(module)]);
    },
};

/// An access whose memref's type is yet to be read.
struct Untyped {
    memref: Operand,
    indices: Vec<Operand>,
}

impl Untyped {
    /// `%memref[subscript, ...]`, whose map becomes the attribute `name`.
    fn parse(parser: &mut Parser, state: &mut OpState, name: &'static str) -> ParseResult<Self> {
        let memref = parser.operand()?;
        let (map, indices) = parser.affine_map_of_operands("[", "]")?;
        state.attributes.set(name, Attribute::AffineMap(map));
        Ok(Self { memref, indices })
    }

    /// `separator memref-type`. Appends the operands, and returns the type of an element.
    fn finish(&self, parser: &mut Parser, state: &mut OpState, separator: &str) -> ParseResult<Type> {
        parser.expect(separator)?;
        let (offset, ty) = (parser.offset(), parser.ty()?);
        let memref = ty.as_memref().ok_or_else(|| parser.error_at(offset, "expected the type of a ranked memref"))?;
        parser.add_operands(state, &[self.memref], ty)?;
        parser.add_operands(state, &self.indices, Type::index())?;
        Ok(memref.element)
    }
}

fn print_access(printer: &mut Printer, Access { memref, subscripts }: &Access) {
    printer.value(*memref);
    printer.affine_map_of_operands("[", &subscripts.map, &subscripts.operands, "]");
}

/// `access attr-dict : memref-type (, vector-type)?`. Returns the type of what is loaded or stored.
fn parse_transfer(parser: &mut Parser, state: &mut OpState, is_vector: bool) -> ParseResult<Type> {
    let access = Untyped::parse(parser, state, "map")?;
    parser.attr_dict(state)?;
    let element = access.finish(parser, state, ":")?;
    if is_vector { parser.expect(",").and_then(|()| parser.ty()) } else { Ok(element) }
}

fn parse_load(parser: &mut Parser, state: &mut OpState, is_vector: bool) -> ParseResult<()> {
    let ty = parse_transfer(parser, state, is_vector)?;
    state.result_types.push(ty);
    Ok(())
}

/// `%value, transfer`
fn parse_store(parser: &mut Parser, state: &mut OpState, is_vector: bool) -> ParseResult<()> {
    let value = parser.operand()?;
    parser.expect(",")?;
    let ty = parse_transfer(parser, state, is_vector)?;
    state.operands.insert(0, parser.resolve(value, ty)?);
    Ok(())
}

fn print_transfer(printer: &mut Printer, op: Op, stored: Option<Value>, access: &Access, vector: Option<Value>) {
    printer.text(" ");
    if let Some(stored) = stored {
        printer.value(stored);
        printer.text(", ");
    }
    print_access(printer, access);
    printer.attr_dict(op, &["map"]);
    printer.colon_type_of(access.memref);
    if let Some(vector) = vector {
        printer.text(", ");
        printer.types_of(&[vector]);
    }
}

/// `access, (read | write), locality<integer>, (instr | data) attr-dict : memref-type`
fn parse_prefetch(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let access = Untyped::parse(parser, state, "map")?;
    parse_hints(parser, state)?;
    parser.attr_dict(state)?;
    access.finish(parser, state, ":").map(drop)
}

fn print_prefetch(printer: &mut Printer, op: Op) {
    let (module, this) = (printer.module(), Prefetch::wrap(op));
    printer.text(" ");
    print_access(printer, &this.access(module));
    print_hints(printer, this.is_write(module), this.locality(module), this.is_data_cache(module));
    printer.attr_dict(op, &["map", "isWrite", "localityHint", "isDataCache"]);
    printer.colon_type_of(this.memref(module));
}

/// `(access,)+ %count, ... : memref-type, ...`
fn parse_dma(parser: &mut Parser, state: &mut OpState, maps: &[&'static str]) -> ParseResult<()> {
    let mut accesses = Vec::new();
    for name in maps {
        accesses.push(Untyped::parse(parser, state, name)?);
        parser.expect(",")?;
    }
    let counts = parser.separated(Parser::operand)?;
    for (position, access) in accesses.iter().enumerate() {
        access.finish(parser, state, if position == 0 { ":" } else { "," })?;
    }
    parser.add_operands(state, &counts, Type::index())
}

fn print_dma(printer: &mut Printer, accesses: &[Access], counts: &[Value]) {
    printer.text(" ");
    printer.separated(accesses, print_access);
    printer.values_in(", ", counts, " : ");
    printer.separated(accesses, |printer, access| printer.types_of(&[access.memref]));
}
