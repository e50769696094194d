//! What a plan takes, counted in the instructions that a CPU runs meanwhile in the loops as they are written.
//!
//! A GPU has so many lanes that the work of a whole grid is taken to cost no more than that of one thread.

use super::plan::{Kernel, Kind, Plan};
use crate::locality::Direction;
use crate::model::{Estimate, Model, StatementId};
use crate::schedule::Member;

/// Buffers and the first and last wait take some hundreds of microseconds.
pub const LEAST_WORK: u32 = 2_000_000;

/// About five microseconds.
const LAUNCH: u32 = 15_000;

/// One thread waits for each of its instructions, and for memory.
const THREAD_INSTRUCTION: u32 = 8;

/// A group's tree, and a thread's share of a reduction.
const REDUCTION: u32 = 500;

/// What the bus moves in the time of one instruction.
const BYTES_PER_INSTRUCTION: u32 = 4;

/// `is_tree` says that the threads share the body, as those of a reduction do.
pub fn time_of_kernel(kernel: &Kernel, on_host: &[&Member], is_tree: bool, model: &Model) -> Estimate {
    let of_statement = |(id, members): (StatementId, Vec<&Member>)| {
        let mut known: Vec<_> = on_host.iter().copied().chain(&kernel.grid).collect();
        let mut factors = vec![Estimate::number(model.statements[id].cost.saturating_mul(THREAD_INSTRUCTION))];
        for member in members {
            if Direction::of(model, id, member, &known).is_some() {
                factors.push(member.restricted(&[id]).extent(model));
            }
            known.push(member);
        }
        Estimate::Product(factors)
    };
    let thread = match is_tree {
        true => vec![Estimate::number(REDUCTION * THREAD_INSTRUCTION)],
        false => kernel.body.paths().into_iter().map(of_statement).collect(),
    };
    let each = Estimate::Sum([thread, vec![Estimate::number(LAUNCH)]].concat());
    Estimate::Product(on_host.iter().map(|member| member.extent(model)).chain([each]).collect())
}

fn typical_time(plan: &Plan, model: &Model) -> i128 {
    let time = |(kernel, on_host): (&Kernel, Vec<_>)| {
        time_of_kernel(kernel, &on_host, matches!(kernel.kind, Kind::Reduction), model).typical()
    };
    plan.kernels().into_iter().map(time).sum()
}

pub fn is_clearly_faster(rival: &Plan, plan: &Plan, model: &Model) -> bool {
    3 * typical_time(rival, model) < 2 * typical_time(plan, model)
}

/// Whether every kernel that does much of the work has a grid of two loops, or of all that its statements are in.
pub fn is_good_enough(plan: &Plan, model: &Model) -> bool {
    let deepest = model.deepest(&model.all_statements());
    plan.kernels().iter().all(|(kernel, on_host)| {
        let is_minor = !kernel.body.statements().iter().any(|statement| deepest.contains(statement));
        let has_front = on_host.iter().any(|member| member.role.pattern.is_some());
        is_minor || !has_front && (kernel.grid.len() >= 2 || !kernel.grid.is_empty() && !kernel.body.has_loops())
    })
}

/// The first must be at least the second for a device to gain anything.
pub fn break_even(work: Estimate, kernels: Estimate, bytes: Estimate) -> [Estimate; 2] {
    let in_bytes = |time| Estimate::Product(vec![time, Estimate::number(BYTES_PER_INSTRUCTION)]);
    [in_bytes(work), Estimate::Sum(vec![in_bytes(Estimate::Sum(vec![kernels, Estimate::number(LEAST_WORK)])), bytes])]
}
