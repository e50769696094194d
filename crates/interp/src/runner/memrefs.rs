//! Printing and comparing whole memrefs, as mlir-runner's utility library does.

use loopwright_dialects::scalar::{Scalar, ScalarType};
use loopwright_ir::Type;

use super::format::general;
use super::{Reader, Streams, write_number};
use crate::error::Outcome;
use crate::memory::{View, for_each_index};

/// How many differences a comparison shows.
const MOST_SHOWN: i64 = 10;

/// Without a reader, only the shape is printed.
pub(super) fn print(view: &View, element: Type, is_ranked: bool, read: Option<Reader>, streams: &Streams) -> Outcome {
    streams.print(format!("{}Memref {}", if is_ranked { "" } else { "Unranked " }, header(view)))?;
    let Some(read) = read else { return streams.print("\n") };
    streams.print(" data = \n")?;
    // An empty dimension prints as `[]` in the place of an element, and a memref without dimensions as a row of one.
    let sizes = &view.shape.sizes[..];
    let filled = &sizes[..sizes.iter().position(|&size| size == 0).unwrap_or(sizes.len())];
    let rows = if sizes.is_empty() { &[1] } else { filled };
    for_each_index(rows, |indices| {
        let opened = indices.iter().rev().take_while(|&&index| index == 0).count();
        let closed = indices.iter().zip(rows).rev().take_while(|(index, size)| **index + 1 == **size).count();
        let mut text = [b" ".repeat(rows.len() - opened), b"[".repeat(opened)].concat();
        if filled.len() == sizes.len() {
            write_element(&read(view, view.shape.position(&indices[..sizes.len()]))?, element, &mut text);
        } else {
            text.extend(b"[]");
        }
        text.extend(b"]".repeat(closed));
        if closed < rows.len() {
            text.extend(if rows.len() - closed < sizes.len() { &b", \n"[..] } else { b", " });
        }
        streams.print(text)
    })?;
    streams.print("\n")
}

fn header(view: &View) -> String {
    let (address, shape) = (view.address(), &view.shape);
    let (rank, offset, sizes, strides) = (shape.sizes.len(), shape.offset, &shape.sizes, &shape.strides);
    format!("base@ = {address:#x} rank = {rank} offset = {offset} sizes = {sizes:?} strides = {strides:?}")
}

/// As a C++ stream does, which takes an `int8_t` for a character.
fn write_element(parts: &[Scalar], element: Type, text: &mut Vec<u8>) {
    match *parts {
        [real, imaginary] => {
            text.extend(format!("({},{})", general(real.to_f64()), general(imaginary.to_f64())).bytes())
        }
        _ if element == Type::i8() => text.push(parts[0].bits() as u8),
        _ => write_number(parts[0], element, text),
    }
}

/// The number of elements that differ, or -1 if the layouts do.
pub(super) fn compare(actual: &View, expected: &View, element: Type, read: Reader, streams: &Streams) -> Outcome<i64> {
    if actual.shape != expected.shape {
        return streams.log(header(actual) + &header(expected)).map(|()| -1);
    }
    let mut differences = 0;
    for_each_index(&actual.shape.sizes, |indices| {
        let position = actual.shape.position(indices);
        let (found, wanted) = (read(actual, position)?, read(expected, position)?);
        if is_close(&found, &wanted) {
            return Ok(());
        }
        differences += 1;
        let mut text = Vec::new();
        write_element(&found, element, &mut text);
        text.extend(b" != ");
        write_element(&wanted, element, &mut text);
        text.extend(format!(" offset = {position}\n").bytes());
        if differences <= MOST_SHOWN { streams.log(text) } else { Ok(()) }
    })?;
    Ok(differences)
}

fn is_close(actual: &[Scalar], expected: &[Scalar]) -> bool {
    let (&[actual], &[expected]) = (actual, expected) else {
        return actual.iter().zip(expected).all(|(a, b)| a.to_f64() == b.to_f64());
    };
    let (a, b) = (actual.to_f64(), expected.to_f64());
    match actual.ty() {
        ScalarType::Integer(_) => actual == expected,
        ScalarType::F16 | ScalarType::BF16 => a == b,
        _ if !a.is_finite() || !b.is_finite() => false,
        ScalarType::F32 => (a as f32 - b as f32).abs() <= 1e-6 * (b as f32).abs(),
        ScalarType::F64 => (a - b).abs() <= 1e-12 * b.abs(),
    }
}
