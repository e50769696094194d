//! Checks that an entry's arguments and results can pass through the command line, and reads the arguments.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use loopwright_dialects::func::Func;
use loopwright_dialects::scalar::ScalarType;
use loopwright_interp::Datum;
use loopwright_ir::{Diagnostic, FunctionType, Module, OpView, Position, Strided, Type};

use super::{npy, scalars};
use crate::failure::Result;
use crate::pipeline::as_passed;

/// The types of an entry. Each is a number or a memref, which may stand for a tensor.
pub struct Signature {
    pub inputs: &'static [Type],
    pub results: &'static [Type],
    /// With its tensors.
    written: &'static FunctionType,
    name: String,
    position: Option<Position>,
}

impl Signature {
    pub fn of(module: &Module, function: Func, will_save: bool) -> Result<Self> {
        let written = function.function_type(module);
        let [inputs, results] =
            [&written.inputs, &written.results].map(|types| types.iter().copied().map(as_passed).collect());
        let ty = Type::function(inputs, results).as_function().expect("it is one");
        let name = String::from_utf8_lossy(function.name(module)).into();
        let signature =
            Self { inputs: &ty.inputs, results: &ty.results, written, name, position: module.position(function.op()) };
        for (noun, types) in [("argument", signature.inputs), ("result", signature.results)] {
            for (number, &ty) in types.iter().enumerate() {
                let needs_file = if noun == "argument" { ty.is_memref() } else { will_save };
                let is_strided = ty.as_memref().is_none_or(|memref| memref.strided().is_some());
                let problem = if !ty.is_memref() && ScalarType::of(ty).is_none() {
                    "only numbers, tensors and memrefs can be passed"
                } else if needs_file && ty.element_or_self().complex_part().is_some() {
                    "complex numbers do not pass through .npy files"
                } else if needs_file && npy::dtype(ty.element_or_self()).is_none() {
                    "NumPy has no such element type"
                } else if needs_file && !is_strided {
                    "its layout has no strides"
                } else {
                    continue;
                };
                let help = "call the function from another one in the file, and run that";
                return Err(signature.error(noun, number, problem).with_help(help));
            }
        }
        Ok(signature)
    }

    pub fn read_arguments(&self, values: &[OsString]) -> Result<Vec<Datum>> {
        if values.len() != self.inputs.len() {
            let (name, wanted, given) = (&self.name, self.inputs.len(), values.len());
            let plural = if wanted == 1 { "" } else { "s" };
            let message = format!("@{name} takes {wanted} argument{plural}, but the command line gives {given}");
            let help =
                "give one --arg for each, in order: a number for a scalar, and a .npy file for a tensor or memref";
            return Err(Diagnostic::error(self.position, message).with_help(help));
        }
        let read = |(number, (&ty, value)): (usize, (&Type, &OsString))| {
            read_argument(ty, value).map_err(|problem| self.error("argument", number, &problem))
        };
        self.inputs.iter().zip(values).enumerate().map(read).collect()
    }

    fn error(&self, noun: &str, number: usize, problem: &str) -> Diagnostic {
        let ty = if noun == "argument" { self.written.inputs[number] } else { self.written.results[number] };
        Diagnostic::error(self.position, format!("{noun} {number} of @{} has type {ty}, but {problem}", self.name))
    }
}

/// The error continues "the argument has this type, but".
fn read_argument(ty: Type, value: &OsStr) -> Result<Datum, String> {
    let path = Path::new(value);
    if !ty.is_memref() && path.extension().is_none_or(|extension| extension != "npy") {
        return Ok(Datum::Scalar { ty, bytes: scalars::parse(ty, &value.to_string_lossy())? });
    }
    let element = ty.element_or_self();
    let (shape, bytes) = npy::read(path, element).map_err(|problem| format!("'{}' {problem}", path.display()))?;
    let sizes: Vec<_> = shape.iter().copied().map(Some).collect();
    let fits = |wanted: &[Option<i64>]| {
        wanted.len() == sizes.len()
            && wanted.iter().zip(&sizes).all(|(wanted, size)| wanted.is_none() || wanted == size)
    };
    let misfit = || format!("'{}' has the shape {shape:?}", path.display());
    if !ty.is_memref() {
        return if shape.is_empty() { Ok(Datum::Scalar { ty, bytes }) } else { Err(misfit()) };
    }
    if let Some(memref) = ty.as_memref() {
        if !fits(&memref.shape) {
            return Err(misfit());
        }
        let dense = Strided::row_major(&sizes);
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
