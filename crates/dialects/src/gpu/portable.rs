//! The types and operations that OpenCL C and CUDA C both have.

use loopwright_ir::{Module, Op, Type};

use super::GpuOp;
use crate::KnownOp;
use crate::affine::AffineOp;
use crate::arith::RoundingMode;
use crate::cf::CfOp;
use crate::func::FuncOp;
use crate::lw::LwOp;
use crate::memref::MemRefOp;
use crate::scalar::ScalarOp;
use crate::scf::ScfOp;
use crate::ub::UbOp;

fn is_device_number(ty: Type) -> bool {
    let is_integer = ty.is_integer() && ty.width().is_some_and(|width| (1..=64).contains(&width));
    is_integer || [Type::index(), Type::f32(), Type::f64()].contains(&ty)
}

/// What a device lacks for `op`, apart from the operations inside it.
pub fn missing_on_device(module: &Module, op: Op) -> Option<String> {
    let arguments = module.child_blocks(op).flat_map(|block| module.arguments(block));
    let values = module.operands(op).iter().chain(module.results(op)).chain(arguments);
    let is_held = |ty: Type| match ty.as_memref() {
        Some(memref) => is_device_number(memref.element) && memref.strided().is_some(),
        None => is_device_number(ty),
    };
    if let Some(ty) = values.map(|&value| module.ty(value)).find(|&ty| !is_held(ty)) {
        return Some(format!("the type `{ty}`"));
    }
    if !KnownOp::of(module, op).is_some_and(runs_on_device) {
        return Some(format!("`{}`", module.name(op)));
    }
    let is_missing = match ScalarOp::of(module, op)? {
        ScalarOp::MulExtended(_) => module.ty(module.operands(op)[0]).width().is_none_or(|width| width > 32),
        ScalarOp::Cast { rounding, .. } => rounding != RoundingMode::ToNearestEven,
        ScalarOp::ScalingCast { .. } => true,
        _ => false,
    };
    is_missing.then(|| format!("this form of `{}`", module.name(op)))
}

fn runs_on_device(op: KnownOp) -> bool {
    use MemRefOp as M;
    match op {
        KnownOp::Affine(op) => !matches!(op, AffineOp::DmaStart(_) | AffineOp::DmaWait(_) | AffineOp::Prefetch(_)),
        KnownOp::Cf(op) => !matches!(op, CfOp::Assert(_)),
        KnownOp::Func(op) => matches!(op, FuncOp::Call(_) | FuncOp::Return(_) | FuncOp::Func(_)),
        KnownOp::Gpu(op) => {
            matches!(
                op,
                GpuOp::Barrier(_) | GpuOp::Coordinate(_) | GpuOp::Func(_) | GpuOp::Printf(_) | GpuOp::Return(_)
            )
        }
        KnownOp::MemRef(op) => {
            matches!(op, M::Load(_) | M::Store(_) | M::AtomicRmw(_) | M::GenericAtomicRmw(_) | M::Dim(_) | M::Rank(_))
                || matches!(op, M::Alloca(_) | M::AllocaScope(_) | M::AssumeAlignment(_) | M::Cast(_) | M::SubView(_))
                || matches!(op, M::CollapseShape(_) | M::ExpandShape(_) | M::ReinterpretCast(_) | M::Transpose(_))
        }
        KnownOp::Scf(op) => !matches!(op, ScfOp::InParallel(_)),
        _ => matches!(
            op,
            KnownOp::Arith(_)
                | KnownOp::Math(_)
                | KnownOp::Index(_)
                | KnownOp::Lw(LwOp::Assume(_))
                | KnownOp::Ub(UbOp::Poison(_))
        ),
    }
}
