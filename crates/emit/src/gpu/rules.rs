//! What holds for kernels and their launches, in whichever language they are printed.

use loopwright_dialects::arith::{FloatBinary, FloatBinaryKind};
use loopwright_dialects::func::Func;
use loopwright_dialects::gpu::{
    self, GpuModule, GpuOp, LaunchFunc, Piece, Printf, Space, is_device_code, missing_on_device,
};
use loopwright_dialects::math::{FPowI, FloatUnary, FloatUnaryKind};
use loopwright_dialects::memref::Alloca;
use loopwright_ir::{Layout, Module, Op, OpView, SymbolTables, Type, Value};

use super::{holder_of, unit};
use crate::printer::Result;
use crate::scalar::Scalar;
use crate::types::static_bytes;

/// Lets a device read several neighbouring elements of shared memory at once.
pub const SHARED_ALIGNMENT: usize = 16;

/// Far more than a device has, for a group or for a thread.
const LARGEST_ARRAY: usize = 1 << 24;

/// What CUDA lets one thread have.
const MOST_PRIVATE_BYTES: usize = 512 << 10;

/// The bits of `enum lw_ability`.
#[derive(Clone, Copy)]
pub enum Ability {
    F64,
    F32Denormals,
    F32ExactDivision,
    Denormals,
}

/// What an `lw_program` holds.
pub struct Program {
    pub source: String,
    /// The name of each, and the threads in its groups, or 0 if launches differ.
    pub kernels: Vec<(String, i64)>,
    pub needs: Vec<Ability>,
}

impl Program {
    pub fn of(module: &Module, holder: GpuModule) -> Result<Self> {
        let (source, names) =
            holder.api(module).map(|api| unit(module, api, &[holder])).transpose()?.unwrap_or_default();
        let threads = holder.kernels(module).into_iter().map(|each| each.known_block_size(module).map_or(0, volume));
        Ok(Self { source, kernels: names.into_iter().zip(threads).collect(), needs: needs(module, holder) })
    }
}

/// Without these, a device would compute something else.
fn needs(module: &Module, holder: GpuModule) -> Vec<Ability> {
    let ops = module.descendants(holder.op());
    let has = |op: Op, ty: Type| {
        let values = module.operands(op).iter().chain(module.results(op));
        let arguments = module.child_blocks(op).flat_map(|block| module.arguments(block));
        values.chain(arguments).any(|&value| module.ty(value).element_or_self() == ty)
    };
    let divides = |op: Op| {
        let is_root = |op: FloatUnary| matches!(op.kind(module), FloatUnaryKind::Sqrt | FloatUnaryKind::Rsqrt);
        module.cast(op).is_some_and(is_root)
            || module.cast::<FPowI>(op).is_some()
            || module.cast(op).is_some_and(|op: FloatBinary| op.kind(module) == FloatBinaryKind::DivF)
    };
    let is_exact = !holder.is_inexact(module);
    let abilities = [
        (Ability::F64, ops.iter().any(|&op| has(op, Type::f64()))),
        (Ability::F32Denormals, is_exact && ops.iter().any(|&op| has(op, Type::f32()))),
        (Ability::F32ExactDivision, is_exact && ops.iter().any(|&op| has(op, Type::f32()) && divides(op))),
        (Ability::Denormals, is_exact && ops.iter().any(|&op| has(op, Type::f32()) || has(op, Type::f64()))),
    ];
    abilities.into_iter().filter_map(|(ability, is_needed)| is_needed.then_some(ability)).collect()
}

/// Some operations are for the threads of a kernel, and the others for the host.
pub fn check_place(module: &Module, op: Op, gpu: GpuOp) -> Result {
    let is_for_threads = matches!(gpu, GpuOp::Barrier(_) | GpuOp::Coordinate(_) | GpuOp::Printf(_) | GpuOp::Return(_));
    if is_for_threads == is_device_code(module, op) {
        return Ok(());
    }
    let place = if is_for_threads { "outside" } else { "inside" };
    Err(module.error(op, format!("`{}` cannot stand {place} a kernel", module.name(op))))
}

pub fn check_view(module: &Module, op: Op, memref: Value) -> Result {
    let strided = module.ty(memref).as_memref().and_then(|ty| ty.strided());
    strided.map(drop).ok_or_else(|| module.error(op, "a device takes only ranked memrefs with strides"))
}

pub fn check_for_device(module: &Module, op: Op) -> Result {
    if let Some(function) = module.cast::<Func>(op) {
        if function.is_declaration(module) {
            let error = module.error(op, "a kernel for a device cannot call a function that has no body");
            return Err(error.with_help("the `math` dialect has the functions of `math.h`"));
        } else if function.function_type(module).results.iter().any(|ty| ty.is_memref()) {
            return Err(module.error(op, "a kernel for a device cannot call a function that returns a memref"));
        }
    }
    missing_on_device(module, op).map_or(Ok(()), |what| {
        let help =
            "a kernel has scalar arithmetic, control flow, loads and stores, on integers of up to 64 bits, f32 and f64";
        Err(module.error(op, format!("a kernel for a device cannot have {what}")).with_help(help))
    })
}

pub fn check_kernel(module: &Module, kernel: gpu::Func) -> Result {
    check_for_device(module, kernel.op())?;
    let mut memrefs = kernel.function_type(module).inputs.iter().filter_map(|ty| ty.as_memref());
    if memrefs.any(|ty| Space::of(ty) != Space::Global) {
        return Err(module.error(kernel.op(), "a kernel's memref arguments must be in global memory"));
    }
    check_own_memory(module, kernel)
}

fn check_own_memory(module: &Module, kernel: gpu::Func) -> Result {
    let is_shared =
        |alloca: Alloca| module.ty(alloca.memref(module)).as_memref().map(Space::of) == Some(Space::Workgroup);
    let all = module.descendants(holder_of(module, kernel).op());
    if let Some(alloca) = all.into_iter().find(|&op| module.cast(op).is_some_and(is_shared)) {
        let error = module.error(alloca, "`memref.alloca` cannot make memory that a group shares");
        return Err(error.with_help("declare it in the kernel's `workgroup(...)`"));
    }
    if shared_bytes(module, kernel.entry_values(module).expect("the verifier checked it")[2]) > MOST_PRIVATE_BYTES {
        return Err(module.error(kernel.op(), "a kernel's private buffers can take at most 512 KiB"));
    }
    Ok(())
}

/// `recursive` has those functions of a device's code that are.
pub fn check_not_recursive<'a>(module: &Module, recursive: impl Iterator<Item = &'a Op>) -> Result {
    let first = recursive.min_by_key(|&&function| module.position(function));
    first.map_or(Ok(()), |&function| Err(module.error(function, "a kernel cannot call a recursive function")))
}

/// The number that `op` updates atomically on a device.
pub fn check_device_atomic(module: &Module, op: Op, ty: Type) -> Result<Scalar> {
    let refusal =
        || module.error(op, format!("a device cannot update `{ty}` atomically")).with_help("use 32 or 64 bits");
    Scalar::of(ty).filter(|scalar| matches!(scalar.width(), 32 | 64)).ok_or_else(refusal)
}

/// The kernel, its program, and its number there.
pub fn launched(
    module: &Module,
    launch: LaunchFunc,
    tables: &mut SymbolTables,
) -> Result<(gpu::Func, GpuModule, usize)> {
    if launch.has_clusters(module) {
        return Err(module.error(launch.op(), "cannot launch clusters"));
    }
    let kernel = launch.kernel(module, tables);
    let kernel = kernel.ok_or_else(|| module.error(launch.op(), "cannot launch a kernel that is no `gpu.func`"))?;
    check_own_memory(module, kernel)?;
    let holder = holder_of(module, kernel);
    Ok((kernel, holder, holder.kernels(module).iter().position(|&each| each == kernel).expect("it is among them")))
}

/// The guard of a kernel that the optimiser made has its own code for the CPU.
pub fn runs_only_on_device(module: &Module, kernel: gpu::Func) -> bool {
    kernel.has_separate_buffers(module) && holder_of(module, kernel).api(module).is_some()
}

/// A function that the kernel calls may hold one.
pub fn may_have_barriers(module: &Module, kernel: gpu::Func) -> bool {
    let all = module.descendants(holder_of(module, kernel).op());
    all.into_iter().any(|op| module.cast::<gpu::Barrier>(op).is_some())
}

/// The type and the number of the elements of a buffer that a kernel declares.
pub fn own_array(module: &Module, op: Op, buffer: Value) -> Result<(Type, i64)> {
    let ty = module.ty(buffer).as_memref().expect("the verifier checked it");
    if ty.layout != Layout::Identity || static_bytes(ty).is_none_or(|bytes| bytes > LARGEST_ARRAY) {
        return Err(module.error(op, "a kernel's own buffers need fixed sizes of at most 16 MiB, and no layout"));
    }
    Ok((ty.element, ty.shape.iter().flatten().product::<i64>().max(1)))
}

pub fn volume(sizes: &[i64]) -> i64 {
    sizes.iter().copied().fold(1, i64::saturating_mul)
}

/// What these buffers take in a row.
pub fn shared_bytes(module: &Module, buffers: &[Value]) -> usize {
    let bytes = buffers.iter().filter_map(|&buffer| static_bytes(module.ty(buffer).as_memref()?));
    bytes.map(|bytes| bytes.min(LARGEST_ARRAY).next_multiple_of(SHARED_ALIGNMENT)).sum()
}

/// A value that is printed, and whether it has a sign. An integer is to be passed with 64 bits.
pub type Printed = (Value, bool);

/// The format for C's `printf`, and what follows it.
pub fn format_of(module: &Module, print: Printf) -> Result<(Vec<u8>, Vec<Printed>)> {
    let (mut format, mut values) = (Vec::new(), Vec::new());
    for piece in print.pieces(module).map_err(|reason| module.error(print.op(), reason))? {
        let conversion = match piece {
            Piece::Text(text) => {
                format.extend(text.iter().flat_map(|&byte| vec![byte; 1 + usize::from(byte == b'%')]));
                continue;
            }
            Piece::Conversion(conversion) => conversion,
        };
        let length = if matches!(Scalar::of(module.ty(conversion.value)), Some(Scalar::Integer(_))) { "l" } else { "" };
        let flag = conversion.flag.map(String::from).unwrap_or_default();
        let width = if conversion.width > 0 { conversion.width.to_string() } else { String::new() };
        let precision = conversion.precision.map(|digits| format!(".{digits}")).unwrap_or_default();
        format.extend(format!("%{flag}{width}{precision}{length}{}", conversion.letter).bytes());
        values.push((conversion.value, "di".contains(conversion.letter)));
    }
    Ok((format, values))
}
