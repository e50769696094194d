//! Makes a bound that is read from an array one that the loop does not change.

use loopwright_dialects::arith::IntBinary;
use loopwright_dialects::{llvm, lw, scf};
use loopwright_ir::{Module, Op, OpView, Value};

use super::pointers::root;
use crate::carried::slice;
use crate::region::is_loop;
use crate::rewrite::is_hoistable;

/// Reads once, in front of the loop, what its condition reads from an array that it does not write, as in
/// `k < start[i + 1]`. The guard tests that the arrays which it does write are other memory.
pub fn hoist_bounds(module: &mut Module, while_op: scf::While) {
    let op = while_op.op();
    let origin = |module: &Module, address: Value| {
        let next = |&pointer: &Value| Some(root(module, module.defined_by::<llvm::Load>(pointer)?.address(module)));
        let origin = std::iter::successors(Some(root(module, address)), next).last()?;
        let owner = module.enclosing_op(origin)?;
        (module.defining_op(origin).is_none() && !is_loop(module, owner)).then_some(origin)
    };
    let stores = module.descendants(op).into_iter().filter_map(|inner| module.cast::<llvm::Store>(inner));
    let Some(written) = stores.map(|store| origin(module, store.address(module))).collect::<Option<Vec<_>>>() else {
        return;
    };
    let deciding = slice(module, [while_op.condition(module).condition(module)]);
    let is_unchecked = |&inner: &Op| !module.descendants(inner).into_iter().any(|each| lw::is_check(module, each));
    let ops = module.ops_before_terminator(while_op.before_block(module)).take_while(is_unchecked);
    for inner in ops.filter(|&inner| module.results(inner).iter().any(|own| deciding.contains(own))).collect::<Vec<_>>()
    {
        let is_unchanged =
            |load: llvm::Load| origin(module, load.address(module)).is_some_and(|own| !written.contains(&own));
        // The condition runs at least once, so what may trap there may trap here.
        let can_move = module.cast(inner).is_some_and(is_unchanged)
            || module.cast::<IntBinary>(inner).is_some()
            || is_hoistable(module, inner);
        if can_move && module.operands(inner).iter().all(|&operand| !module.is_defined_inside(operand, op)) {
            module.move_before(inner, op);
        }
    }
}
