//! The operations that Loopwright knows, each declared in one place: syntax, checks, effects, folds and a typed view.

#[macro_use]
mod table;
mod structured;

pub mod affine;
pub mod arith;
pub mod builtin;
pub mod cf;
pub mod func;
pub mod index;
pub mod llvm;
pub mod lw;
pub mod math;
pub mod memref;
pub mod scalar;
pub mod scf;
pub mod ub;
pub mod vector;

use std::ptr;
use std::sync::LazyLock;

use loopwright_ir::{Module, Op, OpDef, Registry};
use rustc_hash::FxHashMap;

dialects! {
    Affine(affine::AffineOp),
    Arith(arith::ArithOp),
    Builtin(builtin::BuiltinOp),
    Cf(cf::CfOp),
    Func(func::FuncOp),
    Index(index::IndexOp),
    Llvm(llvm::LlvmOp),
    Lw(lw::LwOp),
    Math(math::MathOp),
    MemRef(memref::MemRefOp),
    Scf(scf::ScfOp),
    Ub(ub::UbOp),
    Vector(vector::VectorOp),
}

fn entries() -> impl Iterator<Item = (&'static OpDef, table::Classify)> {
    DIALECTS.iter().copied().flatten().flat_map(|&(defs, classify)| defs.iter().map(move |&def| (def, classify)))
}

/// Every operation of every dialect.
pub fn registry() -> &'static Registry {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(|| Registry::new(entries().map(|(def, _)| def)));
    &REGISTRY
}

impl KnownOp {
    pub fn of(module: &Module, op: Op) -> Option<Self> {
        static BY_ADDRESS: LazyLock<FxHashMap<usize, table::Classify>> =
            LazyLock::new(|| entries().map(|(def, classify)| (ptr::from_ref(def).addr(), classify)).collect());
        BY_ADDRESS.get(&ptr::from_ref(module.def(op)?).addr()).map(|classify| classify(op))
    }
}
