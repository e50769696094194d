//! How LLVM holds a value of each type: in registers, and in memory and calls, where it is laid out as in C.
//!
//! A 16-bit float is held as its bits, since arithmetic on it would need the C compiler's own library. A vector of any
//! rank has its lanes in row-major order.

use loopwright_dialects::gpu::{Space, is_token};
use loopwright_ir::{Strided, Type, TypeKind};

use super::code::{BYTE, INDEX, Ty, Val, index};
use super::spir::address_space;
use super::writer::Writer;
use crate::scalar::{Float, Scalar};
use crate::types::{MOST_DIMENSIONS, Vector};

pub type Parts = Vec<Val>;

/// Where the sizes and strides begin among the words of an unranked memref.
pub const EXTENTS_FIELD: i64 = 4;

pub fn scalar(scalar: Scalar) -> Ty {
    match scalar {
        Scalar::Float(Float::F32) => Ty::Float,
        Scalar::Float(Float::F64) => Ty::Double,
        _ => Ty::Int(scalar.width()),
    }
}

fn contained(own: Scalar) -> Ty {
    if let Scalar::Integer(integer) = own { Ty::Int(integer.container()) } else { scalar(own) }
}

impl Writer<'_> {
    /// For any checked type but a ranked memref.
    pub fn held(&self, ty: Type) -> Ty {
        match ty.kind() {
            TypeKind::Vector(_) => {
                let vector = Vector::of(ty).expect("the type was checked");
                Ty::Vector(vector.lanes, scalar(vector.element).into())
            }
            TypeKind::UnrankedMemRef { .. } => {
                let extents = Ty::Array(2 * MOST_DIMENSIONS, INDEX.into());
                Ty::Struct([INDEX, self.pointer(), self.pointer(), INDEX, extents].into())
            }
            _ if is_token(ty) => BYTE,
            _ => Scalar::of(ty).map_or_else(|| self.pointer(), scalar),
        }
    }

    /// The registers that hold a value, each with the number that the type gives it, if any.
    pub fn described_parts(&self, ty: Type) -> Vec<(Ty, Option<i64>)> {
        let Some(memref) = ty.as_memref() else { return vec![(self.held(ty), None)] };
        let layout = memref.strided().unwrap_or(Strided { strides: vec![None; memref.rank()], offset: Some(0) });
        let space = self.spir.map_or(0, |_| address_space(Space::of(memref)));
        let pointer = (self.pointer_to(&self.stored(memref.element), space), None);
        let numbers = [layout.offset].into_iter().chain(memref.shape.iter().copied()).chain(layout.strides);
        [pointer.clone(), pointer].into_iter().chain(numbers.map(|fixed| (INDEX, fixed))).collect()
    }

    pub fn part_types(&self, ty: Type) -> Vec<Ty> {
        self.described_parts(ty).into_iter().map(|(ty, _)| ty).collect()
    }

    /// `parts` with the types of those of `ty`, and with the numbers that it fixes. A pointer keeps its address space.
    pub fn conformed(&self, ty: Type, parts: &[Val]) -> Parts {
        let converted = |ty: Ty, part: &Val| match ty {
            Ty::Pointer(pointee, _) => self.coerce(part, &Ty::Pointer(pointee, part.ty.space())),
            _ => self.coerce(part, &ty),
        };
        let pairs = self.described_parts(ty).into_iter().zip(parts);
        pairs.map(|((ty, fixed), part)| fixed.map_or_else(|| converted(ty, part), index)).collect()
    }

    /// The one object that holds a value in memory.
    pub fn stored(&self, ty: Type) -> Ty {
        match (Scalar::of(ty), Vector::of(ty)) {
            (Some(own), _) => contained(own),
            (_, Some(vector)) => Ty::Vector(vector.padded_lanes(), contained(vector.element).into()),
            _ if ty.as_memref().is_some() => Ty::Struct(self.part_types(ty).into()),
            _ => self.held(ty),
        }
    }

    /// The spare bits of a scalar are zeros, and those of a lane copy its sign.
    pub fn pack(&self, ty: Type, parts: &[Val]) -> Val {
        if ty.as_memref().is_some() {
            return self.record(parts);
        }
        let (stored, value) = (self.stored(ty), &parts[0]);
        let value = match stored.element() {
            Ty::Int(width) => self.resize(value, *width, stored.lanes().is_some() && value.ty.width() > 1),
            _ => value.clone(),
        };
        self.with_length(&value, stored.lanes().unwrap_or(1))
    }

    pub fn unpack(&self, ty: Type, object: &Val) -> Parts {
        if let Ty::Struct(fields) = &object.ty
            && ty.as_memref().is_some()
        {
            return self.conformed(ty, &(0..fields.len()).map(|at| self.field(object, at)).collect::<Vec<_>>());
        }
        let held = self.held(ty);
        vec![self.cast("trunc", &self.with_length(object, held.lanes().unwrap_or(1)), &held)]
    }

    /// The parameters that carry an argument of one of our functions.
    pub fn passed_types(&self, ty: Type) -> Vec<Ty> {
        if ty.as_memref().is_some() { self.part_types(ty) } else { vec![self.stored(ty)] }
    }

    pub fn passed(&self, ty: Type, parts: &[Val]) -> Vec<Val> {
        match ty.as_memref() {
            Some(_) => self.part_types(ty).iter().zip(parts).map(|(ty, part)| self.coerce(part, ty)).collect(),
            None => vec![self.pack(ty, parts)],
        }
    }

    /// Takes an argument off the front of the parameters.
    pub fn received(&self, ty: Type, parameters: &mut impl Iterator<Item = Val>) -> Parts {
        let own: Vec<_> = parameters.take(self.passed_types(ty).len()).collect();
        if ty.as_memref().is_some() { self.conformed(ty, &own) } else { self.unpack(ty, &own[0]) }
    }

    /// What a function returns for these results: several make a struct.
    pub fn returned(&self, objects: &[Val]) -> Val {
        match objects {
            [] => Val { ty: Ty::Void, text: String::new() },
            [only] => only.clone(),
            _ => self.record(objects),
        }
    }

    /// The reverse of [`Self::returned`].
    pub fn results(&self, returned: &Val, count: usize) -> Vec<Val> {
        if count == 1 { vec![returned.clone()] } else { (0..count).map(|at| self.field(returned, at)).collect() }
    }

    /// The bytes from one object of this type to the next.
    pub fn size_of(&self, ty: &Ty) -> i64 {
        match ty {
            Ty::Struct(fields) => fields.iter().map(|field| self.size_of(field)).sum(),
            Ty::Vector(count, element) | Ty::Array(count, element) => *count as i64 * self.size_of(element),
            _ => i64::from(ty.width() / 8),
        }
    }
}

pub fn return_type(objects: Vec<Ty>) -> Ty {
    match &objects[..] {
        [] => Ty::Void,
        [only] => only.clone(),
        _ => Ty::Struct(objects.into()),
    }
}
