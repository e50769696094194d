//! `func.func` and `func.return`.

use std::sync::Arc;

use loopwright_ir::definition::attributes::{StringAttr, SymbolNameAttr, UnitAttr};
use loopwright_ir::definition::types::ANY;
use loopwright_ir::definition::{AttributeKind, Effects, Syntax};
use loopwright_ir::{
    Attribute, Attributes, Block, Builder, FunctionType, Module, Name, Op, OpState, SYMBOL_NAME, SYMBOL_VISIBILITY,
    Traits, Type, Value, Visibility, op,
};

use super::{DictionariesAttr, check_types, syntax};

pub(super) const FUNCTION_TYPE: &str = "function_type";
pub(super) const ARGUMENT_ATTRIBUTES: &str = "arg_attrs";
pub(super) const RESULT_ATTRIBUTES: &str = "res_attrs";

pub struct FunctionTypeAttr;

impl AttributeKind for FunctionTypeAttr {
    type Output<'a> = &'static FunctionType;
    const DESCRIPTION: &'static str = "a function type";

    fn read(attribute: &Attribute) -> Option<Self::Output<'_>> {
        if let Attribute::Type(ty) = attribute { ty.as_function() } else { None }
    }
}

op! {
    /// A function. Without a body it declares one that is defined elsewhere.
    Func = "func.func"
    attributes {
        name = "sym_name": One(SymbolNameAttr),
        function_type: One(FunctionTypeAttr),
        visibility = "sym_visibility": Optional(StringAttr),
        argument_dictionaries = "arg_attrs": Optional(DictionariesAttr),
        result_dictionaries = "res_attrs": Optional(DictionariesAttr),
        no_inline: Optional(UnitAttr),
    }
    regions { body: One }
    where {
        traits: Traits::ISOLATED
            .union(Traits::SYMBOL)
            .union(Traits::FUNCTION)
            .union(Traits::AFFINE_SCOPE)
            .union(Traits::ALLOCATION_SCOPE),
        default_dialect: Some("func"),
        syntax: Syntax::Custom { parse: syntax::parse, print: syntax::print },
        verify: Some(Func::verify),
    }
}

impl Func {
    /// Builds a function whose entry block is empty, for the caller to fill and end.
    pub fn build(builder: &mut Builder, name: &[u8], ty: Type, visibility: Visibility) -> Self {
        let function = Self::declare(builder, name, ty);
        let entry = builder.module.create_block(&function.function_type(builder).inputs);
        let body = function.body(builder);
        builder.insert_block(entry, body, None);
        function.set_visibility(builder, visibility);
        function
    }

    /// Builds a private function without a body.
    pub fn declare(builder: &mut Builder, name: &[u8], ty: Type) -> Self {
        let state = OpState::new(Self::DEF)
            .attribute(SYMBOL_NAME, Attribute::String(name.into(), None))
            .attribute(FUNCTION_TYPE, Attribute::Type(ty))
            .region(builder.create_region());
        let function = Self(builder.create(state));
        function.set_visibility(builder, Visibility::Private);
        function
    }

    /// `None` for a declaration.
    pub fn entry_block(self, module: &Module) -> Option<Block> {
        module.entry_block(self.body(module))
    }

    /// The arguments of the entry block; a declaration has none.
    pub fn arguments(self, module: &Module) -> &[Value] {
        self.entry_block(module).map_or(&[], |entry| module.arguments(entry))
    }

    pub fn is_declaration(self, module: &Module) -> bool {
        self.entry_block(module).is_none()
    }

    pub fn is_public(self, module: &Module) -> bool {
        module.visibility(self.0) == Visibility::Public
    }

    /// Renames the function, and none of its uses.
    pub fn set_name(self, module: &mut Module, name: &[u8]) {
        module.attributes_mut(self.0).set(SYMBOL_NAME, Attribute::String(name.into(), None));
    }

    pub fn set_visibility(self, module: &mut Module, visibility: Visibility) {
        let attributes = module.attributes_mut(self.0);
        match visibility {
            Visibility::Public => attributes.remove(SYMBOL_VISIBILITY),
            _ => attributes.set(SYMBOL_VISIBILITY, Attribute::string(visibility.keyword())),
        };
    }

    /// Changes neither the arguments of the body nor any call.
    pub fn set_function_type(self, module: &mut Module, ty: Type) {
        module.attributes_mut(self.0).set("function_type", Attribute::Type(ty));
    }

    pub fn set_no_inline(self, module: &mut Module) {
        module.attributes_mut(self.0).set("no_inline", Attribute::Unit);
    }

    pub fn argument_attributes(self, module: &Module, index: usize) -> Option<&Attributes> {
        dictionary(module, self.0, ARGUMENT_ATTRIBUTES, index)
    }

    pub fn argument_attribute<'m>(self, module: &'m Module, index: usize, name: &str) -> Option<&'m Attribute> {
        self.argument_attributes(module, index)?.get(name)
    }

    pub fn set_argument_attribute(self, module: &mut Module, index: usize, name: impl Into<Name>, value: Attribute) {
        let mut dictionaries = match self.argument_dictionaries(module) {
            Some(dictionaries) => dictionaries.to_vec(),
            None => vec![Attribute::Dictionary(Arc::default()); self.function_type(module).inputs.len()],
        };
        let mut attributes = self.argument_attributes(module, index).cloned().unwrap_or_default();
        attributes.set(name, value);
        dictionaries[index] = Attribute::Dictionary(attributes.into());
        module.attributes_mut(self.0).set(ARGUMENT_ATTRIBUTES, Attribute::Array(dictionaries.into()));
    }

    /// Adds to the function's type. The caller adds to its entry block, its returns and its calls.
    pub fn extend_type(self, module: &mut Module, inputs: &[Type], results: &[Type]) {
        let old = self.function_type(module);
        let ty = Type::function([&old.inputs, inputs].concat(), [&old.results, results].concat());
        module.attributes_mut(self.0).set(FUNCTION_TYPE, Attribute::Type(ty));
        extend_dictionaries(module, self.0, inputs.len(), results.len());
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let function = Self(op);
        let ty = function.function_type(module);
        check_dictionaries("argument", function.argument_dictionaries(module), ty.inputs.len())?;
        check_dictionaries("result", function.result_dictionaries(module), ty.results.len())?;
        if !function.is_declaration(module) {
            return check_types("entry argument", &module.types(function.arguments(module)), "its type", &ty.inputs);
        }
        if function.is_public(module) {
            return Err("has no body, so it cannot be public: write `func.func private`".into());
        }
        Ok(())
    }
}

/// The attributes of one argument or result, from the attribute `list` of `op`.
pub(crate) fn dictionary<'m>(module: &'m Module, op: Op, list: &str, index: usize) -> Option<&'m Attributes> {
    let Attribute::Array(dictionaries) = module.attributes(op).get(list)? else { return None };
    if let Attribute::Dictionary(attributes) = dictionaries.get(index)? { Some(attributes) } else { None }
}

/// Gives further arguments and results of a function or a call empty attributes, if the others have any.
pub fn extend_dictionaries(module: &mut Module, op: Op, arguments: usize, results: usize) {
    for (list, count) in [(ARGUMENT_ATTRIBUTES, arguments), (RESULT_ATTRIBUTES, results)] {
        if let Some(Attribute::Array(old)) = module.attributes(op).get(list) {
            let all = [old.to_vec(), vec![Attribute::Dictionary(Arc::default()); count]].concat();
            module.attributes_mut(op).set(list, Attribute::Array(all.into()));
        }
    }
}

fn check_dictionaries(noun: &str, dictionaries: Option<&[Attribute]>, count: usize) -> Result<(), String> {
    let Some(dictionaries) = dictionaries else { return Ok(()) };
    if dictionaries.len() != count {
        return Err(format!("has attributes for {} {noun}s, but its type has {count}", dictionaries.len()));
    }
    for dictionary in dictionaries {
        if let Attribute::Dictionary(attributes) = dictionary
            && let Some((name, _)) = attributes.iter().find(|(name, _)| !name.as_str().contains('.'))
        {
            return Err(format!("has the {noun} attribute `{name}`, which needs a dialect, as in `dialect.{name}`"));
        }
    }
    Ok(())
}

op! {
    /// Leaves a function with its results.
    Return = "func.return"
    operands { values: Many(ANY) }
    where {
        traits: Traits::TERMINATOR.union(Traits::RETURN_LIKE),
        parents: Some(|| const { &[Func::DEF] }),
        syntax: Syntax::Format("attr-dict ($values^ `:` type($values))?"),
        verify: Some(check_returned),
        effects: Effects::None,
    }
}

impl Return {
    pub fn build(builder: &mut Builder, values: &[Value]) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(values)))
    }
}

pub(crate) fn check_returned(module: &Module, op: Op) -> Result<(), String> {
    // A function whose type is missing or wrong reports that itself.
    let declared = module.parent_op(op).and_then(|function| module.attributes(function).get(FUNCTION_TYPE));
    let Some(ty) = declared.and_then(FunctionTypeAttr::read) else { return Ok(()) };
    check_types("operand", &module.types(module.operands(op)), "the function", &ty.results)
}
