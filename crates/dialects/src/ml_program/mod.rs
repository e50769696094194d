//! The globals of the `ml_program` dialect, in which front ends keep weights and the seed of their random numbers.

use loopwright_ir::definition::attributes::{AnyAttr, StringAttr, SymbolAttr, SymbolNameAttr, TypeAttr, UnitAttr};
use loopwright_ir::definition::types::ANY;
use loopwright_ir::definition::{Effects, Syntax};
use loopwright_ir::{Attribute, Module, Op, OpState, ParseResult, Parser, Printer, SymbolTables, Traits, Type, op};

use crate::shaped::require;

dialect! { MlProgramOp { Global, GlobalLoad, GlobalLoadConst, GlobalStore } }

op! {
    /// A named value that lasts as long as the program.
    Global = "ml_program.global"
    attributes {
        name = "sym_name": One(SymbolNameAttr),
        ty = "type": One(TypeAttr),
        is_mutable: Optional(UnitAttr),
        value: Optional(AnyAttr),
        visibility = "sym_visibility": Optional(StringAttr),
    }
    where {
        syntax: Syntax::Custom { parse: Global::parse, print: Global::print },
        traits: Traits::SYMBOL,
        verify: Some(|module, op| {
            let has_value = Global(op).value(module).is_some() || Global(op).is_mutable(module).is_some();
            require(has_value, "needs an initial value unless it is `mutable`")
        }),
    }
}

impl Global {
    /// The global that `user` loads or stores.
    pub fn of_user(module: &Module, user: Op, symbols: &mut SymbolTables) -> Option<Self> {
        let name = (module.cast::<GlobalLoad>(user).map(|load| load.global(module)))
            .or_else(|| Some(module.cast::<GlobalLoadConst>(user)?.global(module)))
            .or_else(|| Some(module.cast::<GlobalStore>(user)?.global(module)))?;
        module.cast(symbols.lookup(module, user, name)?)
    }

    /// The initial value, if it is the elements of a tensor of the global's own type. Only such a global can be run.
    pub fn elements(self, module: &Module) -> Option<&Attribute> {
        let ty = Some(self.ty(module)).filter(|ty| ty.is_tensor())?;
        let is_elements = |value: &&Attribute| {
            matches!(value, Attribute::Dense(_) | Attribute::DenseResource(..) | Attribute::Sparse(_))
        };
        self.value(module).filter(is_elements).filter(|value| value.ty() == Some(ty))
    }

    /// `visibility mutable? @name (( attribute ))? : type attr-dict`
    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        let offset = parser.offset();
        let visibility = ["public", "private", "nested"].into_iter().find(|word| parser.eat(word));
        let visibility =
            visibility.ok_or_else(|| parser.error_at(offset, "expected `public`, `private` or `nested`"))?;
        state.attributes.set("sym_visibility", Attribute::string(visibility));
        if parser.eat("mutable") {
            state.attributes.set("is_mutable", Attribute::Unit);
        }
        state.attributes.set("sym_name", Attribute::String(parser.symbol_name()?, None));
        if parser.eat("(") {
            state.attributes.set("value", parser.attribute()?);
            parser.expect(")")?;
        }
        state.attributes.set("type", Attribute::Type(parser.colon_type()?));
        parser.attr_dict(state)
    }

    fn print(printer: &mut Printer, op: Op) {
        let (module, this) = (printer.module(), Self(op));
        let visibility = String::from_utf8_lossy(this.visibility(module).unwrap_or(b"public"));
        printer.text(&format!(" {visibility} {}", if this.is_mutable(module).is_some() { "mutable " } else { "" }));
        printer.symbol_name(this.name(module));
        if let Some(value) = this.value(module) {
            printer.text("(");
            printer.attribute(value);
            printer.text(")");
        }
        printer.text(" : ");
        printer.ty(this.ty(module));
        printer.attr_dict(op, &["sym_name", "sym_visibility", "type", "is_mutable", "value"]);
    }
}

op! {
    /// The value that a global has now.
    GlobalLoad = "ml_program.global_load"
    results { result: One(ANY) }
    attributes { global: One(SymbolAttr) }
    where {
        syntax: Syntax::Format("$global `:` type($result) attr-dict"),
        verify_symbol_uses: Some(|module, op, symbols| {
            used_global(module, op, symbols, module.ty(GlobalLoad(op).result(module))).map(drop)
        }),
        effects: Effects::Unknown,
    }
}

op! {
    /// The value of a global that never changes.
    GlobalLoadConst = "ml_program.global_load_const"
    results { result: One(ANY) }
    attributes { global: One(SymbolAttr) }
    where {
        syntax: Syntax::Format("$global `:` type($result) attr-dict"),
        verify_symbol_uses: Some(|module, op, symbols| {
            let global = used_global(module, op, symbols, module.ty(GlobalLoadConst(op).result(module)))?;
            require(global.is_mutable(module).is_none(), "cannot take a `mutable` global for a constant")
        }),
        effects: Effects::None,
    }
}

op! {
    /// Gives a global a new value.
    GlobalStore = "ml_program.global_store"
    operands { value: One(ANY) }
    attributes { global: One(SymbolAttr) }
    where {
        syntax: Syntax::Format("$global `=` $value `:` type($value) attr-dict"),
        verify_symbol_uses: Some(|module, op, symbols| {
            let global = used_global(module, op, symbols, module.ty(GlobalStore(op).value(module)))?;
            require(global.is_mutable(module).is_some(), "can store only to a `mutable` global")
        }),
        effects: Effects::Unknown,
    }
}

fn used_global(module: &Module, user: Op, symbols: &mut SymbolTables, ty: Type) -> Result<Global, String> {
    let global = Global::of_user(module, user, symbols).ok_or("must name an `ml_program.global`")?;
    require(global.ty(module) == ty, &format!("has the type `{ty}`, but its global has `{}`", global.ty(module)))?;
    Ok(global)
}
