//! `cf.switch`, whose operands divide among any number of successors.

use std::ops::Range;

use loopwright_ir::definition::attributes::I32ArrayAttr;
use loopwright_ir::definition::types::ANY;
use loopwright_ir::definition::{AttributeKind, Branch, Effects, TypeConstraint};
use loopwright_ir::{Attribute, Block, Builder, DenseElements, Module, Op, OpState, Traits, Type, Value, op};
use num_bigint::BigUint;

const INTEGER: TypeConstraint = TypeConstraint::new("an integer", Type::is_integer);
const DEFAULT_GROUP: usize = 1;
const CASE_GROUP: usize = 2;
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
        Self(builder.create(with_cases(state, builder.ty(flag), &values, segments)))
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
        let values = sizes.map_or(Some(0), |sizes| sizes.into_iter().try_fold(1, |all, size| size?.checked_mul(all)));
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
fn with_cases(state: OpState, ty: Type, values: &[Attribute], segments: Vec<i64>) -> OpState {
    let state = state.attribute(CASE_SEGMENTS, Attribute::dense_array(Type::i32(), segments));
    if values.is_empty() {
        return state;
    }
    let is_splat = values.iter().all(|value| *value == values[0]);
    let mut data = Vec::new();
    for value in if is_splat { &values[..1] } else { values } {
        let mut bytes = unsigned(value).to_bytes_le();
        bytes.resize(byte_size(ty), 0);
        data.extend(bytes);
    }
    let dense = DenseElements { ty: Type::vector(values.len() as i64, ty), is_splat, data };
    state.attribute("case_values", Attribute::Dense(dense.into()))
}

fn case_value(values: &DenseElements, index: usize) -> Attribute {
    let ty = values.ty.element_or_self();
    let size = byte_size(ty);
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

fn byte_size(ty: Type) -> usize {
    width(ty).div_ceil(8) as usize
}
