//! Rewrites `linalg.pack`, `linalg.unpack` and `linalg.softmax` as `linalg.generic`.

use loopwright_dialects::advice;
use loopwright_dialects::arith::{self, Constant, FloatBinaryKind, IntBinary, IntBinaryKind};
use loopwright_dialects::indexing::projection;
use loopwright_dialects::linalg::{Function, Generic, Pack, Softmax, Unpack};
use loopwright_dialects::memref::Mixed;
use loopwright_dialects::shaped;
use loopwright_dialects::tensor::{Empty, Extract};
use loopwright_ir::{AffineMap, Builder, Diagnostic, OpView, Value};

use super::tensors::{choose_within, compute, fill, tabulate};

pub(super) fn packed(builder: &mut Builder, pack: Pack) -> Value {
    let (source, tiling, padding) = (pack.source(builder), pack.tiling(builder), pack.padding(builder));
    tabulate(builder, pack.dest(builder), |builder, indices| {
        let (outer, inner) = indices.split_at(tiling.outer.len());
        let mut place = outer.to_vec();
        for (&dimension, &index) in tiling.outer.iter().zip(outer) {
            place[dimension] = tiling.tile_of(dimension).map_or(index, |tile| {
                let terms = [index.into(), tiling.tiles[tile].1, inner[tile].into()];
                compute(builder, terms, |[outer, size, inner]| outer * size + inner).materialize(builder)
            });
        }
        match padding {
            Some(padding) => choose_within(builder, source, &place, |_| padding),
            None => Extract::build(builder, source, &place),
        }
    })
}

pub(super) fn unpacked(builder: &mut Builder, unpack: Unpack) -> Value {
    let (source, tiling) = (unpack.source(builder), unpack.tiling(builder));
    tabulate(builder, unpack.dest(builder), |builder, indices| {
        let mut divide = |kind, (dimension, size): (usize, Mixed)| {
            let size = size.materialize(builder);
            IntBinary::build(builder, kind, indices[dimension], size)
        };
        let outer = |&dimension: &usize| {
            tiling
                .tile_of(dimension)
                .map_or(indices[dimension], |tile| divide(IntBinaryKind::DivSI, tiling.tiles[tile]))
        };
        let mut place: Vec<Value> = tiling.outer.iter().map(outer).collect();
        place.extend(tiling.tiles.iter().map(|&tile| divide(IntBinaryKind::RemSI, tile)));
        Extract::build(builder, source, &place)
    })
}

pub(super) fn normalised(builder: &mut Builder, softmax: Softmax) -> Result<Option<Value>, Diagnostic> {
    let (input, along, element) = (
        softmax.input(builder),
        softmax.dimension(builder) as usize,
        builder.ty(softmax.input(builder)).element_or_self(),
    );
    loopwright_dialects::scalar::ScalarType::of(element)
        .ok_or_else(|| advice::cannot("bufferise", builder, softmax.op()))?;
    let sizes = shaped::sizes(builder, input);
    let (rank, others) = (sizes.len(), (0..sizes.len()).filter(|&at| at != along));
    let (whole, row, parallel) = (AffineMap::identity(rank), projection(rank, others.clone()), vec![false; rank]);
    let reduce = |builder: &mut Builder, source: Value, kind, start| {
        let empty = Empty::with_sizes(builder, &others.clone().map(|at| sizes[at]).collect::<Vec<_>>(), element);
        let start = Constant::float(builder, start, element);
        let (filled, reductions) = (fill(builder, start, empty), (0..rank).map(|at| at == along).collect::<Vec<_>>());
        let body = |builder: &mut Builder, elements: &[Value]| {
            vec![arith::FloatBinary::build(builder, kind, elements[1], elements[0])]
        };
        let nest = Generic::build(builder, [&[source], &[filled]], &[whole.clone(), row.clone()], &reductions, body);
        builder.results(nest.op())[0]
    };
    let combine = |builder: &mut Builder, inputs: [Value; 2], output: Value, functions: &[Function]| {
        let body = |builder: &mut Builder, elements: &[Value]| {
            functions
                .iter()
                .fold(elements[..2].to_vec(), |values, function| function.build(builder, &values).into_iter().collect())
        };
        let nest = Generic::build(
            builder,
            [&inputs, &[output]],
            &[whole.clone(), row.clone(), whole.clone()],
            &parallel,
            body,
        );
        builder.results(nest.op()).first().copied()
    };
    let greatest = reduce(builder, input, FloatBinaryKind::MaxNumF, f64::NEG_INFINITY);
    let empty = Empty::with_sizes(builder, &sizes, element);
    let powers =
        combine(builder, [input, greatest], empty, &[Function::Sub, Function::Exp]).expect("its output is a tensor");
    let total = reduce(builder, powers, FloatBinaryKind::AddF, 0.0);
    Ok(combine(builder, [powers, total], softmax.output(builder), &[Function::Div]))
}
