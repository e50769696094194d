//! `affine.for` and `scf.for`, seen alike.

use loopwright_dialects::affine::{self, AppliedMap};
use loopwright_dialects::arith::Constant;
use loopwright_dialects::scf;
use loopwright_ir::{AffineExpr, Block, Builder, Mapping, Module, Op, OpDef, OpView, Value};

use super::{spans, steps};

/// A sequential loop with an induction variable. Its operands are those of its bounds, then the initial values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop(Op);

impl OpView for Loop {
    const DEFS: &'static [&'static OpDef] = &[affine::For::DEF, scf::For::DEF];

    fn wrap(op: Op) -> Self {
        Self(op)
    }

    fn op(self) -> Op {
        self.0
    }
}

impl From<affine::For> for Loop {
    fn from(for_op: affine::For) -> Self {
        Self(for_op.op())
    }
}

impl Loop {
    /// What messages call it, such as `%i`.
    pub fn name(self, module: &Module) -> String {
        let unnamed = || {
            module.position(self.0).map_or("a loop".into(), |position| format!("the loop at line {}", position.line))
        };
        module.spelling(self.induction_variable(module)).unwrap_or_else(unnamed)
    }

    pub fn body(self, module: &Module) -> Block {
        module.entry_block(module.regions(self.0)[0]).expect("a loop has a body")
    }

    pub fn induction_variable(self, module: &Module) -> Value {
        module.arguments(self.body(module))[0]
    }

    pub fn iter_args(self, module: &Module) -> &[Value] {
        &module.arguments(self.body(module))[1..]
    }

    pub fn yielded(self, module: &Module) -> &[Value] {
        module.operands(module.terminator(self.body(module)))
    }

    /// The operands that decide which iterations it has.
    pub fn bound_operands(self, module: &Module) -> &[Value] {
        let operands = module.operands(self.0);
        &operands[..operands.len() - module.results(self.0).len()]
    }

    pub fn inits(self, module: &Module) -> &[Value] {
        &module.operands(self.0)[self.bound_operands(module).len()..]
    }

    pub fn set_inits(self, module: &mut Module, inits: &[Value]) {
        module.set_operands(self.0, &[self.bound_operands(module), inits].concat());
    }

    /// The step, if it is a positive constant.
    pub fn constant_step(self, module: &Module) -> Option<i64> {
        match module.cast::<affine::For>(self.0) {
            Some(for_op) => Some(for_op.step(module)),
            None => module.constant_integer(scf::For::wrap(self.0).step(module)).filter(|&step| step > 0),
        }
    }

    pub fn constant_trips(self, module: &Module) -> Option<u64> {
        let span = match module.cast::<affine::For>(self.0) {
            Some(for_op) => constant_span(module, for_op)?.0.into(),
            None => {
                let for_op = Some(scf::For::wrap(self.0)).filter(|for_op| !for_op.is_unsigned(module))?;
                let [lower, upper] = [for_op.lower_bound(module), for_op.upper_bound(module)];
                i128::from(module.constant_integer(upper)?) - i128::from(module.constant_integer(lower)?)
            }
        };
        Some(u64::try_from(span).unwrap_or(0).div_ceil(self.constant_step(module)? as u64))
    }

    /// Builds what the induction variable is after `count` iterations, which are fewer than its constant trips.
    pub fn counter_after(self, builder: &mut Builder, count: u64) -> Value {
        let offset = (count as i64).wrapping_mul(self.constant_step(builder).expect("its trips are constant"));
        let Some(for_op) = builder.cast::<affine::For>(self.0) else {
            let lower = scf::For::wrap(self.0).lower_bound(builder);
            let first = builder.constant_integer(lower).expect("its trips are constant");
            return Constant::integer(builder, first.wrapping_add(offset), builder.ty(lower));
        };
        let (lower, (_, deciding)) = (for_op.lower_bound(builder), constant_span(builder, for_op).expect("it has one"));
        affine::Apply::build(builder, &lower.with_results(vec![lower.results()[deciding].clone() + offset]))
    }

    /// Builds `counter + offset`, which the loop also reaches, with the operations of the loop's dialect.
    pub fn plus(self, builder: &mut Builder, counter: Value, offset: i64) -> Value {
        if offset == 0 || builder.cast::<scf::For>(self.0).is_some() {
            return steps::plus(builder, counter, offset);
        }
        affine::Apply::build(builder, &AppliedMap::identity(&[counter]).with_results(vec![AffineExpr::Dim(0) + offset]))
    }

    /// Builds a loop with the same attributes and iterations, under `mapping`. Its body is empty and not ended.
    pub fn empty_copy(self, builder: &mut Builder, mapping: &Mapping, inits: &[Value]) -> Self {
        let mut state = builder.state_of(self.0);
        state.operands = [&mapping.values(self.bound_operands(builder)), inits].concat().into();
        if let Some(for_op) = builder.cast::<affine::For>(self.0) {
            state.set_segments([
                for_op.lower_operands(builder).len(),
                for_op.upper_operands(builder).len(),
                inits.len(),
            ]);
        }
        state.result_types = builder.types(inits).into();
        let (counter, carried) = (self.induction_variable(builder), builder.types(inits));
        let arguments = [vec![builder.ty(counter)], carried].concat();
        let (region, _) = builder.create_body(&arguments);
        let copy = Self(builder.module.create_op(state.region(region), builder.location(self.0).clone()));
        builder.insert(copy.0);
        copy.name_after(builder, self);
        copy
    }

    /// Lets messages call it by the name of `other`.
    pub fn name_after(self, module: &mut Module, other: Self) {
        module.copy_value_name(other.induction_variable(module), self.induction_variable(module));
    }

    /// Builds the terminator of its body.
    pub fn end_body(self, builder: &mut Builder, values: &[Value]) {
        match builder.cast::<affine::For>(self.0) {
            Some(_) => _ = affine::Yield::build(builder, values),
            None => _ = scf::Yield::build(builder, values),
        }
    }
}

/// The distance between the bounds if it is constant, and which result of the lower bound is the greatest.
fn constant_span(module: &Module, for_op: affine::For) -> Option<(i64, usize)> {
    let upper = for_op.upper_bound(module);
    let all = spans(module, &for_op.lower_bound(module), &upper);
    let each = all.results().iter().enumerate();
    let each = each.map(|(position, span)| Some((span.as_constant()?, position / upper.results().len())));
    each.collect::<Option<Vec<_>>>()?.into_iter().min()
}
