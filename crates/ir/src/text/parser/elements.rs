//! Attributes that hold many numbers: `array`, `dense`, `dense_resource` and `sparse`.
//!
//! A literal stands in front of its type. It is read once for its shape, and again for its values.

use std::sync::Arc;

use super::attributes::too_wide;
use super::tokens::hex_byte;
use super::{ParseResult, Parser};
use crate::text::limits::{MAX_CONSTANT_BYTES, MAX_CONSTANT_WIDTH};
use crate::{Attribute, DenseElements, SparseElements, Type, TypeKind};

/// A literal whose values have not been read.
struct Literal {
    start: Place,
    end: usize,
    /// `None` for one element without brackets.
    shape: Option<Vec<i64>>,
}

#[derive(Clone, Copy)]
struct Place {
    at: usize,
    token_end: usize,
    line: u32,
    line_start: usize,
}

impl Parser<'_> {
    /// `< type (: numbers)? >`
    pub(super) fn dense_array(&mut self) -> ParseResult<Attribute> {
        self.expect("<")?;
        let (offset, element) = (self.at, self.ty()?);
        if element.is_index() || !element.width().is_some_and(|width| width == 1 || width <= 64 && width % 8 == 0) {
            return Err(self.error_at(offset, "an array holds `i1`, or integers or floats of one to eight whole bytes"));
        }
        let value = |parser: &mut Self| match parser.scalar(element)? {
            Attribute::Integer(value, _) => Ok(value),
            Attribute::Float(bits, _) => Ok(bits as i64),
            _ => unreachable!("the element has at most 64 bits"),
        };
        let values = if self.eat(":") { self.separated(value)? } else { Vec::new() };
        self.expect(">").map(|()| Attribute::dense_array(element, values))
    }

    /// `< key > : type`
    pub(super) fn dense_resource(&mut self, given: Option<Type>) -> ParseResult<Attribute> {
        self.expect("<")?;
        let key = self.key()?;
        self.expect(">")?;
        Ok(Attribute::DenseResource(key, self.elements_type(given)?.0))
    }

    /// `< literal? > : type`
    pub(super) fn dense(&mut self, given: Option<Type>) -> ParseResult<Attribute> {
        self.expect("<")?;
        let literal = self.literal()?;
        self.expect(">")?;
        let (ty, shape) = self.elements_type(given)?;
        self.elements(&literal, ty, &shape)
    }

    /// `< (indices, values)? > : type`
    pub(super) fn sparse(&mut self, given: Option<Type>) -> ParseResult<Attribute> {
        self.expect("<")?;
        let indices = self.literal()?;
        let is_empty = indices.start.at == indices.end;
        if !is_empty {
            self.expect(",")?;
        }
        let values = self.literal()?;
        self.expect(">")?;
        let (ty, shape) = self.elements_type(given)?;
        let rank = shape.len() as i64;
        let indices_shape = indices.shape.clone().unwrap_or_else(|| vec![i64::from(!is_empty), rank]);
        let (offset, count) = (indices.start.at, indices_shape[0]);
        if indices_shape != [count, rank] && !(rank == 1 && indices_shape.len() == 1) {
            return Err(self.error_at(offset, format!("expected a list of indices that each have {rank} numbers")));
        }
        let tensor = |shape: &[i64], element| {
            Type::new(TypeKind::Tensor { shape: shape.iter().copied().map(Some).collect(), element, encoding: None })
        };
        let indices = self.elements(&indices, tensor(&indices_shape, Type::i64()), &indices_shape)?;
        if let Attribute::Dense(dense) = &indices {
            let numbers = dense.data.as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes));
            let mut bounded = numbers.cycle().zip(shape.iter().cycle()).take((dense.data.len() / 8).max(shape.len()));
            if bounded.any(|(index, &size)| !(0..size).contains(&index)) {
                return Err(self.error_at(offset, format!("an index lies outside `{ty}`")));
            }
        }
        let values = self.elements(&values, tensor(&[count], ty.element_or_self()), &[count])?;
        Ok(Attribute::Sparse(Arc::new(SparseElements { ty, indices, values })))
    }

    fn elements_type(&mut self, given: Option<Type>) -> ParseResult<(Type, Vec<i64>)> {
        let offset = self.at;
        let ty = given.map_or_else(|| self.colon_type(), Ok)?;
        let shape = ty.shape().and_then(|shape| shape.into_iter().collect());
        Ok((
            ty,
            shape.ok_or_else(|| self.error_at(offset, format!("elements need a type of static shape, not `{ty}`")))?,
        ))
    }

    fn literal(&mut self) -> ParseResult<Literal> {
        let start = self.place();
        let mut shape = if self.peek(">") { Vec::new() } else { self.literal_shape()? };
        shape.reverse();
        Ok(Literal { start, end: self.at, shape: Some(shape).filter(|shape| !shape.is_empty()) })
    }

    /// Passes `[literals]`, `(real, imaginary)` or a scalar, and returns its sizes from the innermost on.
    fn literal_shape(&mut self) -> ParseResult<Vec<i64>> {
        if self.eat("(") {
            self.skip_scalar()?;
            self.expect(",")?;
            self.skip_scalar()?;
            return self.expect(")").map(|()| Vec::new());
        }
        if !self.peek("[") {
            return self.skip_scalar().map(|()| Vec::new());
        }
        let mut inner = None;
        let items = self.list("[", "]", |parser| {
            let (offset, shape) = (parser.at, parser.nested(Self::literal_shape)?);
            if *inner.get_or_insert_with(|| shape.clone()) != shape {
                return Err(parser.error_at(offset, "this has another shape than the elements before it"));
            }
            Ok(())
        })?;
        Ok(inner.into_iter().flatten().chain([items.len() as i64]).collect())
    }

    fn skip_scalar(&mut self) -> ParseResult<()> {
        if self.peek("\"") {
            self.advance(self.string_end(self.at)? - self.at);
        } else if self.optional_bool().is_none() {
            self.number()?;
        }
        Ok(())
    }

    fn place(&self) -> Place {
        Place { at: self.at, token_end: self.token_end, line: self.line, line_start: self.line_start }
    }

    fn go_to(&mut self, place: Place) {
        Place { at: self.at, token_end: self.token_end, line: self.line, line_start: self.line_start } = place;
    }

    /// Goes back to read the values of `literal`.
    fn elements(&mut self, literal: &Literal, ty: Type, shape: &[i64]) -> ParseResult<Attribute> {
        let is_missing = literal.start.at == literal.end && !shape.contains(&0);
        if is_missing || literal.shape.as_ref().is_some_and(|written| written != shape) {
            return Err(self.error_at(literal.start.at, format!("these elements do not have the shape of `{ty}`")));
        }
        let behind = self.place();
        self.go_to(literal.start);
        let elements = match DenseElements::scalar_type(ty) {
            Some(scalar) if scalar.width() > Some(MAX_CONSTANT_WIDTH) => return Err(self.error(too_wide())),
            Some(scalar) if literal.shape.is_none() && self.peek("\"") => self.hex_elements(ty, scalar, shape)?,
            Some(scalar) => self.number_elements(literal, ty, scalar)?,
            None => self.string_elements(literal, ty)?,
        };
        self.go_to(behind);
        Ok(elements)
    }

    /// Moves to the next element of `literal`, if it has one more.
    fn next_element(&mut self, literal: &Literal) -> bool {
        while self.at < literal.end && matches!(self.byte(0), b'[' | b']' | b',') {
            self.advance(1);
        }
        self.at < literal.end
    }

    fn number_elements(&mut self, literal: &Literal, ty: Type, scalar: Type) -> ParseResult<Attribute> {
        let (bytes, count) = (DenseElements::scalar_bytes(scalar), literal.shape.iter().flatten().product::<i64>());
        if count as u64 * element_bytes(ty, scalar) as u64 > MAX_CONSTANT_BYTES {
            return Err(self.error(format!("the elements of a constant take at most {} GiB", MAX_CONSTANT_BYTES >> 30)));
        }
        let mut data = Vec::new();
        let mut append = |parser: &mut Self| {
            let end = data.len() + bytes;
            match parser.scalar(scalar)? {
                Attribute::Integer(value, _) => data.extend(value.to_le_bytes()),
                Attribute::Float(bits, _) => data.extend(bits.to_le_bytes()),
                Attribute::Wide(bits, _) => data.extend(bits.to_bytes_le()),
                _ => unreachable!("a scalar is a number"),
            }
            data.resize(end, 0);
            ParseResult::Ok(())
        };
        while self.next_element(literal) {
            if ty.element_or_self() == scalar {
                append(self)?;
            } else {
                for punctuation in ["(", ","] {
                    self.expect(punctuation)?;
                    append(self)?;
                }
                self.expect(")")?;
            }
        }
        Ok(packed(ty, scalar, data))
    }

    fn hex_elements(&mut self, ty: Type, scalar: Type, shape: &[i64]) -> ParseResult<Attribute> {
        let offset = self.at;
        let data = hex_data(&self.string()?);
        let mut data = data.ok_or_else(|| self.error_at(offset, "expected `0x` and pairs of hexadecimal digits"))?;
        let count = shape.iter().fold(1_usize, |count, &size| count.saturating_mul(size as usize));
        let element_bytes = element_bytes(ty, scalar);
        // Single bits are packed, eight to a byte, and a splat of them fills one byte.
        let is_valid = if ty.element_or_self().width() != Some(1) {
            data.len() == element_bytes || data.len() == count.saturating_mul(element_bytes)
        } else if data.len() == count.div_ceil(8) {
            data = (0..count).map(|bit| data[bit / 8] >> (bit % 8)).collect();
            true
        } else {
            matches!(data[..], [0 | 0xff])
        };
        if !is_valid {
            return Err(self.error_at(offset, format!("{} bytes are not the elements of `{ty}`", data.len())));
        }
        Ok(packed(ty, scalar, data))
    }

    fn string_elements(&mut self, literal: &Literal, ty: Type) -> ParseResult<Attribute> {
        let mut strings: Vec<Arc<[u8]>> = Vec::new();
        while self.next_element(literal) {
            strings.push(self.string()?.into());
        }
        if strings.iter().all(|string| *string == strings[0]) {
            strings.truncate(1);
        }
        Ok(Attribute::DenseStrings(strings.into(), ty))
    }

    /// A number, `true` or `false` as a value of `ty`.
    fn scalar(&mut self, ty: Type) -> ParseResult<Attribute> {
        if ty.width() == Some(1)
            && let Some(value) = self.optional_bool()
        {
            return Ok(Attribute::integer(value.into(), ty));
        }
        let number = self.number()?;
        self.constant(number, ty)
    }
}

fn element_bytes(ty: Type, scalar: Type) -> usize {
    DenseElements::scalar_bytes(scalar) * if ty.element_or_self() == scalar { 1 } else { 2 }
}

/// Clears the bits above each scalar's width, and makes a splat of elements that are all the same.
fn packed(ty: Type, scalar: Type, mut data: Vec<u8>) -> Attribute {
    let bytes = DenseElements::scalar_bytes(scalar);
    let spare_bits = bytes as u32 * 8 - scalar.width().unwrap_or(0);
    if spare_bits != 0 {
        data.chunks_exact_mut(bytes).for_each(|chunk| chunk[bytes - 1] &= (0xff_u32 >> spare_bits) as u8);
    }
    let size = element_bytes(ty, scalar);
    let is_splat = !data.is_empty() && data[size..] == data[..data.len() - size];
    if is_splat {
        data.truncate(size);
    }
    data.shrink_to_fit();
    Attribute::Dense(Arc::new(DenseElements { ty, is_splat, data }))
}

/// The bytes of `0x00FF...`.
pub(super) fn hex_data(text: &[u8]) -> Option<Vec<u8>> {
    let (pairs, []) = text.strip_prefix(b"0x")?.as_chunks() else { return None };
    pairs.iter().map(|&[high, low]| hex_byte(high, low)).collect()
}
