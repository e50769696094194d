//! Direct and indirect calls, and references to functions.

use loopwright_ir::definition::attributes::{SymbolAttr, UnitAttr};
use loopwright_ir::definition::types::ANY;
use loopwright_ir::definition::{self, Callee, Effects, Syntax, TypeConstraint};
use loopwright_ir::{
    Attribute, Builder, FunctionType, Module, Op, OpState, ParseResult, Parser, Printer, SymbolTables, Type, Value, op,
};

use super::{DictionariesAttr, Func, check_types};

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
        verify_symbol_uses: Some(Call::verify_callee),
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

    pub fn set_callee(self, module: &mut Module, callee: &[u8]) {
        module.attributes_mut(self.0).set("callee", Attribute::symbol(callee));
    }

    fn verify_callee(module: &Module, op: Op, tables: &mut SymbolTables) -> Result<(), String> {
        let ty = type_of_function(module, op, Self(op).callee(module), tables)?;
        check_call(module, Self(op).arguments(module), Self(op).results(module), ty)
    }
}

fn type_of_function(
    module: &Module,
    user: Op,
    name: &[u8],
    tables: &mut SymbolTables,
) -> Result<&'static FunctionType, String> {
    let problem = match tables.lookup(module, user, name).map(|symbol| module.cast::<Func>(symbol)) {
        Some(Some(function)) => return Ok(function.function_type(module)),
        Some(None) => "is not a function",
        None => "is not defined; to declare it, add a `func.func private`",
    };
    Err(format!("names {}, which {problem}", Attribute::symbol(name)))
}

fn check_call(module: &Module, arguments: &[Value], results: &[Value], callee: &FunctionType) -> Result<(), String> {
    check_types("argument", &module.types(arguments), "the callee", &callee.inputs)?;
    check_types("result", &module.types(results), "the callee", &callee.results)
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
        syntax: Syntax::Custom { parse: CallIndirect::parse, print: CallIndirect::print },
        verify: Some(CallIndirect::verify),
        call: Some(|module, op| definition::Call {
            callee: Callee::Value(CallIndirect(op).callee(module)),
            arguments: 1..module.operands(op).len(),
        }),
    }
}

impl CallIndirect {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let call = Self(op);
        let ty = module.ty(call.callee(module)).as_function().expect("the constraint holds");
        check_call(module, call.arguments(module), call.results(module), ty)
    }

    /// `%callee(%arguments) attr-dict : function-type`
    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        let (callee, arguments) = (parser.operand()?, parser.operands_in("(", ")")?);
        parser.attr_dict(state)?;
        parser.expect(":")?;
        let ty = parser.function_type()?;
        state.result_types.extend_from_slice(&ty.results);
        parser.add_operands(state, &[callee], Type::function(ty.inputs.clone(), ty.results.clone()))?;
        parser.add_typed_operands(state, &arguments, &ty.inputs)
    }

    fn print(printer: &mut Printer, op: Op) {
        let (module, call) = (printer.module(), Self(op));
        printer.text(" ");
        printer.value(call.callee(module));
        printer.values_in("(", call.arguments(module), ")");
        printer.attr_dict(op, &[]);
        printer.colon_type_of(call.callee(module));
    }
}

op! {
    /// A function as a value.
    Constant = "func.constant"
    results { result: One(ANY) }
    attributes { function = "value": One(SymbolAttr) }
    where {
        syntax: Syntax::Format("attr-dict $function `:` type($result)"),
        verify_symbol_uses: Some(Constant::verify_function),
        result_name: Some(|_, _, _| Some("f".into())),
        effects: Effects::None,
        constant: Some(|module, op| Attribute::symbol(Constant(op).function(module))),
    }
}

impl Constant {
    fn verify_function(module: &Module, op: Op, tables: &mut SymbolTables) -> Result<(), String> {
        let ty = type_of_function(module, op, Self(op).function(module), tables)?;
        if module.ty(Self(op).result(module)).as_function() == Some(ty) {
            return Ok(());
        }
        Err(format!("must have its function's type, {}", Type::function(ty.inputs.clone(), ty.results.clone())))
    }
}
