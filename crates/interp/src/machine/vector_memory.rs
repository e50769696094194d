//! Vector loads and stores, which are checked lane by lane.

use loopwright_ir::{self as ir, Op, Type};

use super::{Machine, Purpose};
use crate::error::{Outcome, unsupported};
use crate::memory::{Access, Extents, View, for_each_index};
use crate::value::Value;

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
        self.read_elements(base, &positions, masked.map(|(_, others)| others), op)
    }

    pub(super) fn store_vector(
        &mut self,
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
        let positions = self.block(view, indices, ty, mask, op)?;
        self.write_elements(base, &positions, &self.get(value).clone(), op)
    }

    pub(super) fn is_enabled(&self, mask: Option<ir::Value>, lane: usize, op: Op) -> Outcome<bool> {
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
}
