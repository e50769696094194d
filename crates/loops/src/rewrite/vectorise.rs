//! Runs neighbouring iterations of a parallel innermost loop in the lanes of vectors.
//!
//! Each operation runs for all lanes before the next begins. One that has no vector form runs once for each lane, so
//! the result is the same to the bit.

use loopwright_analysis::is_pure;
use loopwright_dialects::arith::{ArithOp, FloatBinaryKind};
use loopwright_dialects::math::{self, MathOp};
use loopwright_dialects::vector::{self, Position};
use loopwright_dialects::{KnownOp, scf};
use loopwright_ir::{Builder, FloatKind, Mapping, Module, Op, OpView, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use super::ElementAccess;
use super::steps::{Steps, constant_step, plus, split_off_groups};

/// An operation that runs for each lane also has its operands and result moved out of and into vectors.
const EACH_LANE_COST: u32 = 3;

/// Returns the number of lanes, or `None` if the loop stays as it is. `for_op` keeps the iterations that are left over.
pub fn vectorise(module: &mut Module, for_op: scf::For, vector_bytes: u32, at_any_cost: bool) -> Option<u32> {
    let plan = plan(module, for_op)?;
    let data = plan.iter().filter(|(_, form)| !matches!(form, Form::Once | Form::Addresses));
    let values = data.clone().flat_map(|&(op, _)| [module.operands(op), module.results(op)].concat());
    let widest =
        values.map(|value| module.ty(value)).filter(|ty| !ty.is_index()).filter_map(Type::width).max().unwrap_or(64);
    let lanes = vector_bytes * 8 / widest.max(8).next_power_of_two();
    let cost: u32 =
        data.clone().map(|(_, form)| if *form == Form::EachLane { EACH_LANE_COST * lanes } else { 1 }).sum();
    let has_vectors = data.clone().any(|(_, form)| *form != Form::EachLane);
    if lanes < 2 || !has_vectors || !at_any_cost && cost >= lanes * data.count() as u32 {
        return None;
    }

    let groups = split_off_groups(module, for_op, lanes.into());
    let builder = &mut Builder::at_end(module, groups.body(module), module.location(for_op.op()).clone());
    let (first, step) = (groups.induction_variable(builder), constant_step(builder, for_op));
    let mut widener = Widener { lanes: lanes.into(), values: FxHashMap::default() };
    let counters = (0..widener.lanes).map(|lane| plus(builder, first, lane * step)).collect();
    widener.values.insert(for_op.induction_variable(builder), Lanes::Scalars(counters));
    for (op, form) in plan {
        builder.location = builder.location(op).clone();
        widener.operation(builder, op, form);
    }
    scf::Yield::build(builder, &[]);
    Some(lanes)
}

/// How one operation runs in the vector loop.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// It is the same in all lanes.
    Once,
    /// For each lane, but it is integer arithmetic on the counter, of which little survives.
    Addresses,
    EachLane,
    Vector,
    /// One access to neighbouring elements, which the lanes take in ascending or descending order.
    Contiguous {
        is_reversed: bool,
    },
}

/// `None` if the body is not straight code.
fn plan(module: &Module, for_op: scf::For) -> Option<Vec<(Op, Form)>> {
    let mut steps = Steps::new(module, for_op);
    let mut forms: FxHashMap<Value, Form> =
        [(for_op.induction_variable(module), Form::Addresses)].into_iter().collect();
    let mut plan = Vec::new();
    for op in module.ops_before_terminator(for_op.body(module)) {
        let operands = || module.operands(op).iter().map(|operand| forms.get(operand).copied().unwrap_or(Form::Once));
        let types = || module.operands(op).iter().chain(module.results(op)).map(|&value| module.ty(value));
        let form = match ElementAccess::of(module, op) {
            Some(access) if access.stored.is_none() && operands().all(|form| form == Form::Once) => Form::Once,
            Some(access) => access_form(module, &access, &mut steps),
            None if !module.regions(op).is_empty() || !is_pure(module, op) => return None,
            None if operands().all(|form| form == Form::Once) => Form::Once,
            None if operands().all(|form| matches!(form, Form::Once | Form::Addresses))
                && !types().any(Type::is_float) =>
            {
                Form::Addresses
            }
            None if has_vector_form(module, op) && types().all(fits_lane) => Form::Vector,
            None => Form::EachLane,
        };
        forms.extend(module.results(op).iter().map(|&result| (result, form)));
        plan.push((op, form));
    }
    Some(plan)
}

fn access_form(module: &Module, access: &ElementAccess, steps: &mut Steps) -> Form {
    let ty = module.ty(access.memref).as_memref().expect("only ranked memrefs are indexed");
    let is_dense = ty.strided().is_some_and(|layout| layout.strides.last() == Some(&Some(1)));
    let moves: Vec<_> = access.indices.iter().map(|&index| steps.of(module, index)).collect();
    match moves.split_last() {
        // A vector of `i1` is packed into bits, and an array of them is not.
        Some((Some(by @ (1 | -1)), outer))
            if is_dense
                && fits_lane(ty.element)
                && ty.element != Type::i1()
                && outer.iter().all(|by| *by == Some(0)) =>
        {
            Form::Contiguous { is_reversed: *by < 0 }
        }
        _ => Form::EachLane,
    }
}

fn fits_lane(ty: Type) -> bool {
    matches!(
        ty.kind(),
        TypeKind::Index
            | TypeKind::Integer { width: 1 | 8 | 16 | 32 | 64, .. }
            | TypeKind::Float(FloatKind::F32 | FloatKind::F64)
    )
}

/// Whether CPUs have instructions for `op` on vectors.
fn has_vector_form(module: &Module, op: Op) -> bool {
    match KnownOp::of(module, op) {
        Some(KnownOp::Arith(ArithOp::IntBinary(op))) => !op.kind(module).divides(),
        Some(KnownOp::Arith(ArithOp::FloatBinary(op))) => op.kind(module) != FloatBinaryKind::RemF,
        Some(KnownOp::Math(MathOp::FloatUnary(op))) => {
            matches!(op.kind(module), math::FloatUnaryKind::AbsF | math::FloatUnaryKind::Sqrt)
        }
        Some(
            KnownOp::Arith(
                ArithOp::NegF(_) | ArithOp::CmpI(_) | ArithOp::CmpF(_) | ArithOp::Select(_) | ArithOp::Cast(_),
            )
            | KnownOp::Math(MathOp::Fma(_)),
        ) => true,
        _ => false,
    }
}

/// What a value of the scalar loop is in the vector loop.
enum Lanes {
    Same(Value),
    Scalars(Vec<Value>),
    Vector(Value),
}

struct Widener {
    lanes: i64,
    /// A value that is not here comes from outside the loop.
    values: FxHashMap<Value, Lanes>,
}

impl Widener {
    fn operation(&mut self, builder: &mut Builder, op: Op, form: Form) {
        let results = builder.results(op).to_vec();
        let new: Vec<Lanes> = match form {
            Form::Once => self.copy_for_lane(builder, op, 0).into_iter().map(Lanes::Same).collect(),
            Form::Addresses | Form::EachLane => {
                let copies: Vec<_> = (0..self.lanes).map(|lane| self.copy_for_lane(builder, op, lane)).collect();
                (0..results.len()).map(|n| Lanes::Scalars(copies.iter().map(|copy| copy[n]).collect())).collect()
            }
            Form::Vector => {
                let mut state = builder.state_of(op);
                state.operands = state.operands.iter().map(|&operand| self.vector(builder, operand)).collect();
                state.result_types = state.result_types.iter().map(|&ty| Type::vector(self.lanes, ty)).collect();
                vec![Lanes::Vector(builder.create_value(state))]
            }
            Form::Contiguous { is_reversed } => {
                self.contiguous(builder, op, is_reversed).map(Lanes::Vector).into_iter().collect()
            }
        };
        self.values.extend(results.into_iter().zip(new));
    }

    fn copy_for_lane(&self, builder: &mut Builder, op: Op, lane: i64) -> Vec<Value> {
        let mut mapping = Mapping::default();
        for operand in builder.operands(op).to_vec() {
            mapping.insert(operand, self.scalar(builder, operand, lane));
        }
        let copy = builder.copy(op, &mut mapping);
        builder.results(copy).to_vec()
    }

    fn contiguous(&self, builder: &mut Builder, op: Op, is_reversed: bool) -> Option<Value> {
        let access = ElementAccess::of(builder, op).expect("the plan found an access");
        let lowest = if is_reversed { self.lanes - 1 } else { 0 };
        let indices: Vec<_> = access.indices.iter().map(|&index| self.scalar(builder, index, lowest)).collect();
        let in_order = |builder: &mut Builder, value: Value| match is_reversed {
            true => vector::Shuffle::build(builder, value, value, &(0..self.lanes).rev().collect::<Vec<_>>()),
            false => value,
        };
        let Some(stored) = access.stored else {
            let ty = Type::vector(self.lanes, builder.ty(access.memref).element_or_self());
            let loaded = vector::Load::build(builder, ty, access.memref, &indices);
            return Some(in_order(builder, loaded));
        };
        let stored = self.vector(builder, stored);
        let stored = in_order(builder, stored);
        vector::Store::build(builder, stored, access.memref, &indices);
        None
    }

    fn scalar(&self, builder: &mut Builder, value: Value, lane: i64) -> Value {
        match self.values.get(&value) {
            None => value,
            Some(Lanes::Same(same)) => *same,
            Some(Lanes::Scalars(scalars)) => scalars[lane as usize],
            Some(Lanes::Vector(vector)) => vector::Extract::build(builder, *vector, &[Position::Static(lane)]),
        }
    }

    fn vector(&self, builder: &mut Builder, value: Value) -> Value {
        let ty = Type::vector(self.lanes, builder.ty(value));
        match self.values.get(&value) {
            None => vector::Broadcast::build(builder, value, ty),
            Some(Lanes::Same(same)) => vector::Broadcast::build(builder, *same, ty),
            Some(Lanes::Scalars(scalars)) => vector::FromElements::build(builder, scalars, ty),
            Some(Lanes::Vector(vector)) => *vector,
        }
    }
}
