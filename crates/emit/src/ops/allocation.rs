//! Buffers on the heap and on the stack.

use loopwright_dialects::bufferization;
use loopwright_dialects::lw::TryAlloc;
use loopwright_dialects::memref::{Alloc, Alloca, AllocaScope, Mixed, Realloc};
use loopwright_ir::{Layout, MemRefType, Op, OpView, Type, Value};

use super::affine::expression;
use super::layout::{MemRef, is};
use crate::allocation::{CACHE_LINE, Stack, StackArray, stated_layout};
use crate::printer::{Printer, Result, index};
use crate::types::static_bytes;

/// What the function being printed needs for its allocas.
#[derive(Default)]
pub struct Frame {
    arrays: Vec<String>,
    stack: Stack,
    /// The list of the innermost allocation scope, once it needs one.
    list: Option<String>,
    /// A device's arrays in shared memory. Their types need not say so.
    pub shared: Vec<String>,
}

/// A buffer that is yet to be allocated.
struct Request {
    /// All but the pointers.
    shape: MemRef,
    /// How many elements lie in front of `aligned`.
    leading: String,
    bytes: String,
    alignment: String,
}

impl Printer<'_> {
    /// Prints a function's statements, and in front of them the arrays that they turn out to need.
    pub(super) fn with_frame(&mut self, function: Op, body: impl FnOnce(&mut Self) -> Result) -> Result {
        self.frame.stack = Stack::new(self.recursive.contains(&function));
        let start = self.text.len();
        self.allocation_scope(body)?;
        let arrays = std::mem::take(&mut self.frame.arrays);
        self.insert_lines(start, &arrays);
        Ok(())
    }

    /// Prints the whole inside of a pair of braces, at whose end the allocas in it end.
    pub(super) fn allocation_scope(&mut self, body: impl FnOnce(&mut Self) -> Result) -> Result {
        let (start, outer) = (self.text.len(), (self.frame.list.take(), std::mem::take(&mut self.frame.stack.repeats)));
        body(self)?;
        if let Some(list) = &self.frame.list {
            self.insert_lines(start, &[format!("lw_scope {list} __attribute__((cleanup(lw_scope_end))) = NULL;")]);
        }
        (self.frame.list, self.frame.stack.repeats) = outer;
        Ok(())
    }

    /// Prints code that, if `repeats`, can run many times within its allocation scope.
    pub(super) fn repeating<T>(&mut self, repeats: bool, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.stack.repeats;
        self.frame.stack.repeats |= repeats;
        let result = body(self);
        self.frame.stack.repeats = outer;
        result
    }

    pub(super) fn alloca_scope(&mut self, scope: AllocaScope) -> Result {
        let (body, results) = (scope.body(self.module), scope.results(self.module));
        self.declare(results);
        self.line("{");
        self.allocation_scope(|printer| printer.yielding(body, results))?;
        self.line("}");
        Ok(())
    }

    pub(super) fn alloc(&mut self, alloc: Alloc) {
        let (module, result) = (self.module, alloc.memref(self.module));
        let request =
            self.request(result, &alloc.sizes(module), alloc.symbol_operands(module), alloc.alignment(module));
        let memory = format!("lw_alloc({}, {}, {})", request.bytes, request.alignment, self.place(alloc.op()));
        self.grant(result, request, &memory);
    }

    pub(super) fn try_alloc(&mut self, alloc: TryAlloc) {
        let (module, result) = (self.module, alloc.memref(self.module));
        let sizes = Mixed::sizes(&ranked(module.ty(result)).shape, alloc.dynamic_sizes(module));
        let request = self.request(result, &sizes, &[], Some(CACHE_LINE));
        let memory = format!("lw_try_alloc({}, {})", request.bytes, request.alignment);
        self.grant(result, request, &memory);
        self.define(alloc.succeeded(module), format!("{} != NULL", self.memref(result).allocated));
    }

    /// `memory` makes the expression that allocates so many bytes.
    pub fn allocate_with(
        &mut self,
        result: Value,
        sizes: &[Mixed],
        symbols: &[Value],
        memory: impl Fn(&str) -> String,
    ) {
        let request = self.request(result, sizes, symbols, None);
        let memory = memory(&request.bytes);
        self.grant(result, request, &memory);
    }

    pub(super) fn realloc(&mut self, realloc: Realloc) {
        let (module, result) = (self.module, realloc.result(self.module));
        let request = self.request(result, &[realloc.size(module)], &[], realloc.alignment(module));
        let memory = format!("lw_alloc({}, {}, {})", request.bytes, request.alignment, self.place(realloc.op()));
        self.grant(result, request, &memory);
        let (old, new) = (self.memref(realloc.source(module)), self.memref(result));
        let kept = format!("({0} < {1} ? {0} : {1}) * sizeof *{2}", old.sizes[0], new.sizes[0], new.aligned);
        emit!(self, "__builtin_memcpy({}, {}, {kept});", new.aligned, old.aligned);
        emit!(self, "lw_free({});", old.allocated);
    }

    /// Buffers are told apart by `allocated`, which no view changes. The last of the memrefs that own one frees it.
    pub(super) fn free_unless_retained(&mut self, dealloc: bufferization::Dealloc) {
        let module = self.module;
        let owner = |(memref, condition)| (self.fields(memref).allocated, self.get(condition));
        let owners: Vec<_> = dealloc.entries(module).map(owner).collect();
        let retained: Vec<_> = dealloc.retained(module).iter().map(|&memref| self.fields(memref).allocated).collect();
        let owns = |owners: &[(String, String)], buffer: &str| {
            let tests = owners.iter().map(|(own, condition)| format!("({condition} && {own} == {buffer})"));
            tests.chain(["0".into()]).collect::<Vec<_>>().join(" || ")
        };
        for (buffer, &result) in retained.iter().zip(dealloc.updated_conditions(module)) {
            self.define(result, owns(&owners, buffer));
        }
        let mut frees = Vec::new();
        for (position, (buffer, condition)) in owners.iter().enumerate() {
            let unretained = retained.iter().fold(String::new(), |tests, kept| tests + " && " + kept + " != " + buffer);
            let test = format!("{condition} && !({}){unretained}", owns(&owners[position + 1..], buffer));
            frees.push((self.variable("int", &test), buffer));
        }
        // C lets no freed pointer be compared, so the frees come last.
        for (is_freed, buffer) in frees {
            emit!(self, "if ({is_freed}) lw_free({buffer});");
        }
    }

    pub(super) fn alloca(&mut self, alloca: Alloca) -> Result {
        let (module, result) = (self.module, alloca.memref(self.module));
        if self.device().is_some() {
            let declaration = self.private_array(alloca.op(), result)?;
            self.frame.arrays.push(declaration);
            return Ok(());
        }
        let (ty, alignment) = (ranked(module.ty(result)), alloca.alignment(module));
        let request = self.request(result, &alloca.sizes(module), alloca.symbol_operands(module), alignment);
        let memory = self
            .stack_array(ty, alignment)
            .unwrap_or_else(|| self.scoped_memory(alloca.op(), &request.bytes, &request.alignment));
        self.grant(result, request, &memory);
        Ok(())
    }

    /// An expression that allocates memory which the innermost allocation scope frees.
    pub(super) fn scoped_memory(&mut self, op: Op, bytes: &str, alignment: &str) -> String {
        let list = self.frame.list.take().unwrap_or_else(|| self.fresh('s'));
        let (list, place) = (self.frame.list.insert(list).clone(), self.place(op));
        format!("lw_scope_alloc(&{list}, {bytes}, {alignment}, {place})")
    }

    fn stack_array(&mut self, ty: &MemRefType, alignment: Option<i64>) -> Option<String> {
        let StackArray { count, alignment } = self.frame.stack.reserve(ty, alignment)?;
        let (element, name) = (self.declarations.whole(ty.element), self.fresh('a'));
        let attribute = alignment.map(|bytes| format!(" __attribute__((aligned({bytes})))")).unwrap_or_default();
        self.frame.arrays.push(format!("{element} {name}[{count}]{attribute};"));
        Some(name)
    }

    fn request(&mut self, result: Value, sizes: &[Mixed], symbols: &[Value], alignment: Option<i64>) -> Request {
        let (ty, sizes) = (ranked(self.module.ty(result)), self.mixed(sizes));
        let (offset, strides) = self.new_layout(ty, &sizes, &self.get_all(symbols));
        let shape = MemRef { ty, allocated: String::new(), aligned: String::new(), offset, sizes, strides };
        let ((leading, factors), element) = (shape.extent(), self.declarations.whole(ty.element));
        let bytes = match static_bytes(ty).filter(|_| ty.layout == Layout::Identity) {
            Some(bytes) => index(bytes.try_into().unwrap_or(-1)),
            None => factors.iter().fold(format!("sizeof({element})"), |bytes, factor| {
                self.variable("int64_t", &format!("lw_size_product({bytes}, {factor})"))
            }),
        };
        let alignment = alignment.map_or_else(|| format!("_Alignof({element})"), index);
        Request { shape, leading, bytes, alignment }
    }

    /// The offset and the strides of a new buffer.
    fn new_layout(&mut self, ty: &MemRefType, sizes: &[String], symbols: &[String]) -> (String, Vec<String>) {
        let Some((offset, strides)) = stated_layout(ty) else { return (index(0), self.row_major(ty, sizes)) };
        (expression(&offset, &[], symbols), strides.iter().map(|stride| expression(stride, &[], symbols)).collect())
    }

    /// Makes `result` the requested memref over `memory`.
    fn grant(&mut self, result: Value, Request { mut shape, leading, .. }: Request, memory: &str) {
        shape.allocated = self.named("void *", memory);
        shape.aligned = format!("({} *){}", self.declarations.stored(shape.ty.element), shape.allocated);
        if !is(&leading, 0) {
            shape.aligned += &format!(" + {leading}");
        }
        self.bind(result, &shape.into_parts());
    }
}

fn ranked(ty: Type) -> &'static MemRefType {
    ty.as_memref().expect("the verifier checked it")
}
