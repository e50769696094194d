//! Attributes that hold many numbers.

use num_bigint::BigUint;

use super::Writer;
use crate::{Attribute, DenseArray, DenseElements, SparseElements, Type};

/// More elements or dimensions than this are written as one hexadecimal string.
const MAX_LISTED: usize = 100;

impl Writer {
    pub fn dense_array(&mut self, array: &DenseArray) {
        self.text("array<");
        self.ty(array.element);
        let open = if array.values.is_empty() { "" } else { ": " };
        self.list(open, &array.values, ">", |writer, &value| writer.scalar(value as u64, array.element));
    }

    pub fn sparse(&mut self, sparse: &SparseElements) {
        self.text("sparse<");
        if sparse.indices.ty().is_some_and(|ty| sizes(ty).first() != Some(&0)) {
            // The indices are listed even if they are all the same, because their number says how many values there are.
            match &sparse.indices {
                Attribute::Dense(indices) if sizes(indices.ty)[0] > 1 || indices.data.is_empty() => {
                    self.listed_numbers(indices)
                }
                indices => self.elements(indices, false),
            }
            self.text(", ");
            self.elements(&sparse.values, true);
        }
        self.text(">");
    }

    /// What stands inside `dense<...>`.
    pub fn elements(&mut self, elements: &Attribute, allows_hex: bool) {
        match elements {
            Attribute::Dense(dense) if dense.data.is_empty() => {}
            Attribute::Dense(dense) if dense.is_splat => self.element(dense.ty, &dense.data),
            Attribute::Dense(dense) => {
                let sizes = sizes(dense.ty);
                let is_long = sizes.len().max(sizes.iter().product()) > MAX_LISTED;
                if !allows_hex || !is_long {
                    self.listed_numbers(dense);
                } else if dense.ty.element_or_self().width() == Some(1) {
                    let pack = |bits: &[u8]| bits.iter().rfold(0, |byte, bit| byte << 1 | bit & 1);
                    self.hex_string(&[&dense.data.chunks(8).map(pack).collect::<Vec<_>>()]);
                } else {
                    self.hex_string(&[&dense.data]);
                }
            }
            Attribute::DenseStrings(strings, ty) => match &**strings {
                [] => {}
                [splat] => self.string(splat),
                _ => self.nested_lists(&sizes(*ty), &mut 0, &|writer, index| writer.string(&strings[index])),
            },
            other => self.untyped_attribute(other),
        }
    }

    fn listed_numbers(&mut self, dense: &DenseElements) {
        let sizes = sizes(dense.ty);
        let count = if dense.is_splat { 1 } else { sizes.iter().product::<usize>().max(1) };
        let bytes = dense.data.len() / count;
        self.nested_lists(&sizes, &mut 0, &|writer, index| {
            writer.element(dense.ty, &dense.data[index % count * bytes..][..bytes])
        });
    }

    fn nested_lists(&mut self, sizes: &[usize], next: &mut usize, element: &dyn Fn(&mut Self, usize)) {
        match sizes.split_first() {
            Some((&size, inner)) => self.list("[", 0..size, "]", |writer, _| writer.nested_lists(inner, next, element)),
            None => {
                element(self, *next);
                *next += 1;
            }
        }
    }

    /// One element of the container `ty`.
    fn element(&mut self, ty: Type, bytes: &[u8]) {
        let scalar = DenseElements::scalar_type(ty).expect("dense elements are numbers");
        if scalar == ty.element_or_self() {
            return self.stored_scalar(bytes, scalar);
        }
        let (real, imaginary) = bytes.split_at(bytes.len() / 2);
        for (punctuation, part) in [("(", real), (",", imaginary)] {
            self.text(punctuation);
            self.stored_scalar(part, scalar);
        }
        self.text(")");
    }

    fn stored_scalar(&mut self, bytes: &[u8], ty: Type) {
        if bytes.len() > 8 {
            self.wide_number(&BigUint::from_bytes_le(bytes), ty);
        } else {
            self.scalar(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)), ty);
        }
    }

    fn scalar(&mut self, bits: u64, ty: Type) {
        if ty.width() == Some(1) { self.bool(bits & 1 != 0) } else { self.number(bits, ty) }
    }
}

fn sizes(ty: Type) -> Vec<usize> {
    ty.shape().into_iter().flatten().flatten().map(|size| size as usize).collect()
}
