//! The bytes of one buffer, and how values of each element type lie in them.

use std::ops::Range;

use loopwright_dialects::scalar::{Scalar, ScalarType};
use loopwright_ir::{Op, Type, TypeKind};
use rustc_hash::FxHashMap;

use crate::value::{MAX_LANES, Value, lanes};

/// An element type, with what loads and stores need to know of it.
#[derive(Clone, Copy)]
pub(crate) struct Element {
    pub ty: Type,
    /// In bytes, with padding.
    pub size: usize,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    Number(ScalarType),
    Vector(ScalarType, usize),
    /// Kept beside the bytes: a memref, or a type whose only value here is poison.
    Object,
}

impl Element {
    pub(crate) fn of(ty: Type) -> Self {
        let form =
            match (ScalarType::of(ty), ty.as_vector().and_then(|vector| ScalarType::of(vector.element)), lanes(ty)) {
                (Some(number), ..) => Form::Number(number),
                (_, Some(number), Some(count @ ..=MAX_LANES)) => Form::Vector(number, count),
                _ => ty.complex_part().and_then(ScalarType::of).map_or(Form::Object, |part| Form::Vector(part, 2)),
            };
        Self { ty, size: size_of_type(ty), form }
    }
}

pub(crate) fn size_of_number(ty: ScalarType) -> usize {
    (ty.width().div_ceil(8) as usize).next_power_of_two()
}

/// The sizes are those of compiled code, which `memref.view` and addresses make visible.
fn size_of_type(ty: Type) -> usize {
    match (loopwright_dialects::memref::element_bytes(ty), ty.kind()) {
        (Some(bytes), _) => bytes as usize,
        (None, TypeKind::Vector(_)) => usize::MAX,
        (None, TypeKind::UnrankedMemRef { .. }) => 16,
        (None, TypeKind::Complex(part)) => 2 * size_of_type(*part),
        (None, _) => 8,
    }
}

const UNSET: u8 = 0;
const SET: u8 = 1;
/// The first byte of an entry of `objects`, and the bytes that follow it.
const OBJECT: u8 = 2;
const INSIDE: u8 = 3;

#[derive(Default)]
pub(super) struct Contents {
    bytes: Vec<u8>,
    states: Vec<u8>,
    /// Memrefs and poison by their first byte, with the type they were stored as. An entry counts only while the
    /// states say that it is there.
    objects: FxHashMap<usize, (Value, Type)>,
}

impl Contents {
    pub(super) fn unset(size: usize) -> Self {
        Self { bytes: vec![0; size], states: vec![UNSET; size], objects: FxHashMap::default() }
    }

    /// `None` if a byte is unset. What was stored as an object of another type is poison that begins at `op`.
    #[inline(always)]
    pub(super) fn read(&self, at: usize, element: Element, op: Op) -> Option<Value> {
        match element.form {
            Form::Number(ty) => self.read_number(at, ty, element.size, op),
            Form::Vector(ty, count) => self.read_vector(at, ty, count, op),
            Form::Object => self.read_object(at..at + element.size, Some(element.ty), op),
        }
    }

    fn read_vector(&self, at: usize, ty: ScalarType, count: usize, op: Op) -> Option<Value> {
        let size = size_of_number(ty);
        (0..count).map(|lane| self.read_number(at + lane * size, ty, size, op)).collect::<Option<_>>().map(Value::Lanes)
    }

    #[inline(always)]
    fn read_number(&self, at: usize, ty: ScalarType, size: usize, op: Op) -> Option<Value> {
        let bits = match size {
            4 => self.set_bytes(at).map(|bytes| u32::from_le_bytes(bytes).into()),
            8 => self.set_bytes(at).map(|bytes| u64::from_le_bytes(bytes).into()),
            1 => self.set_bytes(at).map(|bytes| u8::from_le_bytes(bytes).into()),
            2 => self.set_bytes(at).map(|bytes| u16::from_le_bytes(bytes).into()),
            _ => self.set_bytes(at).map(u128::from_le_bytes),
        };
        match bits {
            Some(bits) => Some(Value::Number(Scalar::from_bits(bits, ty))),
            None => self.read_object(at..at + size, None, op),
        }
    }

    #[inline]
    fn set_bytes<const N: usize>(&self, at: usize) -> Option<[u8; N]> {
        (*self.states[at..].first_chunk()? == [SET; N]).then_some(*self.bytes[at..].first_chunk()?)
    }

    #[cold]
    fn read_object(&self, range: Range<usize>, wanted: Option<Type>, op: Op) -> Option<Value> {
        let states = &self.states[range.clone()];
        if states.contains(&UNSET) {
            return None;
        }
        let is_whole = states[0] == OBJECT && states[1..].iter().all(|&state| state == INSIDE);
        Some(match self.objects.get(&range.start).filter(|_| is_whole) {
            Some((value, ty)) if wanted == Some(*ty) || matches!(value, Value::Poison(_)) => value.clone(),
            _ => Value::Poison(op),
        })
    }

    #[inline]
    pub(super) fn write(&mut self, at: usize, element: Element, value: &Value) {
        if let Form::Vector(ty, count) = element.form {
            let size = size_of_number(ty);
            (0..count).for_each(|lane| self.write_one(at + lane * size, size, element.ty, value.lane(lane)));
        } else {
            self.write_one(at, element.size, element.ty, value);
        }
    }

    #[inline]
    fn write_one(&mut self, at: usize, size: usize, ty: Type, value: &Value) {
        match (value, size) {
            (Value::Number(number), 4) => self.set(at, &(number.bits() as u32).to_le_bytes()),
            (Value::Number(number), 8) => self.set(at, &(number.bits() as u64).to_le_bytes()),
            (Value::Number(number), _) => self.set(at, &number.bits().to_le_bytes()[..size]),
            _ => {
                self.states[at..at + size].fill(INSIDE);
                self.states[at] = OBJECT;
                self.objects.insert(at, (value.clone(), ty));
            }
        }
    }

    #[inline]
    pub(super) fn set(&mut self, at: usize, bytes: &[u8]) {
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
        self.states[at..at + bytes.len()].fill(SET);
    }

    /// The bytes, with zero for those that hold no number.
    pub(super) fn numbers(&self, range: Range<usize>) -> impl Iterator<Item = u8> {
        range.map(|at| if self.states[at] == SET { self.bytes[at] } else { 0 })
    }

    /// Copies bytes with their states from `source`, or else from elsewhere in this buffer.
    pub(super) fn copy(&mut self, source: Option<&Self>, from: Range<usize>, to: usize) {
        let origin = source.unwrap_or(self);
        let objects: Vec<_> = match origin.objects.is_empty() {
            true => Vec::new(),
            false => {
                let starts = from.clone().filter(|&at| origin.states[at] == OBJECT);
                starts.filter_map(|at| Some((at - from.start + to, origin.objects.get(&at)?.clone()))).collect()
            }
        };
        self.objects.extend(objects);
        if let Some(source) = source {
            self.bytes[to..to + from.len()].copy_from_slice(&source.bytes[from.clone()]);
            self.states[to..to + from.len()].copy_from_slice(&source.states[from]);
        } else {
            self.bytes.copy_within(from.clone(), to);
            self.states.copy_within(from, to);
        }
    }

    /// The memrefs that are stored here now.
    pub(super) fn stored(&self) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(|(at, _)| self.states[**at] == OBJECT).map(|(_, (value, _))| value)
    }
}
