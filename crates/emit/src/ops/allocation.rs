//! Buffers on the heap and on the stack.
//!
//! A small `memref.alloca` of static size that runs once per scope is an array of the function. Any other is on the
//! heap, in a list that its scope frees, so that no size and no number of iterations overflows the stack, and
//! recursion takes little of it.

use loopwright_dialects::bufferization;
use loopwright_dialects::lw::TryAlloc;
use loopwright_dialects::memref::{Alloc, Alloca, AllocaScope, Mixed, Realloc};
use loopwright_ir::{Layout, MemRefType, Op, OpView, Type, Value};

use super::affine::expression;
use super::layout::{MemRef, is};
use crate::printer::{Printer, Result, index};
use crate::scalar::INDEX;
use crate::types::static_bytes;

/// The most that the arrays of one function may take.
const STACK_BUDGET: usize = 256 << 10;

/// The same for a function that may have many calls under way.
const RECURSIVE_STACK_BUDGET: usize = 256;

pub const CACHE_LINE: i64 = 64;

pub fn stack_budget(is_recursive: bool) -> usize {
    if is_recursive { RECURSIVE_STACK_BUDGET } else { STACK_BUDGET }
}

/// What the function being printed needs for its allocas.
#[derive(Default)]
pub struct Frame {
    arrays: Vec<String>,
    /// The bytes that more arrays may take.
    budget: usize,
    /// The list of the innermost allocation scope, once it needs one.
    list: Option<String>,
    /// Whether the code being printed may run again before that scope ends.
    repeats: bool,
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
        self.frame.budget = stack_budget(self.recursive.contains(&function));
        let start = self.text.len();
        self.allocation_scope(body)?;
        let arrays = std::mem::take(&mut self.frame.arrays);
        self.insert_lines(start, &arrays);
        Ok(())
    }

    /// Prints the whole inside of a pair of braces, at whose end the allocas in it end.
    pub(super) fn allocation_scope(&mut self, body: impl FnOnce(&mut Self) -> Result) -> Result {
        let (start, outer) = (self.text.len(), (self.frame.list.take(), std::mem::take(&mut self.frame.repeats)));
        body(self)?;
        if let Some(list) = &self.frame.list {
            self.insert_lines(start, &[format!("lw_scope {list} __attribute__((cleanup(lw_scope_end))) = NULL;")]);
        }
        (self.frame.list, self.frame.repeats) = outer;
        Ok(())
    }

    /// Prints code that, if `repeats`, can run many times within its allocation scope.
    pub(super) fn repeating<T>(&mut self, repeats: bool, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.repeats;
        self.frame.repeats |= repeats;
        let result = body(self);
        self.frame.repeats = outer;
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
        let bytes = static_bytes(ty).filter(|_| ty.layout == Layout::Identity && !self.frame.repeats)?;
        let alignment = alignment.or((bytes >= CACHE_LINE as usize).then_some(CACHE_LINE));
        let needed = bytes.saturating_add(alignment.unwrap_or(0) as usize);
        self.frame.budget = self.frame.budget.checked_sub(needed)?;
        let count = if bytes == 0 { 1 } else { ty.shape.iter().flatten().product() };
        let (element, name) = (self.declarations.whole(ty.element), self.fresh('a'));
        let attribute = alignment.map(|bytes| format!(" __attribute__((aligned({bytes})))")).unwrap_or_default();
        self.frame.arrays.push(format!("{element} {name}[{count}]{attribute};"));
        Some(name)
    }

    fn request(&mut self, result: Value, sizes: &[Mixed], symbols: &[Value], alignment: Option<i64>) -> Request {
        let (ty, sizes) = (ranked(self.module.ty(result)), self.mixed(sizes));
        let (offset, strides) = self.new_layout(ty, &sizes, self.get_all(symbols));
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
    fn new_layout(&mut self, ty: &MemRefType, sizes: &[String], mut symbols: Vec<String>) -> (String, Vec<String>) {
        match (&ty.layout, ty.strided()) {
            (Layout::Strided(strided), _) => {
                let mut symbols = symbols.into_iter();
                let mut next = |dim: Option<i64>| dim.map(index).or_else(|| symbols.next()).expect("it was verified");
                (next(strided.offset), strided.strides.iter().map(|&stride| next(stride)).collect())
            }
            (Layout::Map(map), Some(_)) => {
                let at = |unit: Option<usize>| {
                    let point: Vec<_> =
                        (0..ty.rank()).map(|dimension| index((Some(dimension) == unit).into())).collect();
                    expression(&map.results()[0], &point, &symbols)
                };
                let offset = self.named("int64_t", &at(None));
                let strides =
                    (0..ty.rank()).map(|dimension| INDEX.wrapping(&at(Some(dimension)), "-", &offset)).collect();
                (offset, strides)
            }
            (Layout::Map(_), None) => {
                symbols.resize(ty.rank(), index(0));
                (index(0), symbols)
            }
            _ => (index(0), self.row_major(ty, sizes)),
        }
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
