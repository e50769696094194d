//! The ways by which an allocation can move up: out of branches, regions and loops.

use loopwright_dialects::memref::{Alloca, AllocaScope};
use loopwright_dialects::{affine, cf, scf};
use loopwright_ir::{AffineExpr, Block, Module, Op, Traits, Value, ValueDef};

use super::Survey;
use super::buffer::Buffer;

/// The most steps in a route.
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
            let step = match self.dominance.immediate_dominator(block) {
                _ if merges.is_empty() => break,
                Some(dominator) => self.up_to(module, block, dominator),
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
        buffer.check_local(module)?;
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
        let dominators = std::iter::successors(Some(block), |&block| self.dominance.immediate_dominator(block));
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
            [AffineExpr::Constant(number)] => Some(*number),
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
    } else if module.has(to, Traits::PARALLEL) {
        return Err("each iteration of its parallel loop needs its own");
    } else {
        return Ok(None);
    };
    Ok(Some(Step { to, leaves_loop, reach }))
}
