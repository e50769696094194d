//! Builds the loop and the test that keep a temporary tensor small when its sizes are large or not known.

use loopwright_dialects::arith::{CmpI, Constant, IntBinary, IntBinaryKind, IntPredicate};
use loopwright_dialects::memref::{Mixed, Slice};
use loopwright_dialects::tensor::{ExtractSlice, InsertSlice};
use loopwright_dialects::{scf, shaped};
use loopwright_ir::{Builder, Type, Value};

/// Some neighbouring indices.
#[derive(Clone, Copy)]
pub(super) struct Portion {
    pub first: Mixed,
    pub count: Mixed,
}

impl Portion {
    /// The part of `tensor` that has these indices in the dimensions which are cut.
    pub(super) fn of(self, builder: &mut Builder, tensor: Value, is_cut: impl Fn(usize) -> bool) -> Value {
        if !(0..shaped::shape(builder, tensor).len()).any(&is_cut) {
            return tensor;
        }
        let slice = self.slice(builder, tensor, is_cut);
        extract(builder, tensor, &slice)
    }

    fn slice(self, builder: &mut Builder, tensor: Value, is_cut: impl Fn(usize) -> bool) -> Slice {
        let range = |(at, size)| if is_cut(at) { (self.first, self.count) } else { (Mixed::Static(0), size) };
        let (offsets, sizes) = shaped::sizes(builder, tensor).into_iter().enumerate().map(range).unzip();
        Slice::contiguous(offsets, sizes)
    }
}

pub(super) fn extract(builder: &mut Builder, tensor: Value, slice: &Slice) -> Value {
    let shape = slice.sizes.iter().map(|size| size.as_static()).collect();
    ExtractSlice::build(builder, tensor, slice, Type::tensor(shape, builder.ty(tensor).element_or_self()))
}

/// Goes through `total` indices, `step` at a time, and has `update` change the `rows` of `whole` that each one has. A
/// static total is a multiple of the step.
pub(super) fn in_portions(
    builder: &mut Builder,
    (total, step): (Mixed, i64),
    (whole, rows): (Value, Mixed),
    update: impl FnOnce(&mut Builder, Portion, Value) -> Value,
) -> Value {
    let [start, end, stride] = [0.into(), total, step.into()].map(|each: Mixed| each.materialize(builder));
    let for_op = scf::For::build(builder, start, end, stride, &[whole]);
    let (first, carried) = (for_op.induction_variable(builder), for_op.iter_args(builder)[0]);
    let inside = &mut builder.inside(for_op.body(builder));
    let count = if step == 1 || total.as_static().is_some() {
        step.into()
    } else {
        let left = IntBinary::build(inside, IntBinaryKind::SubI, end, first);
        IntBinary::build(inside, IntBinaryKind::MinSI, left, stride).into()
    };
    let own = Portion { first: first.into(), count };
    let part = Portion { first: product(inside, [own.first, rows]), count: product(inside, [count, rows]) };
    let slice = part.slice(inside, whole, |at| at == 0);
    let old = extract(inside, carried, &slice);
    let new = update(inside, own, old);
    let updated = InsertSlice::build(inside, new, carried, &slice);
    scf::Yield::build(inside, &[updated]);
    for_op.results(builder)[0]
}

/// What `small` builds if none of the amounts is above the limit, and else what `large` does.
pub(super) fn if_at_most(
    builder: &mut Builder,
    (amounts, limit): (&[Mixed], i64),
    ty: Type,
    small: impl FnOnce(&mut Builder) -> Value,
    large: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    let (mut fits, limit) = (Constant::bool(builder, true), Constant::index(builder, limit));
    for amount in amounts {
        let amount = amount.materialize(builder);
        let own = CmpI::build(builder, IntPredicate::Ule, amount, limit);
        fits = IntBinary::build(builder, IntBinaryKind::AndI, fits, own);
    }
    let branch = scf::If::build(builder, fits, &[ty], true);
    let inside = &mut builder.inside(branch.then_block(builder));
    let result = small(inside);
    scf::Yield::build(inside, &[result]);
    let inside = &mut builder.inside(branch.else_block(builder).expect("it was built with one"));
    let result = large(inside);
    scf::Yield::build(inside, &[result]);
    branch.results(builder)[0]
}

/// It is static if all the factors are.
pub(super) fn product(builder: &mut Builder, factors: impl IntoIterator<Item = Mixed>) -> Mixed {
    factors.into_iter().fold(Mixed::Static(1), |product, factor| match (product, factor) {
        (Mixed::Static(a), Mixed::Static(b)) => a.saturating_mul(b).into(),
        (Mixed::Static(1), other) | (other, Mixed::Static(1)) => other,
        _ => {
            let [a, b] = [product, factor].map(|each| each.materialize(builder));
            IntBinary::build(builder, IntBinaryKind::MulI, a, b).into()
        }
    })
}
