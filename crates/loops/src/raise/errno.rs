//! Keeps the functions of `math.h` from being called with arguments that the source does not give them.
//!
//! ```text
//! for j in 0..m: a[j] *= sqrt(x)    =>    root = sqrt(0 < m ? x : 1); for j in 0..m: a[j] *= root
//! ```

use loopwright_dialects::arith::{self, CmpI, Constant, FloatBinaryKind, Select};
use loopwright_dialects::math::{self, FloatUnaryKind};
use loopwright_dialects::{func, lw, scf};
use loopwright_ir::{Builder, Module, Op, OpView};

use crate::rewrite::hoist_invariants;

/// An argument for which `op` reports no error, if there are others for which it does.
fn harmless_argument(module: &Module, op: Op) -> Option<f64> {
    use FloatUnaryKind::{AbsF, Atanh, Ceil, Floor, Round, RoundEven, Trunc};
    match module.cast::<math::FloatUnary>(op).map(|unary| unary.kind(module)) {
        Some(AbsF | Ceil | Floor | Round | RoundEven | Trunc) => None,
        Some(Atanh) => Some(0.0),
        Some(_) => Some(1.0),
        None => {
            let is_remainder = |binary: arith::FloatBinary| binary.kind(module) == FloatBinaryKind::RemF;
            let may_fail = |binary: math::FloatBinary| binary.kind(module) != math::FloatBinaryKind::CopySign;
            (module.cast(op).is_some_and(may_fail) || module.cast(op).is_some_and(is_remainder)).then_some(1.0)
        }
    }
}

pub fn pin_calls(module: &mut Module, function: func::Func) {
    for op in module.descendants(function.op()) {
        if harmless_argument(module, op).is_some() {
            lw::set_may_set_errno(module, op);
        }
    }
}

/// Moves in front of a loop the calls that each of its iterations makes with the same arguments.
pub fn hoist_calls(module: &mut Module, for_op: scf::For) {
    for op in module.ops(for_op.body(module)).collect::<Vec<_>>() {
        let is_invariant = module.operands(op).iter().all(|&operand| !module.is_defined_inside(operand, for_op.op()));
        let Some(harmless) = harmless_argument(module, op).filter(|_| is_invariant) else { continue };
        let builder = &mut Builder::before(module, for_op.op());
        let below = for_op.predicate(builder);
        let runs = CmpI::build(builder, below, for_op.lower_bound(builder), for_op.upper_bound(builder));
        let mut arguments = builder.operands(op).to_vec();
        let harmless = Constant::float(builder, harmless, builder.ty(arguments[0]));
        arguments.iter_mut().for_each(|argument| *argument = Select::build(builder, runs, *argument, harmless));
        builder.insert(op);
        module.set_operands(op, &arguments);
        hoist_invariants(module, for_op.op());
    }
}
