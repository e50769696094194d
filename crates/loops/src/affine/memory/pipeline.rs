//! `--affine-pipeline-data-transfer`: starts each incoming transfer of a loop one iteration early, into a second buffer.
//!
//! ```text
//! for i:                          if the loop runs: start A[first] -> B[first mod 2]
//!   start A[i] -> B               for i:
//!   wait                            if there is a next: start A[i + 1] -> B[(i + 1) mod 2]
//!   use B                           wait for i mod 2
//!                                   use B[i mod 2]
//! ```

use loopwright_analysis::{Usage, is_pure};
use loopwright_dialects::affine::{self, Access, AppliedMap, Apply, DmaStart, DmaWait, MinMaxKind};
use loopwright_dialects::memref::{Alloc, Dealloc, Dim, Mixed};
use loopwright_dialects::shaped::element_count;
use loopwright_ir::{
    AffineBinary, AffineExpr, AffineMap, Attribute, Builder, Layout, Mapping, MemRefType, Module, Op, OpView, Type,
    TypeKind, Value,
};
use loopwright_transforms::{canonical_bound, canonical_map, simplify_affine};

use super::remap::{Remappable, Remapping};
use crate::Obstacle;
use crate::affine::buffers::{allocation, erase_if_only_freed};
use crate::affine::dependence::{Accesses, may_end_program};
use crate::affine::{Analysis, Run};
use crate::model::{Condition, Index};
use crate::rewrite::{combine, erase_unused_indices, non_negative, spans};

/// The most operations that compute the operands of one transfer.
const LARGEST_SLICE: usize = 256;

pub fn pipeline_transfers(run: &mut Run) {
    for for_op in run.all::<affine::For>().into_iter().rev() {
        let module = &*run.module;
        let starts = module.ops(for_op.body(module)).filter_map(|op| module.cast::<DmaStart>(op));
        for start in starts.filter(|&start| is_incoming(module, start)).collect::<Vec<_>>() {
            let outcome = Plan::of(run.module, run.analysis, for_op, start);
            let source = super::name(run.module, start.accesses(run.module)[0].memref);
            if let Some(plan) = run.report(start.op(), &format!("pipelined for {source}"), outcome) {
                plan.carry_out(run.module);
            }
        }
    }
}

/// Whether it goes to a faster memory, whose space has the higher number.
fn is_incoming(module: &Module, start: DmaStart) -> bool {
    let space =
        |access: Access| module.ty(access.memref).as_memref()?.memory_space.as_ref().and_then(Attribute::as_integer);
    let [source, target, _] = start.accesses(module).map(|access| space(access).unwrap_or(0));
    source < target
}

struct Plan {
    for_op: affine::For,
    lower: AppliedMap,
    start: DmaStart,
    wait: DmaWait,
    /// What computes the operands of `start` inside the loop, each after its own operands.
    slice: Vec<Op>,
    remapping: Remapping,
    accesses: Remappable,
}

impl Plan {
    fn of(module: &Module, analysis: &Analysis, for_op: affine::For, start: DmaStart) -> Result<Self, Obstacle> {
        let ([source, target, tag], outer) = (start.accesses(module), for_op.op());
        let lower = canonical_bound(module, MinMaxKind::Max, &for_op.lower_bound(module));
        if lower.results().len() != 1 {
            return Err(Obstacle::new("the lower bound of its loop is a maximum"));
        }
        let wait = matching_wait(module, analysis, start, &tag)?;
        let ops = module.descendants(outer);
        let changes_source = |&&op: &&Op| {
            analysis.aliases.own_effects_on(module, op, source.memref).intersects(Usage::WRITTEN | Usage::FREED)
        };
        if let Some(&writer) = ops.iter().find(changes_source) {
            return Err(Obstacle::new(format!("`{}` may write its source", module.name(writer))).at(module, writer));
        }
        if let Some(&check) = ops.iter().find(|&&op| may_end_program(module, &analysis.aliases, op)) {
            return Err(
                Obstacle::new("a check that ends the program may be what keeps it within its source").at(module, check)
            );
        }
        let mut slice = Vec::new();
        let counts = start.stride(module).into_iter().flat_map(|each| [each.stride, each.elements_per_stride]);
        let subscripts = source.subscripts.operands.iter().chain(&target.subscripts.operands).copied();
        for operand in subscripts.chain(counts).chain([source.memref, start.element_count(module)]) {
            add_to_slice(module, for_op, operand, &mut slice)?;
        }

        let rank = target.subscripts.results().len() as u32;
        let map =
            AffineMap::new(rank as usize + 1, 0, [rank].into_iter().chain(0..rank).map(AffineExpr::Dim).collect());
        let remapping =
            Remapping { map, extra: half(module, for_op), kept_dimensions: rank as usize, keeps_runs: true };
        let accesses = remapping.check(module, target.memref, |each| module.cast::<Dealloc>(each.op).is_none())?;
        check_buffer(module, analysis, for_op, start, &target)?;
        Ok(Self { for_op, lower, start, wait, slice, remapping, accesses })
    }

    fn carry_out(self, module: &mut Module) {
        let Self { for_op, lower, start, wait, slice, remapping, accesses } = self;
        let [_, Access { memref: buffer, .. }, Access { memref: tag, .. }] = start.accesses(module);
        let builder = &mut Builder::before(module, for_op.op());
        let sizes = (0..rank(builder, buffer))
            .filter_map(|dimension| Dim::known_size(builder, buffer, dimension)?.as_value())
            .collect::<Vec<_>>();
        let (buffer_type, tag_type) = (doubled(builder.ty(buffer), true), doubled(builder.ty(tag), false));
        let (buffers, tags) = (Alloc::build(builder, buffer_type, &sizes), Alloc::build(builder, tag_type, &[]));
        for memref in [buffers, tags] {
            Dealloc::build(&mut Builder::after(module, for_op.op()), memref);
        }
        let named = Access { memref: tags, subscripts: remapping.extra.clone() };
        remapping.apply(module, accesses, buffers);
        let [source, target, _] = start.accesses(module);
        start.set_accesses(module, &[source, target, named.clone()]);
        wait.set_tag(module, &named);

        let (variable, upper) = (for_op.induction_variable(module), for_op.upper_bound(module));
        let next =
            combine(&AppliedMap::identity(&[variable]), &AppliedMap::constant(for_op.step(module)), |own, step| {
                own + step
            });
        for (place, iteration) in [(for_op.op(), &lower), (start.op(), &next)] {
            let builder = &mut Builder::before(module, place);
            let exists = non_negative(&spans(builder, iteration, &upper), 1);
            let branch = affine::If::build(builder, &exists, &[], false);
            let inside = &mut builder.inside(branch.then_block(builder));
            let mut mapping = Mapping::default();
            mapping.insert(variable, Apply::build(inside, iteration));
            slice.iter().copied().chain([start.op()]).for_each(|op| _ = inside.copy(op, &mut mapping));
            affine::Yield::build(inside, &[]);
            let copies = module.descendants(branch.op());
            simplify_affine(module, &copies[1..]);
            erase_unused_indices(module, module.descendants(branch.op()));
            simplify_affine(module, &[branch.op()]);
        }
        module.erase_op(start.op());
        erase_unused_indices(module, slice);
        [buffer, tag].into_iter().for_each(|memref| erase_if_only_freed(module, memref));
    }
}

fn rank(module: &Module, memref: Value) -> usize {
    module.ty(memref).as_memref().map_or(0, MemRefType::rank)
}

/// Which of the two buffers an iteration uses.
fn half(module: &Module, for_op: affine::For) -> AppliedMap {
    let count = AffineExpr::binary(AffineBinary::FloorDiv, AffineExpr::Dim(0), for_op.step(module).into());
    AppliedMap::identity(&[for_op.induction_variable(module)]).with_results(vec![AffineExpr::binary(
        AffineBinary::Mod,
        count,
        2.into(),
    )])
}

/// Two of `ty`, or two of its elements.
fn doubled(ty: Type, keeps_shape: bool) -> Type {
    let old = ty.as_memref().expect("only ranked memrefs are indexed");
    let shape = [Some(2)].into_iter().chain(old.shape.iter().copied().filter(|_| keeps_shape)).collect();
    Type::new(TypeKind::MemRef(MemRefType { shape, layout: Layout::Identity, ..old.clone() }))
}

/// The wait of the same iteration that ends this transfer and no other.
fn matching_wait(module: &Module, analysis: &Analysis, start: DmaStart, tag: &Access) -> Result<DmaWait, Obstacle> {
    let following = module.ops_after(start.op());
    let own = canonical_map(module, &tag.subscripts);
    let is_other_tag = |other: &Access| {
        let other_subscripts = canonical_map(module, &other.subscripts);
        other.memref == tag.memref
            && own.operands.is_empty()
            && other_subscripts.operands.is_empty()
            && other_subscripts != own
    };
    for op in following.filter(|&op| !analysis.aliases.effects_on(module, op, tag.memref).is_empty()) {
        let used = module
            .cast::<DmaWait>(op)
            .map(|wait| wait.tag(module))
            .or_else(|| module.cast::<DmaStart>(op)?.accesses(module).into_iter().next_back());
        match (module.cast::<DmaWait>(op), used) {
            (_, Some(other)) if is_other_tag(&other) => {}
            (Some(wait), Some(other))
                if other.memref == tag.memref && canonical_map(module, &other.subscripts) == own =>
            {
                return Ok(wait);
            }
            _ => return Err(Obstacle::new("something else may use its tag before it is waited for").at(module, op)),
        }
    }
    Err(Obstacle::new("no `affine.dma_wait` follows it in the same iteration"))
}

fn add_to_slice(module: &Module, for_op: affine::For, value: Value, slice: &mut Vec<Op>) -> Result<(), Obstacle> {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        if value == for_op.induction_variable(module) || !module.is_defined_inside(value, for_op.op()) {
            continue;
        }
        let op = module
            .defining_op(value)
            .filter(|&op| module.regions(op).is_empty() && is_pure(module, op) && slice.len() < LARGEST_SLICE);
        let op = op.ok_or_else(|| Obstacle::new("its operands cannot be computed an iteration early"))?;
        if !slice.contains(&op) {
            slice.insert(slice.partition_point(|&other| module.is_before(other, op)), op);
            pending.extend(module.operands(op));
        }
    }
    Ok(())
}

/// That no value passes through the target from one iteration to another, nor into or out of the loop.
fn check_buffer(
    module: &Module,
    analysis: &Analysis,
    for_op: affine::For,
    start: DmaStart,
    target: &Access,
) -> Result<(), Obstacle> {
    let (buffer, outer, name) = (target.memref, for_op.op(), super::name(module, target.memref));
    let ty = module.ty(buffer).as_memref().expect("only ranked memrefs are indexed");
    let is_early = |size: Mixed| size.as_value().is_none_or(|size| !module.is_defined_inside(size, outer));
    let has_early_sizes =
        (0..ty.rank()).all(|dimension| Dim::known_size(module, buffer, dimension).is_some_and(is_early));
    if allocation(module, buffer).is_none() || ty.layout != Layout::Identity || !has_early_sizes {
        return Err(Obstacle::new(format!(
            "{name} is not a dense buffer of this function whose size is known before the loop"
        )));
    }
    let is_later = |op| {
        module
            .ancestors(op)
            .find(|&each| module.parent_op(each) == Some(outer))
            .is_some_and(|each| !module.is_before(each, start.op()))
    };
    let mut users = module.uses(buffer).iter().map(|each| each.op).filter(|&op| module.cast::<Dealloc>(op).is_none());
    if let Some(user) = users.find(|&op| !is_later(op)) {
        return Err(Obstacle::new(format!("{name} is used before the transfer, or outside the loop")).at(module, user));
    }
    if module.is_defined_inside(buffer, outer)
        || reads_only_what_arrived(module, analysis, for_op, start, target).unwrap_or(false)
    {
        return Ok(());
    }
    Err(Obstacle::new(format!("an iteration may read in {name} what an earlier one left there")))
}

fn reads_only_what_arrived(
    module: &Module,
    analysis: &Analysis,
    for_op: affine::For,
    start: DmaStart,
    target: &Access,
) -> Option<bool> {
    let mut all = Accesses::of(module, analysis, &[for_op.op()]).ok()?;
    let count = all.space.indices.value(module, start.element_count(module))?;
    let shape = module.ty(target.memref).shape()?;
    let position = |subscripts: Vec<Option<Index>>| {
        let mut terms = subscripts.into_iter().zip(&shape);
        let first = terms.next().map_or(Some(0.into()), |(subscript, _)| subscript)?;
        terms.try_fold(first, |outer, (subscript, size)| {
            Some(outer * i128::from(size.filter(|&size| size < 1 << 20)?) + subscript?)
        })
    };
    let first = position(all.space.indices.map(module, &target.subscripts))?;
    let total = element_count(&shape);
    // A wait does only what its transfer does.
    let is_other = |op| op != start.op() && module.cast::<DmaWait>(op).is_none();
    let own: Vec<_> =
        all.list.iter().filter(|access| access.memref() == Some(target.memref) && is_other(access.op)).collect();
    let is_steady = !first.uses_counter(0) && !count.uses_counter(0) && own.iter().all(|access| !access.is_write);
    if is_steady || first.as_constant() == Some(0) && total.is_some() && count.as_constant() == total.map(i128::from) {
        return Some(true);
    }
    let reads: Vec<_> = own
        .into_iter()
        .filter(|access| !access.is_write)
        .map(|access| (access.op, access.domain.clone(), access.subscripts().to_vec()))
        .collect();
    for (op, domain, subscripts) in reads {
        let (low, high) = match module.cast::<DmaStart>(op) {
            Some(outgoing) => {
                let low = position(all.space.indices.map(module, &outgoing.accesses(module)[0].subscripts))?;
                (low.clone(), low + all.space.indices.value(module, outgoing.element_count(module))? - Index::from(1))
            }
            None if subscripts.len() != shape.len() => return None,
            None => {
                let end = |is_last| {
                    position(
                        subscripts
                            .iter()
                            .map(|range| range.clone().map(|range| if is_last { range.last } else { range.first }))
                            .collect(),
                    )
                };
                (end(false)?, end(true)?)
            }
        };
        let has_arrived =
            Condition::at_most(first.clone(), low).and(&Condition::less(high, first.clone() + count.clone()));
        if !all.space.implies(&domain, &has_arrived).ok()? {
            return Some(false);
        }
    }
    Some(true)
}
