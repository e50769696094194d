//! Maps a schedule onto a GPU, as operations of the `gpu` dialect that suit any device.
//!
//! ```text
//! @kernel.device(arguments) -> (ran, results...):
//!   if the work pays, a device can run @kernel.module, and it has room:
//!     copy in
//!     for each iteration of the sequential outer loops
//!       launch a kernel for each nest, with its parallel loops as the grid
//!     copy out
//! ```
//!
//! `plan` chooses the loops of the host and of each grid, and `host` builds the function. A kernel is made by
//! `contraction`, by `reduction`, or else by `points` with the help of `staging`.

mod barriers;
mod contraction;
mod cost;
mod describe;
mod grid;
mod host;
mod place;
mod plan;
mod points;
mod reduction;
mod sliding;
mod staging;
mod transfers;

use loopwright_dialects::func;
use loopwright_dialects::gpu::{Api, missing_on_device};
use loopwright_ir::{Module, OpView, Value};

pub use cost::LEAST_WORK;
use plan::Plan;

use crate::describe::why_nothing_helps;
use crate::guard::{Reach, Survey};
use crate::kernel::QUOTA;
use crate::model::{Dependences, Model};
use crate::prepare::PreparedNest;
use crate::rewrite::ElementAccess;
use crate::{Obstacle, Options, Refusal, Step, schedule};

/// What OpenCL 1.2 promises of every device. CUDA's have 48 KiB.
const SHARED_BYTES: i64 = 32 << 10;

/// In a group. The GPUs of AMD, Intel and NVIDIA all take so many.
const THREADS: i64 = 256;

/// A region, and what is known of it.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub source: func::Func,
    pub dependences: &'a Dependences<'a>,
    pub surveys: &'a [Survey<'a>],
    pub shifted: &'a [(Value, usize)],
    pub nests: &'a [PreparedNest],
    pub options: &'a Options,
    pub api: Api,
}

pub struct Offloaded {
    /// Takes the arguments of a kernel for the CPU, without scratch arrays. Returns whether it ran, and the results.
    pub function: func::Func,
    /// For each nest.
    pub steps: Vec<Vec<Step>>,
}

/// Builds the function and its kernels behind the source.
pub fn offload(module: &mut Module, task: Task) -> Result<Offloaded, Refusal> {
    let (dependences, model) = (task.dependences, task.dependences.model);
    screen(module, model, task.surveys)?;
    let (mut refusal, others) = (None, module.next_op(task.source.op()));
    for plan in plans(module, task) {
        match build(module, task, &plan) {
            Ok(offloaded) => return Ok(offloaded),
            Err(reason) => _ = refusal.get_or_insert(reason),
        }
        while let Some(leftover) = module.next_op(task.source.op()).filter(|&op| Some(op) != others) {
            module.erase_op(leftover);
        }
    }
    dependences.context.renew(QUOTA);
    Err(refusal.map_or_else(|| why_nothing_helps(module, dependences).map(Refusal::from), Ok)?)
}

/// What a remark says of one of the nests.
pub fn steps_of(outcome: &Result<Offloaded, Refusal>, nest: usize) -> Vec<Step> {
    let reason = match outcome {
        Ok(offloaded) => return offloaded.steps[nest].clone(),
        Err(Refusal::TooSmall) => "it does too little work to pay for its launches and copies",
        Err(Refusal::Obstacle(obstacle)) => &obstacle.reason,
    };
    vec![Step { kind: "kept", detail: format!("on the CPU: {reason}") }]
}

fn screen(module: &Module, model: &Model, surveys: &[Survey]) -> Result<(), Obstacle> {
    for op in model.statements.iter().flat_map(|statement| &statement.ops).flat_map(|&op| module.descendants(op)) {
        let takes_memref = module.operands(op).iter().any(|&operand| module.ty(operand).is_memref());
        let whole =
            || (takes_memref && ElementAccess::of(module, op).is_none()).then(|| format!("`{}`", module.name(op)));
        if let Some(missing) = missing_on_device(module, op).or_else(whole) {
            return Err(Obstacle::new(format!("a kernel for a device cannot have {missing}")).at(module, op));
        }
    }
    let unknown = surveys.iter().find(|survey| matches!(survey.reach, Reach::Object(_) | Reach::Unaliased));
    unknown.map_or(Ok(()), |survey| {
        Err(Obstacle::new(format!(
            "which part of {} to copy cannot be found beforehand",
            model.arrays[survey.array].name
        )))
    })
}

/// Those that may keep more than one thread busy, the best first.
fn plans(module: &Module, Task { dependences, options, .. }: Task) -> Vec<Plan> {
    let (model, context) = (dependences.model, dependences.context);
    let plan = |schedule: fn(&Dependences) -> _| {
        context.renew(QUOTA);
        let tree = Result::ok(schedule(dependences))?;
        context.renew(QUOTA);
        plan::plan(module, tree, dependences, options).ok().filter(Plan::may_be_parallel)
    };
    let mut plans: Vec<_> = plan(schedule::source_order).into_iter().collect();
    if !plans.first().is_some_and(|plan| cost::is_good_enough(plan, model)) {
        plans.extend(plan(schedule::by_isl));
    }
    if matches!(&plans[..], [first, second] if cost::is_clearly_faster(second, first, model)) {
        plans.reverse();
    }
    plans
}

fn build(module: &mut Module, task: Task, plan: &Plan) -> Result<Offloaded, Refusal> {
    task.dependences.context.renew(QUOTA);
    let is_legal = schedule::is_legal(&plan.tree(), task.dependences)?;
    debug_assert!(is_legal, "the mapping made an illegal schedule: {:#?}", plan.tree());
    if !is_legal {
        return Err(Obstacle::new("its new order could not be proved to respect its dependences").into());
    }
    host::build(module, task, plan)
}
