//! Checks that an entry's arguments and results can pass through the command line, and reads the arguments.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use loopwright_dialects::func::Func;
use loopwright_dialects::scalar::ScalarType;
use loopwright_interp::Datum;
use loopwright_ir::{Module, Strided, Type};

use super::{npy, scalars};
use crate::failure::Result;
use crate::pipeline::{Signature, Slot, admits_shape};

/// Each of its types is a number or a memref.
pub fn signature(module: &Module, function: Func, will_save: bool) -> Result<Signature> {
    Signature::of(module, function, |slot, ty| {
        let needs_file = if matches!(slot, Slot::Argument(_)) { ty.is_memref() } else { will_save };
        let is_strided = ty.as_memref().is_none_or(|memref| memref.strided().is_some());
        if !ty.is_memref() && ScalarType::of(ty).is_none() {
            Some("only numbers, tensors and memrefs can be passed")
        } else if needs_file && npy::dtype(ty.element_or_self()).is_none() {
            Some("NumPy has no such element type")
        } else {
            (needs_file && !is_strided).then_some("its layout has no strides")
        }
    })
}

pub fn read(signature: &Signature, values: &[OsString]) -> Result<Vec<Datum>> {
    let help = "give one --arg for each, in order: a number for a scalar, and a .npy file for a tensor or memref";
    signature.check_count(values.len(), "the command line").map_err(|error| error.with_help(help))?;
    let read = |(number, (&ty, value)): (usize, (&Type, &OsString))| {
        read_argument(ty, value).map_err(|problem| signature.error(Slot::Argument(number), &problem))
    };
    signature.inputs.iter().zip(values).enumerate().map(read).collect()
}

/// The error continues "the argument has this type, but".
fn read_argument(ty: Type, value: &OsStr) -> Result<Datum, String> {
    let path = Path::new(value);
    if !ty.is_memref() && path.extension().is_none_or(|extension| extension != "npy") {
        return Ok(Datum::Scalar { ty, bytes: scalars::parse(ty, &value.to_string_lossy())? });
    }
    let element = ty.element_or_self();
    let (shape, bytes) = npy::read(path, element).map_err(|problem| format!("'{}' {problem}", path.display()))?;
    let misfit = || format!("'{}' has the shape {shape:?}", path.display());
    if !ty.is_memref() {
        return if shape.is_empty() { Ok(Datum::Scalar { ty, bytes }) } else { Err(misfit()) };
    }
    if !admits_shape(ty, shape.iter().copied()) {
        return Err(misfit());
    }
    if let Some(memref) = ty.as_memref() {
        let dense = Strided::row_major(&shape.iter().copied().map(Some).collect::<Vec<_>>());
        let allows_dense = memref.strided().is_some_and(|layout| {
            let mut parts = layout.strides.iter().zip(&dense.strides).chain([(&layout.offset, &dense.offset)]);
            parts.all(|(wanted, actual)| wanted.is_none() || wanted == actual)
        });
        if !allows_dense {
            return Err(format!("{}, and is passed in row-major order without gaps, at offset 0", misfit()));
        }
    }
    Ok(Datum::Array { element, shape, bytes })
}
