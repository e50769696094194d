//! The `ub` dialect: values and places that a correct program never depends on.

use loopwright_ir::definition::attributes::AnyAttr;
use loopwright_ir::definition::types::ANY;
use loopwright_ir::definition::{Effects, Syntax};
use loopwright_ir::{Attribute, Builder, Op, OpState, Opaque, ParseResult, Parser, Printer, Traits, Type, Value, op};

dialect! { UbOp { Poison, Unreachable } }

const POISON: &str = "ub.poison";

/// `#ub.poison`, the constant that stands for poison of any type.
pub fn poison() -> Attribute {
    Attribute::Opaque(Opaque(POISON.into()), None)
}

pub fn is_poison(attribute: &Attribute) -> bool {
    matches!(attribute, Attribute::Opaque(Opaque(text), None) if **text == *POISON)
}

op! {
    /// A value that may be stored, passed and computed with, but must not decide what the program does.
    Poison = "ub.poison"
    results { result: One(ANY) }
    attributes { value: Optional(AnyAttr) }
    where {
        syntax: Syntax::Custom { parse: Poison::parse, print: Poison::print },
        verify: Some(|module, op| match Poison(op).value(module) {
            None | Some(Attribute::Opaque(..)) => Ok(()),
            Some(_) => Err("needs a poison attribute, such as #ub.poison, as its value".into()),
        }),
        effects: Effects::None,
        constant: Some(|_, _| poison()),
    }
}

impl Poison {
    pub fn build(builder: &mut Builder, ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).results(&[ty]))
    }

    /// `attr-dict (< attribute >)? : type`
    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        parser.attr_dict(state)?;
        if parser.eat("<") {
            state.attributes.set("value", parser.attribute()?);
            parser.expect(">")?;
        }
        state.result_types.push(parser.colon_type()?);
        Ok(())
    }

    fn print(printer: &mut Printer, op: Op) {
        let module = printer.module();
        printer.attr_dict(op, &["value"]);
        if let Some(value) = Self(op).value(module).filter(|value| !is_poison(value)) {
            printer.text(" <");
            printer.attribute(value);
            printer.text(">");
        }
        printer.colon_type_of(Self(op).result(module));
    }
}

op! {
    /// Ends a block that control never reaches.
    Unreachable = "ub.unreachable"
    where { traits: Traits::TERMINATOR, syntax: Syntax::Format("attr-dict"), effects: Effects::Unknown }
}
