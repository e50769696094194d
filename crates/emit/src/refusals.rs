//! What no back end can compile, and what to tell the user of it.

use loopwright_dialects::func::Func;
use loopwright_dialects::llvm;
use loopwright_dialects::lw::Launch;
use loopwright_ir::{Diagnostic, FunctionType, Module, Op, OpView, Type};

use crate::printer::Result;
use crate::scalar::Scalar;
use crate::types::MOST_DIMENSIONS;

pub fn unknown_constant(module: &Module, op: Op) -> Diagnostic {
    module.error(op, "cannot compile this kind of constant").with_help("write it as a number or as `dense<...>`")
}

pub fn mixed_copy(module: &Module, op: Op) -> Diagnostic {
    let error = module.error(op, "cannot copy between this layout and an unranked memref");
    error.with_help("cast the unranked memref to a ranked one")
}

pub fn check_main(module: &Module, function: Func) -> Result {
    if function.function_type(module).inputs.is_empty() {
        return Ok(());
    }
    let error = module.error(function.op(), "the entry of an executable cannot take arguments");
    Err(error.with_help("call it from a function that takes none, or build a library"))
}

pub fn check_worker(module: &Module, launch: Launch, worker: Func) -> Result {
    let inputs = [vec![Type::index(); 2], module.types(launch.arguments(module))].concat();
    if *worker.function_type(module) == (FunctionType { inputs, results: Vec::new() }) {
        return Ok(());
    }
    Err(module.error(launch.op(), "the worker must take two indices and then the arguments, and return nothing"))
}

pub fn check_atomic(module: &Module, op: Op, ty: Type) -> Result<Scalar> {
    let error = || module.error(op, format!("cannot update `{ty}` atomically")).with_help("use at most 64 bits");
    Scalar::of(ty).filter(|scalar| scalar.bytes() <= 8).ok_or_else(error)
}

/// For a cast to or from an unranked memref.
pub fn check_rank(module: &Module, op: Op, rank: usize) -> Result {
    if rank <= MOST_DIMENSIONS {
        return Ok(());
    }
    let message = format!("an unranked memref can have at most {MOST_DIMENSIONS} dimensions");
    Err(module.error(op, message).with_help("merge some with `memref.collapse_shape`"))
}

pub fn check_pointer_op(module: &Module, op: Op) -> Result {
    let mut types = module.operands(op).iter().chain(module.results(op)).map(|&value| module.ty(value));
    if types.all(|ty| llvm::is_pointer(ty) || Scalar::of(ty).is_some()) && llvm::is_plain(module, op) {
        return Ok(());
    }
    let error = module.error(op, format!("cannot compile this `{}`", module.name(op)));
    Err(error.with_help("use only numbers and `!llvm.ptr`, and no volatile or atomic access"))
}
