//! Loads, stores and copies, each checked for the buffer's life, bounds, constancy, unset bytes and races.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use loopwright_dialects::lw;
use loopwright_ir::{Diagnostic, Op, Traits};

use super::races::Conflict;
use super::{Access, Buffer, Memory, Storage, View, count, for_each_index};
use crate::error::{Error, FaultKind, Outcome};
use crate::value::Value;

impl Memory<'_> {
    /// The position of an element whose indices must lie within the sizes.
    #[inline(always)]
    pub(crate) fn locate(&self, view: &View, indices: &[i64], op: Op) -> Outcome<i64> {
        match view.shape.outside(indices) {
            None => Ok(view.shape.position(indices)),
            Some(dimension) => Err(self.outside_dimension(view, indices, dimension, op)),
        }
    }

    #[inline(always)]
    pub(crate) fn load(&self, view: &View, position: i64, access: Access, op: Op) -> Outcome<Value> {
        let bytes = self.touch(view, position, 1, access, op)?;
        let value = view.buffer.contents.borrow().read(bytes.start, view.element, op);
        value.map_or_else(|| self.unset(view, bytes.start, op), Ok)
    }

    pub(crate) fn load_if_set(&self, view: &View, position: i64, op: Op) -> Outcome<Option<Value>> {
        let bytes = self.touch(view, position, 1, Access::Read, op)?;
        Ok(view.buffer.contents.borrow().read(bytes.start, view.element, op))
    }

    #[inline(always)]
    pub(crate) fn store(&self, view: &View, position: i64, value: &Value, access: Access, op: Op) -> Outcome {
        let bytes = self.touch(view, position, 1, access, op)?;
        view.buffer.contents.borrow_mut().write(bytes.start, view.element, value);
        Ok(())
    }

    /// Copies `count` consecutive elements, set or not.
    pub(crate) fn copy_run(&self, from: (&View, i64), to: (&View, i64), count: i64, op: Op) -> Outcome {
        let source = self.touch(from.0, from.1, count, Access::Read, op)?;
        let target = self.touch(to.0, to.1, count, Access::Write, op)?;
        let other = (!Rc::ptr_eq(&from.0.buffer, &to.0.buffer)).then(|| from.0.buffer.contents.borrow());
        to.0.buffer.contents.borrow_mut().copy(other.as_deref(), source, target.start);
        Ok(())
    }

    /// Copies between views of the same sizes. They may be the same elements, but must not overlap otherwise.
    pub(crate) fn copy(&self, source: &View, target: &View, op: Op) -> Outcome {
        let sizes = &source.shape.sizes;
        let run = count(sizes).filter(|&run| run > 0 && source.shape.is_contiguous() && target.shape.is_contiguous());
        let each_run = |visit: &mut dyn FnMut(i64, i64) -> Outcome| match run {
            Some(_) => visit(source.shape.offset, target.shape.offset),
            None => for_each_index(sizes, |at| visit(source.shape.position(at), target.shape.position(at))),
        };
        each_run(&mut |from, to| self.copy_run((source, from), (target, to), run.unwrap_or(1), op))?;
        if !Rc::ptr_eq(&source.buffer, &target.buffer) {
            return Ok(());
        }
        let (mut read, mut written) = (BTreeSet::new(), BTreeSet::new());
        each_run(&mut |from, to| {
            if source.byte(from) != target.byte(to) {
                read.insert(source.byte(from));
                written.insert(target.byte(to));
            }
            Ok(())
        })?;
        let length = run.unwrap_or(1).wrapping_mul(source.element.size as i64);
        if written.iter().any(|&start| read.range(start - length + 1..start + length).next().is_some()) {
            let error =
                self.module.error(op, "copy between memrefs that overlap").with_help("copy through another buffer");
            return Err(FaultKind::UndefinedBehaviour.with(self.with_origin(error, target)));
        }
        Ok(())
    }

    /// Sets an element of a new buffer, which may be constant, before the program sees it.
    pub(crate) fn initialise(&self, view: &View, position: i64, value: &Value, op: Op) -> Outcome {
        let bytes = self.live_bytes(view, position, 1, op)?;
        view.buffer.contents.borrow_mut().write(bytes.start, view.element, value);
        Ok(())
    }

    /// The bytes of the elements in row-major order, with zero where no number is set.
    pub(crate) fn export(&self, view: &View, op: Op) -> Outcome<Vec<u8>> {
        let mut all = Vec::new();
        for_each_index(&view.shape.sizes, |indices| {
            let bytes = self.live_bytes(view, view.shape.position(indices), 1, op)?;
            all.extend(view.buffer.contents.borrow().numbers(bytes));
            Ok(())
        })?;
        Ok(all)
    }

    #[inline(always)]
    fn touch(&self, view: &View, position: i64, count: i64, access: Access, op: Op) -> Outcome<Range<usize>> {
        let (bytes, buffer) = (self.live_bytes(view, position, count, op)?, &*view.buffer);
        if buffer.storage == Storage::Constant {
            return if access == Access::Read { Ok(bytes) } else { Err(self.constant_write(buffer, op)) };
        }
        if buffer.storage == Storage::Device && !self.is_on_device {
            return Err(self.device_access(buffer, op));
        }
        if self.clock.is_parallel() {
            let recorded =
                buffer.history.borrow_mut().record(&self.clock, bytes.clone(), view.element.size, access, op);
            recorded.map_err(|conflict| self.race(buffer, access.verb(), op, conflict))?;
        }
        Ok(bytes)
    }

    #[inline(always)]
    fn live_bytes(&self, view: &View, position: i64, count: i64, op: Op) -> Outcome<Range<usize>> {
        let (start, length) = (view.byte(position) as usize, (count as usize).saturating_mul(view.element.size));
        let end = start.saturating_add(length);
        if view.buffer.ended.get().is_none() && end <= view.buffer.size {
            return Ok(start..end);
        }
        Err(self.check_alive(view, op).err().unwrap_or_else(|| self.outside_buffer(view, start as i64, length, op)))
    }

    pub(crate) fn check_alive(&self, view: &View, op: Op) -> Outcome {
        let Some(end) = view.buffer.ended.get() else { return Ok(()) };
        let (message, note) = match view.buffer.storage {
            Storage::Stack => ("use after free of a stack buffer", "it ended with this scope"),
            _ => ("use after free", "it was freed here"),
        };
        let error = self.module.error(op, message).with_note(self.module.position(end), note);
        Err(FaultKind::UseAfterFree.with(self.with_site(error, &view.buffer)))
    }

    /// Adds where the view was made, if that is not where its buffer was, and the buffer's place.
    pub(crate) fn with_origin(&self, mut error: Diagnostic, view: &View) -> Diagnostic {
        if view.origin != view.buffer.site {
            error = error.with_note(self.module.position(view.origin), "the view was made here");
        }
        self.with_site(error, &view.buffer)
    }

    #[cold]
    fn outside_dimension(&self, view: &View, indices: &[i64], dimension: usize, op: Op) -> Box<Error> {
        let (index, size) = (indices[dimension], view.shape.sizes[dimension]);
        let message = format!("access out of bounds: index {index} in dimension {dimension}, whose size is {size}");
        FaultKind::OutOfBounds.with(self.with_origin(self.module.error(op, message), view))
    }

    #[cold]
    fn outside_buffer(&self, view: &View, start: i64, length: usize, op: Op) -> Box<Error> {
        let size = view.buffer.size;
        let message = format!("access out of bounds: {length} bytes at offset {start} of a buffer of {size} bytes");
        FaultKind::OutOfBounds.with(self.with_origin(self.module.error(op, message), view))
    }

    #[cold]
    fn unset(&self, view: &View, byte: usize, op: Op) -> Outcome<Value> {
        if lw::is_speculated(self.module, op) {
            return Ok(Value::Poison(op));
        }
        let message = format!("read of unset memory, at element {} of the buffer", byte / view.element.size);
        let error = self.module.error(op, message).with_help("store to the element before reading it");
        Err(FaultKind::UnsetRead.with(self.with_site(error, &view.buffer)))
    }

    #[cold]
    fn constant_write(&self, buffer: &Buffer, op: Op) -> Box<Error> {
        FaultKind::ConstantWrite.with(self.with_site(self.module.error(op, "write to a constant global"), buffer))
    }

    #[cold]
    fn device_access(&self, buffer: &Buffer, op: Op) -> Box<Error> {
        let error = self.module.error(op, "the host touches memory of the device");
        let error = error.with_help("copy it with `gpu.memcpy`, or allocate it as `host_shared`");
        FaultKind::DeviceAccess.with(self.with_site(error, buffer))
    }

    #[cold]
    pub(super) fn race(&self, buffer: &Buffer, verb: &str, op: Op, conflict: Conflict) -> Box<Error> {
        let (module, other) = (self.module, conflict.access.verb());
        if self.is_on_device && !module.has(conflict.parallel_loop, Traits::PARALLEL) {
            let error = module
                .error(op, format!("race in a kernel: this {verb} memory that another thread {other}"))
                .with_note(module.position(conflict.op), format!("the other thread {other} it here"))
                .with_note(module.position(conflict.parallel_loop), "the kernel was launched here")
                .with_help("within a group, put a `gpu.barrier` between them; between groups, use two launches");
            return FaultKind::Race.with(self.with_site(error, buffer));
        }
        let error = (self
            .module
            .error(op, format!("race in a parallel loop: this {verb} memory that another iteration {other}")))
        .with_note(self.module.position(conflict.op), format!("the other iteration {other} it here"))
        .with_note(self.module.position(conflict.parallel_loop), "both are iterations of this loop")
        .with_help("make the loop sequential, or use a reduction or `memref.atomic_rmw`");
        FaultKind::Race.with(self.with_site(error, buffer))
    }
}
