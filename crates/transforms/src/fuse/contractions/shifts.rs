//! Multiplies with the windows of an image that has its channels first, and copies none of them.
//!
//! If the result's rows were as long as the image's, each place in a window would be one shift along the whole plane:
//! `image[c, y + i, x + j]` is `planes[c, p + i * width + j]` for `p = y * width + x`. So such a result is computed, and the
//! ends of its rows are left unused. With a stride, the image is first sorted into a plane for each remainder.
//!
//! The windows are several times as large as the image, and threads would pass all of them from cache to cache.

use loopwright_analysis::is_speculatable;
use loopwright_dialects::arith::Constant;
use loopwright_dialects::linalg::{Generic, Structured};
use loopwright_dialects::memref::{Mixed, Slice};
use loopwright_dialects::scalar::{Scalar, ScalarType};
use loopwright_dialects::shaped::{self, shape};
use loopwright_dialects::tensor::{CollapseShape, Empty, ExpandShape, InsertSlice};
use loopwright_ir::definition::types::is_signless;
use loopwright_ir::{AffineBinary, AffineExpr, AffineMap, Builder, Module, Value, require};

use super::portions::extract;
use super::{Plan, count, runs, uses_loop};
use crate::fuse::{elementwise_producer, only_moves, rebuild_into};
use crate::lower::fill;

/// At most one unused element may be computed for so many that are used.
const USED_PER_UNUSED: i64 = 3;

pub(super) struct Shifts {
    /// The number of the input that is the image.
    image: usize,
    axes: Vec<Axis>,
}

/// One of the image's last dimensions. Its subscript is `stride` times a loop of the result, plus `shift`.
struct Axis {
    stride: i64,
    shift: AffineExpr,
    /// The result's size, and that of the image divided by the stride.
    used: i64,
    length: i64,
}

impl Shifts {
    pub(super) fn of(module: &Module, plan: &Plan) -> Option<Self> {
        let (sum, side) = (plan.groups.len() - 1, plan.groups.len() - 2);
        let image = plan.sides.iter().position(|&each| each == side).filter(|&at| !plan.parts[at].is_in_order)?;
        let (loops, subscripts) = (&plan.groups[side], plan.maps[image].results());
        let (sizes, outer) = (shape(module, plan.parts[image].tensor), subscripts.len().checked_sub(loops.len())?);
        let axis = |(at, &own): (usize, &usize)| {
            let (stride, shift) = split(&subscripts[outer + at], own, plan.sizes.len())?;
            let is_of_the_sum = |each: usize| plan.groups[sum].contains(&each);
            require(
                (0..plan.sizes.len()).all(|each| is_of_the_sum(each) || !uses_loop(std::slice::from_ref(&shift), each)),
            )?;
            let size = sizes[outer + at].filter(|size| size % stride == 0 && !uses_loop(&subscripts[..outer], own))?;
            Some(Axis { stride, shift, used: plan.sizes[own].filter(|&used| used > 0)?, length: size / stride })
        };
        let this = Self { image, axes: loops.iter().enumerate().map(axis).collect::<Option<_>>()? };
        require(this.axes.iter().all(|axis| axis.used <= axis.length))?;
        require(
            plan.groups.iter().all(|group| group.len() == 1 || count(&plan.sizes, group).is_some_and(|it| it > 0)),
        )?;

        let window: Vec<usize> =
            plan.groups[sum].iter().copied().filter(|&each| uses_loop(&subscripts[outer..], each)).collect();
        let (used, plane) = (count(&plan.sizes, loops)?, count(&sizes, &(outer..sizes.len()).collect::<Vec<_>>())?);
        let is_gain = plane < i64::MAX && count(&plan.sizes, &window)?.saturating_mul(used) > plane;
        let element = module.ty(plan.nest.outputs(module)[0]).element_or_self();
        let is_harmless = module.ops_before_terminator(plan.nest.body(module)).all(|op| is_speculatable(module, op))
            && ScalarType::of(element).is_some_and(|number| number.is_float() || is_signless(element));
        require(is_gain && is_harmless && this.computed() - used <= used / USED_PER_UNUSED).map(|()| this)
    }

    /// The distance in a plane between neighbours along an axis.
    fn step(&self, axis: usize) -> i64 {
        self.axes[axis + 1..].iter().map(|inner| inner.length).product()
    }

    /// The elements of a plane of the result, up to the last that is used.
    fn computed(&self) -> i64 {
        self.axes.iter().enumerate().map(|(at, axis)| (axis.used - 1) * self.step(at)).sum::<i64>() + 1
    }

    pub(super) fn build(&self, builder: &mut Builder, plan: &Plan) -> Value {
        let (output, sizes) = (plan.nest.outputs(builder)[0], plan.nest.loop_sizes(builder));
        let inputs = [0, 1].map(|at| match plan.parts[at].tensor {
            image if at == self.image => (self.planes(builder, image), self.map(plan)),
            other => plan.merged(builder, at, other, &sizes),
        });
        let used = at_origin(shaped::sizes(builder, output));
        let mut wide = used.sizes.clone();
        wide.iter_mut().rev().zip(self.axes[1..].iter().rev()).for_each(|(size, axis)| *size = axis.length.into());
        let dimensions = runs(plan.groups[..plan.groups.len() - 1].iter().map(Vec::len));
        let start = widened(builder, output, &wide, &used);
        let start = CollapseShape::build(builder, start, &dimensions);
        let mut computed = at_origin(shaped::sizes(builder, start));
        computed.sizes[dimensions.len() - 1] = self.computed().into();
        let part = extract(builder, start, &computed);
        let product = plan.combine(builder, inputs, part);
        let whole = InsertSlice::build(builder, product, start, &computed);
        let whole = ExpandShape::build(builder, whole, &dimensions, &wide);
        extract(builder, whole, &used)
    }

    /// The image with one dimension for all its axes, in which the planes of the remainders follow each other.
    fn planes(&self, builder: &mut Builder, mut image: Value) -> Value {
        let (mut sizes, axes) = (shaped::sizes(builder, image), self.axes.len());
        let outer = sizes.len() - axes;
        if self.axes.iter().any(|axis| axis.stride > 1) {
            sizes.truncate(outer);
            sizes.extend(self.axes.iter().map(|axis| Mixed::Static(axis.stride)));
            sizes.extend(self.axes.iter().map(|axis| Mixed::Static(axis.length)));
            let place = |(axis, at): (&Axis, usize)| counter(at + axes) * axis.stride + counter(at);
            let read = (0..outer).map(counter).chain(self.axes.iter().zip(outer..).map(place));
            let maps = [AffineMap::new(sizes.len(), 0, read.collect()), AffineMap::identity(sizes.len())];
            let empty = Empty::with_sizes(builder, &sizes, builder.ty(image).element_or_self());
            let sorted = Generic::build(builder, [&[image], &[empty]], &maps, &vec![false; sizes.len()], |_, each| {
                vec![each[0]]
            });
            image = builder.results(sorted.op())[0];
        }
        CollapseShape::build(builder, image, &runs(std::iter::repeat_n(1, outer).chain([sizes.len() - outer])))
    }

    /// From the merged loops to the subscripts of [`Self::planes`].
    fn map(&self, plan: &Plan) -> AffineMap {
        let mut loops = vec![AffineExpr::from(0); plan.sizes.len()];
        for (merged, group) in plan.groups.iter().enumerate() {
            for (at, &each) in group.iter().enumerate() {
                let inner = count(&plan.sizes, &group[at + 1..]).expect("merged loops are static");
                let index = AffineExpr::binary(AffineBinary::FloorDiv, counter(merged), inner.into());
                let size = plan.sizes[each].filter(|_| at > 0);
                loops[each] =
                    size.map_or(index.clone(), |size| AffineExpr::binary(AffineBinary::Mod, index, size.into()));
            }
        }
        let (mut plane, mut place) = (AffineExpr::from(0), counter(plan.sides[self.image]));
        for (at, axis) in self.axes.iter().enumerate() {
            let divide =
                |operator| AffineExpr::binary(operator, axis.shift.substitute(&loops, &[]), axis.stride.into());
            plane = plane * axis.stride + divide(AffineBinary::Mod);
            place = place + divide(AffineBinary::FloorDiv) * self.step(at);
        }
        let subscripts = plan.maps[self.image].results();
        let outer = subscripts[..subscripts.len() - self.axes.len()].iter().map(|each| each.substitute(&loops, &[]));
        let last = place + plane * (self.axes[0].length * self.step(0));
        AffineMap::new(plan.groups.len(), 0, outer.chain([last]).collect())
    }
}

fn counter(number: usize) -> AffineExpr {
    AffineExpr::Dim(number as u32)
}

fn at_origin(sizes: Vec<Mixed>) -> Slice {
    Slice::contiguous(vec![Mixed::Static(0); sizes.len()], sizes)
}

/// The factor of `own` in a subscript and the rest of it, if it is a sum of multiples of loops that are not negative.
fn split(subscript: &AffineExpr, own: usize, loops: usize) -> Option<(i64, AffineExpr)> {
    let at = |unit: Option<usize>| {
        subscript.evaluate(&(0..loops).map(|each| (Some(each) == unit).into()).collect::<Vec<_>>(), &[])
    };
    let factor = |each: usize| at(Some(each))?.checked_sub(at(None)?).filter(|&factor| factor >= 0);
    let start = at(None).filter(|&start| start >= 0 && is_linear(subscript))?;
    let mut others = (0..loops).filter(|&each| each != own);
    let rest = others.try_fold(AffineExpr::from(start), |sum, each| Some(sum + counter(each) * factor(each)?))?;
    Some((factor(own).filter(|&stride| stride > 0)?, rest))
}

fn is_linear(expression: &AffineExpr) -> bool {
    match expression {
        AffineExpr::Binary(operator, parts) => {
            matches!(operator, AffineBinary::Add | AffineBinary::Mul) && is_linear(&parts.0) && is_linear(&parts.1)
        }
        _ => true,
    }
}

/// A tensor of the sizes `wide` that has `start` in the place `used`.
fn widened(builder: &mut Builder, start: Value, wide: &[Mixed], used: &Slice) -> Value {
    let element = builder.ty(start).element_or_self();
    let empty = Empty::with_sizes(builder, wide, element);
    let is_uniform = |&nest: &Structured| {
        only_moves(builder, nest) && nest.inputs(builder).iter().all(|&input| shape(builder, input).is_empty())
    };
    if let Some(uniform) = elementwise_producer(builder, start).filter(is_uniform) {
        return rebuild_into(builder, uniform, empty);
    }
    let zero = Scalar::from_bits(0, ScalarType::of(element).expect("it was checked")).to_attribute(element);
    let zero = Constant::build(builder, zero);
    let zeros = fill(builder, zero, empty);
    InsertSlice::build(builder, start, zeros, used)
}
