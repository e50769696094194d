//! Comparisons, and the choice between two values.

use loopwright_ir::definition::types::ANY;
use loopwright_ir::definition::{Effects, Syntax, TypeRule};
use loopwright_ir::{Builder, Module, Op, OpState, ParseResult, Parser, Printer, Traits, Type, Value, op};

use super::constraints::{BOOL_LIKE, FLOAT_LIKE, INTEGER_LIKE, bool_like};
use super::{FastMath, FloatPredicate, IntPredicate};
use crate::scalar::fold;

const COMPARISON: &[TypeRule] =
    &[TypeRule::Same(&["lhs", "rhs"]), TypeRule::Derived { from: "lhs", to: "result", derive: bool_like }];

op! {
    /// Compares two integers.
    CmpI = "arith.cmpi"
    operands { lhs: One(INTEGER_LIKE), rhs: One(INTEGER_LIKE) }
    results { result: One(BOOL_LIKE) }
    attributes { predicate: One(IntPredicate) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: COMPARISON,
        syntax: Syntax::Format("$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)"),
        effects: Effects::None,
        fold: Some(fold),
    }
}

impl CmpI {
    pub fn build(builder: &mut Builder, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        let state = OpState::new(Self::DEF).operands(&[lhs, rhs]).results(&[builder.ty(lhs).with_element(Type::i1())]);
        builder.create_value(state.attribute("predicate", predicate.attribute()))
    }
}

op! {
    /// Compares two floats.
    CmpF = "arith.cmpf"
    operands { lhs: One(FLOAT_LIKE), rhs: One(FLOAT_LIKE) }
    results { result: One(BOOL_LIKE) }
    attributes { predicate: One(FloatPredicate), fastmath: Optional(FastMath) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: COMPARISON,
        syntax: Syntax::Format("$predicate `,` $lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs)"),
        effects: Effects::None,
        fold: Some(fold),
    }
}

impl CmpF {
    pub fn build(builder: &mut Builder, predicate: FloatPredicate, lhs: Value, rhs: Value) -> Value {
        let state = OpState::new(Self::DEF).operands(&[lhs, rhs]).results(&[builder.ty(lhs).with_element(Type::i1())]);
        builder.create_value(state.attribute("predicate", predicate.attribute()))
    }
}

op! {
    /// One of two values of any type: chosen whole by an `i1`, or element by element by a mask of their shape.
    Select = "arith.select"
    operands { condition: One(BOOL_LIKE), true_value: One(ANY), false_value: One(ANY) }
    results { result: One(ANY) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: &[TypeRule::Same(&["true_value", "false_value", "result"])],
        syntax: Syntax::Custom { parse: Select::parse, print: Select::print },
        verify: Some(Select::verify),
        choices: Some(|module, op, _| vec![Select(op).true_value(module), Select(op).false_value(module)]),
        effects: Effects::None,
        fold: Some(fold),
    }
}

impl Select {
    pub fn build(builder: &mut Builder, condition: Value, true_value: Value, false_value: Value) -> Value {
        let ty = builder.ty(true_value);
        builder.create_value(OpState::new(Self::DEF).operands(&[condition, true_value, false_value]).results(&[ty]))
    }

    /// `%condition, %true, %false attr-dict : (mask-type ,)? type`
    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        let operands = parser.operands()?;
        parser.attr_dict(state)?;
        let first = parser.colon_type()?;
        let (condition, ty) = if parser.eat(",") { (first, parser.ty()?) } else { (Type::i1(), first) };
        state.result_types.push(ty);
        parser.add_typed_operands(state, &operands, &[condition, ty, ty])
    }

    fn print(printer: &mut Printer, op: Op) {
        let module = printer.module();
        let types = [Self(op).condition(module), Self(op).result(module)].map(|value| module.ty(value));
        printer.values_in(" ", module.operands(op), "");
        printer.attr_dict(op, &[]);
        printer.text(" : ");
        printer.types(if types[0] == Type::i1() { &types[1..] } else { &types });
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let condition = module.ty(Self(op).condition(module));
        if condition == Type::i1() || Some(condition) == bool_like(module.ty(Self(op).result(module))) {
            return Ok(());
        }
        Err("needs a condition that is i1, or has the shape of the result".into())
    }
}
