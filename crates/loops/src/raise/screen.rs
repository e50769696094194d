//! Turns down, before isl is asked, what cannot be raised and what the host compiler does as well as we would.

use loopwright_dialects::{arith, func, llvm, lw, scf};
use loopwright_ir::definition::Effects;
use loopwright_ir::{Module, Op, OpView, Value};
use rustc_hash::FxHashSet;

use crate::carried::slice;
use crate::region::{MAX_OPS, is_loop};
use crate::rewrite::{Loop, is_number, may_accumulate};
use crate::{FloatingPoint, Obstacle, Options};

/// A front end spends several operations, on variables and conversions, for each that remains.
const MAX_WRITTEN_OPS: usize = 4 * MAX_OPS;

/// With fewer operations on integer data than this, a single loop only moves memory.
const LEAST_ARITHMETIC: usize = 4;

pub fn screen_size(module: &Module, function: func::Func, most: usize) -> Result<(), Obstacle> {
    let is_small = module.descendants(function.op()).len() <= most;
    is_small.then_some(()).ok_or_else(|| Obstacle::new(format!("it has more than {most} operations")))
}

pub fn screen_operations(module: &Module, function: func::Func) -> Result<(), Obstacle> {
    screen_size(module, function, MAX_WRITTEN_OPS)?;
    if module.child_blocks(function.op()).count() != 1 || !function.function_type(module).results.is_empty() {
        return Err(Obstacle::new("it is not one block without results"));
    }
    for op in module.descendants(function.op()).into_iter().skip(1) {
        let is_structured = module.cast::<scf::If>(op).is_some()
            || module.cast::<scf::While>(op).is_some()
            || module.cast::<scf::For>(op).is_some();
        let is_memory = module.cast::<llvm::Load>(op).is_some()
            || module.cast::<llvm::Store>(op).is_some()
            || module.cast::<llvm::Alloca>(op).is_some();
        let is_pure =
            module.def(op).is_some_and(|def| matches!(def.effects, Effects::None)) && module.regions(op).is_empty();
        let mut types = module.operands(op).iter().chain(module.results(op)).map(|&value| module.ty(value));
        let reason = if let Some(call) = module.cast::<func::Call>(op) {
            format!("it calls `{}`, which may touch any memory", String::from_utf8_lossy(call.callee(module)))
        } else if !(is_structured || is_memory || is_pure || lw::is_check(module, op)) {
            format!("`{}` has effects that must stay in order", module.name(op))
        } else if !llvm::is_plain(module, op) {
            "it has a volatile or atomic access, which must stay in order".into()
        } else if let Some(ty) = types.find(|&ty| !is_number(ty) && !llvm::is_pointer(ty)) {
            format!("it computes with values of type {ty}")
        } else {
            continue;
        };
        return Err(Obstacle::new(reason).at(module, op));
    }
    Ok(())
}

/// `function` has its loops counted, and its variables out of memory.
pub fn screen_gain(module: &Module, function: func::Func, options: &Options) -> Result<(), Obstacle> {
    let ops = module.descendants(function.op());
    let depth = |op: Op| module.ancestors(op).filter(|&outer| is_loop(module, outer)).count();
    let stores: Vec<_> =
        ops.iter().filter_map(|&op| module.cast::<llvm::Store>(op)).filter(|store| depth(store.op()) > 0).collect();
    if stores.is_empty() {
        let innermost = ops.iter().rev().find_map(|&op| module.cast::<Loop>(op));
        let accumulates = |reorders| innermost.is_some_and(|for_op| may_accumulate(module, for_op, reorders));
        if accumulates(options.floating_point == FloatingPoint::Fast) {
            return Ok(());
        }
        let carried =
            ops.iter().filter_map(|&op| module.cast::<scf::For>(op)).flat_map(|for_op| for_op.iter_args(module));
        let name = carried.filter_map(|&value| module.spelling(value)).next();
        let obstacle = Obstacle::new(match name {
            Some(name) => {
                format!("it writes no array, and each iteration must wait for the one before, through {name}")
            }
            None => "it writes no array".into(),
        });
        let advice = "with -ffast-math, its floats may be combined in another order";
        return Err(if accumulates(true) { obstacle.advise(advice) } else { obstacle });
    }
    let counted_depth = |op: Op| module.ancestors(op).filter(|&outer| module.cast::<scf::For>(outer).is_some()).count();
    if ops.iter().any(|&op| counted_depth(op) > 1) {
        return Ok(());
    }
    let stored = slice(module, stores.iter().map(|store| store.value(module)));
    let addresses = slice(module, ops.iter().filter_map(|&op| Some(module.cast::<llvm::Load>(op)?.address(module))));
    let data: FxHashSet<&Value> = stored.difference(&addresses).collect();
    let computes = |op: &&Op| {
        let is_free = module.operands(**op).is_empty()
            || module.cast::<llvm::Load>(**op).is_some()
            || module.cast::<arith::Cast>(**op).is_some();
        !is_free && depth(**op) > 0 && module.results(**op).iter().any(|result| data.contains(result))
    };
    let weight = |&op: &Op| if module.ty(module.results(op)[0]).is_float() { LEAST_ARITHMETIC } else { 1 };
    let arithmetic = |each: Op| module.descendants(each).iter().filter(computes).map(weight).sum::<usize>();
    let mut loops = ops.iter().filter(|&&op| is_loop(module, op));
    if loops.all(|&each| arithmetic(each) < LEAST_ARITHMETIC) {
        return Err(Obstacle::new("it is a single loop with little arithmetic, which the C compiler does as well"));
    }
    Ok(())
}
