//! `cf.switch`, whose operands divide among any number of successors.

use crate::shaped::element_count;
use std::ops::Range;

use loopwright_ir::definition::attributes::I32ArrayAttr;
use loopwright_ir::definition::types::ANY;
use loopwright_ir::definition::{AttributeKind, Branch, Effects, OPERAND_SEGMENT_SIZES, Syntax, TypeConstraint};
use loopwright_ir::{
    Attribute, Block, Builder, DenseElements, Module, Op, OpState, ParseResult, Parser, Printer, Traits, Type, Value,
    op,
};
use num_bigint::BigUint;

const INTEGER: TypeConstraint = TypeConstraint::new("an integer", Type::is_integer);
const DEFAULT_GROUP: usize = 1;
const CASE_GROUP: usize = 2;
const CASE_VALUES: &str = "case_values";
const CASE_SEGMENTS: &str = "case_operand_segments";

pub struct IntegersAttr;

impl AttributeKind for IntegersAttr {
    type Output<'a> = &'a DenseElements;
    const DESCRIPTION: &'static str = "dense integers";

    fn read(attribute: &Attribute) -> Option<&DenseElements> {
        let Attribute::Dense(dense) = attribute else { return None };
        dense.ty.element_or_self().is_integer().then_some(dense)
    }
}

op! {
    /// Goes to the block of the first case that equals the flag, or else to the default.
    Switch = "cf.switch"
    operands { flag: One(INTEGER), default_arguments: Many(ANY), case_arguments: Many(ANY) }
    attributes { case_values: Optional(IntegersAttr), case_segments = "case_operand_segments": One(I32ArrayAttr) }
    successors { default_target: One, case_targets: Many }
    where {
        traits: Traits::TERMINATOR,
        syntax: Syntax::Custom { parse: Switch::parse, print: Switch::print },
        needs_generic_form: Some(Switch::passes_numbered_result_by_default),
verify: Some(Switch::verify),
        effects: Effects::None,
        branch: Some(Branch { operands: Switch::passed_range, set_operands: Switch::set_passed }),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// A constant of the flag's type.
    pub value: Attribute,
    pub target: Block,
    pub arguments: Vec<Value>,
}

impl Switch {
    pub fn build(builder: &mut Builder, flag: Value, default: Block, arguments: &[Value], cases: &[Case]) -> Self {
        let case_arguments: Vec<Value> = cases.iter().flat_map(|case| &case.arguments).copied().collect();
        let mut state =
            OpState::new(Self::DEF).operand_groups(&[&[flag], arguments, &case_arguments]).successors(&[default]);
        state.successors.extend(cases.iter().map(|case| case.target));
        let values: Vec<_> = cases.iter().map(|case| case.value.clone()).collect();
        let segments = cases.iter().map(|case| case.arguments.len() as i64).collect();
        record_cases(&mut state, builder.ty(flag), &values, segments);
        Self(builder.create(state))
    }

    pub fn cases(self, module: &Module) -> Vec<Case> {
        let Some(values) = self.case_values(module) else { return Vec::new() };
        let mut rest = self.case_arguments(module);
        let targets = self.case_targets(module).iter().zip(self.case_segments(module));
        let cases = targets.enumerate().map(|(index, (&target, &count))| {
            let arguments = rest.split_off(..count as usize).expect("the verifier checked the segments").to_vec();
            Case { value: case_value(values, index), target, arguments }
        });
        cases.collect()
    }

    pub fn case_value(self, module: &Module, case: usize) -> Attribute {
        case_value(self.case_values(module).expect("a switch with cases has values"), case)
    }

    /// Replaces what is passed to the default, and to each case.
    pub fn set_arguments(self, module: &mut Module, default: &[Value], cases: &[&[Value]]) {
        module.set_operand_group(self.0, DEFAULT_GROUP, default);
        module.set_operand_group(self.0, CASE_GROUP, &cases.concat());
        let segments = cases.iter().map(|arguments| arguments.len() as i64).collect();
        module.attributes_mut(self.0).set(CASE_SEGMENTS, Attribute::dense_array(Type::i32(), segments));
    }

    fn passed_range(module: &Module, op: Op, successor: usize) -> Range<usize> {
        let Some(case) = successor.checked_sub(1) else { return module.operand_range(op, DEFAULT_GROUP) };
        let group = module.operand_range(op, CASE_GROUP);
        if group.is_empty() {
            return group;
        }
        let segments = Self(op).case_segments(module);
        let start = group.start + segments[..case].iter().sum::<i64>() as usize;
        start..start + segments[case] as usize
    }

    fn set_passed(module: &mut Module, op: Op, successor: usize, values: &[Value]) {
        let Some(case) = successor.checked_sub(1) else { return module.set_operand_group(op, DEFAULT_GROUP, values) };
        let (start, old) = (module.operand_range(op, CASE_GROUP).start, Self::passed_range(module, op, successor));
        let mut arguments = Self(op).case_arguments(module).to_vec();
        arguments.splice(old.start - start..old.end - start, values.iter().copied());
        let mut segments = Self(op).case_segments(module).to_vec();
        segments[case] = values.len() as i64;
        module.set_operand_group(op, CASE_GROUP, &arguments);
        module.attributes_mut(op).set(CASE_SEGMENTS, Attribute::dense_array(Type::i32(), segments));
    }

    /// `%flag : type, [default: ^block(...) (, integer: ^block(...))*] attr-dict`
    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        let (flag, ty) = (parser.operand()?, parser.colon_type()?);
        if !ty.is_integer() {
            let message = format!("the flag must be an integer, not {ty}");
            return Err(parser.error_at(flag.offset, message));
        }
        parser.add_operands(state, &[flag], ty)?;
        let mut edge = |parser: &mut Parser| {
            parser.expect(":")?;
            state.successors.push(parser.successor()?);
            parser.successor_operands(state).map(|count| count as i64)
        };
        [",", "[", "default"].into_iter().try_for_each(|token| parser.expect(token))?;
        let default_count = edge(parser)?;
        let (mut values, mut segments) = (Vec::new(), Vec::new());
        while parser.eat(",") {
            if !parser.peek_integer() {
                return Err(parser.expected("an integer for the case"));
            }
            values.push(parser.attribute_of(ty)?);
            segments.push(edge(parser)?);
        }
        parser.expect("]")?;
        let sizes = vec![1, default_count, segments.iter().sum()];
        state.attributes.set(OPERAND_SEGMENT_SIZES, Attribute::dense_array(Type::i32(), sizes));
        record_cases(state, ty, &values, segments);
        parser.attr_dict(state)
    }

    /// MLIR 22 refuses `default: ^bb1(%0#1 : i1)`, although it prints that itself.
    fn passes_numbered_result_by_default(module: &Module, op: Op) -> bool {
        let mut definitions = Self(op).default_arguments(module).iter().filter_map(|&value| module.defining_op(value));
        definitions.any(|definition| module.results(definition).len() > 1)
    }

    fn print(printer: &mut Printer, op: Op) {
        let (module, switch) = (printer.module(), Self(op));
        printer.text(" ");
        printer.value(switch.flag(module));
        printer.colon_type_of(switch.flag(module));
        printer.text(", [");
        printer.newline();
        printer.text("  default: ");
        printer.successor_with_operands(switch.default_target(module), switch.default_arguments(module));
        for case in switch.cases(module) {
            printer.text(",");
            printer.newline();
            printer.text(&format!("  {}: ", unsigned(&case.value)));
            printer.successor_with_operands(case.target, &case.arguments);
        }
        if !switch.case_targets(module).is_empty() {
            printer.newline();
        }
        printer.text("]");
        printer.attr_dict(op, &[CASE_VALUES, CASE_SEGMENTS]);
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let switch = Self(op);
        let (count, segments) = (switch.case_targets(module).len(), switch.case_segments(module));
        if segments.len() != count
            || segments.iter().any(|&size| size < 0)
            || segments.iter().sum::<i64>() as usize != switch.case_arguments(module).len()
        {
            return Err(format!("needs `{CASE_SEGMENTS}` to divide the cases' operands among its {count} cases"));
        }
        let sizes = switch.case_values(module).and_then(|values| values.ty.shape());
        let values = sizes.map_or(Some(0), |sizes| element_count(&sizes));
        if values != Some(count as i64) {
            return Err(format!("needs one value for each of its {count} cases"));
        }
        let flag = module.ty(switch.flag(module));
        if switch.case_values(module).is_some_and(|values| values.ty.element_or_self() != flag) {
            return Err("needs case values of its flag's type".into());
        }
        Ok(())
    }
}

/// Records the cases' values, and how many operands each passes.
fn record_cases(state: &mut OpState, ty: Type, values: &[Attribute], segments: Vec<i64>) {
    state.attributes.set(CASE_SEGMENTS, Attribute::dense_array(Type::i32(), segments));
    if values.is_empty() {
        return;
    }
    let is_splat = values.iter().all(|value| *value == values[0]);
    let mut data = Vec::new();
    for value in if is_splat { &values[..1] } else { values } {
        let mut bytes = unsigned(value).to_bytes_le();
        bytes.resize(DenseElements::scalar_bytes(ty), 0);
        data.extend(bytes);
    }
    let dense = DenseElements { ty: Type::vector(values.len() as i64, ty), is_splat, data };
    state.attributes.set(CASE_VALUES, Attribute::Dense(dense.into()));
}

fn case_value(values: &DenseElements, index: usize) -> Attribute {
    let ty = values.ty.element_or_self();
    let size = DenseElements::scalar_bytes(ty);
    let bits = BigUint::from_bytes_le(&values.data[if values.is_splat { 0 } else { index * size }..][..size]);
    if size > 8 {
        return Attribute::Wide(bits.into(), ty);
    }
    Attribute::integer(bits.iter_u64_digits().next().unwrap_or(0) as i64, ty)
}

fn unsigned(value: &Attribute) -> BigUint {
    match value {
        Attribute::Wide(bits, _) => (**bits).clone(),
        Attribute::Integer(value, ty) => (*value as u64 & u64::MAX.unbounded_shr(64 - width(*ty))).into(),
        _ => panic!("a case's value is an integer"),
    }
}

fn width(ty: Type) -> u32 {
    ty.width().expect("the flag is an integer")
}
