//! The ways by which an allocation can move up, and the move itself.
//!
//! A moved allocation runs where it did not. If its size is dynamic, that may be negative or huge just there, so the
//! size becomes 0 unless the old place is going to be reached.

use loopwright_analysis::{is_speculatable, view_source};
use loopwright_dialects::affine::{self, MinMaxKind, is_valid_symbol};
use loopwright_dialects::arith::{CmpI, Constant, IntPredicate, Select};
use loopwright_dialects::memref::{Alloca, AllocaScope, Dim};
use loopwright_dialects::{cf, scf};
use loopwright_ir::{Block, Builder, Layout, Module, Op, OpView, Value, ValueDef};
use loopwright_transforms::expand_extremum;

use super::Survey;
use super::buffer::Buffer;

/// A static buffer larger than this is allocated only where it is sure to be needed.
const LARGEST_SPECULATED: u64 = 256 << 20;

/// The most steps in a route, and the most operations that move along to compute the sizes.
const LONGEST_ROUTE: usize = 64;

/// A move out of one region, or up to a block that dominates.
pub(super) struct Step {
    /// The operation in front of which it leads.
    pub to: Op,
    pub leaves_loop: bool,
    /// When control gets from there to where the step began.
    pub reach: Reach,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Always,
    /// If the condition has this value.
    If(Value, bool),
    /// If the `for` loop that the step leaves runs at all.
    IfLoopRuns,
    Sometimes,
}

impl Survey {
    /// The way to a place that dominates all that may show the buffer, as far as no loop is in the way.
    pub(super) fn above_merges(&self, module: &Module, buffer: &Buffer) -> Result<Vec<Step>, &'static str> {
        let start_of = |memref| match module.value_def(memref) {
            ValueDef::Result(op, _) => Some(op),
            ValueDef::Argument(block, _) => module.first_op(block),
        };
        let mut merges: Vec<_> = buffer.memrefs[1..].iter().filter_map(|&memref| start_of(memref)).collect();
        let (mut route, mut place) = (Vec::new(), buffer.op);
        while route.len() < LONGEST_ROUTE {
            merges.retain(|&merge| !module.contains(place, merge) && !self.runs_first(module, place, merge));
            let block = block_of(module, place);
            let step = match self.dominators.get(&block) {
                _ if merges.is_empty() => break,
                Some(&dominator) => self.up_to(module, block, dominator),
                None => out_of_region(module, buffer, block).ok().flatten().filter(|step| !step.leaves_loop),
            };
            let Some(step) = step else { break };
            place = step.to;
            route.push(step);
        }
        // What it reaches first is worth having even if a loop keeps it from the rest.
        if route.is_empty() && !merges.is_empty() {
            Err("it would have to leave a loop or its region")
        } else {
            Ok(route)
        }
    }

    fn runs_first(&self, module: &Module, first: Op, second: Op) -> bool {
        let is_sibling = |&op: &Op| module.parent_op(op) == module.parent_op(first);
        module.ancestors(second).find(is_sibling).is_some_and(|op| self.dominance.op_dominates(module, first, op))
    }

    /// A step to the immediate dominator, unless that would enter or leave a cycle.
    fn up_to(&self, module: &Module, block: Block, dominator: Block) -> Option<Step> {
        let is_level = match [block, dominator].map(|each| self.in_cycles.contains(&each)) {
            [false, false] => true,
            [true, true] => module.incoming(block).len() == 1,
            _ => false,
        };
        is_level.then(|| Step {
            to: module.terminator(dominator),
            leaves_loop: false,
            reach: reach_of_block(module, block),
        })
    }

    /// The way from `place` out of the innermost loop around it. It is empty if there is none.
    pub(super) fn out_of_loop(
        &self,
        module: &Module,
        buffer: &Buffer,
        mut place: Op,
    ) -> Result<Vec<Step>, &'static str> {
        let mut route = Vec::new();
        while route.last().is_none_or(|step: &Step| !step.leaves_loop) {
            let block = block_of(module, place);
            let step = if self.in_cycles.contains(&block) {
                Some(self.out_of_cycle(module, buffer, block)?)
            } else {
                out_of_region(module, buffer, block)?
            };
            let Some(step) = step else { return Ok(Vec::new()) };
            place = step.to;
            route.push(step);
        }
        buffer.check_local()?;
        if !buffer.is_confined_to(module, place) {
            return Err("an iteration may hand it on");
        }
        Ok(route)
    }

    /// Leaves all the cycles of branches around `block` at once.
    fn out_of_cycle(&self, module: &Module, buffer: &Buffer, block: Block) -> Result<Step, &'static str> {
        let is_carried = |&memref: &Value| match module.value_def(memref) {
            ValueDef::Argument(own, _) => {
                module.parent_region(own) == module.parent_region(block) && self.in_cycles.contains(&own)
            }
            ValueDef::Result(..) => false,
        };
        if buffer.memrefs.iter().any(is_carried) {
            return Err("an iteration may hand it on");
        }
        let dominators = std::iter::successors(Some(block), |block| self.dominators.get(block).copied());
        let outside = dominators.take(LONGEST_ROUTE).find(|block| !self.in_cycles.contains(block));
        let to = module.terminator(outside.ok_or("the start of its loop is too far away")?);
        Ok(Step { to, leaves_loop: true, reach: Reach::Sometimes })
    }
}

fn block_of(module: &Module, op: Op) -> Block {
    module.parent_block(op).expect("it is in a function")
}

fn reach_of_block(module: &Module, block: Block) -> Reach {
    let &[branch] = module.incoming(block) else { return Reach::Sometimes };
    match module.cast::<cf::CondBr>(branch) {
        Some(branch) => Reach::If(branch.condition(module), branch.true_target(module) == block),
        None if module.successors(branch).len() == 1 => Reach::Always,
        None => Reach::Sometimes,
    }
}

/// `None` at the top of a function, and wherever else no loop of ours lies beyond.
fn out_of_region(module: &Module, buffer: &Buffer, block: Block) -> Result<Option<Step>, &'static str> {
    let Some(to) = module.block_owner(block) else { return Ok(None) };
    let is_first = module.child_blocks(to).next() == Some(block);
    let first_always = if is_first { Reach::Always } else { Reach::Sometimes };
    let runs = |bounds: [Option<i64>; 2]| match bounds {
        [Some(lower), Some(upper)] if 0 <= lower && lower < upper => Reach::Always,
        _ => Reach::IfLoopRuns,
    };
    let (leaves_loop, reach) = if let Some(it) = module.cast::<scf::For>(to) {
        (true, runs([it.lower_bound(module), it.upper_bound(module)].map(|bound| module.constant_integer(bound))))
    } else if let Some(it) = module.cast::<affine::For>(to) {
        let constant = |bound: affine::AppliedMap| match bound.results() {
            [loopwright_ir::AffineExpr::Constant(number)] => Some(*number),
            _ => None,
        };
        (true, runs([it.lower_bound(module), it.upper_bound(module)].map(constant)))
    } else if module.cast::<scf::While>(to).is_some() {
        (true, first_always)
    } else if let Some(it) = module.cast::<scf::If>(to) {
        (false, Reach::If(it.condition(module), is_first))
    } else if module.cast::<affine::If>(to).is_some() || module.cast::<scf::IndexSwitch>(to).is_some() {
        (false, Reach::Sometimes)
    } else if module.cast::<scf::ExecuteRegion>(to).is_some()
        || module.cast::<AllocaScope>(to).is_some() && module.cast::<Alloca>(buffer.op).is_none()
    {
        (false, first_always)
    } else if is_parallel(module, to) {
        return Err("each iteration of its parallel loop needs its own");
    } else {
        return Ok(None);
    };
    Ok(Some(Step { to, leaves_loop, reach }))
}

pub(super) fn is_parallel(module: &Module, op: Op) -> bool {
    module.cast::<scf::Parallel>(op).is_some()
        || module.cast::<scf::Forall>(op).is_some()
        || module.cast::<affine::Parallel>(op).is_some()
}

/// Moves the allocation, and its free, along `route`. Returns whether it moved; on failure nothing has changed.
pub(super) fn follow(
    module: &mut Module,
    survey: &Survey,
    buffer: &Buffer,
    route: &[Step],
) -> Result<bool, &'static str> {
    let Some(&Step { to, .. }) = route.last() else { return Ok(false) };
    let free = match buffer.frees[..] {
        [] => None,
        [free]
            if buffer.has_own_frees(module, &survey.aliases)
                && module.parent_block(free) == module.parent_block(buffer.op)
                && module.contains(to, free) =>
        {
            Some(free)
        }
        _ => return Err("it is not freed once, in the block that allocates it, in a structured loop"),
    };
    let guards = if is_harmless(module, buffer) { &[] } else { route };
    let guards: Vec<_> = guards.iter().filter(|step| step.reach != Reach::Always).collect();
    check_guards(module, buffer, &guards, to)?;
    let conditions =
        guards.iter().filter_map(|step| if let Reach::If(condition, _) = step.reach { Some(condition) } else { None });
    let inputs: Vec<_> = module.operands(buffer.op).iter().copied().chain(conditions).collect();
    let mut moving = Vec::new();
    if !inputs.into_iter().all(|input| can_provide(module, survey, input, to, &mut moving, 0)) {
        return Err("its size, or whether it is needed, is known too late");
    }

    moving.into_iter().for_each(|op| module.move_before(op, to));
    module.move_before(buffer.op, to);
    guards.into_iter().for_each(|step| guard_sizes(&mut Builder::before(module, buffer.op), buffer, step));
    if let Some(free) = free {
        module.set_operands(free, &[buffer.memref]);
        module.move_after(free, to);
    }
    Ok(true)
}

/// Whether the allocation may run where it did not: its size is modest, or that of a memref that exists.
fn is_harmless(module: &Module, buffer: &Buffer) -> bool {
    let Some(ty) = module.ty(buffer.memref).as_memref() else { return false };
    let sizes = module.operands(buffer.op);
    if sizes.is_empty() {
        let count = ty.shape.iter().try_fold(1_u64, |count, &size| count.checked_mul(size?.try_into().ok()?));
        return buffer.bytes(module).or(count).is_some_and(|bytes| bytes <= LARGEST_SPECULATED);
    }
    let measured: Option<Vec<_>> =
        sizes.iter().map(|&size| constant_dimension(module, module.defining_op(size)?)).collect();
    measured.is_some_and(|all| {
        let is_new = |(position, each)| !all[..position].contains(each);
        all.iter().all(|(source, _)| *source == all[0].0)
            && all.iter().enumerate().all(is_new)
            && ty.layout == Layout::Identity
    })
}

/// The memref and the dimension that `op` measures, if it is sure to have that dimension.
fn constant_dimension(module: &Module, op: Op) -> Option<(Value, i64)> {
    let dim = module.cast::<Dim>(op)?;
    let (source, dimension) = (dim.source(module), module.constant_integer(dim.index(module))?);
    (0..module.ty(source).as_memref()?.rank() as i64).contains(&dimension).then_some((source, dimension))
}

fn check_guards(module: &Module, buffer: &Buffer, guards: &[&Step], to: Op) -> Result<(), &'static str> {
    let sizes = module.operands(buffer.op);
    let is_dense = module.ty(buffer.memref).as_memref().is_some_and(|ty| ty.layout == Layout::Identity);
    if !guards.is_empty() && (sizes.is_empty() || !is_dense || guards.iter().any(|step| step.reach == Reach::Sometimes))
    {
        return Err("it may be too large to allocate where it is not needed");
    }
    // `memref.dim` is an affine symbol if the size that it gives is one, and that must stay so.
    let is_measured = |user| {
        module.cast::<Dim>(user).is_some()
            || module.results(user).iter().any(|&each| view_source(module, each).is_some())
    };
    let stays_symbol = |step: &&Step| match step.reach {
        Reach::If(condition, _) => is_valid_symbol(module, condition),
        _ => module.operands(step.to).iter().all(|&bound| is_valid_symbol(module, bound)),
    };
    let is_at_top = module.parent_op(to).is_some_and(|outer| module.has(outer, loopwright_ir::Traits::AFFINE_SCOPE));
    let holds_affine = || module.descendants(to).into_iter().any(|op| module.name(op).dialect() == "affine");
    if !is_at_top
        && !guards.iter().all(stays_symbol)
        && buffer.users(module).any(is_measured)
        && (holds_affine() || !module.successors(to).is_empty())
    {
        return Err("its size would cease to be an affine symbol");
    }
    Ok(())
}

/// Whether `value` can be had in front of `to`, if the operations that this adds to `moving` go there in that order.
fn can_provide(module: &Module, survey: &Survey, value: Value, to: Op, moving: &mut Vec<Op>, depth: usize) -> bool {
    if survey.is_available(module, value, to) {
        return true;
    }
    let Some(op) = module.defining_op(value).filter(|_| depth + moving.len() < LONGEST_ROUTE) else { return false };
    if moving.contains(&op) {
        return true;
    }
    let can_move = module.regions(op).is_empty()
        && (is_speculatable(module, op) || constant_dimension(module, op).is_some())
        && module.operands(op).iter().all(|&operand| can_provide(module, survey, operand, to, moving, depth + 1));
    moving.extend(can_move.then_some(op));
    can_move
}

/// Makes the sizes 0 where `step` does not lead back to the old place.
fn guard_sizes(builder: &mut Builder, buffer: &Buffer, step: &Step) {
    let (condition, is_reached) = match step.reach {
        Reach::If(condition, wanted) => (condition, wanted),
        _ => (runs_at_all(builder, step.to), true),
    };
    let zero = Constant::index(builder, 0);
    let sizes = builder.operands(buffer.op).to_vec();
    let guard = |size| {
        let (first, second) = if is_reached { (size, zero) } else { (zero, size) };
        Select::build(builder, condition, first, second)
    };
    let sizes: Vec<_> = sizes.into_iter().map(guard).collect();
    builder.set_operands(buffer.op, &sizes);
}

fn runs_at_all(builder: &mut Builder, for_loop: Op) -> Value {
    if let Some(it) = builder.cast::<scf::For>(for_loop) {
        let below = if it.is_unsigned(builder) { IntPredicate::Ult } else { IntPredicate::Slt };
        let (lower, upper) = (it.lower_bound(builder), it.upper_bound(builder));
        return CmpI::build(builder, below, lower, upper);
    }
    let it = affine::For::wrap(for_loop);
    let bounds = [(MinMaxKind::Max, it.lower_bound(builder)), (MinMaxKind::Min, it.upper_bound(builder))];
    let [lower, upper] = bounds.map(|(kind, bound)| expand_extremum(builder, kind, &bound));
    CmpI::build(builder, IntPredicate::Slt, lower, upper)
}
