//! Patterns that shorten conditional frees, and drop copies that nothing could tell from their sources.

use loopwright_analysis::all_effects;
use loopwright_dialects::arith::{Constant, IntBinary, IntBinaryKind};
use loopwright_dialects::bufferization::{Clone, Dealloc};
use loopwright_dialects::memref::{self, Alloc, Cast, ExtractAlignedPointerAsIndex, ExtractStridedMetadata};
use loopwright_ir::definition::EffectKind;
use loopwright_ir::{Builder, Layout, Module, Op, OpView, Pattern, Rewritten, Value, require};
use rustc_hash::{FxHashMap, FxHashSet};

/// How far behind a copy its free is looked for.
const FARTHEST_FREE: usize = 64;

pub(super) fn patterns() -> Vec<Pattern> {
    let mut all = deallocation();
    all.extend([Pattern::new(clone_before_cast), Pattern::new(skip_clone)]);
    all
}

fn deallocation() -> Vec<Pattern> {
    vec![
        Pattern::new(free_allocation_itself),
        Pattern::new(drop_idle_frees),
        Pattern::new(erase_empty_dealloc),
        Pattern::new(free_once),
        Pattern::new(retain_once),
    ]
}

/// The names of the patterns for `bufferization.dealloc`.
pub fn deallocation_patterns() -> Vec<String> {
    deallocation().into_iter().map(|pattern| pattern.name.into()).collect()
}

fn set_entries(module: &mut Module, dealloc: Dealloc, entries: Vec<(Value, Value)>) -> Rewritten {
    let (memrefs, conditions): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
    require(memrefs != dealloc.memrefs(module))?;
    dealloc.set_entries(module, &memrefs, &conditions);
    Some(())
}

/// An allocation stands for its own base buffer.
fn free_allocation_itself(builder: &mut Builder, dealloc: Dealloc) -> Rewritten {
    let allocation = |memref| {
        let source = builder.defined_by::<ExtractStridedMetadata>(memref)?.source(builder);
        builder.defined_by::<Alloc>(source).map(|_| source)
    };
    let entries =
        dealloc.entries(builder).map(|(memref, condition)| (allocation(memref).unwrap_or(memref), condition)).collect();
    set_entries(builder, dealloc, entries)
}

/// Drops the memrefs whose conditions are false, and the allocations that have no other use.
fn drop_idle_frees(builder: &mut Builder, dealloc: Dealloc) -> Rewritten {
    let is_unused = |memref| builder.defined_by::<Alloc>(memref).is_some() && builder.uses(memref).len() == 1;
    let is_idle =
        |&(memref, condition): &(Value, Value)| builder.constant_integer(condition) == Some(0) || is_unused(memref);
    let unused: Vec<_> = dealloc
        .memrefs(builder)
        .iter()
        .filter(|&&memref| is_unused(memref))
        .filter_map(|&memref| builder.defining_op(memref))
        .collect();
    let entries = dealloc.entries(builder).filter(|entry| !is_idle(entry)).collect();
    set_entries(builder, dealloc, entries)?;
    unused.into_iter().for_each(|alloc| builder.erase_op(alloc));
    Some(())
}

fn erase_empty_dealloc(builder: &mut Builder, dealloc: Dealloc) -> Rewritten {
    require(dealloc.memrefs(builder).is_empty())?;
    let results: Vec<_> = (0..dealloc.retained(builder).len()).map(|_| Constant::bool(builder, false)).collect();
    builder.replace_op(dealloc.op(), &results);
    Some(())
}

/// A memref that is listed twice is freed if either condition holds.
fn free_once(builder: &mut Builder, dealloc: Dealloc) -> Rewritten {
    let (mut entries, mut positions) = (Vec::<(Value, Value)>::new(), FxHashMap::default());
    for (memref, condition) in dealloc.entries(builder).collect::<Vec<_>>() {
        let position = *positions.entry(memref).or_insert(entries.len());
        match entries.get_mut(position) {
            Some((_, any)) if *any != condition => {
                *any = IntBinary::build(builder, IntBinaryKind::OrI, *any, condition)
            }
            Some(_) => {}
            None => entries.push((memref, condition)),
        }
    }
    set_entries(builder, dealloc, entries)
}

fn retain_once(builder: &mut Builder, dealloc: Dealloc) -> Rewritten {
    let (retained, mut seen) = (dealloc.retained(builder).to_vec(), FxHashSet::default());
    let distinct: Vec<_> = retained.iter().copied().filter(|&memref| seen.insert(memref)).collect();
    require(distinct.len() < retained.len())?;
    let (memrefs, conditions): (Vec<_>, Vec<_>) = dealloc.entries(builder).unzip();
    let shorter = Dealloc::build(builder, &memrefs, &conditions, &distinct);
    let results: FxHashMap<_, _> =
        distinct.into_iter().zip(shorter.updated_conditions(builder).iter().copied()).collect();
    builder.replace_op(dealloc.op(), &retained.iter().map(|memref| results[memref]).collect::<Vec<_>>());
    Some(())
}

fn clone_before_cast(builder: &mut Builder, clone: Clone) -> Rewritten {
    let source = builder.defined_by::<Cast>(clone.input(builder))?.source(builder);
    let shapes = builder.ty(source).shape().zip(builder.ty(clone.output(builder)).shape());
    let agree = |(a, b): (&Option<i64>, &Option<i64>)| b.is_none() || a == b;
    require(shapes.is_some_and(|(a, b)| a.len() == b.len() && a.iter().zip(&b).all(agree)))?;
    builder.set_operands(clone.op(), &[source]);
    Some(())
}

/// One buffer can do for both if the copy or its source is freed before anything is written.
///
/// Upstream also drops a copy that is written to. Here a clone is a real copy, which its users may change.
fn skip_clone(builder: &mut Builder, clone: Clone) -> Rewritten {
    let (input, output) = (clone.input(builder), clone.output(builder));
    let (from, to) = (builder.ty(input), builder.ty(output));
    let is_dense = from.as_memref().is_some_and(|ty| ty.layout == Layout::Identity);
    require(
        from == to
            || is_dense
                && Cast::is_compatible(from, to)
                && to.as_memref().is_none_or(|ty| ty.layout == Layout::Identity),
    )?;
    let following = builder.ops_after(clone.op());
    let free = builder.cast::<memref::Dealloc>(following.take(FARTHEST_FREE).find(|&op| !is_blind(builder, op))?)?;
    let freed = free.memref(builder);
    // The source of a copy that lives on must not be a view, whose address and strides its new owner would not expect.
    require(freed == output || freed == input && loopwright_analysis::view_source(builder, input).is_none())?;
    let replacement = if from == to { input } else { Cast::build(builder, input, to) };
    builder.erase_op(free.op());
    builder.replace_op(clone.op(), &[replacement]);
    Some(())
}

/// Whether `op` would do the same if two buffers with equal elements were one.
fn is_blind(module: &Module, op: Op) -> bool {
    let looks_at_layout = module.cast::<ExtractAlignedPointerAsIndex>(op).is_some()
        || module.cast::<ExtractStridedMetadata>(op).is_some()
        || module.cast::<memref::ReinterpretCast>(op).is_some();
    module.regions(op).is_empty()
        && !looks_at_layout
        && all_effects(module, op, |effect| {
            effect.on.is_none() || !matches!(effect.kind, EffectKind::Write | EffectKind::Free)
        })
}
