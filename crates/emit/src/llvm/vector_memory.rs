//! Vectors that are read from and written to memrefs of scalars, at any alignment.

use loopwright_dialects::vector::VectorOp;
use loopwright_ir::{Op, Type, Value};

use super::code::{Ty, Val, WORD, index};
use super::types::Parts;
use super::vectors::coordinates;
use super::writer::Writer;
use crate::ops::element;
use crate::ops::shape;
use crate::printer::Result;

/// Where the lanes of a vector lie.
enum Place {
    /// One after the other, as LLVM lays a vector out.
    Whole(Val),
    Lanes(Vec<Val>),
}

impl Writer<'_> {
    pub fn vector_access(&self, op: Op, vector: VectorOp) -> Result<Parts> {
        let module = self.module;
        let is_element = |base: Value, value: Value| module.ty(base).element() == Some(module.ty(value));
        match vector {
            VectorOp::Load(load) if is_element(load.base(module), load.result(module)) => {
                Ok(self.read(&self.address_of(load.base(module), load.indices(module)), module.ty(load.result(module))))
            }
            VectorOp::Store(store) if is_element(store.base(module), store.value(module)) => {
                self.write(store.value(module), &self.address_of(store.base(module), store.indices(module)));
                Ok(Vec::new())
            }
            VectorOp::Load(load) => {
                let ty = module.ty(load.result(module));
                self.load_from(self.run(load.base(module), load.indices(module), ty), ty, None)
            }
            VectorOp::MaskedLoad(load) => {
                let (ty, mask) = (module.ty(load.result(module)), [load.mask(module), load.pass_thru(module)]);
                self.load_from(self.run(load.base(module), load.indices(module), ty), ty, Some(mask))
            }
            VectorOp::Gather(gather) => {
                let place = self.indexed(gather.base(module), gather.offsets(module), gather.indices(module));
                self.load_from(
                    place,
                    module.ty(gather.result(module)),
                    Some([gather.mask(module), gather.pass_thru(module)]),
                )
            }
            VectorOp::Store(store) => {
                let value = store.value(module);
                self.store_to(self.run(store.base(module), store.indices(module), module.ty(value)), value, None)
            }
            VectorOp::MaskedStore(store) => {
                let (value, mask) = (store.value(module), Some(store.mask(module)));
                self.store_to(self.run(store.base(module), store.indices(module), module.ty(value)), value, mask)
            }
            VectorOp::Scatter(scatter) => {
                let place = self.indexed(scatter.base(module), scatter.offsets(module), scatter.indices(module));
                self.store_to(place, scatter.value(module), Some(scatter.mask(module)))
            }
            _ => Err(self.unsupported(op)),
        }
    }

    /// A vector of type `ty` that runs along the last dimensions. Lanes under a mask may lie outside the memref.
    fn run(&self, base: Value, start: &[Value], ty: Type) -> Place {
        let (memref, start) = (self.memref(base), self.flatten(start));
        let is_contiguous = memref.map().is_none() && memref.strides.last().and_then(Val::as_integer) == Some(1);
        if is_contiguous && shape(ty).iter().rev().skip(1).all(|&size| size == 1) && element(ty).fills_its_bytes() {
            return Place::Whole(self.address(&memref, &start));
        }
        let address = |steps: Vec<i64>| {
            let mut indices = start.clone();
            for (own, &step) in indices.iter_mut().rev().zip(steps.iter().rev()) {
                *own = self.sum(own, &index(step));
            }
            self.element_at(&memref, &self.position(&memref, &indices, ""))
        };
        Place::Lanes(coordinates(shape(ty)).map(address).collect())
    }

    /// For each lane, the element that lies as far after the one at `offsets` as that lane of `indices` says.
    fn indexed(&self, base: Value, offsets: &[Value], indices: Value) -> Place {
        let memref = self.memref(base);
        let (first, distances) =
            (self.position(&memref, &self.flatten(offsets), ""), self.resize(&self.get(indices), 64, true));
        Place::Lanes(
            self.lanes(&distances).iter().map(|each| self.element_at(&memref, &self.sum(&first, each))).collect(),
        )
    }

    /// The name of an intrinsic for masked access, and the pointer that it takes.
    fn masked(&self, kind: &str, address: &Val, ty: &Ty) -> (String, Vec<Val>) {
        let pointer = self.pointing_to(address, ty);
        let name = format!("llvm.masked.{kind}.{}.{}", ty.suffix(), pointer.ty.suffix());
        (name, [pointer].into_iter().chain((!self.target.masks_lack_alignment).then(|| WORD.constant(1))).collect())
    }

    /// `mask` has the condition, and the lanes for where it is false.
    fn load_from(&self, place: Place, ty: Type, mask: Option<[Value; 2]>) -> Result<Parts> {
        let (held, mask) = (self.held(ty), mask.map(|pair| pair.map(|value| self.get(value))));
        let read = |address: &Val| self.read(address, ty.element_or_self());
        Ok(vec![match (place, mask) {
            (Place::Whole(address), None) => self.load(&address, &held),
            (Place::Whole(address), Some([mask, other])) => {
                let (name, pointer) = self.masked("load", &address, &held);
                self.call_declared(&held, &name, &[pointer, vec![mask, other]].concat(), "")
            }
            (Place::Lanes(addresses), None) => self.vector(&addresses.iter().flat_map(read).collect::<Vec<_>>()),
            (Place::Lanes(addresses), Some([mask, other])) => {
                let lanes = addresses.iter().zip(self.lanes(&mask)).zip(self.lanes(&other));
                let lanes =
                    lanes.flat_map(|((address, is_read), other)| self.when(&is_read, &[other], || read(address)));
                self.vector(&lanes.collect::<Vec<_>>())
            }
        }])
    }

    fn store_to(&self, place: Place, value: Value, mask: Option<Value>) -> Result<Parts> {
        let (ty, source, mask) = (self.module.ty(value), self.get(value), mask.map(|mask| self.get(mask)));
        match (place, mask) {
            (Place::Whole(address), None) => self.store(&source, &address),
            (Place::Whole(address), Some(mask)) => {
                let (name, pointer) = self.masked("store", &address, &source.ty);
                self.call_declared(&Ty::Void, &name, &[vec![source], pointer, vec![mask]].concat(), "");
            }
            (Place::Lanes(addresses), mask) => {
                for (address, lane) in addresses.iter().zip((0..).map(index)) {
                    let write = || {
                        self.store(&self.pack(ty.element_or_self(), &[self.lane(&source, &lane)]), address);
                        Vec::new()
                    };
                    mask.as_ref().map_or_else(write, |mask| self.when(&self.lane(mask, &lane), &[], write));
                }
            }
        }
        Ok(Vec::new())
    }
}
