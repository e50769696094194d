//! Chooses the sizes and the memory with which a function is called, and prints those calls.

use std::fmt::Write;
use std::ops::Range;

use super::footprint::{Touch, touches};
use super::nest::*;
use crate::random::Random;

/// The sizes of each call are drawn from one of these. The first must be possible.
const SIZES: [(i64, i64); 6] = [(9, 19), (5, 19), (4, 12), (1, 4), (0, 6), (-3, 3)];
/// From this call on, arrays may overlap.
const FIRST_OVERLAPPING: usize = 2;

pub struct Call {
    sizes: Vec<i64>,
    pub shapes: Vec<Shape>,
}

pub struct Shape {
    /// The length of each dimension. The first counts only for a global.
    pub lengths: Vec<i64>,
    /// The offsets that the array's memory must hold. 0 is among them.
    span: Range<i64>,
}

pub fn choose(nest: &Nest, random: &mut Random) -> Option<Vec<Call>> {
    let mut runs = Vec::new();
    for (low, high) in SIZES {
        let run = (0..6).find_map(|_| {
            let least = |size: usize| if nest.variables[size].ty.is_unsigned() { low.max(0) } else { low };
            let sizes: Vec<_> = (0..nest.sizes).map(|size| random.within(least(size)..=high)).collect();
            let touches = touches(nest, &sizes)?;
            let is_allowed = |(array, touches): (&Array, &Vec<Touch>)| is_allowed(nest, array, touches, &sizes);
            nest.arrays.iter().zip(&touches).all(is_allowed).then_some((sizes, touches))
        });
        runs.extend(run);
        runs.first()?;
    }
    let calls = runs.iter().map(|(sizes, touches)| {
        let shapes = nest.arrays.iter().enumerate().map(|(number, array)| {
            let lengths = match array.style {
                Style::Global | Style::Fixed => lengths(array, runs.iter().flat_map(|run| &run.1[number])),
                Style::Records => vec![0, 2],
                _ => chosen_lengths(array, &touches[number], sizes, random),
            };
            let offset =
                |touch: &Touch| touch.subscripts.iter().zip(&lengths).fold(0, |outer, (inner, n)| outer * n + inner);
            let (first, last) =
                touches[number].iter().map(offset).fold((0, 0), |(low, high), at| (at.min(low), at.max(high)));
            // An element of an array of arrays or structs is reached through the whole of its row.
            let row = if array.style.is_flat() { 1 } else { lengths[1..].iter().product() };
            Shape { span: first..(last / row + 1) * row, lengths }
        });
        Call { shapes: shapes.collect(), sizes: sizes.clone() }
    });
    Some(calls.collect())
}

/// Only a flat array that is indexed with signed numbers may have a negative subscript or length.
fn is_allowed(nest: &Nest, array: &Array, touches: &[Touch], sizes: &[i64]) -> bool {
    let shared = array.row_length.map(|size| (nest.variables[size].ty, sizes[size]));
    let is_signed =
        array.style.is_flat() && !array.length_type.is_unsigned() && shared.is_none_or(|(ty, _)| !ty.is_unsigned());
    let is_negative =
        |touch: &Touch| touch.subscripts.iter().chain(shared.as_ref().map(|(_, size)| size)).any(|&n| n < 0);
    touches.iter().all(|touch| (is_signed && !touch.is_unsigned) || !is_negative(touch))
}

/// The least lengths that hold every subscript.
fn lengths<'a>(array: &Array, touches: impl IntoIterator<Item = &'a Touch>) -> Vec<i64> {
    touches.into_iter().fold(vec![1; array.rank], |lengths, touch| {
        lengths.iter().zip(&touch.subscripts).map(|(&length, subscript)| length.max(subscript + 1)).collect()
    })
}

/// The rows of a flat array are sometimes too short, so that they run into each other.
fn chosen_lengths(array: &Array, touches: &[Touch], sizes: &[i64], random: &mut Random) -> Vec<i64> {
    let mut lengths = lengths(array, touches);
    for length in &mut lengths {
        *length += random.pick(&[0, 0, 1, 3]);
        if array.style.is_flat() && random.percent(8) {
            *length = random.pick(&[0, *length - 1, *length / 2]);
        }
    }
    if let Some(size) = array.row_length {
        lengths[array.rank - 1] = sizes[size];
    }
    lengths
}

/// The function `call_SEED`.
pub fn print(nest: &Nest, calls: &[Call], seed: u64, random: &mut Random) -> String {
    // Optimising the calls would only take time.
    let mut text = format!("\n__attribute__((optimize(0))) static void call_{seed}(void) {{\n");
    for (number, call) in calls.iter().enumerate() {
        let places = place(nest, call, number >= FIRST_OVERLAPPING, random);
        let (mut before, mut after, mut addresses) = (String::new(), String::new(), Vec::new());
        for (index, (array, &(block, offset))) in nest.arrays.iter().zip(&places).enumerate() {
            let (name, ty) = (&array.name, array.element.name());
            let sharers = || places.iter().zip(&call.shapes).filter(|((other, _), _)| *other == block);
            let first = sharers().map(|((_, offset), shape)| offset + shape.span.start).min().expect("this is one");
            let end = sharers().map(|((_, offset), shape)| offset + shape.span.end).max().expect("this is one");
            addresses.push(format!("(void *)({} + {})", nest.arrays[block].name, offset - first));
            if block != index {
                continue;
            }
            let tag = if array.style == Style::Table { "table".into() } else { array.element.tag() };
            let (count, memory, release) = match array.style {
                Style::Global => {
                    (call.shapes[index].lengths.iter().product(), format!("({ty} *)&{name}_{seed}"), String::new())
                }
                _ => (end - first, format!("malloc({} * sizeof({ty}))", end - first), format!(" free({name});")),
            };
            _ = writeln!(before, "    {ty} *{name} = {memory}; fill_{tag}({name}, {count});");
            _ = writeln!(after, "    sum_{tag}({name}, {count});{release}");
        }
        _ = write!(text, "  {{\n{before}    nest_{seed}({});\n{after}  }}\n", arguments(nest, call, &addresses, seed));
    }
    text + "}\n"
}

/// For each array, the array in whose memory it lies, and its offset from that one.
fn place(nest: &Nest, call: &Call, may_overlap: bool, random: &mut Random) -> Vec<(usize, i64)> {
    let mut places: Vec<(usize, i64)> = Vec::new();
    for (index, array) in nest.arrays.iter().enumerate() {
        let is_free =
            |array: &Array| array.qualifier.is_empty() && !matches!(array.style, Style::Global | Style::Table);
        let unit = |array: &Array| if array.style == Style::Records { 2 } else { 1 };
        let fits = |other: &Array| is_free(other) && other.element == array.element && unit(other) == unit(array);
        let other = random.below(index.max(1));
        if !(may_overlap && index > 0 && is_free(array) && fits(&nest.arrays[other]) && random.percent(70)) {
            places.push((index, 0));
            continue;
        }
        let (own, theirs) = (&call.shapes[index].span, &call.shapes[other].span);
        let (after, before) = (theirs.end - own.start, theirs.start - own.end);
        let anywhere = random.within(before..=after);
        let shift = random.pick(&[0, 0, 1, -1, 2, after, after - 1, before, before + 1, anywhere, anywhere]);
        places.push((places[other].0, places[other].1 + shift / unit(array) * unit(array)));
    }
    places
}

/// In the order of [`super::print::function`].
fn arguments(nest: &Nest, call: &Call, addresses: &[String], seed: u64) -> String {
    let (mut members, mut parameters) = (vec!["0".to_owned()], Vec::new());
    for (variable, size) in nest.variables.iter().zip(&call.sizes) {
        if variable.home == Home::Member { &mut members } else { &mut parameters }.push(format!("({size})"));
    }
    for ((array, shape), address) in nest.arrays.iter().zip(&call.shapes).zip(addresses) {
        let list = if array.style == Style::Held { &mut members } else { &mut parameters };
        if array.style.is_flat() || array.style == Style::VariableLength {
            list.extend(shape.lengths[1..].iter().map(i64::to_string));
        }
        list.extend((array.style != Style::Global).then(|| address.clone()));
    }
    format!("&(struct held_{seed}){{{}}}, {}", members.join(", "), parameters.join(", "))
}
