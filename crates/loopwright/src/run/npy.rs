//! Arrays in NumPy's `.npy` files. In memory they are little-endian and row-major, as a [`Datum`] is.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use loopwright_interp::Datum;
use loopwright_ir::text::limits::MAX_RANK;
use loopwright_ir::{FloatKind, Signedness, Type, TypeKind};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr, WriteOptions, WriterBuilder};

use super::scalars::size;
use crate::failure::{Failure, error, reason};
use crate::output::Output;

/// How NumPy describes elements of this type, if it has them.
pub fn dtype(element: Type) -> Option<TypeStr> {
    let letter = match *element.kind() {
        TypeKind::Integer { width: 1, .. } => 'b',
        TypeKind::Integer { width: 8 | 16 | 32 | 64, signedness: Signedness::Unsigned } => 'u',
        TypeKind::Integer { width: 8 | 16 | 32 | 64, .. } | TypeKind::Index => 'i',
        TypeKind::Float(FloatKind::F16 | FloatKind::F32 | FloatKind::F64) => 'f',
        TypeKind::Complex(part) if [Type::f32(), Type::f64()].contains(&part) => 'c',
        // What NumPy writes for the bfloat16 of the ml_dtypes package.
        TypeKind::Float(FloatKind::BF16) => 'V',
        _ => return None,
    };
    let order = if size(element) == 1 { '|' } else { '<' };
    format!("{order}{letter}{}", size(element)).parse().ok()
}

/// The name that a NumPy user knows `dtype` by.
fn name(dtype: &TypeStr) -> String {
    let bits = dtype.size_field().saturating_mul(8);
    match dtype.type_char() {
        TypeChar::Bool => "bool".into(),
        TypeChar::Int => format!("int{bits}"),
        TypeChar::Uint => format!("uint{bits}"),
        TypeChar::Float => format!("float{bits}"),
        TypeChar::Complex => format!("complex{bits}"),
        TypeChar::RawData if bits == 16 => "bfloat16".into(),
        _ => dtype.to_string(),
    }
}

/// The shape and the bytes of an array of `element`. The error follows the file's name in a sentence.
pub fn read(path: &Path, element: Type) -> Result<(Vec<i64>, Vec<u8>), String> {
    let unreadable = |cause: io::Error| format!("cannot be read: {}", reason(&cause));
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    // From version 2 on the header's length has four bytes, and the reader would allocate whatever they say.
    if let [0x93, _, _, _, _, _, (2..), _, _, _, high, highest, ..] = *file.fill_buf().map_err(unreadable)?
        && [high, highest] != [0, 0]
    {
        return Err("has a header of more than 64 KiB".into());
    }
    let header = NpyHeader::from_reader(&mut file).map_err(|cause| match cause.kind() {
        ErrorKind::InvalidData | ErrorKind::UnexpectedEof => "is not a .npy file, as `numpy.save` writes them".into(),
        _ => unreadable(cause),
    })?;
    let found = check_dtype(&header.dtype(), element)?;
    if header.shape().len() > MAX_RANK {
        return Err(format!("has more than {MAX_RANK} dimensions"));
    }

    let size = size(element);
    // Without the sizes that are zero, so that the strides of an empty array are in range too.
    let span =
        header.shape().iter().try_fold(size as i64, |span, &count| span.checked_mul(count.max(1).try_into().ok()?));
    let span = span.ok_or("has a shape that is too large")? as u64;
    let length = if header.shape().contains(&0) { 0 } else { span };
    let mut bytes = Vec::new();
    file.take(length).read_to_end(&mut bytes).map_err(unreadable)?;
    if (bytes.len() as u64) < length {
        return Err(format!("is cut short: it has {} of the {length} bytes that its shape needs", bytes.len()));
    }

    if found.endianness() == Endianness::Big {
        bytes.chunks_exact_mut(element.complex_part().map_or(size, self::size)).for_each(<[u8]>::reverse);
    }
    if found.type_char() == TypeChar::Bool {
        bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    }
    if header.order() == Order::Fortran {
        bytes = to_row_major(&bytes, size, header.shape(), header.strides());
    }
    Ok((header.shape().iter().map(|&count| count as i64).collect(), bytes))
}

fn check_dtype(found: &DType, element: Type) -> Result<TypeStr, String> {
    let wanted = dtype(element).ok_or("cannot hold it: NumPy has no such element type")?;
    let DType::Plain(found) = found else { return Err(format!("holds records, not {}", name(&wanted))) };
    let is_signless =
        matches!(element.kind(), TypeKind::Index | TypeKind::Integer { signedness: Signedness::Signless, .. });
    let is_same_kind = found.type_char() == wanted.type_char()
        || (is_signless && (wanted.type_char(), found.type_char()) == (TypeChar::Int, TypeChar::Uint));
    if !is_same_kind || found.size_field() != wanted.size_field() {
        return Err(format!("holds {}: convert it with `.astype('{}')`", name(found), name(&wanted)));
    }
    Ok(found.clone())
}

fn to_row_major(bytes: &[u8], size: usize, shape: &[u64], strides: &[u64]) -> Vec<u8> {
    let long: Vec<_> = shape.iter().zip(strides).filter(|&(&count, _)| count > 1).rev().collect();
    let mut rows = Vec::with_capacity(bytes.len());
    for number in 0..(bytes.len() / size) as u64 {
        let step = |(rest, place), &(count, stride): &(&u64, &u64)| (rest / count, place + rest % count * stride);
        let (_, place): (u64, u64) = long.iter().fold((number, 0), step);
        rows.extend_from_slice(&bytes[place as usize * size..][..size]);
    }
    rows
}

/// A scalar is written as an array of rank 0.
pub fn write(file: &mut Output, datum: &Datum) -> Result<(), Failure> {
    let (element, shape, bytes) = match datum {
        Datum::Scalar { ty, bytes } => (*ty, Vec::new(), bytes),
        Datum::Array { element, shape, bytes } => (*element, shape.iter().map(|&count| count as u64).collect(), bytes),
    };
    let dtype = DType::Plain(dtype(element).expect("the signature was checked"));
    let header = WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(Vec::new()).write_header_only();
    file.write(header.map_err(|cause| error(format!("cannot describe an array of shape {shape:?}: {cause}")))?)?;
    file.write(bytes)
}
