//! Puts the buffers of a block whose lives do not overlap in the same bytes of one allocation.
//!
//! It runs once the frees are placed, and takes only a buffer of static size that is freed in the block that made it.
//! Its life is then known without any analysis of aliases.

use std::ops::Range;

use loopwright_dialects::arith::Constant;
use loopwright_dialects::memref::{Alloc, Dealloc, View, element_bytes};
use loopwright_ir::{Block, Builder, Layout, Module, Op, OpView, Type};
use rustc_hash::FxHashMap;

/// Each buffer starts a cache line.
const ALIGNMENT: u64 = 64;
/// A buffer that is this many times smaller than the largest stays by itself, lest it keep all the storage alive.
const LEAST_SHARE: u64 = 32;
/// Placing takes time that grows with the square of this.
const MOST_BUFFERS: usize = 4096;

struct Buffer {
    alloc: Alloc,
    free: Op,
    /// The places in the block of the allocation and the free.
    life: Range<usize>,
    size: u64,
    offset: u64,
}

pub fn share_storage(module: &mut Module, root: Op) {
    let blocks: Vec<Block> = module.descendants(root).into_iter().flat_map(|op| module.child_blocks(op)).collect();
    for block in blocks {
        let mut buffers = buffers(module, block);
        let largest = buffers.iter().map(|buffer| buffer.size).max().unwrap_or(0);
        buffers.retain(|buffer| buffer.size * LEAST_SHARE >= largest);
        // Where nothing is alive, the storage is given back.
        let mut runs: Vec<(usize, Vec<Buffer>)> = Vec::new();
        for buffer in buffers {
            match runs.last_mut().filter(|(end, run)| buffer.life.start < *end && run.len() < MOST_BUFFERS) {
                Some((end, run)) => {
                    *end = buffer.life.end.max(*end);
                    run.push(buffer);
                }
                None => runs.push((buffer.life.end, vec![buffer])),
            }
        }
        for (_, run) in runs {
            share(module, run);
        }
    }
}

/// In the order of their allocations.
fn buffers(module: &Module, block: Block) -> Vec<Buffer> {
    let places: FxHashMap<Op, usize> = module.ops(block).zip(0..).collect();
    let buffer = |op: Op| {
        let alloc = module
            .cast::<Alloc>(op)
            .filter(|alloc| alloc.alignment(module).is_none_or(|bytes| bytes as u64 <= ALIGNMENT))?;
        let memref = alloc.memref(module);
        let ty = module
            .ty(memref)
            .as_memref()
            .filter(|ty| ty.layout == Layout::Identity && ty.memory_space.is_none() && ty.element.width().is_some())?;
        let size = ty
            .shape
            .iter()
            .try_fold(element_bytes(ty.element)?, |bytes, &size| bytes.checked_mul(size?.unsigned_abs()))?;
        let mut frees =
            module.uses(memref).iter().map(|user| user.op).filter(|&user| module.cast::<Dealloc>(user).is_some());
        let free = frees.next().filter(|_| frees.next().is_none() && (1..1 << 48).contains(&size))?;
        Some(Buffer {
            alloc,
            free,
            life: places[&op]..*places.get(&free)?,
            size: size.next_multiple_of(ALIGNMENT),
            offset: 0,
        })
    };
    module.ops(block).filter_map(buffer).collect()
}

/// The largest buffers are placed first, each at the lowest offset that is free for all its life.
fn place(buffers: &mut [Buffer]) -> u64 {
    buffers.sort_by_key(|buffer| (std::cmp::Reverse(buffer.size), buffer.life.start));
    for next in 0..buffers.len() {
        let (placed, Buffer { life, size, .. }) = (&buffers[..next], &buffers[next]);
        let alive = placed.iter().filter(|other| other.life.start < life.end && life.start < other.life.end);
        let mut taken: Vec<Range<u64>> = alive.map(|other| other.offset..other.offset + other.size).collect();
        taken.sort_by_key(|range| range.start);
        buffers[next].offset = taken
            .iter()
            .fold(0, |offset, range| if range.start < offset + size { offset.max(range.end) } else { offset });
    }
    buffers.iter().map(|buffer| buffer.offset + buffer.size).max().unwrap_or(0)
}

fn share(module: &mut Module, mut buffers: Vec<Buffer>) {
    let (first, last) =
        (buffers[0].alloc.op(), buffers.iter().max_by_key(|buffer| buffer.life.end).expect("a run has a buffer").free);
    let total = place(&mut buffers);
    if total == buffers.iter().map(|buffer| buffer.size).sum() {
        return;
    }
    let ty = Type::memref(vec![Some(total as i64)], Type::i8(), Layout::Identity);
    let storage = Alloc::build_with(&mut Builder::before(module, first), ty, &[], &[], Some(ALIGNMENT as i64));
    Dealloc::build(&mut Builder::after(module, last), storage);
    for Buffer { alloc, free, offset, .. } in buffers {
        module.erase_op(free);
        let builder = &mut Builder::before(module, alloc.op());
        let (offset, ty) = (Constant::index(builder, offset as i64), builder.ty(alloc.memref(builder)));
        let view = View::build(builder, storage, offset, ty, &[]);
        module.replace_op(alloc.op(), &[view]);
    }
}
