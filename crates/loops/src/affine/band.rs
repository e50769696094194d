//! Perfectly nested loops, and what a loop must be like for its bounds to be rewritten.

use loopwright_analysis::is_pure;
use loopwright_dialects::affine::{self, AppliedMap, MinMaxKind};
use loopwright_ir::{Builder, Module, Op, OpView, Value};
use loopwright_transforms::canonical_bound;
use rustc_hash::FxHashSet;

use crate::Obstacle;
use crate::rewrite::{Loop, divides_by_symbol, is_hoistable};

/// The trips of a loop that does not say, for estimates.
pub const NOMINAL_TRIPS: u64 = 100;

/// New bounds and steps are sums and small multiples of the old ones, which cannot overflow below this.
const MAX_CONSTANT: i128 = 1 << 60;

/// Loops of one dialect, each the last operation of the one before, with only plain computations in between.
pub struct Band {
    pub loops: Vec<Loop>,
}

impl Band {
    /// The longest that starts at `outer`. If that carries values, each inner loop takes them over and hands them back.
    pub fn starting_at(module: &Module, outer: Loop) -> Self {
        let (mut loops, mut varying) = (vec![outer], FxHashSet::default());
        while let Some(inner) = next_in_band(module, loops[loops.len() - 1], &mut varying) {
            loops.push(inner);
        }
        Self { loops }
    }

    /// The longest bands of `V` loops in `root`, outer ones first.
    pub fn all<V: OpView>(module: &Module, root: Op) -> Vec<Self> {
        let (mut bands, mut taken) = (Vec::new(), FxHashSet::default());
        for op in module.descendants(root) {
            if module.cast::<V>(op).is_some() && !taken.contains(&op) {
                let band = Self::starting_at(module, Loop::wrap(op));
                taken.extend(band.loops.iter().map(|each| each.op()));
                bands.push(band);
            }
        }
        bands
    }

    pub fn part(&self, range: std::ops::Range<usize>) -> Self {
        Self { loops: self.loops[range].to_vec() }
    }

    pub fn outermost(&self) -> Op {
        self.loops[0].op()
    }

    pub fn innermost(&self) -> Loop {
        self.loops[self.loops.len() - 1]
    }

    pub fn variables(&self, module: &Module) -> Vec<Value> {
        self.loops.iter().map(|each| each.induction_variable(module)).collect()
    }

    /// Whether the bounds of the loop at `inner` use the induction variable of the one at `outer`.
    pub fn depends(&self, module: &Module, inner: usize, outer: usize) -> bool {
        bound_values(module, self.loops[inner]).contains(&self.loops[outer].induction_variable(module))
    }

    /// Leaves nothing between the loops: what is invariant goes in front of them, and the rest into the innermost.
    pub fn tighten(&self, module: &mut Module) {
        let first = module.first_op(self.innermost().body(module)).expect("a body has a terminator");
        for pair in self.loops.windows(2) {
            if let Some(inner) = module.cast::<affine::For>(pair[1].op()) {
                let (lower, upper) = bounds(module, inner);
                inner.set_lower_bound(module, &lower);
                inner.set_upper_bound(module, &upper);
            }
            for op in module.ops(pair[0].body(module)).take_while(|&op| op != pair[1].op()).collect::<Vec<_>>() {
                let is_outside = |&operand: &Value| !module.is_defined_inside(operand, self.outermost());
                let is_invariant = is_hoistable(module, op) && module.operands(op).iter().all(is_outside);
                module.move_before(op, if is_invariant { self.outermost() } else { first });
            }
        }
    }
}

/// `varying` gathers the values between the loops that cannot be computed in front of them.
fn next_in_band(module: &Module, outer: Loop, varying: &mut FxHashSet<Value>) -> Option<Loop> {
    let last = module.previous_op(module.terminator(outer.body(module)))?;
    let inner = module.cast::<Loop>(last).filter(|_| module.name(last) == module.name(outer.op()))?;
    let hands_over = inner.inits(module) == outer.iter_args(module)
        && outer.yielded(module) == module.results(last)
        && outer.iter_args(module).iter().all(|&carried| module.uses(carried).len() == 1);
    for op in module.ops(outer.body(module)).take_while(|&op| op != last) {
        if !module.regions(op).is_empty() || !is_pure(module, op) {
            return None;
        }
        let varies = |operand: &Value| varying.contains(operand) || is_counter(module, *operand);
        if !is_hoistable(module, op) || module.operands(op).iter().any(varies) {
            varying.extend(module.results(op));
        }
    }
    (hands_over && bound_values(module, inner).iter().all(|value| !varying.contains(value))).then_some(inner)
}

fn is_counter(module: &Module, value: Value) -> bool {
    let owner = module.enclosing_op(value);
    module.defining_op(value).is_none() && owner.is_some_and(|owner| module.cast::<Loop>(owner).is_some())
}

fn bound_values(module: &Module, for_op: Loop) -> Vec<Value> {
    match module.cast::<affine::For>(for_op.op()).map(|for_op| bounds(module, for_op)) {
        Some((lower, upper)) => [lower.operands, upper.operands].concat(),
        None => for_op.bound_operands(module).to_vec(),
    }
}

/// The lower and the upper bound, in their canonical form.
pub fn bounds(module: &Module, for_op: affine::For) -> (AppliedMap, AppliedMap) {
    let lower = canonical_bound(module, MinMaxKind::Max, &for_op.lower_bound(module));
    (lower, canonical_bound(module, MinMaxKind::Min, &for_op.upper_bound(module)))
}

/// Builds a loop without results, and leaves `builder` in front of its terminator.
pub fn enter_new_loop(builder: &mut Builder, lower: &AppliedMap, upper: &AppliedMap, step: i64) -> affine::For {
    let new = affine::For::build(builder, lower, upper, step, &[]);
    let end = affine::Yield::build(&mut builder.inside(new.body(builder)), &[]);
    builder.point = Builder::before(builder, end.op()).point;
    new
}

/// That the bounds and `factor` steps of a loop are far from the ends of the range of `index`.
pub fn check_range(module: &Module, for_op: affine::For, factor: u64) -> Result<(), Obstacle> {
    let (lower, upper) = bounds(module, for_op);
    check_bounds(&lower, &upper, i128::from(for_op.step(module)) * i128::from(factor))
}

pub fn check_bounds(lower: &AppliedMap, upper: &AppliedMap, stride: i128) -> Result<(), Obstacle> {
    let mut largest = stride;
    for result in lower.results().iter().chain(upper.results()) {
        result.for_each_leaf(&mut |leaf| largest = largest.max(leaf.as_constant().map_or(0, i128::from).abs()));
    }
    if largest <= MAX_CONSTANT { Ok(()) } else { Err(Obstacle::new("its new bounds could overflow")) }
}

/// That the bounds of a loop may be computed in front of the loops around it, which may not run.
pub fn check_total(module: &Module, for_op: affine::For) -> Result<(), Obstacle> {
    let (lower, upper) = bounds(module, for_op);
    match lower.results().iter().chain(upper.results()).any(divides_by_symbol) {
        true => Err(Obstacle::new("a bound divides by a symbol, which may be 0 unless the outer loop runs")
            .at(module, for_op.op())),
        false => Ok(()),
    }
}
