//! The program's buffers: their lives, and the checks on every access to them.

mod access;
mod contents;
mod races;
mod view;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use loopwright_ir::{Diagnostic, MemRefType, Module, Op};
use rustc_hash::FxHashSet;

pub(crate) use contents::{Element, size_of_number};
pub(crate) use races::{Access, Clock};
pub(crate) use view::{Extents, Shape, View, count, for_each_index, row_major};

use crate::error::{FaultKind, Outcome, unsupported};
use crate::value::Value;
use contents::Contents;
use races::History;

/// Addresses are never reused, so a dangling one equals no other.
const FIRST_ADDRESS: u64 = 0x1000_0000;
const LEAST_ALIGNMENT: u64 = 64;
/// What a buffer costs besides its bytes, so that many empty ones reach the limit too.
const BUFFER_OVERHEAD: u64 = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Heap,
    Stack,
    Global,
    Constant,
    /// An argument of the entry function.
    Borrowed,
    /// From `gpu.alloc`: for kernels and copies alone, or for the host too.
    Device,
    Shared,
}

impl Storage {
    fn is_of_device(self) -> bool {
        matches!(self, Self::Device | Self::Shared)
    }
}

pub(crate) struct Buffer {
    storage: Storage,
    /// The allocation, the global, or the entry function.
    site: Op,
    address: u64,
    size: usize,
    /// What freed it, or the scope that ended it.
    ended: Cell<Option<Op>>,
    contents: RefCell<Contents>,
    history: RefCell<History>,
}

/// What to allocate.
pub(crate) struct Request<'a> {
    pub storage: Storage,
    pub ty: &'a MemRefType,
    pub sizes: Extents,
    pub symbols: &'a [i64],
    pub alignment: Option<i64>,
    pub site: Op,
}

impl<'a> Request<'a> {
    pub(crate) fn new(storage: Storage, ty: &'a MemRefType, sizes: Extents, site: Op) -> Self {
        Self { storage, ty, sizes, symbols: &[], alignment: None, site }
    }
}

pub(crate) struct Memory<'m> {
    module: &'m Module,
    pub clock: Clock,
    /// Whether a kernel or a copy of the `gpu` dialect is running.
    pub is_on_device: bool,
    limit: u64,
    used: u64,
    /// The bytes of the live heap buffers.
    heap_bytes: u64,
    pub heap_use: crate::HeapUse,
    next_address: u64,
    /// The live buffers that are not on the stack, by address.
    live: BTreeMap<u64, Rc<Buffer>>,
    stack: Vec<Rc<Buffer>>,
}

impl<'m> Memory<'m> {
    pub(crate) fn new(module: &'m Module, limit: u64) -> Self {
        let (live, stack, heap_bytes, heap_use) = Default::default();
        Self {
            module,
            clock: Clock::default(),
            is_on_device: false,
            limit,
            used: 0,
            heap_bytes,
            heap_use,
            next_address: FIRST_ADDRESS,
            live,
            stack,
        }
    }

    pub(crate) fn allocate(&mut self, request: Request) -> Outcome<View> {
        let Request { storage, ty, sizes, symbols, alignment, site } = request;
        if let Some(size) = sizes.iter().find(|&&size| size < 0) {
            let message = format!("allocation with the negative size {size}");
            return Err(FaultKind::UndefinedBehaviour.with(self.module.error(site, message)));
        }
        let Some((shape, first, end)) = Shape::of_allocation(ty, sizes, symbols) else {
            let message = "cannot allocate this buffer: its size overflows, or its layout gives it none";
            return Err(unsupported(self.module.error(site, message)));
        };
        let element = Element::of(ty.element);
        let bytes = u128::from(end.abs_diff(first)) * element.size as u128;
        let alignment = alignment.map_or(0, i64::unsigned_abs).max(LEAST_ALIGNMENT);
        let address = self.next_address.checked_next_multiple_of(alignment).filter(|&address| address < 1 << 62);
        let fits = bytes + u128::from(self.used + BUFFER_OVERHEAD) <= self.limit.min(1 << 46).into();
        let Some(address) = address.filter(|_| fits) else {
            let (used, limit) = (self.used, self.limit);
            let message =
                format!("cannot allocate {bytes} bytes: {used} are in use, and the interpreter's limit is {limit}");
            let help = "check the program on a smaller input, or free buffers sooner";
            return Err(unsupported(self.module.error(site, message).with_help(help)));
        };
        let size = bytes as usize;
        self.used += size as u64 + BUFFER_OVERHEAD;
        if storage == Storage::Heap {
            self.heap_bytes += size as u64;
            self.heap_use.allocations += 1;
            self.heap_use.peak_bytes = self.heap_use.peak_bytes.max(self.heap_bytes);
        }
        self.next_address = address + size as u64 + 1;
        let (ended, history) = Default::default();
        let buffer =
            Rc::new(Buffer { storage, site, address, size, ended, contents: Contents::unset(size).into(), history });
        if storage == Storage::Stack {
            self.stack.push(buffer.clone());
        } else {
            self.live.insert(address, buffer.clone());
        }
        Ok(View { buffer, element, base: first.wrapping_neg().wrapping_mul(element.size as i64), shape, origin: site })
    }

    /// Frees the whole buffer of which `view` shows any part.
    pub(crate) fn free(&mut self, view: &View, op: Op) -> Outcome {
        self.check_freeable(view, op)?;
        self.live.remove(&view.buffer.address);
        self.heap_bytes -= view.buffer.size as u64;
        self.end(&view.buffer, op);
        Ok(())
    }

    pub(crate) fn free_on_device(&mut self, view: &View, op: Op) -> Outcome {
        let buffer = &*view.buffer;
        if !buffer.storage.is_of_device() {
            let error = self.module.error(op, "free of a buffer that is not the device's");
            return Err(FaultKind::InvalidFree.with(self.with_site(error, buffer)));
        }
        self.check_unfreed(buffer, op)?;
        self.live.remove(&buffer.address);
        self.end(buffer, op);
        Ok(())
    }

    fn check_unfreed(&self, buffer: &Buffer, op: Op) -> Outcome {
        if let Some(first) = buffer.ended.get() {
            let error =
                self.module.error(op, "double free").with_note(self.module.position(first), "it was first freed here");
            return Err(FaultKind::DoubleFree.with(self.with_site(error, buffer)));
        }
        if !self.clock.is_parallel() {
            return Ok(());
        }
        buffer.history.borrow().check_free(&self.clock).map_err(|conflict| self.race(buffer, "frees", op, conflict))
    }

    pub(crate) fn check_freeable(&self, view: &View, op: Op) -> Outcome {
        let buffer = &*view.buffer;
        let what = match buffer.storage {
            Storage::Heap => return self.check_unfreed(buffer, op),
            Storage::Device | Storage::Shared => "a buffer that `gpu.dealloc` must free",
            Storage::Stack => "a stack buffer",
            Storage::Global | Storage::Constant => "a global",
            Storage::Borrowed => "an argument that the entry function only borrows",
        };
        let error = self.module.error(op, format!("free of {what}")).with_help("free only what `memref.alloc` made");
        Err(FaultKind::InvalidFree.with(self.with_site(error, buffer)))
    }

    /// Marks the start of an allocation scope, for [`Self::end_scope`].
    pub(crate) fn stack_height(&self) -> usize {
        self.stack.len()
    }

    /// Each thread of a kernel has a stack of its own.
    pub(crate) fn exchange_stack(&mut self, other: &mut Vec<Rc<Buffer>>) {
        std::mem::swap(&mut self.stack, other);
    }

    pub(crate) fn end_scope(&mut self, height: usize, scope: Op) {
        while self.stack.len() > height {
            let buffer = self.stack.pop().expect("the stack is higher than that");
            self.end(&buffer, scope);
        }
    }

    fn end(&mut self, buffer: &Buffer, op: Op) {
        self.used -= buffer.size as u64 + BUFFER_OVERHEAD;
        buffer.ended.set(Some(op));
        buffer.contents.take();
        buffer.history.take();
    }

    /// Finds the heap buffers that the entry's `results` do not hand to the caller, and no global or argument holds.
    pub(crate) fn check_leaks(&self, results: &[Value], exit: Op) -> Outcome {
        let buffer_of = |value: &Value| if let Value::MemRef(view) = value { Some(view.buffer.clone()) } else { None };
        let must_be_freed = |storage: Storage| storage == Storage::Heap || storage.is_of_device();
        let lasting = self.live.values().filter(|buffer| !must_be_freed(buffer.storage)).cloned();
        let mut pending: Vec<Rc<Buffer>> = results.iter().filter_map(buffer_of).chain(lasting).collect();
        let mut reached = FxHashSet::default();
        while let Some(buffer) = pending.pop() {
            if reached.insert(buffer.address) {
                pending.extend(buffer.contents.borrow().stored().filter_map(buffer_of));
            }
        }
        let mut leaked = self.live.values().filter(|buffer| !reached.contains(&buffer.address));
        let Some(first) = leaked.next() else { return Ok(()) };
        let others = match leaked.count() {
            0 => String::new(),
            count => format!(", nor are {count} more"),
        };
        let error =
            self.module.error(first.site, format!("leak: this buffer of {} bytes is never freed{others}", first.size));
        Err(FaultKind::Leak.with(error.with_note(self.module.position(exit), "the program ends here")))
    }

    fn with_site(&self, error: Diagnostic, buffer: &Buffer) -> Diagnostic {
        let note = match buffer.storage {
            Storage::Heap | Storage::Stack | Storage::Device | Storage::Shared => "the buffer was allocated here",
            Storage::Global | Storage::Constant => "the global is defined here",
            Storage::Borrowed => "the buffer is an argument of this function",
        };
        error.with_note(self.module.position(buffer.site), note)
    }
}

/// Buffers that hold memrefs can form cycles, and chains too long to drop by recursion.
impl Drop for Memory<'_> {
    fn drop(&mut self) {
        self.live.values().chain(&self.stack).for_each(|buffer| drop(buffer.contents.take()));
    }
}
