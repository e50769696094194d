//! The custom forms of the operations on pointers.

use loopwright_ir::definition::Syntax;
use loopwright_ir::{Attribute, Op, OpState, OpView, ParseResult, Parser, Printer, Type};

use super::{Alloca, GepIndex, GetElementPtr, Load, Ordering, Store};

/// `inbounds` implies `nusw`.
const NO_WRAP_FLAGS: [(&str, i64); 3] = [("inbounds", 3), ("nusw", 2), ("nuw", 4)];

/// The keywords that follow the address of an access, and their attributes.
const INVARIANCE: [(&str, &str); 2] = [("invariant", "invariant"), ("invariant_group", "invariantGroup")];

/// `flags? %base[indices] : (types) -> type, element`
pub const GET_ELEMENT_PTR: Syntax = Syntax::Custom {
    parse: |parser, state| {
        let mut flags = 0;
        while let Some((_, bits)) = NO_WRAP_FLAGS.iter().find(|(keyword, _)| parser.eat(keyword)) {
            flags |= bits;
            parser.eat("|");
        }
        let mut operands = vec![parser.operand()?];
        let constants = parser.list("[", "]", |parser| {
            if let Some(operand) = parser.optional_operand()? {
                operands.push(operand);
                return Ok(GetElementPtr::DYNAMIC);
            }
            let (offset, constant) = (parser.offset(), parser.integer()?);
            let fits = constant.unsigned_abs() < 1 << 31;
            fits.then_some(constant).ok_or_else(|| parser.error_at(offset, "a constant index must fit 32 bits"))
        })?;
        parser.attr_dict(state)?;
        parser.expect(":")?;
        let ty = parser.function_type()?;
        parser.add_typed_operands(state, &operands, &ty.inputs)?;
        state.result_types.extend_from_slice(&ty.results);
        parser.expect(",")?;
        state.attributes.set("elem_type", Attribute::Type(parser.ty()?));
        state.attributes.set("rawConstantIndices", Attribute::dense_array(Type::i32(), constants));
        state.attributes.set("noWrapFlags", Attribute::integer(flags, Type::i32()));
        Ok(())
    },
    print: |printer, op| {
        let (module, gep) = (printer.module(), GetElementPtr::wrap(op));
        let (mut flags, mut separator) = (gep.no_wrap_flags(module).unwrap_or(0), " ");
        for (keyword, bits) in NO_WRAP_FLAGS {
            if flags & bits == bits {
                printer.text(std::mem::replace(&mut separator, "|"));
                printer.text(keyword);
                flags &= !bits;
            }
        }
        printer.values_in(" ", &[gep.base(module)], "[");
        printer.separated(gep.indices(module), |printer, index| match index {
            GepIndex::Constant(constant) => printer.integer(constant.into()),
            GepIndex::Value(value) => printer.value(value),
        });
        printer.text("]");
        printer.attr_dict(op, &["elem_type", "rawConstantIndices", "noWrapFlags"]);
        print_signature(printer, op);
        printer.text(", ");
        printer.ty(gep.element_type(module));
    },
};

/// `volatile? %address qualifiers : pointer -> type`
pub const LOAD: Syntax = Syntax::Custom {
    parse: |parser, state| {
        parse_flag(parser, state, "volatile", "volatile_");
        let address = parser.operand()?;
        parse_qualifiers(parser, state)?;
        let pointer = parser.colon_type()?;
        parser.expect("->")?;
        state.result_types.push(parser.ty()?);
        parser.add_operands(state, &[address], pointer)
    },
    print: |printer, op| {
        print_access(printer, op);
        printer.text(" -> ");
        printer.ty(printer.module().ty(Load::wrap(op).result(printer.module())));
    },
};

/// `volatile? %value, %address qualifiers : type, pointer`
pub const STORE: Syntax = Syntax::Custom {
    parse: |parser, state| {
        parse_flag(parser, state, "volatile", "volatile_");
        let operands = parser.operands()?;
        parse_qualifiers(parser, state)?;
        parser.expect(":")?;
        let types = parser.types()?;
        parser.add_typed_operands(state, &operands, &types)
    },
    print: |printer, op| print_access(printer, Store::wrap(op).op()),
};

/// `inalloca? %count x element : (type) -> pointer`
pub const ALLOCA: Syntax = Syntax::Custom {
    parse: |parser, state| {
        parse_flag(parser, state, "inalloca", "inalloca");
        let count = parser.operand()?;
        parser.expect("x")?;
        state.attributes.set("elem_type", Attribute::Type(parser.ty()?));
        parser.attr_dict(state)?;
        parser.expect(":")?;
        let ty = parser.function_type()?;
        state.result_types.extend_from_slice(&ty.results);
        parser.add_typed_operands(state, &[count], &ty.inputs)
    },
    print: |printer, op| {
        let (module, alloca) = (printer.module(), Alloca::wrap(op));
        print_flag(printer, op, "inalloca", "inalloca");
        printer.values_in(" ", &[alloca.count(module)], " x ");
        printer.ty(alloca.element_type(module));
        printer.attr_dict(op, &["elem_type", "inalloca"]);
        print_signature(printer, op);
    },
};

fn parse_flag(parser: &mut Parser, state: &mut OpState, keyword: &str, attribute: &'static str) {
    if parser.eat(keyword) {
        state.attributes.set(attribute, Attribute::Unit);
    }
}

fn print_flag(printer: &mut Printer, op: Op, keyword: &str, attribute: &str) {
    if printer.module().attributes(op).get(attribute).is_some() {
        printer.text(&format!(" {keyword}"));
    }
}

/// `(atomic (syncscope("name"))? ordering)? invariant? invariant_group? {attributes}?`
fn parse_qualifiers(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    if parser.eat("atomic") {
        if parser.eat("syncscope") {
            parser.expect("(")?;
            state.attributes.set("syncscope", parser.attribute()?);
            parser.expect(")")?;
        }
        state.attributes.set("ordering", parser.enumeration(Ordering::DEF)?);
    }
    INVARIANCE.iter().for_each(|(keyword, attribute)| parse_flag(parser, state, keyword, attribute));
    parser.attr_dict(state)
}

fn print_access(printer: &mut Printer, op: Op) {
    let (operands, attributes) = (printer.module().operands(op), printer.module().attributes(op));
    print_flag(printer, op, "volatile", "volatile_");
    printer.values_in(" ", operands, "");
    let mut elided = vec!["volatile_", "ordering", "invariant", "invariantGroup"];
    if let Some(ordering) = attributes.get("ordering").filter(|&own| *own != Ordering::NotAtomic.attribute()) {
        printer.text(" atomic ");
        if let Some(scope) = attributes.get("syncscope") {
            printer.text("syncscope(");
            printer.attribute(scope);
            printer.text(") ");
            elided.push("syncscope");
        }
        printer.enumeration(Ordering::DEF, ordering);
    }
    INVARIANCE.iter().for_each(|(keyword, attribute)| print_flag(printer, op, keyword, attribute));
    printer.attr_dict(op, &elided);
    printer.text(" : ");
    printer.types_of(operands);
}

fn print_signature(printer: &mut Printer, op: Op) {
    let module = printer.module();
    printer.text(" : ");
    printer.function_type(&module.types(module.operands(op)), &module.types(module.results(op)));
}
