//! `vector.print`.

use loopwright_ir::definition::attributes::StringAttr;
use loopwright_ir::definition::{EffectKind, Effects, EnumStorage, Syntax, TypeConstraint};
use loopwright_ir::{Builder, Module, Op, OpState, Value, enum_attribute, op};

use super::{require, syntax};

const PRINTABLE: TypeConstraint =
    TypeConstraint::new("an integer, index, float or vector", |ty| ty.width().is_some() || ty.as_vector().is_some());

enum_attribute! {
    /// What is printed after a value, or alone.
    Punctuation: EnumStorage::Bracketed("vector.punctuation") => {
        None = "no_punctuation" 0, NewLine = "newline" 1, Comma = "comma" 2, Open = "open" 3, Close = "close" 4,
    }
}

impl Punctuation {
    pub fn text(self) -> &'static str {
        match self {
            Self::None => "",
            Self::NewLine => "\n",
            Self::Comma => ", ",
            Self::Open => "( ",
            Self::Close => " )",
        }
    }
}

op! {
    /// Writes to standard output a string, or else a value, if there is one, and punctuation.
    Print = "vector.print"
    operands { source: Optional(PRINTABLE) }
    attributes { punctuation: Optional(Punctuation), string = "stringLiteral": Optional(StringAttr) }
    where {
        syntax: Syntax::Custom { parse: syntax::parse_print, print: syntax::print_print },
        verify: Some(Print::verify),
        effects: Effects::Listed(|_, _| vec![EffectKind::Write.outside()]),
    }
}

impl Print {
    /// Prints `source` and a new line.
    pub fn build(builder: &mut Builder, source: Value) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(&[source])))
    }

    /// The text that follows the value: the string, with no new line added, or else the punctuation.
    pub fn text(self, module: &Module) -> &[u8] {
        self.string(module).unwrap_or(self.punctuation(module).unwrap_or(Punctuation::NewLine).text().as_bytes())
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let print = Self(op);
        let is_bare =
            print.source(module).is_none() && matches!(print.punctuation(module), None | Some(Punctuation::NewLine));
        require(print.string(module).is_none() || is_bare, "cannot print a string together with a value or punctuation")
    }
}
