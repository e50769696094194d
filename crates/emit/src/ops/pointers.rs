//! The `llvm` dialect's pointers, which are `void *`.

use loopwright_dialects::llvm::{DataLayout, GepIndex, GepStep, LlvmOp};
use loopwright_dialects::lw::AsMemRef;
use loopwright_ir::{Op, Value};

use crate::NOT_ALLOCATED;
use crate::printer::{Printer, Result, index};
use crate::scalar::Scalar;

impl Printer<'_> {
    pub(super) fn llvm(&mut self, op: Op, known: LlvmOp) -> Result {
        let module = self.module;
        if !matches!(known, LlvmOp::Undefined(_)) {
            crate::refusals::check_pointer_op(module, op)?;
        }
        match known {
            LlvmOp::Undefined(undefined) => self.undefined(undefined.result(module)),
            LlvmOp::GetElementPtr(gep) => {
                // Integers wrap, where C would not let a pointer leave its object.
                let mut address = format!("(uintptr_t){}", self.get(gep.base(module)));
                for step in gep.steps(module).ok_or_else(|| self.unsupported(op))? {
                    address += &match step {
                        GepStep::Field(offset) => format!(" + {offset}u"),
                        GepStep::Element(GepIndex::Constant(count), bytes) => {
                            format!(" + (uint64_t){}", index(bytes.wrapping_mul(count.into())))
                        }
                        GepStep::Element(GepIndex::Value(count), bytes) => {
                            format!(" + (uint64_t){} * {bytes}u", self.signed_integer(count))
                        }
                    };
                }
                self.define(gep.result(module), format!("(void *)({address})"));
            }
            LlvmOp::Load(load) => {
                let pointee = self.pointee(load.address(module), load.result(module));
                self.define(load.result(module), pointee);
            }
            LlvmOp::Store(store) => {
                let pointee = self.pointee(store.address(module), store.value(module));
                emit!(self, "{pointee} = {};", self.get(store.value(module)));
            }
            LlvmOp::Alloca(alloca) => {
                let layout = DataLayout::of(alloca.element_type(module)).ok_or_else(|| self.unsupported(op))?;
                let bytes =
                    format!("lw_size_product({}, {})", index(layout.bytes), self.signed_integer(alloca.count(module)));
                let memory =
                    self.scoped_memory(op, &bytes, &index(alloca.alignment(module).unwrap_or(1).max(layout.alignment)));
                self.define(alloca.result(module), memory);
            }
            LlvmOp::PtrToInt(cast) if module.ty(cast.result(module)).width() == Some(64) => {
                self.define(cast.result(module), format!("(int64_t)(uintptr_t){}", self.get(cast.pointer(module))));
            }
            LlvmOp::PtrToInt(_) | LlvmOp::Constant(_) => return Err(self.unsupported(op)),
        }
        Ok(())
    }

    pub(super) fn as_memref(&mut self, view: AsMemRef) {
        let (result, pointer) = (view.memref(self.module), self.get(view.pointer(self.module)));
        self.bind(result, &[format!("(void *){NOT_ALLOCATED:#x}"), pointer, index(0)]);
    }

    /// The memory at `address`, as an lvalue of the type of `value`.
    fn pointee(&mut self, address: Value, value: Value) -> String {
        format!("*({} *){}", self.declarations.stored(self.module.ty(value)), self.get(address))
    }

    fn signed_integer(&self, value: Value) -> String {
        let Some(Scalar::Integer(integer)) = Scalar::of(self.module.ty(value)) else { unreachable!("it was verified") };
        integer.signed(&self.get(value))
    }
}
