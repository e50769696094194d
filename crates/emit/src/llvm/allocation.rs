//! Buffers on the heap and on the stack.

use loopwright_dialects::bufferization;
use loopwright_dialects::lw::TryAlloc;
use loopwright_dialects::memref::{Alloc, Alloca, Mixed, Realloc};
use loopwright_ir::{AffineBinary, Layout, MemRefType, Op, OpView, Value};

use super::code::{BIT, BYTE, INDEX, Ty, Val, index};
use super::memory::MemRef;
use super::types::Parts;
use super::writer::Writer;
use crate::allocation::{CACHE_LINE, Stack, StackArray, stated_layout};
use crate::printer::Result;

/// What the function being printed needs for its allocas.
#[derive(Default)]
pub struct Frame {
    stack: Stack,
    /// The list of the innermost allocation scope, once it needs one.
    list: Option<Val>,
}

/// A buffer that is yet to be allocated.
pub struct Request {
    /// All but the pointers.
    shape: MemRef,
    /// How many elements lie in front of `aligned`.
    leading: Val,
    pub bytes: Val,
    alignment: Val,
}

impl Writer<'_> {
    pub fn with_frame(&mut self, function: Op, body: impl FnOnce(&mut Self) -> Result<Parts>) -> Result<Parts> {
        self.frame = Frame { stack: Stack::new(self.recursive.contains(&function)), ..Frame::default() };
        self.allocation_scope(body)
    }

    /// Prints code at whose end the allocas in it end. That leaves the list empty for the next time.
    pub fn allocation_scope(&mut self, body: impl FnOnce(&mut Self) -> Result<Parts>) -> Result<Parts> {
        let outer = (self.frame.list.take(), std::mem::take(&mut self.frame.stack.repeats));
        let parts = body(self)?;
        if let Some(list) = self.frame.list.take() {
            self.runtime(&Ty::Void, "scope_end", &[list]);
        }
        (self.frame.list, self.frame.stack.repeats) = outer;
        Ok(parts)
    }

    /// Prints code that, if `repeats`, can run many times within its allocation scope.
    pub fn repeating<T>(&mut self, repeats: bool, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.stack.repeats;
        self.frame.stack.repeats |= repeats;
        let result = body(self);
        self.frame.stack.repeats = outer;
        result
    }

    /// Calls a function of the run time that returns new memory.
    fn allocate(&self, function: &str, arguments: &[Val]) -> Val {
        let (name, types) = (format!("loopwright_v1_{function}"), super::code::types_of(arguments));
        self.declare("noalias ", &self.pointer(), &name, &types);
        self.call("", &self.pointer(), &format!("@{name}"), arguments, " nounwind")
    }

    pub fn free(&self, allocated: &Val) {
        self.runtime(&Ty::Void, "free", std::slice::from_ref(allocated));
    }

    fn on_heap(&self, op: Op, request: Request) -> MemRef {
        let place = self.pointing_to(&self.place(op), &BYTE);
        let memory = self.allocate("alloc", &[request.bytes.clone(), request.alignment.clone(), place]);
        self.grant(request, memory)
    }

    pub fn alloc(&self, alloc: Alloc) -> Parts {
        let module = self.module;
        let (sizes, symbols) = (alloc.sizes(module), alloc.symbol_operands(module));
        self.on_heap(alloc.op(), self.request(alloc.memref(module), &sizes, symbols, alloc.alignment(module)))
            .into_parts()
    }

    pub fn try_alloc(&self, alloc: TryAlloc) -> Parts {
        let (module, result) = (self.module, alloc.memref(self.module));
        let sizes = Mixed::sizes(&self.ranked(result).shape, alloc.dynamic_sizes(module));
        let request = self.request(result, &sizes, &[], Some(CACHE_LINE));
        let memory = self.allocate("try_alloc", &[request.bytes.clone(), request.alignment.clone()]);
        self.grant_if_any(request, memory)
    }

    /// The buffer, and whether `memory` is not null.
    pub fn grant_if_any(&self, request: Request, memory: Val) -> Parts {
        let succeeded = self.compare("ne", &memory, &memory.ty.zero());
        [self.grant(request, memory).into_parts(), vec![succeeded]].concat()
    }

    pub fn realloc(&self, realloc: Realloc) -> Parts {
        let module = self.module;
        let request = self.request(realloc.result(module), &[realloc.size(module)], &[], realloc.alignment(module));
        let (old, new) = (self.memref(realloc.source(module)), self.on_heap(realloc.op(), request));
        let (kept, bytes) =
            (self.choose("slt", &old.sizes[0], &new.sizes[0]), self.size_of(&self.stored(new.ty.element)));
        self.move_bytes(&new.aligned, &old.aligned, &self.product(&kept, &index(bytes)));
        self.free(&old.allocated);
        new.into_parts()
    }

    /// Buffers are told apart by `allocated`, which no view changes. The last of the memrefs that own one frees it.
    pub fn free_unless_retained(&self, dealloc: bufferization::Dealloc) -> Parts {
        let module = self.module;
        let buffer = |memref| self.pointing_to(&self.head(memref)[0], &BYTE);
        let owners: Vec<_> =
            dealloc.entries(module).map(|(memref, condition)| (buffer(memref), self.get(condition))).collect();
        let retained: Vec<_> =
            dealloc.retained(module).iter().map(|&memref| (buffer(memref), BIT.constant(1))).collect();
        let holds = |holders: &[(Val, Val)], buffer: &Val| {
            holders.iter().fold(BIT.zero(), |any, (own, condition)| {
                self.binary("or", &any, &self.select(condition, &self.compare("eq", own, buffer), &BIT.zero()))
            })
        };
        for (position, (buffer, condition)) in owners.iter().enumerate() {
            let is_held = holds(&[&owners[position + 1..], &retained].concat(), buffer);
            self.when(&self.select(condition, &self.with("xor", &is_held, 1), &BIT.zero()), &[], || {
                self.free(buffer);
                Vec::new()
            });
        }
        retained.iter().map(|(buffer, _)| holds(&owners, buffer)).collect()
    }

    pub fn alloca(&mut self, alloca: Alloca) -> Parts {
        let (module, result) = (self.module, alloca.memref(self.module));
        let request =
            self.request(result, &alloca.sizes(module), alloca.symbol_operands(module), alloca.alignment(module));
        let memory = self
            .stack_array(request.shape.ty, alloca.alignment(module))
            .unwrap_or_else(|| self.scoped_memory(alloca.op(), request.bytes.clone(), request.alignment.clone()));
        self.grant(request, memory).into_parts()
    }

    /// Memory that the innermost allocation scope frees.
    pub fn scoped_memory(&mut self, op: Op, bytes: Val, alignment: Val) -> Val {
        let list =
            self.frame.list.take().unwrap_or_else(|| self.slot(&self.pointer(), None, Some(self.pointer().zero())));
        self.frame.list = Some(list.clone());
        let [list, place] = [list, self.place(op)].map(|address| self.pointing_to(&address, &BYTE));
        self.allocate("scope_alloc", &[list, bytes, alignment, place])
    }

    fn stack_array(&mut self, ty: &MemRefType, alignment: Option<i64>) -> Option<Val> {
        let StackArray { count, alignment } = self.frame.stack.reserve(ty, alignment)?;
        Some(self.slot(&Ty::Array(count as usize, self.stored(ty.element).into()), alignment, None))
    }

    fn ranked(&self, value: Value) -> &'static MemRefType {
        self.module.ty(value).as_memref().expect("the verifier checked it")
    }

    /// A negative size, or an overflow, leaves a negative result.
    pub fn size_product(&self, a: &Val, b: &Val) -> Val {
        if let Some((a, b)) = a.as_integer().zip(b.as_integer()) {
            return index(a.checked_mul(b).filter(|_| a >= 0 && b >= 0).unwrap_or(-1));
        }
        let product = self.call_declared(
            &Ty::Struct([INDEX, BIT].into()),
            "llvm.smul.with.overflow.i64",
            &[a.clone(), b.clone()],
            "",
        );
        let is_negative = self.compare("slt", &self.binary("or", a, b), &index(0));
        self.select(&self.binary("or", &is_negative, &self.field(&product, 1)), &index(-1), &self.field(&product, 0))
    }

    pub fn request(&self, result: Value, sizes: &[Mixed], symbols: &[Value], alignment: Option<i64>) -> Request {
        let (ty, sizes, none) = (self.ranked(result), self.mixed(sizes), self.pointer().zero());
        let (offset, strides) = self.new_layout(ty, &sizes, &self.flatten(symbols));
        let shape = MemRef { ty, allocated: none.clone(), aligned: none, offset, sizes, strides };
        let ((leading, factors), element) = (self.extent(&shape), self.stored(ty.element));
        let size = self.size_of(&element);
        let bytes = factors.iter().fold(index(size), |bytes, factor| self.size_product(&bytes, factor));
        let natural = if matches!(element, Ty::Struct(_)) { 8 } else { size.min(CACHE_LINE) };
        Request { shape, leading, bytes, alignment: index(alignment.unwrap_or(natural)) }
    }

    /// How many elements a new buffer needs in front of `aligned`, and the factors of how many it needs in all.
    fn extent(&self, shape: &MemRef) -> (Val, Vec<Val>) {
        if shape.ty.layout == Layout::Identity {
            return (index(0), shape.sizes.clone());
        } else if let Some(map) = shape.map() {
            return (
                index(0),
                map.results().iter().map(|result| self.start_and_extent(&self.range(shape, result)).1).collect(),
            );
        }
        let point = |value: &Val| [value.clone(), value.clone()];
        let range = shape.sizes.iter().zip(&shape.strides).fold(point(&shape.offset), |sum, (size, stride)| {
            let reach = self.combine_ranges(AffineBinary::Mul, self.range_below(size), point(stride));
            self.combine_ranges(AffineBinary::Add, sum, reach)
        });
        let (start, extent) = self.start_and_extent(&range);
        (self.binary("sub", &index(0), &start), vec![extent])
    }

    /// The offset and the strides of a new buffer.
    fn new_layout(&self, ty: &MemRefType, sizes: &[Val], symbols: &[Val]) -> (Val, Vec<Val>) {
        let Some((offset, strides)) = stated_layout(ty) else { return (index(0), self.row_major(ty, sizes)) };
        let value = |expression| self.expression(expression, &[], symbols);
        (value(&offset), strides.iter().map(value).collect())
    }

    pub fn grant(&self, Request { shape, leading, .. }: Request, memory: Val) -> MemRef {
        MemRef { aligned: self.offset(&memory, &self.stored(shape.ty.element), &leading), allocated: memory, ..shape }
    }
}
