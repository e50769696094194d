//! Fuses a product into the sum that uses it.
//!
//! This is decided once for the whole module, so that a kernel and its original loops give the same bits.

use loopwright_dialects::arith::{FastMath, FloatBinary, FloatBinaryKind, NegF};
use loopwright_dialects::math;
use loopwright_ir::{Builder, Module, Op, OpView, Type, Value};

use crate::{FloatingPoint, Options};

pub fn fuse_multiply_adds(module: &mut Module, root: Op, options: &Options) {
    if !options.cpu.has_fma {
        return;
    }
    for op in module.descendants(root) {
        if let Some(sum) = module.cast::<FloatBinary>(op).filter(|_| !module.is_erased(op)) {
            fuse(module, sum, options.floating_point >= FloatingPoint::Contract);
        }
    }
}

fn fuse(module: &mut Module, sum: FloatBinary, is_always_allowed: bool) -> Option<()> {
    let is_allowed = |op: FloatBinary| is_always_allowed || FastMath::of(module, op.op()).contains(FastMath::CONTRACT);
    let subtracts = sum.kind(module) == FloatBinaryKind::SubF;
    let has_instruction = [Type::f32(), Type::f64()].contains(&module.ty(sum.result(module)).element_or_self());
    if !(subtracts || sum.kind(module) == FloatBinaryKind::AddF) || !has_instruction || !is_allowed(sum) {
        return None;
    }
    // A product that has other uses, or is computed less often, would be computed again.
    let product = |value: Value| {
        module.defined_by::<FloatBinary>(value).filter(|&product| {
            product.kind(module) == FloatBinaryKind::MulF
                && is_allowed(product)
                && module.uses(value).len() == 1
                && module.parent_block(product.op()) == module.parent_block(sum.op())
        })
    };
    let (lhs, rhs) = (sum.lhs(module), sum.rhs(module));
    let (product, is_on_right) = product(rhs).map(|found| (found, true)).or(product(lhs).map(|found| (found, false)))?;

    let builder = &mut Builder::before(module, sum.op());
    let (mut factor, mut addend) = (product.lhs(builder), if is_on_right { lhs } else { rhs });
    if subtracts {
        let negated = if is_on_right { &mut factor } else { &mut addend };
        *negated = NegF::build(builder, *negated);
    }
    let fused = math::Fma::build(builder, factor, product.rhs(builder), addend);
    if FastMath::of(module, sum.op()).contains(FastMath::REASSOC) {
        FastMath::REASSOC.set(module, module.defining_op(fused)?);
    }
    module.replace_op(sum.op(), &[fused]);
    module.erase_op(product.op());
    Some(())
}
