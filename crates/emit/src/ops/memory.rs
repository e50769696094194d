//! The operations of `memref`, and in particular those that read and write elements.

use loopwright_dialects::memref::{Copy, DmaPlace, MemRefOp, Mixed};
use loopwright_ir::{Attribute, Layout, Op, Type, Value};

use super::layout::{MemRef, array};
use crate::printer::{Printer, Result, index};
use crate::scalar::Scalar;
use crate::types::static_bytes;

/// An element of a memref.
pub struct Place {
    pub memref: MemRef,
    pub indices: Vec<String>,
}

impl Place {
    pub fn element(&self) -> String {
        self.memref.element(&self.indices)
    }
}

/// The value of type `ty` that memory holds as `object`.
pub fn read(ty: Type, object: &str) -> String {
    if let Some(Scalar::Integer(integer)) = Scalar::of(ty) { integer.read(object) } else { object.into() }
}

/// `value` as memory holds it.
pub fn written(ty: Type, value: &str) -> String {
    if let Some(Scalar::Integer(integer)) = Scalar::of(ty) { integer.written(value) } else { value.into() }
}

impl Printer<'_> {
    pub(super) fn memref_op(&mut self, op: Op, memref: MemRefOp) -> Result {
        let module = self.module;
        match memref {
            MemRefOp::Alloc(alloc) => self.alloc(alloc),
            MemRefOp::Alloca(alloca) => self.alloca(alloca)?,
            MemRefOp::AllocaScope(scope) => self.alloca_scope(scope)?,
            MemRefOp::Realloc(realloc) => self.realloc(realloc),
            MemRefOp::Dealloc(dealloc) => emit!(self, "lw_free({});", self.fields(dealloc.memref(module)).allocated),
            MemRefOp::GetGlobal(get) => self.get_global(get)?,

            MemRefOp::Load(load) => self.load(load.result(module), &self.at(load.memref(module), load.indices(module))),
            MemRefOp::Store(store) => {
                self.store(store.value(module), &self.at(store.memref(module), store.indices(module)))
            }
            MemRefOp::Copy(copy) => self.copy(copy)?,
            MemRefOp::AtomicRmw(update) => {
                let (place, old) = (self.at(update.memref(module), update.indices(module)), update.result(module));
                self.atomically(op, &place, old, |printer| {
                    let new = printer.get(update.value(module));
                    Ok(printer.combine(update.kind(module), module.ty(old), &printer.get(old), &new))
                })?;
            }
            MemRefOp::GenericAtomicRmw(update) => {
                let (place, old) = (self.at(update.memref(module), update.indices(module)), update.result(module));
                self.atomically(op, &place, old, |printer| {
                    printer.forward(&[update.current_value(module)], &[old]);
                    let exit = printer.statements(update.body(module))?;
                    Ok(printer.flatten(module.operands(exit)).concat())
                })?;
            }
            MemRefOp::Prefetch(hint) if hint.is_data_cache(module) => {
                let place = self.at(hint.memref(module), hint.indices(module));
                self.prefetch(&place, hint.is_write(module), hint.locality_hint(module));
            }
            MemRefOp::DmaStart(start) => {
                let transfer = start.transfer(module);
                let [source, target] =
                    [transfer.source, transfer.target].map(|DmaPlace { memref, indices }| self.at(memref, indices));
                self.transfer(&source, &target, transfer.count, transfer.stride);
            }
            MemRefOp::Prefetch(_) | MemRefOp::DmaWait(_) => {}

            MemRefOp::AssumeAlignment(view) => self.forward(&[view.result(module)], &[view.memref(module)]),
            MemRefOp::DistinctObjects(views) => self.forward(views.results(module), views.memrefs(module)),
            MemRefOp::MemorySpaceCast(cast) => self.forward(&[cast.result(module)], &[cast.source(module)]),
            MemRefOp::Cast(cast) => self.cast(cast)?,
            MemRefOp::CollapseShape(view) => self.collapse_shape(view),
            MemRefOp::ExpandShape(view) => self.expand_shape(view),
            MemRefOp::ReinterpretCast(view) => self.reinterpret_cast(view),
            MemRefOp::Reshape(view) => self.reshape(view),
            MemRefOp::SubView(view) => self.subview(view),
            MemRefOp::Transpose(view) => self.transpose(view),
            MemRefOp::View(view) => self.view(view),

            MemRefOp::Dim(dim) => self.dim(dim),
            MemRefOp::Rank(rank) => self.define(rank.result(module), self.fields(rank.memref(module)).rank),
            MemRefOp::ExtractStridedMetadata(extract) => self.strided_metadata(extract),
            MemRefOp::ExtractAlignedPointerAsIndex(extract) => {
                let pointer = self.fields(extract.source(module)).aligned;
                self.define(extract.result(module), format!("(int64_t)(intptr_t){pointer}"));
            }
            MemRefOp::AllocaScopeReturn(_) | MemRefOp::AtomicYield(_) | MemRefOp::Global(_) => {
                return Err(self.unsupported(op));
            }
        }
        Ok(())
    }

    /// A ranked memref.
    pub fn memref(&self, value: Value) -> MemRef {
        MemRef::from_parts(self.module.ty(value).as_memref().expect("the verifier checked it"), self.parts(value))
    }

    pub(super) fn at(&self, memref: Value, indices: &[Value]) -> Place {
        Place { memref: self.memref(memref), indices: self.get_all(indices) }
    }

    pub(super) fn mixed(&self, list: &[Mixed]) -> Vec<String> {
        let text = |&entry| match entry {
            Mixed::Static(number) => index(number),
            Mixed::Dynamic(value) => self.get(value),
        };
        list.iter().map(text).collect()
    }

    pub(super) fn load(&mut self, result: Value, place: &Place) {
        let ty = self.module.ty(result);
        let parts = self.unpack(ty, &read(ty, &place.element()));
        self.substitute(result, parts);
    }

    pub(super) fn store(&mut self, value: Value, place: &Place) {
        let ty = self.module.ty(value);
        let object = self.pack(ty, &self.parts(value));
        emit!(self, "{} = {};", place.element(), written(ty, &object));
    }

    /// Replaces an element by what `update` computes from `old`, again until no other thread has come between.
    fn atomically(
        &mut self,
        op: Op,
        place: &Place,
        old: Value,
        update: impl FnOnce(&mut Self) -> Result<String>,
    ) -> Result {
        if self.device().is_some() {
            return self.atomically_on_device(op, place, old, update);
        }
        let ty = self.module.ty(old);
        let scalar = crate::refusals::check_atomic(self.module, op, ty)?;
        let c_type = scalar.c_type();
        let (address, seen) = (self.variable("void *", &format!("&{}", place.element())), self.variable(c_type, "0"));
        self.declare(&[old]);
        emit!(self, "__atomic_load(({c_type} *){address}, &{seen}, __ATOMIC_RELAXED);");
        self.line("for (;;) {");
        emit!(self, "{} = {};", self.get(old), read(ty, &seen));
        let new = self.repeating(true, update)?;
        let new = self.variable(c_type, &written(ty, &new));
        let orders = "__ATOMIC_ACQ_REL, __ATOMIC_RELAXED";
        emit!(self, "if (__atomic_compare_exchange(({c_type} *){address}, &{seen}, &{new}, 1, {orders})) break;");
        self.line("}");
        Ok(())
    }

    fn copy(&mut self, copy: Copy) -> Result {
        let (module, source, target) = (self.module, copy.source(self.module), copy.target(self.module));
        let types = [source, target].map(|value| module.ty(value).as_memref());
        if types.iter().flatten().any(|ty| ty.strided().is_none()) {
            if types.contains(&None) {
                return Err(crate::refusals::mixed_copy(module, loopwright_ir::OpView::op(copy)));
            }
            self.copy_elements(&self.memref(source), &self.memref(target));
            return Ok(());
        }
        let (from, to) = (self.fields(source), self.fields(target));
        let element = self.declarations.stored(module.ty(source).element_or_self());
        let [first_read, first_written] =
            [&from, &to].map(|side| format!("({element} *){} + {}", side.aligned, side.offset));
        let is_dense = types.iter().all(|ty| ty.is_some_and(|ty| ty.layout == Layout::Identity));
        match types[0].and_then(static_bytes).filter(|bytes| is_dense && (1..1 << 31).contains(bytes)) {
            Some(bytes) => emit!(self, "__builtin_memmove({first_written}, {first_read}, {bytes});"),
            None => {
                let sides = format!("{first_read}, {}, {first_written}, {}", from.strides, to.strides);
                emit!(self, "lw_copy(sizeof({element}), {}, {}, {sides});", from.rank, from.sizes);
            }
        }
        Ok(())
    }

    fn copy_elements(&mut self, source: &MemRef, target: &MemRef) {
        let indices: Vec<_> = source.sizes.iter().map(|_| self.fresh('i')).collect();
        for (index, size) in indices.iter().zip(&source.sizes) {
            emit!(self, "for (int64_t {index} = 0; {index} < {size}; {index}++)");
        }
        emit!(self, "  {} = {};", target.element(&indices), source.element(&indices));
    }

    pub(super) fn prefetch(&mut self, place: &Place, is_write: bool, locality: i64) {
        let (base, position) = (&place.memref.aligned, place.memref.wrapping_position(&place.indices));
        let address = format!("(uintptr_t){base} + (uintptr_t){position} * sizeof *{base}");
        emit!(self, "__builtin_prefetch((const void *)({address}), {}, {locality});", u8::from(is_write));
    }

    /// A transfer is over as soon as it starts. Its stride applies to the slower memory, whose space has the lower number.
    pub(super) fn transfer(&mut self, source: &Place, target: &Place, count: Value, stride: Option<(Value, Value)>) {
        let space = |place: &Place| place.memref.ty.memory_space.as_ref().and_then(Attribute::as_integer).unwrap_or(0);
        let count = self.get(count);
        let (stride, run) = stride.map_or((index(0), count.clone()), |(stride, run)| (self.get(stride), self.get(run)));
        let (from, to, is_source) = (source.element(), target.element(), u8::from(space(source) <= space(target)));
        emit!(self, "lw_transfer(&{from}, &{to}, sizeof {to}, {count}, {run}, {stride}, {is_source});");
    }

    /// A ranked or an unranked memref.
    pub(super) fn fields(&self, value: Value) -> Fields {
        if self.module.ty(value).as_memref().is_some() {
            let MemRef { allocated, aligned, offset, sizes, strides, ty } = self.memref(value);
            let rank = index(ty.rank() as i64);
            return Fields { allocated, aligned, offset, rank, sizes: array(&sizes), strides: array(&strides) };
        }
        let field = |name| format!("{}.{name}", self.get(value));
        let [allocated, aligned, offset, rank, sizes] =
            ["allocated", "aligned", "offset", "rank", "extents"].map(field);
        Fields { strides: format!("({sizes} + {rank})"), allocated, aligned, offset, rank, sizes }
    }
}

/// A memref of any rank. The sizes and the strides are arrays, and `aligned` may point to `void`.
pub struct Fields {
    pub allocated: String,
    pub aligned: String,
    pub offset: String,
    pub rank: String,
    pub sizes: String,
    pub strides: String,
}
