//! Builds the vector loop that a [`VectorPlan`] describes.

use loopwright_dialects::arith::{Constant, IntBinary, IntBinaryKind};
use loopwright_dialects::scalar::{Scalar, ScalarType, elements_attribute};
use loopwright_dialects::vector::{self, Position};
use loopwright_dialects::{affine, lw, scf};
use loopwright_ir::{Block, Builder, Mapping, Module, Op, OpView, Type, Value};
use rustc_hash::FxHashMap;

use super::access::inherit_speculation;
use super::pair_sums::ProductSum;
use super::vector_plan::Form;
use super::{ElementAccess, Groups, Loop, VectorPlan, affine_element};

impl VectorPlan {
    /// The loop must have a constant step. A reduction that may not be reordered takes in the lanes one by one.
    pub fn apply(&self, module: &mut Module, lanes: u32) -> Groups {
        let source = self.source;
        let before = &mut Builder::before(module, source.op());
        let scalar_inits = source.inits(before).to_vec();
        let mut inits = scalar_inits.clone();
        for (init, reduction) in inits.iter_mut().zip(&self.reductions).filter(|(_, each)| each.is_reorderable) {
            let neutral = reduction.neutral_given(before, *init);
            let ty = Type::vector(lanes.into(), before.ty(neutral));
            *init = vector::Broadcast::build(before, neutral, ty);
        }

        let whole = source.whole_groups(module, lanes, &inits);
        let builder = &mut Builder::at_end(module, whole.body(module), module.location(source.op()).clone());
        let first = whole.induction_variable(builder);
        let mut widener = Widener::starting_at(builder, self, first, lanes.into());
        widener.block(builder, source.body(builder));
        let mut carried = whole.iter_args(builder).to_vec();
        for (so_far, reduction) in carried.iter_mut().zip(&self.reductions) {
            let terms = widener.vector(builder, reduction.term);
            *so_far = match reduction.is_reorderable {
                true => reduction.kind.build(builder, *so_far, terms),
                false => reduction.across_lanes(builder, terms, *so_far),
            };
        }
        whole.end_body(builder, &carried);

        let after = &mut Builder::after(module, whole.op());
        let mut results = after.results(whole.op()).to_vec();
        for ((result, reduction), init) in results.iter_mut().zip(&self.reductions).zip(scalar_inits) {
            if reduction.is_reorderable {
                *result = reduction.across_lanes(after, *result, init);
            }
        }
        source.keep_rest(module, whole, lanes, &results)
    }

    /// Takes from the loop its whole groups of iterations. `inits` has a vector for each of the `count` accumulators, once
    /// for each vector in a group. Returns what becomes of them.
    pub(super) fn accumulate(&self, module: &mut Module, lanes: u32, count: usize, inits: &[Value]) -> Vec<Value> {
        let (source, size) = (self.source, lanes * (inits.len() / count) as u32);
        let step = source.constant_step(module).expect("the caller checked it");
        let whole = source.whole_groups(module, size, inits);
        let builder = &mut Builder::at_end(module, whole.body(module), module.location(source.op()).clone());
        let (first, lanes, mut carried) = (whole.induction_variable(builder), i64::from(lanes), Vec::new());
        for (partials, copy) in whole.iter_args(builder).to_vec().chunks(count).zip(0..) {
            let start = source.plus(builder, first, copy * lanes * step);
            let mut widener =
                Widener { partials: partials.to_vec(), ..Widener::starting_at(builder, self, start, lanes) };
            widener.block(builder, source.body(builder));
            carried.extend(widener.partials);
        }
        whole.end_body(builder, &carried);
        source.keep_rest(module, whole, size, &[]);
        module.results(whole.op()).to_vec()
    }
}

/// Builds an elementwise operation like `op`, on vectors.
pub fn on_vectors(builder: &mut Builder, op: Op, operands: &[Value], lanes: i64) -> Value {
    let mut state = builder.state_of(op);
    state.operands = operands.into();
    state.result_types = state.result_types.iter().map(|&ty| Type::vector(lanes, ty)).collect();
    builder.create_value(state)
}

/// What a value of the scalar loop is in the vector loop.
pub(super) enum Lanes {
    Same(Value),
    Scalars(Vec<Value>),
    Vector(Value),
}

pub(super) struct Widener<'p> {
    pub plan: &'p VectorPlan,
    pub lanes: i64,
    /// The lanes that take the branches around this point of the body.
    pub mask: Option<Value>,
    /// A value that is not here comes from outside the loop.
    values: FxHashMap<Value, Lanes>,
    /// What each accumulator holds at this point of the body.
    partials: Vec<Value>,
}

impl<'p> Widener<'p> {
    /// For the iterations from the one whose counter is `first`.
    pub(super) fn starting_at(builder: &mut Builder, plan: &'p VectorPlan, first: Value, lanes: i64) -> Self {
        let step = plan.source.constant_step(builder).expect("the caller checked it");
        let counters = (0..lanes).map(|lane| plan.source.plus(builder, first, lane * step)).collect();
        let values = FxHashMap::from_iter([(plan.source.induction_variable(builder), Lanes::Scalars(counters))]);
        Self { plan, lanes, mask: None, values, partials: Vec::new() }
    }

    pub(super) fn block(&mut self, builder: &mut Builder, block: Block) {
        for op in builder.ops_before_terminator(block).collect::<Vec<_>>() {
            builder.location = builder.location(op).clone();
            self.operation(builder, op, self.plan.forms[&op]);
        }
    }

    fn operation(&mut self, builder: &mut Builder, op: Op, form: Form) {
        let results = builder.results(op).to_vec();
        let new: Vec<Lanes> = match form {
            Form::Once => self.copy_for_lane(builder, op, 0).into_iter().map(Lanes::Same).collect(),
            Form::Addresses | Form::EachLane => {
                let copies: Vec<_> = (0..self.lanes).map(|lane| self.copy_for_lane(builder, op, lane)).collect();
                (0..results.len()).map(|n| Lanes::Scalars(copies.iter().map(|copy| copy[n]).collect())).collect()
            }
            Form::Loop => self.inner_loop(builder, Loop::wrap(op)),
            Form::Branch => self.branch(builder, scf::If::wrap(op)),
            Form::Combines => Vec::new(),
            Form::SumsPairs => {
                let step = ProductSum::of(builder, op).expect("the plan found one");
                let factors = step.factors.map(|cast| self.vector(builder, cast.input(builder)));
                let sum = self.vector(builder, step.sum);
                vec![Lanes::Vector(step.in_pairs(builder, sum, factors, self.lanes))]
            }
            Form::Accumulates(number) => {
                if let Some(stored) = ElementAccess::of(builder, op).and_then(|access| access.stored) {
                    self.partials[number] = self.vector(builder, stored);
                }
                vec![Lanes::Vector(self.partials[number])]
            }
            Form::Vector => {
                let mut operands = self.vectors(builder, builder.operands(op).to_vec());
                if lw::may_set_errno(builder, op) {
                    operands.iter_mut().for_each(|operand| *operand = self.harmless(builder, *operand));
                }
                vec![Lanes::Vector(on_vectors(builder, op, &operands, self.lanes))]
            }
            Form::Contiguous { is_reversed } => {
                self.contiguous(builder, op, is_reversed).map(Lanes::Vector).into_iter().collect()
            }
        };
        self.values.extend(results.into_iter().zip(new));
    }

    fn inner_loop(&mut self, builder: &mut Builder, source: Loop) -> Vec<Lanes> {
        let bounds = source.bound_operands(builder).to_vec();
        let mapping = self.mapping_for_lane(builder, &bounds, 0);
        let inits = self.vectors(builder, source.inits(builder).to_vec());
        let new = source.empty_copy(builder, &mapping, &inits);
        self.values.insert(source.induction_variable(builder), Lanes::Same(new.induction_variable(builder)));
        let carried = source.iter_args(builder).iter().zip(new.iter_args(builder));
        self.values.extend(carried.map(|(&old, &new)| (old, Lanes::Vector(new))));
        let inside = &mut builder.inside(new.body(builder));
        self.block(inside, source.body(inside));
        let yielded = self.vectors(inside, source.yielded(inside).to_vec());
        new.end_body(inside, &yielded);
        builder.results(new.op()).iter().copied().map(Lanes::Vector).collect()
    }

    fn copy_for_lane(&self, builder: &mut Builder, op: Op, lane: i64) -> Vec<Value> {
        let operands = builder.operands(op).to_vec();
        let mut mapping = self.mapping_for_lane(builder, &operands, lane);
        let copy = builder.copy(op, &mut mapping);
        builder.results(copy).to_vec()
    }

    fn mapping_for_lane(&self, builder: &mut Builder, values: &[Value], lane: i64) -> Mapping {
        let mut mapping = Mapping::default();
        values.iter().for_each(|&value| mapping.insert(value, self.scalar(builder, value, lane)));
        mapping
    }

    fn contiguous(&self, builder: &mut Builder, op: Op, is_reversed: bool) -> Option<Value> {
        let (memref, indices, map, stored) = match (ElementAccess::of(builder, op), affine_element(builder, op)) {
            (Some(access), _) => (access.memref, access.indices, None, access.stored),
            (_, Some(affine::Access { memref, subscripts })) => {
                let stored = builder.cast::<affine::Store>(op).map(|store| store.value(builder));
                (memref, subscripts.operands.to_vec(), Some(subscripts.map), stored)
            }
            _ => unreachable!("the plan found an access"),
        };
        let lowest = if is_reversed { self.lanes - 1 } else { 0 };
        let memref = self.scalar(builder, memref, lowest);
        let indices: Vec<_> = indices.iter().map(|&index| self.scalar(builder, index, lowest)).collect();
        let subscripts = map.map(|map| affine::AppliedMap::new(map, &indices));
        let in_order = |builder: &mut Builder, value: Value| match is_reversed {
            true => vector::Shuffle::build(builder, value, value, &(0..self.lanes).rev().collect::<Vec<_>>()),
            false => value,
        };
        let mask = self.mask.map(|mask| in_order(builder, mask));
        let Some(stored) = stored else {
            let ty = Type::vector(self.lanes, builder.ty(memref).element_or_self());
            let loaded = match (&subscripts, mask) {
                (Some(subscripts), _) => affine::VectorLoad::build(builder, ty, memref, subscripts),
                (None, None) => vector::Load::build(builder, ty, memref, &indices),
                (None, Some(mask)) => {
                    let zeros = zeros(builder, ty);
                    vector::MaskedLoad::build(builder, memref, &indices, mask, zeros)
                }
            };
            inherit_speculation(builder, op, loaded);
            return Some(in_order(builder, loaded));
        };
        let stored = self.vector(builder, stored);
        let stored = in_order(builder, stored);
        match (&subscripts, mask) {
            (Some(subscripts), _) => _ = affine::VectorStore::build(builder, stored, memref, subscripts),
            (None, None) => _ = vector::Store::build(builder, stored, memref, &indices),
            (None, Some(mask)) => _ = vector::MaskedStore::build(builder, memref, &indices, mask, stored),
        }
        None
    }

    pub(super) fn vectors(&self, builder: &mut Builder, values: Vec<Value>) -> Vec<Value> {
        values.into_iter().map(|value| self.vector(builder, value)).collect()
    }

    fn scalar(&self, builder: &mut Builder, value: Value, lane: i64) -> Value {
        match self.values.get(&value) {
            None => value,
            Some(Lanes::Same(same)) => *same,
            Some(Lanes::Scalars(scalars)) => scalars[lane as usize],
            Some(Lanes::Vector(vector)) => vector::Extract::build(builder, *vector, &[Position::Static(lane)]),
        }
    }

    pub(super) fn vector(&self, builder: &mut Builder, value: Value) -> Value {
        let ty = Type::vector(self.lanes, builder.ty(value));
        match self.values.get(&value) {
            None => vector::Broadcast::build(builder, value, ty),
            Some(Lanes::Same(same)) => vector::Broadcast::build(builder, *same, ty),
            Some(Lanes::Scalars(scalars)) => self
                .ramp(builder, value, scalars[0], ty)
                .unwrap_or_else(|| vector::FromElements::build(builder, scalars, ty)),
            Some(Lanes::Vector(vector)) => *vector,
        }
    }

    /// The lanes of an integer that grows evenly from `first`.
    fn ramp(&self, builder: &mut Builder, value: Value, first: Value, ty: Type) -> Option<Value> {
        let offsets = multiples(builder, *self.plan.growths.get(&value)?, ty)?;
        let start = vector::Broadcast::build(builder, first, ty);
        Some(IntBinary::build(builder, IntBinaryKind::AddI, start, offsets))
    }
}

/// `[0, step, 2 * step, ...]`, if `ty` is a vector of integers.
pub(super) fn multiples(builder: &mut Builder, step: i64, ty: Type) -> Option<Value> {
    let element = ScalarType::of(ty.element_or_self()).filter(|element| !element.is_float())?;
    let lanes = (0..ty.as_vector()?.shape[0]).map(|lane| Scalar::integer(i128::from(step) * i128::from(lane), element));
    Some(Constant::build(builder, elements_attribute(&lanes.collect::<Vec<_>>(), ty)?))
}

pub fn zeros(builder: &mut Builder, ty: Type) -> Value {
    let element = ty.element_or_self();
    let zero = if element.is_float() {
        Constant::float(builder, 0.0, element)
    } else {
        Constant::integer(builder, 0, element)
    };
    if ty == element { zero } else { vector::Broadcast::build(builder, zero, ty) }
}
