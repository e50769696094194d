//! The vector accesses that reach tensors too, or skip elements: transfers, gathers, expansions and their inverses.

use loopwright_dialects::vector::{
    Gather, Mask, Scatter, Transfer, TransferRead, TransferWrite, lane_at, lane_indices,
};
use loopwright_ir::{self as ir, Op, OpView};

use super::{Machine, Purpose};
use crate::error::Outcome;
use crate::memory::{Access, Extents, Shape};
use crate::value::{Value, lanes};

/// For each lane, the position of its element in a tensor or memref, unless it touches none.
pub(super) type Positions = Vec<Option<i64>>;

impl Machine<'_> {
    pub(super) fn transfer_read(&self, read: TransferRead) -> Outcome<Value> {
        let (module, op, padding) = (self.module, read.op(), read.padding(self.module));
        let width = lanes(module.ty(padding)).unwrap_or(1);
        let elements = self.transferred(op)?.into_iter().map(|position| match position {
            Some(position) => self.element_at(read.base(module), position, op),
            None => Ok(self.get(padding).clone()),
        });
        let elements = elements.collect::<Outcome<Vec<Value>>>()?;
        Ok(Value::Lanes(
            elements.iter().flat_map(|element| (0..width).map(|lane| element.lane(lane).clone())).collect(),
        ))
    }

    pub(super) fn transfer_write(&mut self, write: TransferWrite) -> Outcome {
        let (module, op, base) = (self.module, write.op(), write.base(self.module));
        let (positions, value) = (self.transferred(op)?, self.get(write.value(module)).clone());
        let Some(width) = lanes(module.ty(base).element_or_self()) else {
            return self.write_elements(base, &positions, &value, op);
        };
        let element = |at: usize| Value::Lanes((0..width).map(|lane| value.lane(at * width + lane).clone()).collect());
        self.write_elements(base, &positions, &Value::Lanes((0..positions.len()).map(element).collect()), op)
    }

    fn transferred(&self, op: Op) -> Outcome<Positions> {
        let transfer = Transfer::of(self.module, op).expect("it is one");
        let (start, sizes) =
            (self.integers(&transfer.indices, Purpose::Index, op)?, self.sizes_of(self.get(transfer.base), op)?);
        let (order, mask_shape) = (transfer.memory_order(), transfer.mask_shape());
        let position = |lane: Vec<i64>| {
            let mut indices = start.clone();
            let mut is_wanted =
                self.is_enabled(transfer.mask, lane_at(&mask_shape, order.iter().map(|&at| lane[at])), op)?;
            for ((dimension, step), &is_promised) in transfer.dimensions.iter().zip(lane).zip(&transfer.in_bounds) {
                let Some(dimension) = *dimension else { continue };
                indices[dimension] = indices[dimension].saturating_add(step);
                is_wanted &= is_promised || indices[dimension] < sizes[dimension];
            }
            is_wanted.then(|| self.position_in(transfer.base, &indices, op)).transpose()
        };
        lane_indices(&transfer.vector.shape[..transfer.dimensions.len()]).map(position).collect()
    }

    pub(super) fn gather(&self, gather: Gather) -> Outcome<Value> {
        let (module, op, base) = (self.module, gather.op(), gather.base(self.module));
        let positions =
            self.scattered(base, gather.offsets(module), gather.indices(module), gather.mask(module), op)?;
        self.read_elements(base, &positions, Some(gather.pass_thru(module)), op)
    }

    pub(super) fn scatter(&mut self, scatter: Scatter) -> Outcome {
        let (module, op, base) = (self.module, scatter.op(), scatter.base(self.module));
        let positions =
            self.scattered(base, scatter.offsets(module), scatter.indices(module), scatter.mask(module), op)?;
        self.write_elements(base, &positions, &self.get(scatter.value(module)).clone(), op)
    }

    /// The lanes count elements of the buffer from one element on, so only the buffer bounds them.
    fn scattered(
        &self,
        base: ir::Value,
        start: &[ir::Value],
        steps: ir::Value,
        mask: ir::Value,
        op: Op,
    ) -> Outcome<Positions> {
        let (start, outer_mask) = (self.integers(start, Purpose::Index, op)?, Mask::around(self.module, op));
        let first = match self.get(base) {
            Value::MemRef(view) => view.shape.position(&start),
            tensor => Shape::dense(self.sizes_of(tensor, op)?.clone()).position(&start),
        };
        let position = |lane| {
            let is_enabled = self.is_enabled(outer_mask, lane, op)? && self.is_enabled(Some(mask), lane, op)?;
            let step = is_enabled.then(|| self.number(self.get(steps).lane(lane), Purpose::Index, op)).transpose()?;
            Ok(step.map(|step| first.wrapping_add(step.signed() as i64)))
        };
        (0..lanes(self.module.ty(steps)).unwrap_or(1)).map(position).collect()
    }

    /// The enabled lanes follow each other along the last dimension from `start` on.
    pub(super) fn compressed(
        &self,
        base: ir::Value,
        start: &[ir::Value],
        mask: ir::Value,
        op: Op,
    ) -> Outcome<Positions> {
        let mut indices: Extents = self.integers(start, Purpose::Index, op)?;
        let position = |lane| {
            let position =
                self.is_enabled(Some(mask), lane, op)?.then(|| self.position_in(base, &indices, op)).transpose()?;
            indices.last_mut().into_iter().for_each(|last| *last += i64::from(position.is_some()));
            Ok(position)
        };
        (0..lanes(self.module.ty(mask)).unwrap_or(1)).map(position).collect()
    }

    fn position_in(&self, array: ir::Value, indices: &[i64], op: Op) -> Outcome<i64> {
        match self.get(array) {
            Value::MemRef(view) => self.memory.locate(view, indices, op),
            _ => Ok(self.locate(self.tensor(array, op)?, indices, op)? as i64),
        }
    }

    fn element_at(&self, array: ir::Value, position: i64, op: Op) -> Outcome<Value> {
        if let Value::MemRef(view) = self.get(array) {
            return self.memory.load(view, position, Access::Read, op);
        }
        let tensor = self.tensor(array, op)?;
        let flat = tensor.reshaped([tensor.len() as i64].into_iter().collect());
        Ok(flat.get(self.locate(&flat, &[position], op)?).clone())
    }

    /// A lane without a position is that of `others`.
    pub(super) fn read_elements(
        &self,
        array: ir::Value,
        positions: &Positions,
        others: Option<ir::Value>,
        op: Op,
    ) -> Outcome<Value> {
        let read = |(lane, position): (usize, &Option<i64>)| match *position {
            Some(position) => self.element_at(array, position, op),
            None => Ok(others.map_or(Value::Poison(op), |others| self.get(others).lane(lane).clone())),
        };
        Ok(Value::Lanes(positions.iter().enumerate().map(read).collect::<Outcome<_>>()?))
    }

    /// For a tensor, this gives the result of `op`.
    pub(super) fn write_elements(&mut self, array: ir::Value, positions: &Positions, value: &Value, op: Op) -> Outcome {
        let mut enabled =
            positions.iter().enumerate().filter_map(|(lane, position)| Some((value.lane(lane), (*position)?)));
        if let Value::MemRef(view) = self.get(array) {
            return enabled
                .try_for_each(|(element, position)| self.memory.store(view, position, element, Access::Write, op));
        }
        let tensor = self.tensor(array, op)?;
        let mut flat = tensor.reshaped([tensor.len() as i64].into_iter().collect());
        for (element, position) in enabled {
            flat.set(self.locate(&flat, &[position], op)?, element.clone());
        }
        let changed = flat.reshaped(tensor.sizes.clone());
        self.give_tensor(op, changed)
    }
}
