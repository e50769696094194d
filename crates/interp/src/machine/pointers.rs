//! The `llvm` dialect's pointers. Each is a view of rank zero, so it keeps to the buffer that it came from.

use loopwright_dialects::llvm::{self, DataLayout, GepIndex, GepStep, LlvmOp};
use loopwright_dialects::lw::AsMemRef;
use loopwright_dialects::scalar::{Scalar, ScalarType};
use loopwright_ir::{self as ir, Layout, MemRefType, Op, OpView, Type};

use super::{Machine, Purpose};
use crate::error::Outcome;
use crate::memory::{Access, Element, Extents, Request, Shape, Storage, View};
use crate::value::Value;

impl Machine<'_> {
    pub(super) fn pointer_operation(&mut self, known: LlvmOp, op: Op) -> Outcome {
        let module = self.module;
        let mut types = module.operands(op).iter().chain(module.results(op)).map(|&value| module.ty(value));
        if !types.all(|ty| llvm::is_pointer(ty) || ScalarType::of(ty).is_some()) || !llvm::is_plain(module, op) {
            return Err(self.meaningless(op));
        }
        let result = match known {
            LlvmOp::GetElementPtr(gep) => self.element_address(gep)?,
            LlvmOp::Load(load) => {
                let view = self.pointee(load.address(module), module.ty(load.result(module)), op)?;
                self.memory.load(&view, 0, Access::Read, op)?
            }
            LlvmOp::Store(store) => {
                let view = self.pointee(store.address(module), module.ty(store.value(module)), op)?;
                return self.memory.store(&view, 0, self.get(store.value(module)), Access::Write, op);
            }
            LlvmOp::Alloca(alloca) => {
                let layout = DataLayout::of(alloca.element_type(module)).ok_or_else(|| self.meaningless(op))?;
                let sizes = [self.integer(alloca.count(module), Purpose::Size, op)?, layout.bytes];
                let ty = MemRefType {
                    shape: vec![None; 2],
                    element: Type::i8(),
                    layout: Layout::Identity,
                    memory_space: None,
                };
                let request = Request::new(Storage::Stack, &ty, sizes.into_iter().collect(), op);
                Value::MemRef(self.memory.allocate(Request { alignment: alloca.alignment(module), ..request })?.into())
            }
            LlvmOp::PtrToInt(cast) => {
                match (self.get(cast.pointer(module)), ScalarType::of(module.ty(cast.result(module)))) {
                    (Value::MemRef(view), Some(ty)) => {
                        Value::Number(Scalar::from_bits((view.address() as u64).into(), ty))
                    }
                    (poison, _) => poison.clone(),
                }
            }
            LlvmOp::Constant(_) | LlvmOp::Undefined(_) => return Err(self.meaningless(op)),
        };
        self.give(op, result)
    }

    pub(super) fn as_memref(&mut self, view: AsMemRef) -> Outcome {
        let (module, op) = (self.module, view.op());
        let view = self.pointee(view.pointer(module), self.result_memref(op).element, op)?;
        self.give(op, Value::MemRef(view.into()))
    }

    fn element_address(&self, gep: llvm::GetElementPtr) -> Outcome<Value> {
        let (module, op) = (self.module, gep.op());
        if let Some(poison) =
            module.operands(op).iter().map(|&each| self.get(each)).find(|each| matches!(each, Value::Poison(_)))
        {
            return Ok(poison.clone());
        }
        let mut view = self.pointee(gep.base(module), Type::i8(), op)?;
        for step in gep.steps(module).ok_or_else(|| self.meaningless(op))? {
            view.base = view.base.wrapping_add(match step {
                GepStep::Field(offset) => offset,
                GepStep::Element(GepIndex::Constant(count), bytes) => bytes.wrapping_mul(count.into()),
                GepStep::Element(GepIndex::Value(count), bytes) => {
                    bytes.wrapping_mul(self.integer(count, Purpose::Index, op)?)
                }
            });
        }
        Ok(Value::MemRef(view.into()))
    }

    fn pointee(&self, pointer: ir::Value, ty: Type, op: Op) -> Outcome<View> {
        Ok(View { element: Element::of(ty), ..self.memref(pointer, op)?.reshaped(Shape::dense(Extents::new()), op) })
    }
}
