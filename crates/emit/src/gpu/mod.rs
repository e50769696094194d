//! Kernels as OpenCL C or CUDA C, and the host's code that starts them.
//!
//! The statements of a kernel come from the same printer as the host's. Only its first line, its coordinates, its
//! barriers and the names of its library functions differ.

mod host;
mod kernel;
mod library;
mod parameters;
mod rules;
mod threads;

use loopwright_dialects::gpu::{Api, GpuModule};
use loopwright_ir::{Module, OpView};

use crate::printer::{Printer, Result};
pub use parameters::Passing;
pub use rules::*;

/// The `gpu.module`s that a program may launch kernels of.
fn holders(module: &Module) -> impl Iterator<Item = GpuModule> {
    module.children(module.root()).filter_map(|op| module.cast(op))
}

/// All their kernels, in the order of the text.
pub fn device_kernels(module: &Module) -> Vec<loopwright_dialects::gpu::Func> {
    holders(module).flat_map(|holder| holder.kernels(module)).collect()
}

/// The interface through which a module reaches its device, if it has kernels for one.
pub fn api_of(module: &Module) -> Option<Api> {
    holders(module).find_map(|holder| holder.api(module))
}

/// All the kernels of a verified module, as one translation unit for a device.
pub fn device_code(module: &Module, api: Api) -> Result<String> {
    Ok(unit(module, api, &holders(module).collect::<Vec<_>>())?.0)
}

/// The text, and what it calls each kernel.
fn unit(module: &Module, api: Api, holders: &[GpuModule]) -> Result<(String, Vec<String>)> {
    let mut printer = Printer::for_device(module, api);
    let kernels = holders.iter().flat_map(|holder| holder.kernels(module));
    let names = kernels.map(|kernel| printer.device_kernel(kernel)).collect::<Result<_>>()?;
    printer.reachable_functions()?;
    check_not_recursive(module, printer.symbols.keys().filter(|op| printer.recursive.contains(op)))?;
    let code = printer.declarations.text + &printer.text;
    Ok((library::complete(&code, api), names))
}

/// The `gpu.module` around a kernel.
fn holder_of(module: &Module, kernel: loopwright_dialects::gpu::Func) -> GpuModule {
    GpuModule::wrap(module.parent_op(kernel.op()).expect("the verifier checked it"))
}
