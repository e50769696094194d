//! Rewrites a step of Winograd's convolution as three `linalg.generic`: a product from each side, and the placing.

use loopwright_dialects::arith::{Constant, FloatBinary, FloatBinaryKind};
use loopwright_dialects::indexing::projection;
use loopwright_dialects::linalg::{Generic, TileLayout, Winograd};
use loopwright_dialects::memref::Mixed;
use loopwright_dialects::scalar::{Scalar, ScalarType, elements_attribute};
use loopwright_dialects::tensor::Empty;
use loopwright_dialects::{advice, shaped};
use loopwright_ir::{AffineExpr, AffineMap, Builder, Diagnostic, OpView, Type, Value};

use super::tensors::fill;

/// The loops are the six of a [`TileLayout`], and then that of the sum.
const SUM: usize = 6;

pub(super) fn transformed(builder: &mut Builder, step: Winograd) -> Result<Value, Diagnostic> {
    let transform = step.transform(builder).ok_or_else(|| advice::cannot("bufferise", builder, step.op()))?;
    let (mut tiles, output) = (step.input(builder), step.output(builder));
    let (element, mut layout) = (builder.ty(output).element_or_self(), transform.from);
    let counts = transform.counts(&shaped::sizes(builder, tiles), &shaped::sizes(builder, output));
    let mut tile = transform.matrices.each_ref().map(|rows| Mixed::Static(rows[0].len() as i64));
    let map = |layout: TileLayout, loops: usize, summed: Option<usize>| {
        let place = std::array::from_fn(|at| AffineExpr::Dim(if Some(at) == summed { SUM } else { at } as u32));
        AffineMap::new(loops, 0, layout.subscripts(place))
    };
    let multiply_add = |builder: &mut Builder, a, b, sum| {
        let product = FloatBinary::build(builder, FloatBinaryKind::MulF, a, b);
        FloatBinary::build(builder, FloatBinaryKind::AddF, sum, product)
    };
    for (side, rows) in transform.matrices.iter().enumerate() {
        tile[side] = Mixed::Static(rows.len() as i64);
        let (matrix, zero) = (matrix(builder, rows, element), Constant::float(builder, 0.0, element));
        let empty = Empty::with_sizes(builder, &[&tile[..], &counts].concat(), element);
        let zeros = fill(builder, zero, empty);
        let maps = [projection(SUM + 1, [side, SUM]), map(layout, SUM + 1, Some(side)), projection(SUM + 1, 0..SUM)];
        let reductions: Vec<bool> = (0..=SUM).map(|each| each == SUM).collect();
        let product = Generic::build(builder, [&[matrix, tiles], &[zeros]], &maps, &reductions, |builder, terms| {
            vec![multiply_add(builder, terms[0], terms[1], terms[2])]
        });
        (tiles, layout) = (builder.results(product.op())[0], TileLayout::Tiles);
    }
    let maps = [AffineMap::identity(SUM), map(transform.to, SUM, None)];
    let placed = Generic::build(builder, [&[tiles], &[output]], &maps, &[false; SUM], |builder, terms| {
        let Some(scale) = transform.added else { return vec![terms[0]] };
        let scale = Constant::float(builder, scale, element);
        vec![multiply_add(builder, scale, terms[0], terms[1])]
    });
    Ok(builder.results(placed.op())[0])
}

fn matrix(builder: &mut Builder, rows: &[Vec<f64>], element: Type) -> Value {
    let number = ScalarType::of(element).expect("a transform is of floats");
    let numbers: Vec<Scalar> = rows.iter().flatten().map(|&each| Scalar::float(each, number)).collect();
    let ty = Type::tensor(vec![Some(rows.len() as i64), Some(rows[0].len() as i64)], element);
    Constant::build(builder, elements_attribute(&numbers, ty).expect("none is poison"))
}
