//! The operations that Loopwright knows, each declared in one place: syntax, checks, effects, folds and a typed view.

#[macro_use]
mod table;
mod structured;

pub mod advice;
pub mod affine;
pub mod arith;
pub mod bufferization;
pub mod builtin;
pub mod cf;
pub mod complex;
pub mod func;
pub mod gpu;
pub mod index;
pub mod indexing;
pub mod linalg;
pub mod llvm;
pub mod lw;
pub mod math;
pub mod memref;
pub mod ml_program;
pub mod scalar;
pub mod scf;
pub mod shaped;
pub mod tensor;
pub mod ub;
pub mod vector;

use std::ptr;
use std::sync::LazyLock;

pub use loopwright_ir::ParseOptions;
use loopwright_ir::{Diagnostic, Module, Op, OpDef, Registry};
use rustc_hash::FxHashMap;

dialects! {
    Affine(affine::AffineOp),
    Arith(arith::ArithOp),
    Bufferization(bufferization::BufferizationOp),
    Builtin(builtin::BuiltinOp),
    Cf(cf::CfOp),
    Complex(complex::ComplexOp),
    Device(lw::devices::DeviceOp),
    Func(func::FuncOp),
    Gpu(gpu::GpuOp),
    Index(index::IndexOp),
    Linalg(linalg::LinalgOp),
    Llvm(llvm::LlvmOp),
    Lw(lw::LwOp),
    Math(math::MathOp),
    MemRef(memref::MemRefOp),
    MlProgram(ml_program::MlProgramOp),
    Reference(lw::references::ReferenceOp),
    Scf(scf::ScfOp),
    Tensor(tensor::TensorOp),
    Ub(ub::UbOp),
    Vector(vector::VectorOp),
}

/// The dialects of MLIR 22 that have no table here, or only part of one. `mlir-opt` reads them without a flag.
#[rustfmt::skip]
const OPEN_DIALECTS: &[&str] = &[
    "acc", "amdgpu", "amx", "arm_neon", "arm_sme", "arm_sve", "async", "bufferization", "complex", "dlti", "emitc",
    "gpu", "irdl", "linalg", "llvm", "ml_program", "mpi", "nvgpu", "nvvm", "omp", "pdl", "pdl_interp", "ptr", "quant",
    "rocdl", "shape", "shard", "smt", "sparse_tensor", "spirv", "tensor", "tosa", "transform", "vector", "wasmssa",
    "x86vector", "xegpu", "xevm",
];

fn entries() -> impl Iterator<Item = (&'static OpDef, table::Classify)> {
    DIALECTS.iter().copied().flatten().flat_map(|&(defs, classify)| defs.iter().map(move |&def| (def, classify)))
}

/// Every operation of every dialect.
pub fn registry() -> &'static Registry {
    static REGISTRY: LazyLock<Registry> =
        LazyLock::new(|| Registry::new(entries().map(|(def, _)| def), builtin::ModuleOp::DEF, OPEN_DIALECTS));
    &REGISTRY
}

/// Reads and verifies `text`, the contents of `file`. Its operations are put in a `builtin.module`, unless they are one.
pub fn parse(text: &str, file: &str, options: &ParseOptions) -> Result<Module, Diagnostic> {
    let module = loopwright_ir::parse(text, file, registry(), options).map_err(advice::for_unreadable)?;
    loopwright_ir::verify(&module).map(|()| module)
}

/// Reads `text` without verifying it, and finds where each name is defined and used.
pub fn parse_with_mentions(
    text: &str,
    file: &str,
    options: &ParseOptions,
) -> (Result<Module, Diagnostic>, loopwright_ir::Mentions) {
    let (module, mentions) = loopwright_ir::parse_with_mentions(text, file, registry(), options);
    (module.map_err(advice::for_unreadable), mentions)
}

impl KnownOp {
    pub fn of(module: &Module, op: Op) -> Option<Self> {
        static BY_ADDRESS: LazyLock<FxHashMap<usize, table::Classify>> =
            LazyLock::new(|| entries().map(|(def, classify)| (ptr::from_ref(def).addr(), classify)).collect());
        BY_ADDRESS.get(&ptr::from_ref(module.def(op)?).addr()).map(|classify| classify(op))
    }
}
