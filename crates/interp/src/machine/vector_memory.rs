//! Vector loads and stores, which are checked lane by lane.

use loopwright_dialects::vector::{Gather, Scatter};
use loopwright_ir::{self as ir, Op, OpView, Type};

use super::{Machine, Purpose};
use crate::error::{Outcome, unsupported};
use crate::memory::{Access, Extents, View, for_each_index};
use crate::value::{Value, lanes};

impl Machine<'_> {
    /// `masked` is the mask and the vector that gives the lanes where it is false.
    pub(super) fn load_vector(
        &self,
        base: ir::Value,
        indices: &[i64],
        ty: Type,
        masked: Option<(ir::Value, ir::Value)>,
        op: Op,
    ) -> Outcome<Value> {
        let view = self.memref(base, op)?;
        if view.element.ty == ty {
            return self.memory.load(view, self.memory.locate(view, indices, op)?, Access::Read, op);
        }
        let positions = self.block(view, indices, ty, masked.map(|(mask, _)| mask), op)?;
        self.read_lanes(view, &positions, masked.map(|(_, others)| others), op)
    }

    pub(super) fn store_vector(
        &self,
        base: ir::Value,
        indices: &[i64],
        value: ir::Value,
        mask: Option<ir::Value>,
        op: Op,
    ) -> Outcome {
        let (view, ty) = (self.memref(base, op)?, self.module.ty(value));
        if view.element.ty == ty {
            return self.memory.store(view, self.memory.locate(view, indices, op)?, self.get(value), Access::Write, op);
        }
        self.write_lanes(view, &self.block(view, indices, ty, mask, op)?, value, op)
    }

    pub(super) fn gather(&self, gather: Gather) -> Outcome<Value> {
        let (module, op) = (self.module, gather.op());
        let (view, positions) = self.scattered(
            gather.base(module),
            gather.offsets(module),
            gather.indices(module),
            gather.mask(module),
            op,
        )?;
        self.read_lanes(view, &positions, Some(gather.pass_thru(module)), op)
    }

    pub(super) fn scatter(&self, scatter: Scatter) -> Outcome {
        let (module, op) = (self.module, scatter.op());
        let (view, positions) = self.scattered(
            scatter.base(module),
            scatter.offsets(module),
            scatter.indices(module),
            scatter.mask(module),
            op,
        )?;
        self.write_lanes(view, &positions, scatter.value(module), op)
    }

    fn is_enabled(&self, mask: Option<ir::Value>, lane: usize, op: Op) -> Outcome<bool> {
        mask.map_or(Ok(true), |mask| Ok(self.number(self.get(mask).lane(lane), Purpose::Mask, op)?.bits() != 0))
    }

    /// The position of each enabled lane of a vector that lies along the last dimensions from `start` on.
    fn block(
        &self,
        view: &View,
        start: &[i64],
        ty: Type,
        mask: Option<ir::Value>,
        op: Op,
    ) -> Outcome<Vec<Option<i64>>> {
        let shape = ty.as_vector().map_or(&[][..], |vector| &vector.shape);
        let excess = &shape[..shape.len().saturating_sub(start.len())];
        if Some(view.element.ty) != ty.element() || excess.iter().any(|&size| size != 1) {
            return Err(unsupported(self.module.error(op, format!("cannot access a `{ty}` in a memref of this type"))));
        }
        let (mut positions, mut indices) = (Vec::new(), Extents::from_slice(start));
        for_each_index(shape, |lane| {
            for ((index, &first), &step) in indices.iter_mut().zip(start).rev().zip(lane.iter().rev()) {
                *index = first.wrapping_add(step);
            }
            let is_enabled = self.is_enabled(mask, positions.len(), op)?;
            positions.push(is_enabled.then(|| self.memory.locate(view, &indices, op)).transpose()?);
            Ok(())
        })?;
        Ok(positions)
    }

    /// The lanes count elements of the buffer from one element on, so only the buffer bounds them.
    fn scattered(
        &self,
        base: ir::Value,
        start: &[ir::Value],
        steps: ir::Value,
        mask: ir::Value,
        op: Op,
    ) -> Outcome<(&View, Vec<Option<i64>>)> {
        if !self.module.ty(base).is_memref() {
            return Err(unsupported(self.module.error(op, "cannot index a tensor; bufferise the program first")));
        }
        let view = self.memref(base, op)?;
        let first = view.shape.position(&self.integers(start, Purpose::Index, op)?);
        let position = |lane| {
            let step = || self.number(self.get(steps).lane(lane), Purpose::Index, op);
            Ok(self
                .is_enabled(Some(mask), lane, op)?
                .then(step)
                .transpose()?
                .map(|step| first.wrapping_add(step.signed() as i64)))
        };
        Ok((view, (0..lanes(self.module.ty(steps)).unwrap_or(1)).map(position).collect::<Outcome<_>>()?))
    }

    fn read_lanes(&self, view: &View, positions: &[Option<i64>], others: Option<ir::Value>, op: Op) -> Outcome<Value> {
        let read = |(lane, position): (usize, &Option<i64>)| match *position {
            Some(position) => self.memory.load(view, position, Access::Read, op),
            None => Ok(others.map_or(Value::Poison(op), |others| self.get(others).lane(lane).clone())),
        };
        Ok(Value::Lanes(positions.iter().enumerate().map(read).collect::<Outcome<_>>()?))
    }

    fn write_lanes(&self, view: &View, positions: &[Option<i64>], value: ir::Value, op: Op) -> Outcome {
        let value = self.get(value);
        let mut enabled = positions.iter().enumerate().filter_map(|(lane, position)| Some((lane, (*position)?)));
        enabled.try_for_each(|(lane, position)| self.memory.store(view, position, value.lane(lane), Access::Write, op))
    }
}
