//! The boundary with other code, which follows upstream MLIR's two calling conventions.

mod adapters;
mod entries;
mod exports;
mod header;
mod kernels;

pub(crate) use adapters::{Descriptor, external_function, is_unranked};
pub(crate) use exports::exports;
pub use header::header;
pub use kernels::{Calls, Kernel, Version, appendix, calls, kernels};
use loopwright_dialects::func::Func;
use loopwright_ir::{Module, OpView, Type, TypeKind};

use crate::printer::{Result, check_type};
use crate::scalar::Scalar;

const INTERFACE_PREFIX: &str = "_mlir_ciface_";

/// How many integers LLVM returns in registers. With more, it returns all results through a pointer, as C does.
const RESULT_REGISTERS: usize = if cfg!(target_arch = "x86_64") { 3 } else { 8 };

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Convention {
    /// Each field of a descriptor is an argument, and the results are returned.
    Expanded,
    /// A memref is a pointer to its descriptor.
    Interface,
}

#[derive(Clone, Copy)]
enum Linkage {
    Public,
    /// Seen only within one program or shared library, which may get the same definition from several objects.
    Hidden,
}

impl Convention {
    /// Whether the results are written through a pointer that comes before the arguments.
    pub fn has_result_pointer(self, results: &[Type]) -> bool {
        self == Self::Interface && (results.len() > 1 || results.iter().any(|ty| ty.is_memref()))
    }
}

/// Whether a C function can return these results where LLVM does under [`Convention::Expanded`].
fn is_returned_as_in_c(results: &[Type]) -> bool {
    let words = |ty: &Type| match ty.kind() {
        TypeKind::MemRef(memref) => 3 + 2 * memref.rank(),
        TypeKind::UnrankedMemRef { .. } => 2,
        TypeKind::Float(_) | TypeKind::Vector(_) => 0,
        _ => ty.width().unwrap_or(64).div_ceil(64) as usize,
    };
    match results {
        [] => true,
        _ if results.iter().map(words).sum::<usize>() > RESULT_REGISTERS => true,
        [only] => only.as_memref().is_none(),
        [first, second] => {
            [first, second].map(|ty| ty.width()) == [Some(64); 2] && first.is_float() == second.is_float()
        }
        _ => false,
    }
}

/// Refuses a function that other code cannot call, or be called as.
fn check_boundary(module: &Module, function: Func) -> Result {
    let ty = function.function_type(module);
    for &ty in ty.inputs.iter().chain(&ty.results) {
        check_type(module, function.op(), ty)?;
        if ty.as_function().is_some() && !needs_no_adapter(ty) {
            let error = module.error(function.op(), format!("cannot pass a value of type `{ty}` to or from C"));
            return Err(error.with_help("give it at most one result, and no 16-bit floats or unranked memrefs"));
        }
    }
    Ok(())
}

/// Whether our own functions pass `ty` as other code does. A function value is called without an adapter.
fn needs_no_adapter(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::UnrankedMemRef { .. } => false,
        TypeKind::Function(function) => {
            is_returned_as_in_c(&function.results)
                && function.inputs.iter().chain(&function.results).copied().all(needs_no_adapter)
        }
        _ => !Scalar::of(ty).is_some_and(Scalar::is_half),
    }
}
