//! `--affine-loop-fusion`: runs a nest inside a later one that reads what it wrote, or reads the same data.
//!
//! Each iteration of the consumer's outer loops begins with a slice: the iterations of the producer that it needs. If
//! the slices share out the producer's iterations, the producer is moved. If not, they may be computed again into private
//! buffers, and the producer stays only if something else needs it.

mod buffers;
mod legality;
mod pair;
mod slice;

use loopwright_analysis::is_pure;
use loopwright_dialects::affine;
use loopwright_ir::{Builder, Mapping, Module, Op, OpView, Value};

use super::Run;
use super::band::Band;
use super::interchange::reorder;
use super::normalize::promote_single_iteration;
use crate::Obstacle;
use crate::model::Condition;
use crate::rewrite::{Loop, composing};
use pair::{Pair, Plan};

/// How many operations with effects a consumer looks back over.
const REACH: usize = 32;

pub struct FusionOptions {
    pub mode: FusionMode,
    /// The share by which computing slices again may add to the work of the two nests.
    pub tolerance: f64,
    /// Fuse whatever the added work.
    pub maximal: bool,
    /// The memory space for private buffers of at most `fast_bytes`.
    pub fast_space: Option<u32>,
    pub fast_bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FusionMode {
    Greedy,
    Producer,
    Sibling,
}

pub fn fuse(run: &mut Run, options: &FusionOptions) {
    let mut owners = vec![run.root];
    while let Some(owner) = owners.pop() {
        let rounds: &[_] = match options.mode {
            FusionMode::Greedy => &[false, true, false],
            mode => &[mode == FusionMode::Sibling],
        };
        let (mut declined, mut has_fused) = (Vec::new(), true);
        for &as_sibling in rounds {
            // Producers are tried again only if siblings were fused.
            if !as_sibling && !has_fused {
                break;
            }
            has_fused = false;
            declined.retain(|each: &Declined| each.as_sibling != as_sibling);
            let nests: Vec<affine::For> = run.module.children(owner).filter_map(|op| run.module.cast(op)).collect();
            for nest in nests.into_iter().rev() {
                if !run.module.is_erased(nest.op()) {
                    declined.extend(absorb(run, nest, as_sibling, options, &mut has_fused));
                }
            }
        }
        for Declined { producer, consumer, obstacle, .. } in declined.into_iter().rev() {
            if !run.module.is_erased(producer) && !run.module.is_erased(consumer.op()) {
                let line =
                    run.module.position(consumer.op()).map_or(String::new(), |at| format!(" at line {}", at.line));
                run.decline(producer, &format!("fused into {}{line}", consumer.name(run.module)), obstacle);
            }
        }
        let start = owners.len();
        owners.extend(run.module.children(owner).filter(|&op| !run.module.regions(op).is_empty()));
        owners[start..].reverse();
    }
}

struct Declined {
    producer: Op,
    consumer: Loop,
    as_sibling: bool,
    obstacle: Obstacle,
}

/// Fuses earlier nests into `consumer` until none is left that can be.
fn absorb(
    run: &mut Run,
    mut consumer: affine::For,
    as_sibling: bool,
    options: &FusionOptions,
    has_fused: &mut bool,
) -> Vec<Declined> {
    'again: loop {
        let mut declined = Vec::new();
        for producer in candidates(run, consumer) {
            match try_pair(run, producer, &mut consumer, as_sibling, options) {
                Ok(true) => {
                    *has_fused = true;
                    continue 'again;
                }
                Ok(false) => {}
                Err(obstacle) => declined.push((producer.op(), obstacle)),
            }
        }
        let consumer = consumer.into();
        return declined
            .into_iter()
            .map(|(producer, obstacle)| Declined { producer, consumer, as_sibling, obstacle })
            .collect();
    }
}

/// The earlier nests that may share memory with `consumer`, the nearest first.
fn candidates(run: &Run, consumer: affine::For) -> Vec<affine::For> {
    let module = &*run.module;
    let memrefs = |op| -> Vec<Value> {
        let operands = module.descendants(op).into_iter().flat_map(|op| module.operands(op));
        let mut all: Vec<_> = operands.copied().filter(|&value| module.ty(value).is_memref()).collect();
        all.sort_unstable_by_key(|value| value.as_u32());
        all.dedup();
        all
    };
    let own = memrefs(consumer.op());
    let shares =
        |&op: &Op| memrefs(op).iter().any(|&a| own.iter().any(|&b| run.analysis.aliases.may_overlap(module, a, b)));
    let earlier = module.ops_before(consumer.op());
    let near = earlier.take(REACH * REACH).filter(|&op| !is_pure(module, op)).take(REACH);
    near.filter(|&op| module.cast::<affine::For>(op).is_some()).filter(shares).map(affine::For::wrap).collect()
}

/// Returns whether the two were related in the way asked for, and so have been fused.
fn try_pair(
    run: &mut Run,
    producer: affine::For,
    consumer: &mut affine::For,
    as_sibling: bool,
    options: &FusionOptions,
) -> Result<bool, Obstacle> {
    let plan_for =
        |run: &Run, consumer| Pair::new(run.module, run.analysis, producer, consumer)?.plan(as_sibling, options);
    let plan = match plan_for(run, *consumer) {
        Ok(None) => return Ok(false),
        Ok(Some(plan)) => plan,
        Err(obstacle) if as_sibling => return Err(obstacle),
        // A loop of the consumer that goes over the same elements again hides the loops that tell them apart.
        Err(obstacle) => {
            let Some(reordered) = copy_with_parallel_loops_first(run, *consumer) else { return Err(obstacle) };
            let Ok(Some(plan)) = plan_for(run, reordered) else {
                run.module.erase_op(reordered.op());
                return Err(obstacle);
            };
            run.module.erase_op(std::mem::replace(consumer, reordered).op());
            plan
        }
    };
    if plan.is_recomputed {
        run.grow(producer.op(), 1)?;
    }
    apply(run, producer, *consumer, &plan, options);
    Ok(true)
}

/// The copy stands right in front of `nest`.
fn copy_with_parallel_loops_first(run: &mut Run, nest: affine::For) -> Option<affine::For> {
    let module = &mut *run.module;
    // `reorder` would move what is invariant out of the copy, and that would be left behind.
    let is_tight =
        |band: &Band| band.loops.windows(2).all(|pair| module.first_op(pair[0].body(module)) == Some(pair[1].op()));
    Some(Band::starting_at(module, nest.into())).filter(|band| band.loops.len() > 1 && is_tight(band))?;
    let copy = Builder::before(module, nest.op()).copy(nest.op(), &mut Mapping::default());
    let band = Band::starting_at(module, Loop::wrap(copy));
    let parallel_first = |module: &Module, accesses: &super::dependence::Accesses| {
        let mut order: Vec<_> = (0..band.loops.len()).collect();
        let (first, second) = (accesses.slot(0, order.len()), accesses.slot(1, order.len()));
        order.sort_by_cached_key(|&depth| {
            accesses.forbid(module, |_, _| Condition::less(first[depth].clone(), second[depth].clone())).is_err()
        });
        order
    };
    reorder(module, run.analysis, &band, parallel_first, false).map_err(|_| module.erase_op(copy)).ok()
}

fn apply(run: &mut Run, producer: affine::For, consumer: affine::For, plan: &Plan, options: &FusionOptions) {
    let module = &mut *run.module;
    if let Some(anchor) = plan.in_front_of {
        module.move_before(consumer.op(), anchor);
    }
    let body = plan.chain[plan.chain.len() - 1].body(module);
    let mut mapping = Mapping::default();
    let slice = if plan.is_recomputed { module.clone_op(producer.op(), &mut mapping) } else { producer.op() };
    module.insert_op(slice, body, module.first_op(body));
    let mut loops = Vec::new();
    for (variable, lower, upper) in &plan.ranges {
        let owner = module.enclosing_op(mapping.value(*variable));
        let for_op = affine::For::wrap(owner.expect("it is an induction variable"));
        let [lower, upper] =
            [lower, upper].map(|bound| affine::AppliedMap::new(bound.map.clone(), &mapping.values(&bound.operands)));
        for_op.set_lower_bound(module, &lower);
        for_op.set_upper_bound(module, &upper);
        loops.push(for_op);
    }
    composing(module, slice, |_| {});
    for for_op in loops.into_iter().rev() {
        promote_single_iteration(module, for_op.into());
    }
    if plan.is_recomputed {
        plan.written.iter().for_each(|&buffer| buffers::make_private(run, &plan.chain, buffer, options));
        buffers::erase_if_unread(run.module, producer.op(), &plan.written);
    } else {
        plan.written.iter().for_each(|&buffer| buffers::shrink(run, &plan.chain, buffer, options));
    }
}
