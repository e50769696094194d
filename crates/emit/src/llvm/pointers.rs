//! The `llvm` dialect's pointers.

use loopwright_dialects::llvm::{DataLayout, GepIndex, GepStep, LlvmOp};
use loopwright_ir::Op;

use super::code::{BYTE, index};
use super::types::Parts;
use super::writer::Writer;
use crate::printer::Result;
use crate::refusals::check_pointer_op;

impl Writer<'_> {
    pub fn llvm(&mut self, op: Op, known: LlvmOp) -> Result<Parts> {
        let module = self.module;
        if let LlvmOp::Undefined(undefined) = known {
            return Ok(self.zeros(module.ty(undefined.result(module))));
        }
        check_pointer_op(module, op)?;
        let signed = |value| self.resize(&self.get(value), 64, true);
        Ok(match known {
            LlvmOp::GetElementPtr(gep) => {
                let bytes = |step| match step {
                    GepStep::Field(offset) => index(offset),
                    GepStep::Element(GepIndex::Constant(count), bytes) => index(bytes.wrapping_mul(count.into())),
                    GepStep::Element(GepIndex::Value(count), bytes) => self.product(&signed(count), &index(bytes)),
                };
                let steps = gep.steps(module).ok_or_else(|| self.unsupported(op))?;
                let offset = steps.into_iter().fold(index(0), |sum, step| self.sum(&sum, &bytes(step)));
                vec![self.offset(&self.get(gep.base(module)), &BYTE, &offset)]
            }
            LlvmOp::Load(load) => self.read(&self.get(load.address(module)), module.ty(load.result(module))),
            LlvmOp::Store(store) => {
                self.write(store.value(module), &self.get(store.address(module)));
                Vec::new()
            }
            LlvmOp::Alloca(alloca) => {
                let layout = DataLayout::of(alloca.element_type(module)).ok_or_else(|| self.unsupported(op))?;
                let bytes = self.size_product(&index(layout.bytes), &signed(alloca.count(module)));
                vec![self.scoped_memory(op, bytes, index(alloca.alignment(module).unwrap_or(1).max(layout.alignment)))]
            }
            LlvmOp::PtrToInt(cast) => {
                vec![self.cast("ptrtoint", &self.get(cast.pointer(module)), &self.held(module.ty(cast.result(module))))]
            }
            _ => return Err(self.unsupported(op)),
        })
    }
}
