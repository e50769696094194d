//! Direct and indirect calls, and references to functions.

use loopwright_ir::definition::attributes::{SymbolAttr, UnitAttr};
use loopwright_ir::definition::types::ANY;
use loopwright_ir::definition::{self, Callee, Effects, Syntax, TypeConstraint};
use loopwright_ir::{Attribute, Builder, Module, Op, OpState, Type, Value, op};

use super::{DictionariesAttr, check_types};

const FUNCTION: TypeConstraint = TypeConstraint::new("a function", |ty| ty.as_function().is_some());

op! {
    /// Calls a function by its name.
    Call = "func.call"
    operands { arguments: Many(ANY) }
    results { results: Many(ANY) }
    attributes {
        callee: One(SymbolAttr),
        argument_dictionaries = "arg_attrs": Optional(DictionariesAttr),
        result_dictionaries = "res_attrs": Optional(DictionariesAttr),
        no_inline: Optional(UnitAttr),
    }
    where {
        syntax: Syntax::Format("$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $results)"),
        call: Some(|module, op| definition::Call {
            callee: Callee::Symbol(Attribute::symbol(Call(op).callee(module))),
            arguments: 0..module.operands(op).len(),
        }),
    }
}

impl Call {
    pub fn build(builder: &mut Builder, callee: &[u8], arguments: &[Value], results: &[Type]) -> Self {
        let state = OpState::new(Self::DEF).operands(arguments).results(results);
        Self(builder.create(state.attribute("callee", Attribute::symbol(callee))))
    }
}

op! {
    /// Calls a function value.
    CallIndirect = "func.call_indirect"
    operands { callee: One(FUNCTION), arguments: Many(ANY) }
    results { results: Many(ANY) }
    attributes {
        argument_dictionaries = "arg_attrs": Optional(DictionariesAttr),
        result_dictionaries = "res_attrs": Optional(DictionariesAttr),
    }
    where {
        verify: Some(CallIndirect::verify),
        call: Some(|module, op| definition::Call {
            callee: Callee::Value(CallIndirect(op).callee(module)),
            arguments: 1..module.operands(op).len(),
        }),
    }
}

impl CallIndirect {
    pub fn build(builder: &mut Builder, callee: Value, arguments: &[Value]) -> Self {
        let ty = builder.ty(callee).as_function().expect("only a function is called");
        Self(builder.create(OpState::new(Self::DEF).operand_groups(&[&[callee], arguments]).results(&ty.results)))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let call = Self(op);
        let ty = module.ty(call.callee(module)).as_function().expect("the constraint holds");
        check_types("argument", &module.types(call.arguments(module)), "the callee", &ty.inputs)?;
        check_types("result", &module.types(call.results(module)), "the callee", &ty.results)
    }
}

op! {
    /// A function as a value.
    Constant = "func.constant"
    results { result: One(ANY) }
    attributes { function = "value": One(SymbolAttr) }
    where {
        syntax: Syntax::Format("attr-dict $function `:` type($result)"),
        effects: Effects::None,
        constant: Some(|module, op| Attribute::symbol(Constant(op).function(module))),
    }
}

impl Constant {
    pub fn build(builder: &mut Builder, function: &[u8], ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).results(&[ty]).attribute("value", Attribute::symbol(function)))
    }
}
