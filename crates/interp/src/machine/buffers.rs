//! The operations that allocate, copy or atomically update memory.

use loopwright_dialects::lw::TryAlloc;
use loopwright_dialects::memref::{AtomicRmw, Copy, Mixed, Realloc};
use loopwright_dialects::scalar::Scalar;
use loopwright_ir::{self as ir, Layout, MemRefType, Op, OpView};

use super::{Machine, Purpose};
use crate::error::{FaultKind, Outcome};
use crate::memory::{Access, Request, Storage, View};
use crate::value::Value;

impl Machine<'_> {
    /// The type of the first result of `op`, which is a ranked memref.
    pub(super) fn result_memref(&self, op: Op) -> &'static MemRefType {
        self.module.ty(self.module.results(op)[0]).as_memref().expect("the verifier checked it")
    }

    pub(super) fn allocate(
        &mut self,
        storage: Storage,
        sizes: &[Mixed],
        symbols: &[ir::Value],
        alignment: Option<i64>,
        op: Op,
    ) -> Outcome<View> {
        let (sizes, symbols) = (self.sizes(sizes, op)?, self.integers(symbols, Purpose::Size, op)?);
        self.memory.allocate(Request {
            symbols: &symbols,
            alignment,
            ..Request::new(storage, self.result_memref(op), sizes, op)
        })
    }

    /// The old buffer always ends, so that a program cannot rely on its staying in place.
    pub(super) fn reallocate(&mut self, realloc: Realloc) -> Outcome<View> {
        let (module, op) = (self.module, realloc.op());
        let old = self.memref(realloc.source(module), op)?.clone();
        self.memory.check_freeable(&old, op)?;
        let new = self.allocate(Storage::Heap, &[realloc.size(module)], &[], realloc.alignment(module), op)?;
        self.memory.copy_run((&old, old.shape.offset), (&new, 0), old.shape.sizes[0].min(new.shape.sizes[0]), op)?;
        self.memory.free(&old, op)?;
        Ok(new)
    }

    /// A failure gives a memref over an empty buffer, which can only be freed.
    pub(super) fn try_alloc(&mut self, alloc: TryAlloc) -> Outcome {
        let (module, op) = (self.module, alloc.op());
        let ty = self.result_memref(op);
        let sizes = self.sizes(&Mixed::sizes(&ty.shape, alloc.dynamic_sizes(module)), op)?;
        let view = self.memory.allocate(Request::new(Storage::Heap, ty, sizes.clone(), op));
        self.set(alloc.succeeded(module), Value::Number(Scalar::bool(view.is_ok())));
        let view = view.or_else(|_| {
            let empty = MemRefType { shape: vec![Some(0)], layout: Layout::Identity, ..ty.clone() };
            let view = self.memory.allocate(Request::new(Storage::Heap, &empty, [0].into_iter().collect(), op));
            view.map(|view| view.reshaped(crate::memory::Shape::dense(sizes), op))
        })?;
        self.give(op, Value::MemRef(view.into()))
    }

    pub(super) fn copy(&self, copy: Copy) -> Outcome {
        let (module, op) = (self.module, copy.op());
        let (source, target) = (self.memref(copy.source(module), op)?, self.memref(copy.target(module), op)?);
        if source.shape.sizes != target.shape.sizes {
            let error = (module
                .error(op, format!("copy from the shape {:?} to {:?}", source.shape.sizes, target.shape.sizes)))
            .with_note(module.position(source.origin), "the source got its shape here")
            .with_note(module.position(target.origin), "the target got its shape here");
            return Err(FaultKind::InvalidCast.with(error));
        }
        self.memory.copy(source, target, op)
    }

    pub(super) fn atomic_update(&mut self, update: AtomicRmw) -> Outcome {
        let (module, op) = (self.module, update.op());
        let view = self.memref(update.memref(module), op)?;
        let position = self.memory.locate(view, &self.integers(update.indices(module), Purpose::Index, op)?, op)?;
        // An exchange whose result is not used is a store, which may be the first to the element.
        let kind = update.kind(module);
        let is_store = kind.operation().is_none() && module.uses(update.result(module)).is_empty();
        let old = if is_store { Value::Poison(op) } else { self.memory.load(view, position, Access::Atomic, op)? };
        let new = super::arithmetic::combine(kind, &old, self.get(update.value(module)));
        self.memory.store(view, position, &new, Access::Atomic, op)?;
        self.give(op, old)
    }
}
