//! Buffers that last as long as the program.

use loopwright_ir::definition::attributes::{AnyAttr, StringAttr, SymbolAttr, SymbolNameAttr, TypeAttr, UnitAttr};
use loopwright_ir::definition::{Effects, Syntax, TypeConstraint};
use loopwright_ir::{Attribute, Builder, Module, Op, OpState, SymbolTables, Traits, Type, TypeKind, Value, op};

use super::allocation::aligned;
use super::constraints::AlignmentAttr;

const STATIC_SHAPE: TypeConstraint = TypeConstraint::new("a memref with a static shape", |ty| {
    ty.as_memref().is_some_and(|ty| ty.shape.iter().all(Option::is_some))
});

op! {
    /// A named buffer. Its initial value is elements, or a unit attribute for `uninitialized`; without one it is
    /// only declared.
    Global = "memref.global"
    attributes {
        name = "sym_name": One(SymbolNameAttr),
        visibility = "sym_visibility": Optional(StringAttr),
        ty = "type": One(TypeAttr),
        initial_value: Optional(AnyAttr),
        constant: Optional(UnitAttr),
        alignment: Optional(AlignmentAttr),
    }
    where {
        syntax: super::syntax::GLOBAL,
        traits: Traits::SYMBOL,
        verify: Some(Global::verify),
    }
}

impl Global {
    /// The global is private.
    pub fn build(
        builder: &mut Builder,
        name: &[u8],
        ty: Type,
        initial_value: Attribute,
        is_constant: bool,
        alignment: Option<i64>,
    ) -> Self {
        let mut state = aligned(OpState::new(Self::DEF), alignment)
            .attribute("sym_name", Attribute::String(name.into(), None))
            .attribute("sym_visibility", Attribute::string("private"))
            .attribute("type", Attribute::Type(ty))
            .attribute("initial_value", initial_value);
        if is_constant {
            state = state.attribute("constant", Attribute::Unit);
        }
        Self(builder.create(state))
    }

    pub fn is_constant(self, module: &Module) -> bool {
        self.constant(module).is_some()
    }

    /// The type of the elements that initialise a global of the ranked memref type `ty`.
    pub fn initial_value_type(ty: Type) -> Option<Type> {
        let memref = ty.as_memref()?;
        Some(Type::new(TypeKind::Tensor { shape: memref.shape.clone(), element: memref.element, encoding: None }))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let ty = Self(op).ty(module);
        if !(STATIC_SHAPE.accepts)(ty) {
            return Err(format!("must be {}", STATIC_SHAPE.description));
        }
        let fits = |given: Type| given.shape() == ty.shape() && given.element() == ty.element();
        match Self(op).initial_value(module) {
            None | Some(Attribute::Unit) => Ok(()),
            Some(elements) if elements.ty().is_some_and(fits) => Ok(()),
            Some(_) => Err("needs `uninitialized`, or elements of its own shape and element type".into()),
        }
    }
}

op! {
    /// The buffer of a `memref.global`.
    GetGlobal = "memref.get_global"
    results { result: One(STATIC_SHAPE) }
    attributes { name: One(SymbolAttr) }
    where {
        verify_symbol_uses: Some(GetGlobal::verify_global),
        global: Some(|module, op| GetGlobal(op).name(module)),
        syntax: Syntax::Format("$name `:` type($result) attr-dict"),
        effects: Effects::None,
    }
}

impl GetGlobal {
    pub fn build(builder: &mut Builder, name: &[u8], ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).results(&[ty]).attribute("name", Attribute::symbol(name)))
    }

    fn verify_global(module: &Module, op: Op, symbols: &mut SymbolTables) -> Result<(), String> {
        let (name, ty) = (Self(op).name(module), module.ty(Self(op).result(module)));
        let global = symbols.lookup(module, op, name).and_then(|found| module.cast::<Global>(found));
        let name = String::from_utf8_lossy(name);
        match global.map(|global| global.ty(module)) {
            None => Err(format!("names @{name}, which is not a `memref.global`")),
            Some(declared) if declared != ty => Err(format!("gives `{ty}`, but @{name} is `{declared}`")),
            Some(_) => Ok(()),
        }
    }
}
