//! The operations that build, take apart and print vectors.

use loopwright_dialects::scalar::{Scalar, ScalarType};
use loopwright_dialects::vector::{BitCast, Broadcast, Position, Print, Shuffle, VectorOp, picked_lanes};
use loopwright_ir::{self as ir, Op, OpView};

use super::{Machine, Purpose};
use crate::error::Outcome;
use crate::memory::{Element, Shape, View, for_each_index, row_major};
use crate::runner::write_number;
use crate::value::{Value, lanes};

impl Machine<'_> {
    pub(super) fn vector_operation(&mut self, known: VectorOp, op: Op) -> Outcome {
        let module = self.module;
        let indices = |values| self.integers(values, Purpose::Index, op);
        let result = match known {
            VectorOp::Print(print) => return self.print(print),
            VectorOp::Load(load) => self.load_vector(
                load.base(module),
                &indices(load.indices(module))?,
                module.ty(load.result(module)),
                None,
                op,
            )?,
            VectorOp::MaskedLoad(load) => {
                let (ty, masked) = (module.ty(load.result(module)), Some((load.mask(module), load.pass_thru(module))));
                self.load_vector(load.base(module), &indices(load.indices(module))?, ty, masked, op)?
            }
            VectorOp::Store(store) => {
                return self.store_vector(
                    store.base(module),
                    &indices(store.indices(module))?,
                    store.value(module),
                    None,
                    op,
                );
            }
            VectorOp::MaskedStore(store) => {
                let mask = Some(store.mask(module));
                return self.store_vector(
                    store.base(module),
                    &indices(store.indices(module))?,
                    store.value(module),
                    mask,
                    op,
                );
            }
            VectorOp::Gather(gather) => self.gather(gather)?,
            VectorOp::Scatter(scatter) => return self.scatter(scatter),
            VectorOp::Broadcast(broadcast) => self.broadcast(broadcast)?,
            VectorOp::Shuffle(shuffle) => self.shuffle(shuffle),
            VectorOp::BitCast(cast) => self.bit_cast(cast)?,
            VectorOp::Step(step) => {
                Value::Lanes((0..self.lane_count(step.result(module)) as i64).map(Value::index).collect())
            }
            VectorOp::FromElements(from) => {
                Value::Lanes(from.elements(module).iter().map(|&lane| self.get(lane).clone()).collect())
            }
            VectorOp::ToElements(to) => {
                let source = self.lanes_of(to.source(module)).cloned().collect::<Vec<_>>();
                to.elements(module).iter().zip(source).for_each(|(&result, lane)| self.set(result, lane));
                return Ok(());
            }
            VectorOp::Extract(extract) => {
                let (source, result) = (extract.source(module), extract.result(module));
                match (self.first_lane(source, &extract.position(module), op), lanes(module.ty(result))) {
                    (Ok(first), None) => self.get(source).lane(first).clone(),
                    (Ok(first), Some(count)) => {
                        Value::Lanes(self.lanes_of(source).skip(first).take(count).cloned().collect())
                    }
                    (Err(poison), _) => poison,
                }
            }
            VectorOp::Insert(insert) => match self.first_lane(insert.dest(module), &insert.position(module), op) {
                Ok(first) => {
                    let mut all: Vec<Value> = self.lanes_of(insert.dest(module)).cloned().collect();
                    all[first..]
                        .iter_mut()
                        .zip(self.lanes_of(insert.value(module)))
                        .for_each(|(lane, new)| *lane = new.clone());
                    Value::Lanes(all.into())
                }
                Err(poison) => poison,
            },
            VectorOp::ConstantMask(mask) => self.mask(mask.result(module), mask.sizes(module))?,
            VectorOp::CreateMask(mask) => {
                let mut sizes = mask.sizes(module).iter().map(|&size| self.get(size));
                match sizes.find(|size| matches!(size, Value::Poison(_))) {
                    Some(poison) => poison.clone(),
                    None => self.mask(mask.result(module), &indices(mask.sizes(module))?)?,
                }
            }
            VectorOp::Reduction(_)
            | VectorOp::MultiReduction(_)
            | VectorOp::OuterProduct(_)
            | VectorOp::Contract(_) => self.accumulate(op)?,
            VectorOp::Scan(scan) => {
                self.scan(scan);
                return Ok(());
            }
            VectorOp::TransferRead(read) => self.transfer_read(read)?,
            VectorOp::TransferWrite(write) => return self.transfer_write(write),
            VectorOp::ExpandLoad(load) => {
                let positions = self.compressed(load.base(module), load.indices(module), load.mask(module), op)?;
                self.read_elements(load.base(module), &positions, Some(load.pass_thru(module)), op)?
            }
            VectorOp::CompressStore(store) => {
                let positions = self.compressed(store.base(module), store.indices(module), store.mask(module), op)?;
                return self.write_elements(store.base(module), &positions, &self.get(store.value(module)).clone(), op);
            }
            VectorOp::TypeCast(cast) if cast.keeps_addresses(module) => {
                let (source, ty) = (self.memref(cast.source(module), op)?, self.result_memref(op));
                let shape = Shape::dense(ty.shape.iter().flatten().copied().collect());
                Value::MemRef(View { element: Element::of(ty.element), ..source.reshaped(shape, op) }.into())
            }
            _ => {
                let all: Vec<Value> =
                    module.operands(op).iter().flat_map(|&operand| self.lanes_of(operand)).cloned().collect();
                for (&result, picks) in
                    module.results(op).iter().zip(picked_lanes(module, op).ok_or_else(|| self.meaningless(op))?)
                {
                    self.set(result, Value::Lanes(picks.into_iter().map(|lane| all[lane].clone()).collect()));
                }
                return Ok(());
            }
        };
        self.give(op, result)
    }

    /// A scalar has no dimensions and one lane.
    fn shape_of(&self, value: ir::Value) -> &'static [i64] {
        self.module.ty(value).as_vector().map_or(&[], |vector| &vector.shape)
    }

    fn lane_count(&self, value: ir::Value) -> usize {
        lanes(self.module.ty(value)).unwrap_or(1)
    }

    fn lanes_of(&self, value: ir::Value) -> impl Iterator<Item = &Value> {
        let held = self.get(value);
        (0..self.lane_count(value)).map(move |lane| held.lane(lane))
    }

    /// The vector of the shape of `like` whose lanes are made from their indices.
    fn tabulate(&self, like: ir::Value, lane: impl Fn(&[i64]) -> Value) -> Outcome<Value> {
        let mut all = Vec::new();
        for_each_index(self.shape_of(like), |indices| {
            all.push(lane(indices));
            Ok(())
        })?;
        Ok(Value::Lanes(all.into()))
    }

    /// The first lane at `position`, or else the poison that a position outside the vector gives.
    fn first_lane(&self, vector: ir::Value, position: &[Position], op: Op) -> Result<usize, Value> {
        let shape = self.shape_of(vector);
        position.iter().zip(shape.iter().zip(row_major(shape))).try_fold(0, |first, (position, (&size, stride))| {
            let index = match *position {
                Position::Static(index) => index,
                Position::Dynamic(index) => match self.get(index) {
                    Value::Number(index) => index.signed() as i64,
                    poison => return Err(poison.clone()),
                },
            };
            if (0..size).contains(&index) { Ok(first + (index * stride) as usize) } else { Err(Value::Poison(op)) }
        })
    }

    fn broadcast(&self, broadcast: Broadcast) -> Outcome<Value> {
        let (source, shape) = (self.get(broadcast.source(self.module)), self.shape_of(broadcast.source(self.module)));
        let strides = row_major(shape);
        self.tabulate(broadcast.result(self.module), |indices| {
            let steps = shape.iter().zip(&strides).rev().zip(indices.iter().rev());
            source.lane(steps.map(|((&size, stride), index)| index % size * stride).sum::<i64>() as usize).clone()
        })
    }

    fn mask(&self, result: ir::Value, sizes: &[i64]) -> Outcome<Value> {
        // A vector without dimensions has one size all the same.
        let is_inside =
            |indices: &[i64]| sizes.iter().enumerate().all(|(at, size)| indices.get(at).unwrap_or(&0) < size);
        self.tabulate(result, |indices| Value::Number(Scalar::bool(is_inside(indices))))
    }

    fn shuffle(&self, shuffle: Shuffle) -> Value {
        let module = self.module;
        let both: Vec<&Value> = self.lanes_of(shuffle.v1(module)).chain(self.lanes_of(shuffle.v2(module))).collect();
        let row = self.shape_of(shuffle.v1(module)).iter().skip(1).product::<i64>();
        let pick = |lane: i64| usize::try_from(lane).map_or(Value::Poison(shuffle.op()), |lane| both[lane].clone());
        Value::Lanes(shuffle.mask(module).iter().flat_map(|&at| at * row..(at + 1) * row).map(pick).collect())
    }

    fn bit_cast(&self, cast: BitCast) -> Outcome<Value> {
        let (source, result) = (cast.source(self.module), cast.result(self.module));
        let number =
            |value| ScalarType::of(self.module.ty(value).element_or_self()).ok_or_else(|| self.meaningless(cast.op()));
        let (from, to, held) = (number(source)?.width() as usize, number(result)?, self.get(source));
        let width = to.width() as usize;
        let lane = |lane: usize| {
            let bits = (0..width).try_fold(0, |bits, bit| match held.lane((lane * width + bit) / from) {
                Value::Number(part) => Ok(bits | (part.bits() >> ((lane * width + bit) % from) & 1) << bit),
                poison => Err(poison.clone()),
            });
            bits.map_or_else(|poison| poison, |bits| Value::Number(Scalar::from_bits(bits, to)))
        };
        Ok(Value::Lanes((0..self.lane_count(result)).map(lane).collect()))
    }

    fn print(&self, print: Print) -> Outcome {
        let (module, mut text) = (self.module, Vec::new());
        if let Some(source) = print.source(module) {
            let ty = module.ty(source);
            // A vector without dimensions prints as one of a single lane.
            let shape =
                if ty.as_vector().is_some() && self.shape_of(source).is_empty() { &[1] } else { self.shape_of(source) };
            let mut all = self.lanes_of(source);
            for_each_index(shape, |indices| {
                let opened = indices.iter().rev().take_while(|&&index| index == 0).count();
                let closed = indices.iter().zip(shape).rev().take_while(|(index, size)| **index + 1 == **size).count();
                text.extend(b"( ".repeat(opened));
                for lane in all.by_ref().take(1) {
                    write_number(self.number(lane, Purpose::Output, print.op())?, ty.element_or_self(), &mut text);
                }
                text.extend(b" )".repeat(closed));
                text.extend(b", ".repeat((closed < shape.len()).into()));
                Ok(())
            })?;
        }
        text.extend(print.text(module));
        self.streams.print(&text)
    }
}
