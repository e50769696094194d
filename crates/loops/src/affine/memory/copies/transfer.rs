//! Allocates the copy of a part, fills it, writes it back and frees it.

use loopwright_dialects::affine::{self, Access, AppliedMap, Apply, DmaStart, DmaStride, DmaWait, MinMax, MinMaxKind};
use loopwright_dialects::arith::{Constant, IntBinary, IntBinaryKind};
use loopwright_dialects::memref::{self, Alloc, Dealloc, Dim, Mixed, Slice, SubView};
use loopwright_ir::{Attribute, Builder, Layout, MemRefType, Module, Op, Type, TypeKind, Value};
use loopwright_transforms::{canonical_bound, canonical_map};

use super::CopyOptions;
use super::part::{Part, Side, Way};
use crate::affine::band::enter_new_loop;
use crate::rewrite::combine;

pub(super) fn make_copy(module: &mut Module, stretch: &[Op], part: Part, options: &CopyOptions) {
    let element = module.ty(part.memref).element_or_self();
    let shape = part.sides.iter().map(|side| Some(side.length)).collect();
    let builder = &mut Builder::before(module, stretch[0]);
    let fast = Alloc::build(builder, buffer_type(shape, element, options.fast_space), &[]);
    let transfer = Transfer { slow: part.memref, fast, sides: &part.sides, options };
    part.inwards.into_iter().for_each(|way| transfer.build(builder, way, true));
    let builder = &mut Builder::after(module, stretch[stretch.len() - 1]);
    part.outwards.into_iter().for_each(|way| transfer.build(builder, way, false));
    Dealloc::build(builder, fast);
    part.remapping.apply(module, part.accesses, fast);
}

fn buffer_type(shape: Vec<Option<i64>>, element: Type, space: u32) -> Type {
    let memory_space = (space != 0).then(|| Attribute::integer(space.into(), Type::i64()));
    Type::new(TypeKind::MemRef(MemRefType { shape, element, layout: Layout::Identity, memory_space }))
}

struct Transfer<'a> {
    slow: Value,
    fast: Value,
    sides: &'a [Side],
    options: &'a CopyOptions,
}

impl Transfer<'_> {
    fn build(&self, builder: &mut Builder, way: Way, is_inwards: bool) {
        let point = builder.point;
        match way {
            Way::Loops => self.by_loops(builder, is_inwards),
            Way::Whole => self.as_whole(builder, is_inwards),
            Way::Dma => self.by_dma(builder, is_inwards),
        }
        builder.point = point;
    }

    /// The lower and the upper bound of each side in the slow memref, cut off at its edges.
    fn bounds(&self, builder: &mut Builder) -> Vec<(AppliedMap, AppliedMap)> {
        let shape = builder.ty(self.slow).shape().unwrap_or_default();
        let bounds = |(dimension, side): (usize, &Side)| {
            let end = combine(&side.start, &AppliedMap::constant(side.length), |start, length| start + length);
            if side.is_inside {
                return (side.start.clone(), canonical_map(builder, &end));
            }
            let size = shape[dimension].map_or_else(
                || {
                    let dimension = Constant::index(builder, dimension as i64);
                    AppliedMap::symbol(Dim::build(builder, self.slow, dimension))
                },
                AppliedMap::constant,
            );
            let (lower, upper) = (
                AppliedMap::concatenate([&side.start, &AppliedMap::constant(0)]),
                AppliedMap::concatenate([&end, &size]),
            );
            (canonical_bound(builder, MinMaxKind::Max, &lower), canonical_bound(builder, MinMaxKind::Min, &upper))
        };
        self.sides.iter().enumerate().map(bounds).collect()
    }

    /// The source and the target, at these subscripts of the slow memref.
    fn ends(&self, module: &Module, at: &[AppliedMap], is_inwards: bool) -> [Access; 2] {
        let shifted: Vec<_> =
            at.iter().zip(self.sides).map(|(at, side)| combine(at, &side.start, |at, start| at - start)).collect();
        let access = |memref, subscripts: &[AppliedMap]| Access {
            memref,
            subscripts: canonical_map(module, &AppliedMap::concatenate(subscripts)),
        };
        let (slow, fast) = (access(self.slow, at), access(self.fast, &shifted));
        if is_inwards { [slow, fast] } else { [fast, slow] }
    }

    fn by_loops(&self, builder: &mut Builder, is_inwards: bool) {
        let bounds = self.bounds(builder);
        let enter = |(side, (lower, upper)): (&Side, (AppliedMap, AppliedMap))| match side.length {
            1 if side.is_inside => lower,
            _ => counter(builder, &lower, &upper),
        };
        let at: Vec<_> = self.sides.iter().zip(bounds).map(enter).collect();
        let [source, target] = self.ends(builder, &at, is_inwards);
        let value = affine::Load::build(builder, source.memref, &source.subscripts);
        affine::Store::build(builder, value, target.memref, &target.subscripts);
    }

    fn as_whole(&self, builder: &mut Builder, is_inwards: bool) {
        let strides = vec![Mixed::Static(1); self.sides.len()];
        let (mut slow, mut fast) =
            (Slice { strides: strides.clone(), ..Slice::default() }, Slice { strides, ..Slice::default() });
        for (side, (lower, upper)) in self.sides.iter().zip(self.bounds(builder)) {
            let (first, skipped, size) = if side.is_inside {
                let first = lower.map.as_constant().map_or_else(|| Apply::build(builder, &lower).into(), Mixed::Static);
                (first, 0.into(), side.length.into())
            } else {
                let (first, end) =
                    (MinMax::build(builder, MinMaxKind::Max, &lower), MinMax::build(builder, MinMaxKind::Min, &upper));
                let (start, end) =
                    (Apply::build(builder, &side.start), IntBinary::build(builder, IntBinaryKind::MaxSI, first, end));
                let [skipped, size] =
                    [(first, start), (end, first)].map(|(a, b)| IntBinary::build(builder, IntBinaryKind::SubI, a, b));
                (first.into(), skipped.into(), size.into())
            };
            slow.offsets.push(first);
            fast.offsets.push(skipped);
            [&mut slow, &mut fast].into_iter().for_each(|slice| slice.sizes.push(size));
        }
        let [slow, fast] = [(self.slow, slow), (self.fast, fast)].map(|(memref, slice)| {
            let is_all =
                slice.sizes.iter().map(|size| size.as_static()).eq(builder.ty(memref).shape().unwrap_or_default())
                    && slice.offsets.iter().all(|&offset| offset == Mixed::Static(0));
            if is_all { memref } else { SubView::build(builder, memref, &slice) }
        });
        let (source, target) = if is_inwards { (slow, fast) } else { (fast, slow) };
        memref::Copy::build(builder, source, target);
    }

    /// A transfer moves one run of elements, or runs at one stride. Loops go over the dimensions that are left.
    fn by_dma(&self, builder: &mut Builder, is_inwards: bool) {
        let shape: Vec<i64> = builder.ty(self.slow).shape().into_iter().flatten().flatten().collect();
        let lengths: Vec<i64> = self.sides.iter().map(|side| side.length).collect();
        let partial = (0..shape.len()).rfind(|&dimension| lengths[dimension] < shape[dimension]).unwrap_or(0);
        // The stride is that of the memory whose space has the lower number.
        let strided = (0..partial)
            .rfind(|&dimension| lengths[dimension] > 1)
            .filter(|_| self.options.slow_space < self.options.fast_space);
        let run: i64 = lengths[partial..].iter().product();
        let count = Constant::index(builder, run * strided.map_or(1, |dimension| lengths[dimension]));
        let stride = strided.map(|dimension| {
            let stride = shape[dimension + 1..].iter().fold(1, |stride: i64, &size| stride.wrapping_mul(size));
            DmaStride { stride: Constant::index(builder, stride), elements_per_stride: Constant::index(builder, run) }
        });
        let tag = Alloc::build(builder, buffer_type(vec![Some(1)], Type::i32(), self.options.tag_space), &[]);
        let (end, bounds) = (builder.point, self.bounds(builder));
        let enter = |(dimension, (lower, upper)): (usize, (AppliedMap, AppliedMap))| match dimension
            < strided.unwrap_or(partial)
            && lengths[dimension] > 1
        {
            true => counter(builder, &lower, &upper),
            false => lower,
        };
        let at: Vec<_> = bounds.into_iter().enumerate().map(enter).collect();
        let ([source, target], named) =
            (self.ends(builder, &at, is_inwards), Access { memref: tag, subscripts: AppliedMap::constant(0) });
        DmaStart::build(builder, &[source, target, named.clone()], count, stride);
        DmaWait::build(builder, &named, count);
        builder.point = end;
        Dealloc::build(builder, tag);
    }
}

/// Enters a new loop, and gives its induction variable.
fn counter(builder: &mut Builder, lower: &AppliedMap, upper: &AppliedMap) -> AppliedMap {
    AppliedMap::identity(&[enter_new_loop(builder, lower, upper, 1).induction_variable(builder)])
}
