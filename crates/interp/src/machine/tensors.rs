//! The `tensor` dialect.

use std::rc::Rc;

use loopwright_dialects::memref::{Mixed, Slice, shapes_may_agree};
use loopwright_dialects::scalar::{Scalar, ScalarType};
use loopwright_dialects::scf::Forall;
use loopwright_dialects::shaped::shape;
use loopwright_dialects::tensor::{Concat, Pad, ParallelInsertSlice, TensorOp};
use loopwright_ir::{self as ir, Op, OpView};

use super::{Machine, Purpose};
use crate::code::{Expression, Slot};
use crate::error::{Error, FaultKind, Outcome, unsupported};
use crate::memory::{Extents, count, for_each_index};
use crate::tensor::Tensor;
use crate::value::Value;

impl Machine<'_> {
    pub(super) fn tensor_operation(&mut self, known: TensorOp, op: Op) -> Outcome {
        let module = self.module;
        let (source, unset) = (|| self.tensor(module.operands(op)[0], op), Value::Poison(op));
        let result = match known {
            TensorOp::Dim(dim) => {
                let (index, sizes) = (self.integer(dim.index(module), Purpose::Index, op)?, &source()?.sizes);
                let size = usize::try_from(index).ok().and_then(|index| sizes.get(index));
                let missing = || self.undefined(op, format!("dimension {index} of a tensor of rank {}", sizes.len()));
                return self.give(op, Value::index(*size.ok_or_else(missing)?));
            }
            TensorOp::Rank(_) => return self.give(op, Value::index(source()?.sizes.len() as i64)),
            TensorOp::Empty(empty) => self.filled(self.sizes(&empty.sizes(module), op)?, unset, op)?,
            TensorOp::Generate(generate) => self.filled(self.sizes(&generate.sizes(module), op)?, unset, op)?,
            TensorOp::Splat(splat) => {
                self.filled(self.sizes(&splat.sizes(module), op)?, self.get(splat.input(module)).clone(), op)?
            }
            TensorOp::FromElements(from) => {
                let elements = from.elements(module).iter().map(|&element| self.get(element).clone());
                Tensor::new(shape(module, from.result(module)).into_iter().flatten().collect(), elements.collect())
            }
            TensorOp::Cast(_) => source()?.clone(),
            TensorOp::Bitcast(cast) => {
                let (source, to) = (source()?, ScalarType::of(module.ty(cast.result(module)).element_or_self()));
                let element = |at| match (source.get(at), to) {
                    (Value::Number(number), Some(to)) => Value::Number(Scalar::from_bits(number.bits(), to)),
                    (other, _) => other.clone(),
                };
                Tensor::new(source.sizes.clone(), (0..source.len()).map(element).collect())
            }
            TensorOp::CollapseShape(collapse) => {
                let (source, groups) = (source()?, collapse.reassociation(module));
                let size =
                    |group: &Vec<usize>| group.iter().fold(1_i64, |size, &at| size.wrapping_mul(source.sizes[at]));
                source.reshaped(groups.iter().map(size).collect())
            }
            TensorOp::ExpandShape(expand) => {
                self.reshaped(source()?, self.sizes(&expand.output_shape(module), op)?, op)?
            }
            TensorOp::Reshape(reshape) => {
                let list = self.tensor(reshape.shape(module), op)?;
                let sizes = (0..list.len()).map(|at| Ok(self.number(list.get(at), Purpose::Size, op)?.signed() as i64));
                self.reshaped(source()?, sizes.collect::<Outcome<_>>()?, op)?
            }
            TensorOp::ExtractSlice(extract) => {
                let (source, sizes) = (source()?, self.sizes(&extract.result_sizes(module), op)?);
                let positions = self.positions(source, &extract.slice(module), op)?;
                Tensor::new(sizes, positions.into_iter().map(|at| source.get(at).clone()).collect())
            }
            TensorOp::InsertSlice(insert) => {
                let mut result = self.tensor(insert.dest(module), op)?.clone();
                self.insert_slice(source()?, &mut result, &insert.slice(module), op).map(|()| result)?
            }
            TensorOp::ParallelInsertSlice(insert) => return self.parallel_insert(insert),
            TensorOp::Pad(pad) => self.padded(pad)?,
            TensorOp::Concat(concat) => self.joined(concat)?,
            TensorOp::Gather(gather) => {
                let (source, kept) = (source()?, shape(module, gather.result(module)).len());
                let (sizes, positions) =
                    self.slices_at(source, gather.indices(module), gather.dimensions(module), kept, op)?;
                Tensor::new(sizes, positions.into_iter().map(|at| source.get(at).clone()).collect())
            }
            TensorOp::Scatter(scatter) => {
                let (source, mut result) = (source()?, self.tensor(scatter.dest(module), op)?.clone());
                let (sizes, positions) = self.slices_at(
                    &result,
                    scatter.indices(module),
                    scatter.dimensions(module),
                    source.sizes.len(),
                    op,
                )?;
                self.check_same_sizes(&source.sizes, &sizes, op)?;
                positions.into_iter().enumerate().for_each(|(from, to)| result.set(to, source.get(from).clone()));
                result
            }
            TensorOp::Extract(_) | TensorOp::Insert(_) | TensorOp::Yield(_) => return Err(self.meaningless(op)),
        };
        self.give_tensor(op, result)
    }

    pub(super) fn tensor(&self, value: ir::Value, op: Op) -> Outcome<&Tensor> {
        self.held_tensor(self.get(value), op)
    }

    fn held_tensor<'v>(&self, value: &'v Value, op: Op) -> Outcome<&'v Tensor> {
        if let Value::Tensor(tensor) = value { Ok(tensor) } else { Err(self.poisoned(value, Purpose::Tensor, op)) }
    }

    /// The sizes of a tensor or a memref.
    pub(super) fn sizes_of<'v>(&self, array: &'v Value, op: Op) -> Outcome<&'v Extents> {
        if let Value::MemRef(view) = array { Ok(&view.shape.sizes) } else { Ok(&self.held_tensor(array, op)?.sizes) }
    }

    /// Sets the result of `op`, whose type must be true of `tensor`.
    pub(super) fn give_tensor(&mut self, op: Op, tensor: Tensor) -> Outcome {
        let (ty, sizes) = (self.module.ty(self.module.results(op)[0]), &tensor.sizes);
        if ty
            .shape()
            .is_some_and(|stated| !shapes_may_agree(&stated, &sizes.iter().copied().map(Some).collect::<Vec<_>>()))
        {
            return Err(
                FaultKind::InvalidCast.with(self.module.error(op, format!("a tensor of sizes {sizes:?} is no `{ty}`")))
            );
        }
        self.give(op, tensor.into())
    }

    pub(super) fn check_same_sizes(&self, a: &[i64], b: &[i64], op: Op) -> Outcome {
        if a == b { Ok(()) } else { Err(self.undefined(op, format!("the sizes {a:?} and {b:?} must be equal"))) }
    }

    pub(super) fn filled(&self, sizes: Extents, element: Value, op: Op) -> Outcome<Tensor> {
        if let Some(size) = sizes.iter().find(|&&size| size < 0) {
            return Err(self.undefined(op, format!("tensor with the negative size {size}")));
        }
        let refuse =
            |why| unsupported(self.module.error(op, format!("cannot run with a tensor of sizes {sizes:?}: {why}")));
        Tensor::check_count(&sizes, self.options).map_err(refuse)?;
        Ok(Tensor::new(sizes, vec![element]))
    }

    pub(super) fn locate(&self, tensor: &Tensor, indices: &[i64], op: Op) -> Outcome<usize> {
        tensor.position(indices).ok_or_else(|| self.outside_tensor(tensor, indices, op))
    }

    #[cold]
    fn outside_tensor(&self, tensor: &Tensor, indices: &[i64], op: Op) -> Box<Error> {
        let message = format!("access out of bounds: index {indices:?} in a tensor of sizes {:?}", tensor.sizes);
        FaultKind::OutOfBounds.with(self.module.error(op, message))
    }

    pub(super) fn extract(&self, tensor: Slot, subscripts: &[Expression], op: Op) -> Outcome<Value> {
        let tensor = self.held_tensor(self.at(tensor), op)?;
        Ok(tensor.get(self.locate(tensor, &self.indices(subscripts, op)?, op)?).clone())
    }

    pub(super) fn replace(&mut self, tensor: Slot, subscripts: &[Expression], value: Slot, op: Op) -> Outcome {
        let position = self.locate(self.held_tensor(self.at(tensor), op)?, &self.indices(subscripts, op)?, op)?;
        let value = self.at(value).clone();
        if let Value::Tensor(tensor) = &mut self.slots[self.frame.base + tensor as usize] {
            Rc::make_mut(tensor).set(position, value);
        }
        Ok(())
    }

    fn reshaped(&self, source: &Tensor, sizes: Extents, op: Op) -> Outcome<Tensor> {
        if sizes.iter().all(|&size| size >= 0) && count(&sizes) == count(&source.sizes) {
            return Ok(source.reshaped(sizes));
        }
        let message =
            format!("invalid reshape: the sizes {:?} and {sizes:?} give different numbers of elements", source.sizes);
        Err(FaultKind::InvalidCast.with(self.module.error(op, message)))
    }

    /// The position in `whole` of each element of a slice.
    fn positions(&self, whole: &Tensor, slice: &Slice, op: Op) -> Outcome<Vec<usize>> {
        let (offsets, strides) = (self.sizes(&slice.offsets, op)?, self.sizes(&slice.strides, op)?);
        let (sizes, mut positions) =
            (self.filled(self.sizes(&slice.sizes, op)?, Value::Poison(op), op)?.sizes, Vec::new());
        for_each_index(&sizes, |inner| {
            let indices = inner.iter().zip(&offsets).zip(&strides);
            let indices: Extents = indices
                .map(|((index, offset), &stride)| index.saturating_mul(stride).saturating_add(*offset))
                .collect();
            self.locate(whole, &indices, op).map(|position| positions.push(position))
        })?;
        Ok(positions)
    }

    fn insert_slice(&self, part: &Tensor, whole: &mut Tensor, slice: &Slice, op: Op) -> Outcome {
        let long = |sizes: &[i64]| sizes.iter().copied().filter(|&size| size != 1).collect::<Extents>();
        self.check_same_sizes(&long(&part.sizes), &long(&self.sizes(&slice.sizes, op)?), op)?;
        let positions = self.positions(whole, slice, op)?;
        positions.into_iter().enumerate().for_each(|(from, to)| whole.set(to, part.get(from).clone()));
        Ok(())
    }

    /// Every iteration sees the shared output as it was before the loop, and changes the loop's result.
    fn parallel_insert(&mut self, insert: ParallelInsertSlice) -> Outcome {
        let (module, op) = (self.module, insert.op());
        let forall =
            module.ancestors(op).find_map(|outer| module.cast::<Forall>(outer)).expect("the verifier checked it");
        let number = forall.shared_outputs(module).iter().position(|&shared| shared == insert.dest(module));
        let result = forall.results(module)[number.expect("the verifier checked it")];
        let mut whole = self.tensor(result, op)?.clone();
        self.set(result, Value::Poison(op));
        self.insert_slice(self.tensor(insert.source(module), op)?, &mut whole, &insert.slice(module), op)?;
        self.set(result, whole.into());
        Ok(())
    }

    /// The border is left unset.
    fn padded(&self, pad: Pad) -> Outcome<Tensor> {
        let (module, op) = (self.module, pad.op());
        let (source, low, high) = (
            self.tensor(pad.source(module), op)?,
            self.sizes(&pad.low(module), op)?,
            self.sizes(&pad.high(module), op)?,
        );
        let sizes = source
            .sizes
            .iter()
            .zip(low)
            .zip(high)
            .map(|((size, low), high)| size.saturating_add(low).saturating_add(high));
        let mut result = self.filled(sizes.collect(), Value::Poison(op), op)?;
        let slice = Slice::contiguous(pad.low(module), source.sizes.iter().copied().map(Mixed::Static).collect());
        self.insert_slice(source, &mut result, &slice, op).map(|()| result)
    }

    fn joined(&self, concat: Concat) -> Outcome<Tensor> {
        let (op, along) = (concat.op(), concat.dimension(self.module) as usize);
        let parts =
            concat.inputs(self.module).iter().map(|&input| self.tensor(input, op)).collect::<Outcome<Vec<_>>>()?;
        let mut sizes = parts[0].sizes.clone();
        sizes[along] = parts.iter().fold(0, |total, part| part.sizes[along].saturating_add(total));
        let (mut result, mut offsets) = (self.filled(sizes.clone(), Value::Poison(op), op)?, vec![0; sizes.len()]);
        for part in parts {
            sizes[along] = part.sizes[along];
            let [offset_list, size_list] =
                [&offsets[..], &sizes].map(|list| list.iter().copied().map(Mixed::Static).collect());
            self.insert_slice(part, &mut result, &Slice::contiguous(offset_list, size_list), op)?;
            offsets[along] += sizes[along];
        }
        Ok(result)
    }

    /// The sizes, of which there are `rank`, and the positions in `whole` of what a gather takes from it.
    fn slices_at(
        &self,
        whole: &Tensor,
        coordinates: ir::Value,
        dimensions: &[i64],
        rank: usize,
        op: Op,
    ) -> Outcome<(Extents, Vec<usize>)> {
        let (coordinates, is_given) = (self.tensor(coordinates, op)?, |at: usize| dimensions.contains(&(at as i64)));
        let outer = &coordinates.sizes[..coordinates.sizes.len() - 1];
        let inner: Vec<i64> =
            whole.sizes.iter().enumerate().map(|(at, &size)| if is_given(at) { 1 } else { size }).collect();
        let kept = inner.iter().enumerate().filter(|&(at, _)| rank == outer.len() + inner.len() || !is_given(at));
        let sizes = self
            .filled(outer.iter().chain(kept.map(|(_, size)| size)).copied().collect(), Value::Poison(op), op)?
            .sizes;
        let mut slice =
            Slice::contiguous(vec![Mixed::Static(0); inner.len()], inner.into_iter().map(Mixed::Static).collect());
        let mut positions = Vec::new();
        for first in (0..coordinates.len()).step_by(dimensions.len()) {
            for (at, &dimension) in dimensions.iter().enumerate() {
                let coordinate = self.number(coordinates.get(first + at), Purpose::Index, op)?;
                slice.offsets[dimension as usize] = Mixed::Static(coordinate.signed() as i64);
            }
            positions.extend(self.positions(whole, &slice, op)?);
        }
        Ok((sizes, positions))
    }
}
