//! The operations that allocate, copy or atomically update memory.

use std::rc::Rc;

use loopwright_dialects::bufferization;
use loopwright_dialects::memref::{AtomicRmw, Mixed, Realloc};
use loopwright_dialects::scalar::Scalar;
use loopwright_ir::{self as ir, Dim, Layout, MemRefType, Op, OpView, Strided};

use super::{Machine, Purpose};
use crate::error::{FaultKind, Outcome};
use crate::memory::{Access, Extents, Request, Storage, View};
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
    pub(super) fn try_alloc(&mut self, storage: Storage, sizes: &[Mixed], succeeded: ir::Value, op: Op) -> Outcome {
        let (ty, sizes) = (self.result_memref(op), self.sizes(sizes, op)?);
        let view = self.memory.allocate(Request::new(storage, ty, sizes.clone(), op));
        self.set(succeeded, Value::Number(Scalar::bool(view.is_ok())));
        let view = view.or_else(|_| {
            let empty = MemRefType { shape: vec![Some(0)], layout: Layout::Identity, ..ty.clone() };
            let view = self.memory.allocate(Request::new(storage, &empty, [0].into_iter().collect(), op));
            view.map(|view| view.reshaped(crate::memory::Shape::dense(sizes), op))
        })?;
        self.give(op, Value::MemRef(view.into()))
    }

    pub(super) fn clone_buffer(&mut self, clone: bufferization::Clone) -> Outcome {
        let (module, op) = (self.module, clone.op());
        let (source, ty) = (self.memref(clone.input(module), op)?.clone(), module.ty(clone.output(module)));
        let sizes = source.shape.sizes.clone();
        let shape = sizes.iter().copied().map(Some).collect();
        let dense = MemRefType { shape, element: ty.element_or_self(), layout: Layout::Identity, memory_space: None };
        let ty = ty.as_memref().unwrap_or(&dense);
        let fits = |(wanted, size): (&Dim, &i64)| wanted.is_none_or(|wanted| wanted == *size);
        if !clone.has_matching_types(module) || ty.rank() != sizes.len() || !ty.shape.iter().zip(&sizes).all(fits) {
            let message = format!("the result's type cannot hold a copy of this memref of the shape {sizes:?}");
            return Err(FaultKind::InvalidCast.with(module.error(op, message)));
        }
        let layout = match ty.strided() {
            Some(strided) if ty.layout != Layout::Identity => Layout::Strided(roomy_layout(&strided, &sizes)),
            _ if matches!(&ty.layout, Layout::Map(map) if map.symbols() > 0) => return Err(self.meaningless(op)),
            _ => ty.layout.clone(),
        };
        let copy =
            self.memory.allocate(Request::new(Storage::Heap, &MemRefType { layout, ..ty.clone() }, sizes, op))?;
        self.memory.copy(&source, &copy, op)?;
        self.give(op, Value::MemRef(copy.into()))
    }

    /// A memref whose condition is false is not looked at, so it may be poison or already freed.
    pub(super) fn free_unless_retained(&mut self, dealloc: bufferization::Dealloc) -> Outcome {
        let (module, op) = (self.module, dealloc.op());
        let mut owned: Vec<View> = Vec::new();
        for (memref, condition) in dealloc.entries(module) {
            if self.number(self.get(condition), Purpose::Branch, op)?.bits() != 0 {
                let view = self.memref(memref, op)?;
                if !owned.iter().any(|other| Rc::ptr_eq(&other.buffer, &view.buffer)) {
                    owned.push(view.clone());
                }
            }
        }
        let mut is_kept = vec![false; owned.len()];
        for (&retained, &result) in dealloc.retained(module).iter().zip(dealloc.updated_conditions(module)) {
            let shows = |view: &View| matches!(self.get(retained), Value::MemRef(kept) if Rc::ptr_eq(&kept.buffer, &view.buffer));
            let kept = owned.iter().position(shows);
            kept.into_iter().for_each(|position| is_kept[position] = true);
            self.set(result, Value::Number(Scalar::bool(kept.is_some())));
        }
        owned.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept).try_for_each(|(view, _)| self.memory.free(view, op))
    }

    pub(super) fn copy(&self, source: ir::Value, target: ir::Value, op: Op) -> Outcome {
        let (module, source, target) = (self.module, self.memref(source, op)?, self.memref(target, op)?);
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

/// Chooses what `layout` leaves open. Each open stride steps over the fixed dimensions and the open ones inside it.
fn roomy_layout(layout: &Strided, sizes: &Extents) -> Strided {
    let reach = |(stride, size): (&Dim, &i64)| stride.unwrap_or(0).saturating_abs().saturating_mul((size - 1).max(0));
    let mut span = layout.strides.iter().zip(sizes).map(reach).fold(1, i64::saturating_add);
    let mut strides = layout.strides.clone();
    for (stride, &size) in strides.iter_mut().zip(sizes).rev().filter(|(stride, _)| stride.is_none()) {
        *stride = Some(span);
        span = span.saturating_mul(size);
    }
    Strided { strides, offset: layout.offset.or(Some(0)) }
}
