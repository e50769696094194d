//! Finds the runs of loop nests that may become one kernel, and what rules a nest out at a glance.

use loopwright_analysis::all_effects;
use loopwright_dialects::{affine, func, gpu, memref, scf};
use loopwright_ir::definition::{EffectKind, Effects};
use loopwright_ir::{Block, Dominance, Module, Op, OpView, Traits, Value, Walk};
use rustc_hash::FxHashMap;

use crate::Obstacle;
use crate::rewrite::{hoist_invariants, is_hoistable};

/// The most operations in a region, and the most nests.
pub const MAX_OPS: usize = 3000;
const MAX_NESTS: usize = 8;

/// Loops of one block with nothing between them that must stay there. Only the last has results.
#[derive(Clone)]
pub struct Region {
    pub function: func::Func,
    pub loops: Vec<Op>,
}

/// Whether `op` is a structured loop of any kind.
pub fn is_loop(module: &Module, op: Op) -> bool {
    [scf::For::DEF, scf::Parallel::DEF, scf::Forall::DEF, scf::While::DEF, affine::For::DEF, affine::Parallel::DEF]
        .iter()
        .any(|&def| module.def(op).is_some_and(|own| std::ptr::eq(own, def)))
}

/// The outermost regions inside `outer`.
pub fn find(module: &Module, function: func::Func, outer: Op) -> Vec<Region> {
    let mut regions = Vec::new();
    module.walk(outer, |op| {
        if op != outer
            && (is_loop(module, op) || module.has(op, Traits::ISOLATED) || module.cast::<gpu::Launch>(op).is_some())
        {
            return Walk::Skip;
        }
        for block in module.child_blocks(op) {
            regions.extend(runs(module, block).into_iter().map(|loops| Region { function, loops }));
        }
        Walk::Enter
    });
    regions
}

fn runs(module: &Module, block: Block) -> Vec<Vec<Op>> {
    let mut runs: Vec<Vec<Op>> = Vec::new();
    let mut is_open = false;
    for op in module.ops(block) {
        if !is_loop(module, op) {
            is_open &= is_hoistable(module, op);
            continue;
        }
        let is_plain = screen(module, &[op]).is_ok();
        match runs.last_mut() {
            Some(run) if is_open && is_plain && can_join(module, run, op) => run.push(op),
            _ => runs.push(vec![op]),
        }
        is_open = is_plain && module.results(op).is_empty();
    }
    runs
}

/// Nests gain from being together only if they share a memref. Two views of one buffer would fail the guard.
fn can_join(module: &Module, run: &[Op], next: Op) -> bool {
    let memrefs = |ops: &[Op]| -> Vec<_> {
        module.captures(ops).into_iter().filter(|&value| module.ty(value).is_memref()).collect()
    };
    let (ours, theirs) = (memrefs(run), memrefs(&[next]));
    let are_twins = |a: Value, b: Value| a != b && view_root(module, a) == view_root(module, b);
    run.len() < MAX_NESTS
        && ours.iter().any(|memref| theirs.contains(memref))
        && !ours.iter().any(|&a| theirs.iter().any(|&b| are_twins(a, b)))
}

/// The memref that `memref` is a view of, through any number of steps.
pub fn view_root(module: &Module, memref: Value) -> Value {
    let source = |&view: &Value| module.defining_op(view).and_then(|op| Some(module.def(op)?.view_source?(module, op)));
    std::iter::successors(Some(memref), source).last().unwrap_or(memref)
}

/// The branches that close a loop of blocks.
pub fn backward_branches(module: &Module, function: func::Func) -> Vec<Op> {
    let mut branches = module.descendants(function.op());
    branches.retain(|&op| !module.successors(op).is_empty());
    if !branches.is_empty() {
        let dominance = Dominance::new(module, function.op());
        let mut headers = FxHashMap::default();
        branches.retain(|&branch| {
            let block = module.parent_block(branch).expect("it is in a function");
            let closes =
                |&header: &Block| dominance.block_dominates(header, block) && headers.insert(header, branch).is_none();
            dominance.is_reachable(block) && module.successors(branch).iter().any(closes)
        });
    }
    branches
}

impl Region {
    pub fn screen(&self, module: &Module) -> Result<(), Obstacle> {
        screen(module, &self.loops)
    }

    /// Moves in front of the region what stands between its loops, and what they compute from outside values alone.
    pub fn hoist_invariants(&self, module: &mut Module) {
        for &nest in &self.loops {
            hoist_invariants(module, nest);
        }
        for pair in self.loops.windows(2) {
            while let Some(between) = module.next_op(pair[0]).filter(|&op| op != pair[1]) {
                module.move_before(between, self.loops[0]);
            }
        }
    }
}

fn screen(module: &Module, loops: &[Op]) -> Result<(), Obstacle> {
    let mut count = 0;
    let mut culprit = None;
    for &nest in loops {
        if module.cast::<scf::While>(nest).is_some() {
            return Err(Obstacle::new("it is a `while` loop, which has no counter")
                .advise("write it with `scf.for` or `affine.for`"));
        }
        module.walk(nest, |op| {
            count += 1;
            culprit = culprit.take().or_else(|| obstacle(module, op));
            if culprit.is_some() || count > MAX_OPS { Walk::Stop } else { Walk::Enter }
        });
    }
    match culprit {
        Some(obstacle) => Err(obstacle),
        None if count > MAX_OPS => Err(Obstacle::new(format!("it has more than {MAX_OPS} operations"))),
        None => Ok(()),
    }
}

/// What is wrong with `op` itself, if its effects are more than those of loads, stores and variables.
fn obstacle(module: &Module, op: Op) -> Option<Obstacle> {
    let is_element_access = module.cast::<memref::Load>(op).is_some()
        || module.cast::<memref::Store>(op).is_some()
        || module.cast::<affine::Load>(op).is_some()
        || module.cast::<affine::Store>(op).is_some();
    let effects = module.stated_effects(op);
    if is_element_access
        || matches!(effects, Effects::None | Effects::OfRegions)
        || crate::prepare::is_variable(module, op)
    {
        return None;
    }
    let name = module.name(op);
    let is_allocation = |kind| matches!(kind, EffectKind::AllocateHeap | EffectKind::AllocateStack | EffectKind::Free);
    let obstacle = if let Some(call) = module.cast::<func::Call>(op) {
        let reason = format!("it calls @{}, which may touch any memory", String::from_utf8_lossy(call.callee(module)));
        Obstacle::new(reason).advise("a call is inlined if this file defines the function in one block, without `no_inline`, recursion or allocas, and it is small or has no loops")
    } else if all_effects(module, op, |effect| is_allocation(effect.kind)) {
        Obstacle::new(format!("it allocates or frees memory with `{name}`"))
            .advise("if the iterations can share one buffer, allocate it outside the loop")
    } else if all_effects(module, op, |effect| effect.on.is_some()) {
        Obstacle::new(format!("`{name}` is not a load or store of one element"))
    } else {
        Obstacle::new(format!("`{name}` has effects that must stay in order"))
    };
    Some(obstacle.at(module, op))
}
