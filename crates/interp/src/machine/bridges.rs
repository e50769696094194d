//! The `bufferization` dialect, and the passage of elements between tensors and memrefs.

use std::rc::Rc;

use loopwright_dialects::bufferization::BufferizationOp;
use loopwright_dialects::memref::Mixed;
use loopwright_dialects::shaped::shape;
use loopwright_ir::{self as ir, Layout, MemRefType, Op, Type};

use super::Machine;
use crate::error::Outcome;
use crate::memory::{Access, Request, Storage, View, for_each_index};
use crate::tensor::Tensor;
use crate::value::Value;

impl Machine<'_> {
    pub(super) fn bridge_operation(&mut self, known: BufferizationOp, op: Op) -> Outcome {
        let module = self.module;
        let result = match known {
            BufferizationOp::Clone(clone) => return self.clone_buffer(clone),
            BufferizationOp::Dealloc(dealloc) => return self.free_unless_retained(dealloc),
            BufferizationOp::DeallocTensor(_) => return Ok(()),
            BufferizationOp::AllocTensor(alloc) => match alloc.copy(module) {
                Some(copy) => self.tensor(copy, op)?.clone(),
                None => {
                    let sizes = Mixed::sizes(&shape(module, alloc.result(module)), alloc.dynamic_sizes(module));
                    self.filled(self.sizes(&sizes, op)?, Value::Poison(op), op)?
                }
            },
            BufferizationOp::ToTensor(to) => self.elements_of(to.buffer(module), op)?,
            BufferizationOp::ToBuffer(to) => {
                let tensor = self.tensor(to.tensor(module), op)?.clone();
                let view = self.buffer_with(&tensor, module.ty(to.buffer(module)).element_or_self(), op)?;
                return self.give(op, Value::MemRef(Rc::new(view)));
            }
            BufferizationOp::MaterializeInDestination(into) => {
                let source = self.tensor(into.source(module), op)?.clone();
                return self.replace_all(into.dest(module), source, op);
            }
        };
        self.give_tensor(op, result)
    }

    /// What a tensor or memref holds now. An element that is unset is poison.
    pub(super) fn elements_of(&self, array: ir::Value, op: Op) -> Outcome<Tensor> {
        let Value::MemRef(view) = self.get(array) else { return self.tensor(array, op).cloned() };
        let mut tensor = self.filled(view.shape.sizes.clone(), Value::Poison(op), op)?;
        let mut next = 0..;
        for_each_index(&view.shape.sizes, |indices| {
            let (position, element) =
                (next.next().unwrap_or(0), self.memory.load_if_set(view, view.shape.position(indices), op)?);
            element.into_iter().for_each(|element| tensor.set(position, element));
            Ok(())
        })?;
        Ok(tensor)
    }

    /// Stores `tensor` in `dest` if that is a memref, and else gives it as the result of `op`.
    pub(super) fn replace_all(&mut self, dest: ir::Value, tensor: Tensor, op: Op) -> Outcome {
        self.check_same_sizes(&tensor.sizes, self.sizes_of(self.get(dest), op)?, op)?;
        match self.get(dest) {
            Value::MemRef(view) => self.store_all(&tensor, view, op),
            _ => self.give_tensor(op, tensor),
        }
    }

    fn store_all(&self, tensor: &Tensor, view: &View, op: Op) -> Outcome {
        for_each_index(&tensor.sizes, |indices| {
            self.memory.store(
                view,
                view.shape.position(indices),
                tensor.get(self.locate(tensor, indices, op)?),
                Access::Write,
                op,
            )
        })
    }

    /// A dense memref with the elements of `tensor`, which the program need not free and may not.
    pub(super) fn buffer_with(&mut self, tensor: &Tensor, element: Type, op: Op) -> Outcome<View> {
        let ty =
            MemRefType { shape: vec![None; tensor.sizes.len()], element, layout: Layout::Identity, memory_space: None };
        let view = self.memory.allocate(Request::new(Storage::Borrowed, &ty, tensor.sizes.clone(), op))?;
        self.store_all(tensor, &view, op).map(|()| view)
    }
}
