//! DMA, which here is over as soon as it starts.

use loopwright_dialects::{affine, memref};
use loopwright_ir::{self as ir, Attribute, Op, OpView};

use super::{Machine, Purpose};
use crate::error::{Outcome, unsupported};
use crate::memory::Extents;

/// The source, the target and the tag.
type Places = [(ir::Value, Extents); 3];

impl Machine<'_> {
    pub(super) fn memref_dma(&self, start: memref::DmaStart) -> Outcome {
        let (transfer, op) = (start.transfer(self.module), start.op());
        let place =
            |place: memref::DmaPlace| self.integers(place.indices, Purpose::Index, op).map(|at| (place.memref, at));
        self.transfer(
            [place(transfer.source)?, place(transfer.target)?, place(transfer.tag)?],
            transfer.count,
            transfer.stride,
            op,
        )
    }

    pub(super) fn affine_dma(&self, start: affine::DmaStart) -> Outcome {
        let (module, op) = (self.module, start.op());
        let place = |access: affine::Access| self.subscripts(&access.subscripts, op).map(|at| (access.memref, at));
        let [source, target, tag] = start.accesses(module).map(place);
        let stride = start.stride(module).map(|stride| (stride.stride, stride.elements_per_stride));
        self.transfer([source?, target?, tag?], start.element_count(module), stride, op)
    }

    pub(super) fn check_tag(&self, tag: ir::Value, indices: &[i64], op: Op) -> Outcome {
        let view = self.memref(tag, op)?;
        self.memory.locate(view, indices, op)?;
        self.memory.check_alive(view, op)
    }

    /// The stride applies to the slower memory, which has the lower memory space, or else to the source.
    fn transfer(
        &self,
        [source, target, tag]: Places,
        count: ir::Value,
        stride: Option<(ir::Value, ir::Value)>,
        op: Op,
    ) -> Outcome {
        self.check_tag(tag.0, &tag.1, op)?;
        let (from, to) = (self.memref(source.0, op)?, self.memref(target.0, op)?);
        if from.element.ty != to.element.ty {
            return Err(unsupported(self.module.error(op, "cannot run a transfer between different element types")));
        }
        let count = self.integer(count, Purpose::Size, op)?;
        let (stride, run) = match stride {
            Some((stride, run)) => (self.integer(stride, Purpose::Size, op)?, self.integer(run, Purpose::Size, op)?),
            None => (0, count),
        };
        if count == 0 {
            return Ok(());
        }
        if count < 0 || run <= 0 {
            return Err(self.undefined(op, "transfer of a number of elements that is not positive"));
        }
        let space = |memref| self.module.ty(memref).as_memref()?.memory_space.as_ref().and_then(Attribute::as_integer);
        let steps =
            if space(target.0).unwrap_or(0) < space(source.0).unwrap_or(0) { (run, stride) } else { (stride, run) };
        let (mut read, mut written) =
            (self.memory.locate(from, &source.1, op)?, self.memory.locate(to, &target.1, op)?);
        for done in (0..count).step_by(run as usize) {
            self.memory.copy_run((from, read), (to, written), run.min(count - done), op)?;
            (read, written) = (read.wrapping_add(steps.0), written.wrapping_add(steps.1));
        }
        Ok(())
    }
}
