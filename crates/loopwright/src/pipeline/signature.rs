//! What a function takes and returns when it is called from outside, by `run` or by the library.

use loopwright_dialects::func::Func;
use loopwright_ir::{Diagnostic, FunctionType, Module, OpView, Position, Type};
use loopwright_transforms::buffer_type;

use crate::failure::Result;

pub struct Signature {
    /// With a memref in the place of each tensor.
    pub inputs: Vec<Type>,
    pub results: Vec<Type>,
    written: &'static FunctionType,
    name: String,
    position: Option<Position>,
}

#[derive(Clone, Copy)]
pub enum Slot {
    Argument(usize),
    Result(usize),
}

impl Signature {
    /// `problem` says why a type cannot pass, in words that continue "it has this type, but".
    pub fn of(module: &Module, function: Func, problem: impl Fn(Slot, Type) -> Option<&'static str>) -> Result<Self> {
        let (written, passed) = (function.function_type(module), |&ty: &Type| match ty.is_tensor() {
            true => buffer_type(ty, false),
            false => ty,
        });
        let [inputs, results] = [&written.inputs, &written.results].map(|types| types.iter().map(passed).collect());
        let name = String::from_utf8_lossy(function.name(module)).into();
        let signature = Self { inputs, results, written, name, position: module.position(function.op()) };
        let arguments = (0..).map(Slot::Argument).zip(&signature.inputs);
        for (slot, &ty) in arguments.chain((0..).map(Slot::Result).zip(&signature.results)) {
            if let Some(problem) = problem(slot, ty) {
                return Err(signature.error(slot, problem).with_help("wrap the function in one that has other types"));
            }
        }
        Ok(signature)
    }

    /// `giver` is who gives the arguments.
    pub fn check_count(&self, given: usize, giver: &str) -> Result<()> {
        let (name, wanted) = (&self.name, self.inputs.len());
        let plural = if wanted == 1 { "" } else { "s" };
        let message = || format!("@{name} takes {wanted} argument{plural}, but {giver} gives {given}");
        if given == wanted { Ok(()) } else { Err(Diagnostic::error(self.position, message())) }
    }

    pub fn error(&self, slot: Slot, problem: &str) -> Diagnostic {
        let (noun, number, ty) = match slot {
            Slot::Argument(number) => ("argument", number, self.written.inputs[number]),
            Slot::Result(number) => ("result", number, self.written.results[number]),
        };
        Diagnostic::error(self.position, format!("{noun} {number} of @{} has type {ty}, but {problem}", self.name))
    }
}

/// Whether a memref of this type, ranked or not, can have these sizes.
pub fn admits_shape(ty: Type, sizes: impl ExactSizeIterator<Item = i64>) -> bool {
    let Some(memref) = ty.as_memref() else { return sizes.len() <= loopwright_emit::MOST_DIMENSIONS };
    memref.rank() == sizes.len() && memref.shape.iter().zip(sizes).all(|(own, size)| own.is_none_or(|own| own == size))
}
