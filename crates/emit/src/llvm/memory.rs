//! The operations of `memref` that read and write elements, and where those elements are.
//!
//! The results of a layout map that has no strides are the indices of a dense array just large enough for them. The
//! strides of such a memref hold the map's symbols.

use loopwright_dialects::arith::IntBinaryKind;
use loopwright_dialects::memref::{Copy, DmaPlace, DmaStart, MemRefOp};
use loopwright_ir::{AffineBinary, AffineExpr, AffineMap, Attribute, Layout, MemRefType, Op, OpView, Type, Value};

use super::code::{BIT, BYTE, INDEX, Ty, Val, WORD, index};
use super::types::Parts;
use super::writer::Writer;
use crate::gpu::check_device_atomic;
use crate::ops::element;
use crate::printer::Result;
use crate::refusals::{check_atomic, mixed_copy};
use crate::types::static_bytes;

#[derive(Clone)]
pub struct MemRef {
    pub ty: &'static MemRefType,
    pub allocated: Val,
    pub aligned: Val,
    pub offset: Val,
    pub sizes: Vec<Val>,
    pub strides: Vec<Val>,
}

impl MemRef {
    pub fn into_parts(self) -> Parts {
        [vec![self.allocated, self.aligned, self.offset], self.sizes, self.strides].concat()
    }

    /// The layout, if it has no strides.
    pub fn map(&self) -> Option<&'static AffineMap> {
        let Layout::Map(map) = &self.ty.layout else { return None };
        self.ty.strided().is_none().then_some(map)
    }
}

/// The least and the greatest value of an index.
pub type Range = [Val; 2];

impl Writer<'_> {
    pub fn memref_op(&mut self, op: Op, memref: MemRefOp) -> Result<Parts> {
        let module = self.module;
        match memref {
            MemRefOp::Load(load) => {
                let address = self.address_of(load.memref(module), load.indices(module));
                return Ok(self.read(&address, module.ty(load.result(module))));
            }
            MemRefOp::Store(store) => {
                self.write(store.value(module), &self.address_of(store.memref(module), store.indices(module)))
            }
            MemRefOp::Copy(copy) => self.copy(copy)?,
            MemRefOp::AtomicRmw(update) => {
                let (address, new) =
                    (self.address_of(update.memref(module), update.indices(module)), update.value(module));
                return self.atomically(op, &address, |writer, old| {
                    Ok(writer.combine(update.kind(module), element(module.ty(new)), old, &writer.get(new)))
                });
            }
            MemRefOp::GenericAtomicRmw(update) => {
                let address = self.address_of(update.memref(module), update.indices(module));
                return self.atomically(op, &address, |writer, old| {
                    writer.bind(&[update.current_value(module)], std::slice::from_ref(old));
                    Ok(writer.yielding(update.body(module))?.remove(0))
                });
            }
            MemRefOp::Prefetch(hint) => {
                let memref = self.memref(hint.memref(module));
                let position = self.position(&memref, &self.flatten(hint.indices(module)), "");
                let address = self.pointing_to(&self.element_at(&memref, &position), &BYTE);
                let details =
                    [hint.is_write(module).into(), hint.locality_hint(module), hint.is_data_cache(module).into()];
                // LLVM renames it for the type of its pointer.
                self.call_declared(
                    &Ty::Void,
                    "llvm.prefetch",
                    &[&[address], &details.map(|each| WORD.constant(each))[..]].concat(),
                    "",
                );
            }
            MemRefOp::DmaStart(start) => self.transfer(start),
            MemRefOp::DmaWait(_) => {}
            MemRefOp::Dealloc(dealloc) => self.free(&self.head(dealloc.memref(module))[0]),
            MemRefOp::Alloc(alloc) => return Ok(self.alloc(alloc)),
            MemRefOp::Alloca(alloca) if self.spir.is_some() => return self.private_array(op, alloca.memref(module)),
            MemRefOp::Alloca(alloca) => return Ok(self.alloca(alloca)),
            MemRefOp::AllocaScope(scope) => return self.allocation_scope(|writer| writer.yielding(scope.body(module))),
            MemRefOp::Realloc(realloc) => return Ok(self.realloc(realloc)),
            _ => return self.view_op(op, memref),
        }
        Ok(Vec::new())
    }

    /// Views let the host's memory hold any type at any address.
    fn alignment(&self, ty: &Ty) -> i64 {
        self.spir.map_or(1, |_| self.size_of(ty))
    }

    pub fn load(&self, address: &Val, ty: &Ty) -> Val {
        self.value(ty, format_args!("load {ty}, {}, align {}", self.pointing_to(address, ty), self.alignment(ty)))
    }

    pub fn store(&self, object: &Val, address: &Val) {
        let (address, alignment) = (self.pointing_to(address, &object.ty), self.alignment(&object.ty));
        self.line(format_args!("store {object}, {address}, align {alignment}"));
    }

    pub fn read(&self, address: &Val, ty: Type) -> Parts {
        self.unpack(ty, &self.load(address, &self.stored(ty)))
    }

    pub fn write(&self, value: Value, address: &Val) {
        self.store(&self.pack(self.module.ty(value), &self.parts(value)), address);
    }

    /// A ranked memref.
    pub fn memref(&self, value: Value) -> MemRef {
        let (ty, mut parts) = (self.module.ty(value).as_memref().expect("the verifier checked it"), self.parts(value));
        let (strides, sizes) = (parts.split_off(3 + ty.rank()), parts.split_off(3));
        let [allocated, aligned, offset] = parts.try_into().expect("three parts are left");
        MemRef { ty, allocated, aligned, offset, sizes, strides }
    }

    pub fn address_of(&self, memref: Value, indices: &[Value]) -> Val {
        self.address(&self.memref(memref), &self.flatten(indices))
    }

    /// The position of an element that exists cannot overflow.
    pub fn address(&self, memref: &MemRef, indices: &[Val]) -> Val {
        self.element_at(memref, &self.position(memref, indices, " nsw"))
    }

    pub fn element_at(&self, memref: &MemRef, position: &Val) -> Val {
        self.offset(&memref.aligned, &self.stored(memref.ty.element), position)
    }

    /// How many elements after `aligned` the one at `indices` would be. `flags` go on the strided arithmetic.
    pub fn position(&self, memref: &MemRef, indices: &[Val], flags: &str) -> Val {
        let Some(map) = memref.map() else {
            return indices.iter().zip(&memref.strides).fold(memref.offset.clone(), |sum, (index, stride)| {
                let term = self.folded(&format!("mul{flags}"), i64::wrapping_mul, 1, index, stride);
                self.folded(&format!("add{flags}"), i64::wrapping_add, 0, &sum, &term)
            });
        };
        map.results().iter().fold(index(0), |outer, result| {
            let (start, extent) = self.start_and_extent(&self.range(memref, result));
            let inner = self.binary("sub", &self.expression(result, indices, &memref.strides), &start);
            self.sum(&self.product(&outer, &extent), &inner)
        })
    }

    /// Its sums and products wrap.
    pub fn expression(&self, expression: &AffineExpr, dims: &[Val], symbols: &[Val]) -> Val {
        let (operator, parts) = match expression {
            AffineExpr::Constant(value) => return index(*value),
            AffineExpr::Dim(position) => return dims[*position as usize].clone(),
            AffineExpr::Symbol(position) => return symbols[*position as usize].clone(),
            AffineExpr::Binary(operator, parts) => (operator, parts),
        };
        let [a, b] = &[&parts.0, &parts.1].map(|part| self.expression(part, dims, symbols));
        let floor = || self.integer_binary(IntBinaryKind::FloorDivSI, a, b);
        match operator {
            AffineBinary::Add => self.sum(a, b),
            AffineBinary::Mul => self.product(a, b),
            AffineBinary::FloorDiv => floor(),
            AffineBinary::CeilDiv => self.integer_binary(IntBinaryKind::CeilDivSI, a, b),
            AffineBinary::Mod => self.binary("sub", a, &self.product(&floor(), b)),
        }
    }

    /// Bounds on a result of the layout map.
    pub fn range(&self, memref: &MemRef, result: &AffineExpr) -> Range {
        match result {
            AffineExpr::Dim(dimension) => self.range_below(&memref.sizes[*dimension as usize]),
            AffineExpr::Binary(operator, parts) if !result.is_symbolic() => {
                let is_reversed = *operator == AffineBinary::Mul && parts.0.is_symbolic();
                let (lhs, rhs) = if is_reversed { (&parts.1, &parts.0) } else { (&parts.0, &parts.1) };
                self.combine_ranges(*operator, self.range(memref, lhs), self.range(memref, rhs))
            }
            _ => {
                let point = self.expression(result, &[], &memref.strides);
                [point.clone(), point]
            }
        }
    }

    pub fn range_below(&self, size: &Val) -> Range {
        self.combine_ranges(AffineBinary::Mod, [index(0), index(0)], [size.clone(), size.clone()])
    }

    pub fn combine_ranges(&self, operator: AffineBinary, lhs: Range, rhs: Range) -> Range {
        let name = format!("range_{}", crate::ops::operator_name(operator));
        let range = self.computed(&Ty::Struct([INDEX, INDEX].into()), &name, &[lhs, rhs].concat());
        [0, 1].map(|at| self.field(&range, at))
    }

    /// A result is stored as a dimension that starts at 0, or lower if the result can be negative.
    pub fn start_and_extent(&self, range: &Range) -> (Val, Val) {
        (self.choose("slt", &range[0], &index(0)), self.computed(&INDEX, "range_extent", range))
    }

    /// Replaces an element by what `update` computes from it, again until no other thread has come between.
    fn atomically(
        &mut self,
        op: Op,
        address: &Val,
        update: impl FnOnce(&mut Self, &Val) -> Result<Val>,
    ) -> Result<Parts> {
        let ty = self.module.ty(self.module.results(op)[0]);
        if self.spir.is_some() {
            check_device_atomic(self.module, op, ty)?;
        }
        let bytes = check_atomic(self.module, op, ty)?.bytes();
        let (bits, stored) = (Ty::Int(8 * bytes as u32), self.stored(ty));
        let (address, again) = (self.pointing_to(address, &bits), self.block(std::slice::from_ref(&bits)));
        // On a device a plain first read would race with the other threads.
        let read = || self.value(&bits, format_args!("load atomic {bits}, {address} monotonic, align {bytes}"));
        self.jump(again, &[self.spir.map_or_else(read, |_| self.exchange(&address, &bits.zero(), &bits.zero()))]);
        let seen = self.enter(again).remove(0);
        let old = self.unpack(ty, &self.coerce(&seen, &stored));
        let new = self.repeating(true, |writer| update(writer, &old[0]))?;
        let new = self.coerce(&self.pack(ty, &[new]), &bits);
        let held = self.exchange(&address, &seen, &new);
        let done = self.split(&self.compare("ne", &held, &seen));
        self.jump(again, &[held]);
        self.enter(done);
        Ok(old)
    }

    /// Stores `new` if the memory holds `expected`, and gives what it held.
    fn exchange(&self, address: &Val, expected: &Val, new: &Val) -> Val {
        if self.spir.is_some() {
            return self.device_exchange(address, expected, new);
        }
        let exchange = format_args!("cmpxchg {address}, {expected}, {new} acq_rel monotonic");
        self.field(&self.value(&Ty::Struct([new.ty.clone(), BIT].into()), exchange), 0)
    }

    pub fn move_bytes(&self, target: &Val, source: &Val, bytes: &Val) {
        let [target, source] = [target, source].map(|address| self.pointing_to(address, &BYTE));
        let name = format!("llvm.memmove.{}.{}.i64", target.ty.suffix(), source.ty.suffix());
        self.call_declared(&Ty::Void, &name, &[target, source, bytes.clone(), BIT.zero()], "");
    }

    fn copy(&self, copy: Copy) -> Result {
        let (module, sides) = (self.module, [copy.source(self.module), copy.target(self.module)]);
        let types = sides.map(|value| module.ty(value).as_memref());
        if types.iter().flatten().any(|ty| ty.strided().is_none()) {
            if types.contains(&None) {
                return Err(mixed_copy(module, copy.op()));
            }
            self.copy_elements(&sides.map(|side| self.memref(side)), &[]);
            return Ok(());
        }
        let element = self.stored(module.ty(sides[0]).element_or_self());
        let [read, written] =
            sides.map(|side| self.head(side)).map(|[_, aligned, offset]| self.offset(&aligned, &element, &offset));
        let is_dense = types.iter().all(|ty| ty.is_some_and(|ty| ty.layout == Layout::Identity));
        if let Some(bytes) = types[0].and_then(static_bytes).filter(|bytes| is_dense && (1..1 << 31).contains(bytes)) {
            self.move_bytes(&written, &read, &index(bytes as i64));
            return Ok(());
        }
        let (rank, [from, to]) = (self.rank(sides[0]), sides.map(|side| self.extents(side)));
        let [read_strides, written_strides] = [&from, &to].map(|extents| self.offset(extents, &INDEX, &rank));
        self.runtime(
            &Ty::Void,
            "copy",
            &[index(self.size_of(&element)), rank, from, read, read_strides, written, written_strides],
        );
        Ok(())
    }

    fn copy_elements(&self, sides @ [source, target]: &[MemRef; 2], indices: &[Val]) {
        let Some(size) = source.sizes.get(indices.len()) else {
            let object = self.load(&self.address(source, indices), &self.stored(source.ty.element));
            return self.store(&object, &self.address(target, indices));
        };
        self.repeat(size, &[], |counter, _| {
            self.copy_elements(sides, &[indices, std::slice::from_ref(counter)].concat());
            Vec::new()
        });
    }

    /// A transfer is over as soon as it starts. Its stride applies to the slower memory, whose space has the lower number.
    fn transfer(&self, start: DmaStart) {
        let transfer = start.transfer(self.module);
        let [(from, source), (to, target)] = [transfer.source, transfer.target]
            .map(|DmaPlace { memref, indices }| (self.address_of(memref, indices), self.memref(memref).ty));
        let space = |ty: &MemRefType| ty.memory_space.as_ref().and_then(Attribute::as_integer).unwrap_or(0);
        let (count, bytes) = (self.get(transfer.count), index(self.size_of(&self.stored(target.element))));
        let (stride, run) =
            transfer.stride.map_or((index(0), count.clone()), |(stride, run)| (self.get(stride), self.get(run)));
        let is_source = WORD.constant(u8::from(space(source) <= space(target)));
        self.runtime(&Ty::Void, "transfer", &[from, to, bytes, count, run, stride, is_source]);
    }
}
