//! Keeps constants from costing memory or time that they need not.

use loopwright_dialects::arith::Constant;
use loopwright_dialects::indexing::{is_permutation, projected_loops};
use loopwright_dialects::linalg::Structured;
use loopwright_dialects::scalar::{Scalar, dense_elements};
use loopwright_ir::{Attribute, Builder, DenseElements, require};

use super::{elementwise_producer, empty_like};
use crate::lower::fill;
use crate::names::replace_keeping_names;

/// An operand whose elements are one constant becomes a fill.
pub(super) fn fill_splats(builder: &mut Builder, nest: Structured) -> Option<()> {
    for (index, operand) in (0..).zip(builder.operands(nest.op()).to_vec()) {
        let element = builder.ty(operand).element_or_self();
        let is_plain = builder.ty(operand).is_tensor()
            && (!element.is_integer() || loopwright_ir::definition::types::is_signless(element));
        let splat = builder
            .constant(operand)
            .filter(|constant| is_plain && matches!(constant, Attribute::Dense(dense) if dense.is_splat));
        if let Some(number) = splat.as_ref().and_then(Scalar::from_attribute) {
            let (value, empty) = (Constant::build(builder, number.to_attribute(element)), empty_like(builder, operand));
            let filled = fill(builder, value, empty);
            builder.set_operand(loopwright_ir::Use { op: nest.op(), index }, filled);
        }
    }
    Some(())
}

/// A transpose of a constant that has no other use becomes a constant.
pub(super) fn transpose(builder: &mut Builder, nest: Structured) -> Option<()> {
    let (result, &[input]) = (builder.results(nest.op())[0], nest.inputs(builder)) else { return None };
    elementwise_producer(builder, result)?;
    let (maps, ty) = (nest.indexing_maps(builder), builder.ty(result));
    require(
        nest.yielded(builder) == &builder.arguments(nest.body(builder))[..1]
            && is_permutation(&maps[0])
            && builder.uses(input).len() == 1,
    )?;
    let source = dense_elements(builder, &builder.constant(input)?).ok().filter(|dense| !dense.is_splat)?;
    let sizes: Vec<usize> = ty.shape()?.into_iter().map(|size| Some(size? as usize)).collect::<Option<_>>()?;
    let width = source.data.len().checked_div(sizes.iter().product())?;
    let (read, written) = (projected_loops(&maps[0])?, projected_loops(&maps[1])?);
    let size_of_loop =
        |each: &usize| sizes[written.iter().position(|other| other == each).expect("both are permutations")];
    let stride = |each: &usize| {
        width * read.iter().skip_while(|&other| other != each).skip(1).map(size_of_loop).product::<usize>()
    };
    let steps: Vec<(usize, usize)> = sizes.iter().copied().zip(written.iter().map(stride)).collect();
    let mut data = Vec::with_capacity(source.data.len());
    append(&mut data, &source.data, width, &steps);
    let constant = Constant::build(builder, Attribute::Dense(DenseElements { ty, is_splat: false, data }.into()));
    replace_keeping_names(builder, nest.op(), &[constant]);
    Some(())
}

/// Appends the elements of `width` bytes that loops with these sizes and strides reach.
fn append(data: &mut Vec<u8>, source: &[u8], width: usize, steps: &[(usize, usize)]) {
    match steps.split_first() {
        Some((&(size, stride), inner)) => {
            (0..size).for_each(|index| append(data, &source[index * stride..], width, inner))
        }
        None => data.extend_from_slice(&source[..width]),
    }
}
