//! What single operations cost.

use loopwright_analysis::may_repeat_regions;
use loopwright_dialects::arith::{self, FloatBinaryKind};
use loopwright_dialects::math;
use loopwright_ir::{Module, Op, Value};

use super::ElementAccess;

const SLOW_COST: u32 = 20;
const HIDDEN_LOOP_COST: u32 = 100;

pub fn is_slow(module: &Module, op: Op) -> bool {
    cost(module, op) >= SLOW_COST
}

/// Roughly the instructions that `op` itself takes. Arithmetic on indices is folded into addresses.
pub fn cost(module: &Module, op: Op) -> u32 {
    let is_division = |op: arith::FloatBinary| matches!(op.kind(module), FloatBinaryKind::DivF | FloatBinaryKind::RemF);
    let is_function =
        module.cast::<math::FloatUnary>(op).is_some_and(|op| op.kind(module) != math::FloatUnaryKind::AbsF)
            || module.cast::<math::FloatBinary>(op).is_some();
    let computes_data = |value: &Value| module.ty(*value).is_float() && module.constant(*value).is_none();
    if may_repeat_regions(module, op) {
        HIDDEN_LOOP_COST
    } else if is_function || module.cast(op).is_some_and(is_division) {
        SLOW_COST
    } else {
        (ElementAccess::of(module, op).is_some() || module.results(op).iter().any(computes_data)).into()
    }
}
