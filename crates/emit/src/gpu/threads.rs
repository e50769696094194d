//! The operations by which a thread of a kernel deals with the others, on a device or on the host.

use loopwright_dialects::gpu::{Api, Coordinate, CoordinateKind, Printf, Space};
use loopwright_ir::{Op, Value};

use super::{check_device_atomic, format_of};
use crate::names;
use crate::ops::{Place, read, written};
use crate::printer::{Printer, Result};
use crate::scalar::Scalar;

impl Printer<'_> {
    pub(super) fn coordinate(&mut self, coordinate: Coordinate) {
        use CoordinateKind::{BlockDim, BlockId, GlobalId, ThreadId};
        let (module, axis) = (self.module, coordinate.dimension(self.module) as usize);
        let of = |kind: CoordinateKind| match self.device() {
            Some(Api::OpenCl) => {
                format!("(int64_t)get_{}({axis})", ["group_id", "local_id", "num_groups", "local_size"][kind as usize])
            }
            Some(Api::Cuda) => {
                let variable = ["blockIdx", "threadIdx", "gridDim", "blockDim"][kind as usize];
                format!("(int64_t){variable}.{}", ["x", "y", "z"][axis])
            }
            None => format!("lw_coordinate({})", 3 * kind as usize + axis),
        };
        let value = match coordinate.kind(module) {
            GlobalId => format!("{} * {} + {}", of(BlockId), of(BlockDim), of(ThreadId)),
            kind => of(kind),
        };
        self.define(coordinate.result(module), value);
    }

    pub(super) fn barrier(&mut self) {
        self.line(match self.device() {
            Some(Api::OpenCl) => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
            Some(Api::Cuda) => "__syncthreads();",
            None => "lw_barrier();",
        });
    }

    pub(super) fn printf(&mut self, print: Printf) -> Result {
        let (format, values) = format_of(self.module, print)?;
        let argument = |(value, is_signed): (Value, bool)| match Scalar::of(self.module.ty(value)) {
            Some(Scalar::Integer(ty)) => format!(", (int64_t){}", ty.extended(&self.get(value), is_signed)),
            Some(Scalar::Float(ty)) => format!(", {}", ty.widen(&self.get(value))),
            None => unreachable!("a conversion is of a number"),
        };
        let arguments: String = values.into_iter().map(argument).collect();
        // No word of the text must look like a name that `library` replaces.
        let format = names::string(&format).replace('_', "\\137");
        emit!(self, "{}({format}{arguments});", if self.device().is_some() { "printf" } else { "lw_printf" });
        Ok(())
    }

    /// Replaces an element by what `update` computes from `old`, again until no other thread has come between.
    pub fn atomically_on_device(
        &mut self,
        op: Op,
        place: &Place,
        old: Value,
        update: impl FnOnce(&mut Self) -> Result<String>,
    ) -> Result {
        let ty = self.module.ty(old);
        let scalar = check_device_atomic(self.module, op, ty)?;
        let space = if self.frame.shared.contains(&place.memref.aligned) {
            Space::Workgroup
        } else {
            Space::of(place.memref.ty)
        };
        let (space, width, element) = (self.declarations.qualifier(space), scalar.width(), place.element());
        // A plain first read would race with the other threads.
        let first = format!("lw_exchange{width}({space}, &{element}, 0, 0)");
        let (seen, expected) = (self.variable(&format!("uint{width}_t"), &first), self.fresh('v'));
        self.declare(&[old]);
        self.line("for (;;) {");
        emit!(self, "uint{width}_t {expected} = {seen};");
        emit!(self, "{} = {};", self.get(old), read(ty, &scalar.with_bits(&seen)));
        let new = update(self)?;
        let new = scalar.bits(&self.variable(scalar.c_type(), &written(ty, &new)));
        emit!(self, "{seen} = lw_exchange{width}({space}, &{element}, {expected}, {new});");
        emit!(self, "if ({seen} == {expected}) break;");
        self.line("}");
        Ok(())
    }
}
