//! Sends each operation that is run through its view to its meaning.

use loopwright_dialects::KnownOp;
use loopwright_dialects::affine::AffineOp;
use loopwright_dialects::cf::CfOp;
use loopwright_dialects::lw::LwOp;
use loopwright_dialects::memref::{MemRefOp, Mixed};
use loopwright_dialects::scalar::Scalar;
use loopwright_dialects::ub::UbOp;
use loopwright_ir::Op;

use super::{Machine, Purpose};
use crate::error::{Error, FaultKind, Outcome, unsupported};
use crate::memory::Storage;
use crate::value::Value;

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn direct(&mut self, known: KnownOp, op: Op) -> Outcome {
        let module = self.module;
        match known {
            KnownOp::MemRef(memref) => self.memref_operation(memref, op),
            KnownOp::Vector(vector) => self.vector_operation(vector, op),
            KnownOp::Affine(AffineOp::DelinearizeIndex(split)) => self.delinearize(split),
            KnownOp::Affine(AffineOp::LinearizeIndex(join)) => self.linearize(join),
            KnownOp::Affine(AffineOp::VectorLoad(load)) => {
                let (indices, result) = (self.subscripts(&load.subscripts(module), op)?, load.result(module));
                let value = self.load_vector(load.memref(module), &indices, module.ty(result), None, op)?;
                self.give(op, value)
            }
            KnownOp::Affine(AffineOp::VectorStore(store)) => {
                let indices = self.subscripts(&store.subscripts(module), op)?;
                self.store_vector(store.memref(module), &indices, store.value(module), None, op)
            }
            KnownOp::Affine(AffineOp::DmaStart(start)) => self.affine_dma(start),
            KnownOp::Affine(AffineOp::DmaWait(wait)) => {
                let tag = wait.tag(module);
                self.check_tag(tag.memref, &self.subscripts(&tag.subscripts, op)?, op)
            }
            KnownOp::Bufferization(bridge) => self.bridge_operation(bridge, op),
            KnownOp::Tensor(tensor) => self.tensor_operation(tensor, op),
            KnownOp::Linalg(linalg) => self.linalg_operation(linalg, op),
            KnownOp::MlProgram(_) => self.tensor_global(op),
            KnownOp::Complex(complex) => self.complex_operation(complex, op),
            KnownOp::Cf(CfOp::Assert(assert)) => {
                if self.number(self.get(assert.condition(module)), Purpose::Branch, op)?.bits() != 0 {
                    return Ok(());
                }
                let message = format!("assertion failed: {}", String::from_utf8_lossy(assert.message(module)));
                Err(FaultKind::Assertion.with(module.error(op, message)))
            }
            KnownOp::Ub(UbOp::Unreachable(_)) => Err(self.undefined(op, "control reached `ub.unreachable`")),
            KnownOp::Lw(LwOp::Enabled(_)) => self.give(op, Value::Number(Scalar::bool(self.options.guards_enabled))),
            KnownOp::Lw(LwOp::Threads(_)) => self.give(op, Value::index(loopwright_dialects::lw::Threads::ASSUMED)),
            KnownOp::Llvm(llvm) => self.pointer_operation(llvm, op),
            KnownOp::Lw(LwOp::AsMemRef(view)) => self.as_memref(view),
            KnownOp::Lw(LwOp::Assume(assume)) => {
                match self.number(self.get(assume.condition(module)), Purpose::Branch, op)?.bits() {
                    0 => Err(self.undefined(op, "the condition of `lw.assume` is false")),
                    _ => Ok(()),
                }
            }
            KnownOp::Lw(LwOp::TryAlloc(alloc)) => {
                let sizes = Mixed::sizes(&self.result_memref(op).shape, alloc.dynamic_sizes(module));
                self.try_alloc(Storage::Heap, &sizes, alloc.succeeded(module), op)
            }
            KnownOp::Gpu(gpu) => self.gpu_operation(gpu, op),
            KnownOp::Device(device) => self.device_operation(device, op),
            _ => Err(self.meaningless(op)),
        }
    }

    fn memref_operation(&mut self, known: MemRefOp, op: Op) -> Outcome {
        let module = self.module;
        let result = match known {
            MemRefOp::Alloc(alloc) => self.allocate(
                Storage::Heap,
                &alloc.sizes(module),
                alloc.symbol_operands(module),
                alloc.alignment(module),
                op,
            )?,
            MemRefOp::Alloca(alloca) => self.allocate(
                Storage::Stack,
                &alloca.sizes(module),
                alloca.symbol_operands(module),
                alloca.alignment(module),
                op,
            )?,
            MemRefOp::Realloc(realloc) => self.reallocate(realloc)?,
            MemRefOp::Dealloc(dealloc) => {
                let view = self.memref(dealloc.memref(module), op)?.clone();
                return self.memory.free(&view, op);
            }
            MemRefOp::GetGlobal(get) => {
                return self.global(get.name(module), op).and_then(|view| self.give(op, Value::MemRef(view)));
            }
            MemRefOp::Copy(copy) => return self.copy(copy.source(module), copy.target(module), op),
            MemRefOp::AtomicRmw(update) => return self.atomic_update(update),
            MemRefOp::DmaStart(start) => return self.memref_dma(start),
            MemRefOp::DmaWait(wait) => {
                return self.check_tag(
                    wait.tag(module),
                    &self.integers(wait.tag_indices(module), Purpose::Index, op)?,
                    op,
                );
            }
            _ => return self.view_operation(known, op),
        };
        self.give(op, Value::MemRef(result.into()))
    }

    /// Sets the first result of `op`.
    pub(super) fn give(&mut self, op: Op, value: Value) -> Outcome {
        self.set(self.module.results(op)[0], value);
        Ok(())
    }

    pub(super) fn meaningless(&self, op: Op) -> Box<Error> {
        unsupported(loopwright_dialects::advice::cannot("run", self.module, op))
    }
}
