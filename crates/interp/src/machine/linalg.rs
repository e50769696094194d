//! The `linalg` dialect. The loops of a structured operation are prepared code, which starts with `begin_nest`.

use loopwright_dialects::arith::FloatBinaryKind;
use loopwright_dialects::indexing::dimensions_of_loop;
use loopwright_dialects::linalg::{LinalgOp, Pack, Softmax, Structured, Tiling, Unpack, Winograd};
use loopwright_dialects::math::FloatUnaryKind;
use loopwright_dialects::scalar::{Scalar, ScalarOp, ScalarType};
use loopwright_ir::{Op, OpView};

use super::Machine;
use super::arithmetic::apply;
use crate::error::Outcome;
use crate::memory::{Extents, for_each_index};
use crate::tensor::Tensor;
use crate::value::Value;

impl Machine<'_> {
    pub(super) fn linalg_operation(&mut self, known: LinalgOp, op: Op) -> Outcome {
        match known {
            LinalgOp::Softmax(softmax) => self.softmax(softmax),
            LinalgOp::Pack(pack) => self.pack(pack),
            LinalgOp::Unpack(unpack) => self.unpack(unpack),
            LinalgOp::Winograd(step) => self.winograd(step),
            _ => self.begin_nest(Structured::of(self.module, op).ok_or_else(|| self.meaningless(op))?),
        }
    }

    fn begin_nest(&mut self, nest: Structured) -> Outcome {
        let (module, op) = (self.module, nest.op());
        let maps = nest.indexing_maps(module);
        for each in 0..maps.first().map_or(0, |map| map.dims()) {
            let size =
                |(operand, at): (usize, usize)| Ok(self.sizes_of(self.get(module.operands(op)[operand]), op)?[at]);
            let sizes = dimensions_of_loop(&maps, each).map(size).collect::<Outcome<Extents>>()?;
            if sizes.iter().any(|&size| size != sizes[0]) {
                return Err(self.undefined(op, format!("the operands give loop d{each} different sizes: {sizes:?}")));
            }
        }
        let results = module.results(op).iter().zip(nest.outputs(module));
        results.for_each(|(&result, &output)| self.set(result, self.get(output).clone()));
        Ok(())
    }

    fn softmax(&mut self, softmax: Softmax) -> Outcome {
        let (module, op) = (self.module, softmax.op());
        let ty =
            ScalarType::of(module.ty(softmax.input(module)).element_or_self()).ok_or_else(|| self.meaningless(op))?;
        let (mut tensor, along) = (self.elements_of(softmax.input(module), op)?, softmax.dimension(module) as usize);
        let (length, step) = (tensor.sizes[along] as usize, tensor.sizes[along + 1..].iter().product::<i64>() as usize);
        let binary = |kind, a: &Value, b: &Value| apply(ScalarOp::FloatBinary(kind), &[a, b], op);
        let fold = |kind, start, row: &[Value]| {
            row.iter().fold(Value::Number(Scalar::float(start, ty)), |total, each| binary(kind, &total, each))
        };
        for first in (0..tensor.len()).filter(|position| (position / step).is_multiple_of(length)) {
            let row: Vec<Value> = (0..length).map(|at| tensor.get(first + at * step).clone()).collect();
            let greatest = fold(FloatBinaryKind::MaxNumF, f64::NEG_INFINITY, &row);
            let power = |each| {
                apply(ScalarOp::MathUnary(FloatUnaryKind::Exp), &[&binary(FloatBinaryKind::SubF, each, &greatest)], op)
            };
            let powers: Vec<Value> = row.iter().map(power).collect();
            let total = fold(FloatBinaryKind::AddF, 0.0, &powers);
            powers
                .iter()
                .enumerate()
                .for_each(|(at, power)| tensor.set(first + at * step, binary(FloatBinaryKind::DivF, power, &total)));
        }
        self.replace_all(softmax.output(module), tensor, op)
    }

    fn winograd(&mut self, step: Winograd) -> Outcome {
        let (module, op) = (self.module, step.op());
        let transform = step.transform(module).ok_or_else(|| self.meaningless(op))?;
        let ty = ScalarType::of(module.ty(step.input(module)).element_or_self()).expect("a transform is of floats");
        let (input, mut output) = (self.tensor(step.input(module), op)?, self.tensor(step.output(module), op)?.clone());
        let [read, written] = [input, &output].map(|each| each.sizes.iter().copied().map(Some).collect::<Vec<_>>());
        if !transform.fits(&read, &written) {
            let sizes = format!("{:?} and {:?}", input.sizes, output.sizes);
            return Err(self.undefined(op, format!("its tiles do not fit tensors of the sizes {sizes}")));
        }
        let number = |value: f64| Value::Number(Scalar::float(value, ty));
        let multiply_add = |sum: Value, (&factor, term): (&f64, &Value)| {
            let product = apply(ScalarOp::FloatBinary(FloatBinaryKind::MulF), &[&number(factor), term], op);
            apply(ScalarOp::FloatBinary(FloatBinaryKind::AddF), &[&sum, &product], op)
        };
        let dot = |factors: &[f64], terms: &[Value]| factors.iter().zip(terms).fold(number(0.0), multiply_add);
        let [left, right] = &transform.matrices;
        for_each_index(&transform.counts(&input.sizes, &output.sizes), |tile| {
            let place = |row: usize, column: usize| [row as i64, column as i64, tile[0], tile[1], tile[2], tile[3]];
            let element = |row, column| {
                Ok(input.get(self.locate(input, &transform.from.subscripts(place(row, column)), op)?).clone())
            };
            let column = |column| (0..left[0].len()).map(|row| element(row, column)).collect::<Outcome<Vec<_>>>();
            let columns = (0..right[0].len()).map(column).collect::<Outcome<Vec<_>>>()?;
            for (row, factors) in left.iter().enumerate() {
                let terms: Vec<Value> = columns.iter().map(|column| dot(factors, column)).collect();
                for (column, value) in right.iter().map(|factors| dot(factors, &terms)).enumerate() {
                    let at = self.locate(&output, &transform.to.subscripts(place(row, column)), op)?;
                    let sum = transform.added.map(|scale| multiply_add(output.get(at).clone(), (&scale, &value)));
                    output.set(at, sum.unwrap_or(value));
                }
            }
            Ok(())
        })?;
        self.give_tensor(op, output)
    }

    fn pack(&mut self, pack: Pack) -> Outcome {
        let (module, op) = (self.module, pack.op());
        let (plain, mut packed) = (self.tensor(pack.source(module), op)?, self.tensor(pack.dest(module), op)?.clone());
        for (to, from) in self.untiled_positions(&pack.tiling(module), plain, &packed, op)?.into_iter().enumerate() {
            let padding = pack.padding(module).map(|padding| self.get(padding));
            let element = from.map(|from| plain.get(from)).or(padding);
            packed.set(
                to,
                element
                    .ok_or_else(|| {
                        self.undefined(op, "a tile reaches beyond the source, and there is no padding_value")
                    })?
                    .clone(),
            );
        }
        self.give_tensor(op, packed)
    }

    fn unpack(&mut self, unpack: Unpack) -> Outcome {
        let (module, op) = (self.module, unpack.op());
        let (packed, mut plain) =
            (self.tensor(unpack.source(module), op)?, self.tensor(unpack.dest(module), op)?.clone());
        let positions = self.untiled_positions(&unpack.tiling(module), &plain, packed, op)?;
        if positions.iter().flatten().count() != plain.len() {
            return Err(self.undefined(op, "the tiles do not fill the destination"));
        }
        positions
            .into_iter()
            .enumerate()
            .filter_map(|(from, to)| Some((from, to?)))
            .for_each(|(from, to)| plain.set(to, packed.get(from).clone()));
        self.give_tensor(op, plain)
    }

    /// For each element of `packed`, its position in `plain` if it has one.
    fn untiled_positions(
        &self,
        tiling: &Tiling,
        plain: &Tensor,
        packed: &Tensor,
        op: Op,
    ) -> Outcome<Vec<Option<usize>>> {
        let (rank, mut positions) = (plain.sizes.len(), Vec::new());
        let tiles = self.sizes(&tiling.tiles.iter().map(|&(_, size)| size).collect::<Vec<_>>(), op)?;
        self.check_same_sizes(&tiles, &packed.sizes[rank..], op)?;
        for_each_index(&packed.sizes, |indices| {
            let mut original = Extents::from_slice(&indices[..rank]);
            for (&dimension, &outer) in tiling.outer.iter().zip(indices) {
                original[dimension] =
                    tiling.tile_of(dimension).map_or(outer, |tile| outer * tiles[tile] + indices[rank + tile]);
            }
            positions.push(plain.position(&original));
            Ok(())
        })?;
        Ok(positions)
    }
}
