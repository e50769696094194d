//! Whether a region certainly comes to an operation, and what it may have stored by then.

use loopwright_dialects::arith::IntBinaryKind::{AddI, AndI, ShRSI, XOrI};
use loopwright_dialects::arith::{CmpI, Constant, IntBinary, IntPredicate};
use loopwright_dialects::{func, llvm, lw, scf};
use loopwright_ir::{Builder, Mapping, Module, Op, OpView, Value};

use super::inductions::last_iteration;
use crate::arithmetic::{chain, copy_definition, reduce};
use crate::rewrite::is_hoistable;

/// Which iteration of each loop around a load is tested for reaching it.
#[derive(Clone, Copy)]
pub enum Sample {
    First,
    Last,
    Middle,
}

pub fn stores_integer(module: &Module, op: Op) -> bool {
    module.cast::<llvm::Store>(op).is_some_and(|store| !module.ty(store.value(module)).is_float())
}

/// Whether a store that could change a size or a pointer may run before `op` first does.
pub fn follows_store(module: &Module, op: Op) -> bool {
    let inside = module.ancestors(op).take_while(|&outer| module.cast::<func::Func>(outer).is_none());
    let earlier = inside.flat_map(|outer| module.ops_before(outer));
    let conditions = module.ancestors(op).filter_map(|outer| module.cast::<scf::While>(outer));
    let passed = conditions.filter(|each| !module.ops(each.before_block(module)).any(|own| module.contains(own, op)));
    let earlier = earlier.chain(passed.flat_map(|each| module.ops(each.before_block(module))));
    earlier.flat_map(|each| module.descendants(each)).any(|each| stores_integer(module, each))
}

/// Whether `op` may be safe only because a check before it has passed, which the guard is yet to decide.
pub fn follows_check(module: &Module, function: func::Func, op: Op) -> bool {
    module
        .descendants(function.op())
        .into_iter()
        .take_while(|&other| other != op)
        .any(|other| lw::is_check(module, other))
}

/// `load`, or the outermost branch around it that makes the same load whichever way it goes.
pub fn unavoidable(module: &Module, load: Op, twins: &[llvm::Load]) -> Op {
    fn always_loads(module: &Module, op: Op, twins: &[llvm::Load]) -> bool {
        let on_each_side = |branch: scf::If| {
            let loads = |block| module.ops(block).any(|inner| always_loads(module, inner, twins));
            loads(branch.then_block(module)) && branch.else_block(module).is_some_and(loads)
        };
        twins.iter().any(|twin| twin.op() == op) || module.cast(op).is_some_and(on_each_side)
    }
    module.ancestors(load).take_while(|&op| always_loads(module, op, twins)).last().unwrap_or(load)
}

/// Whether control follows `path`, which goes down through loops and branches, in one iteration of each loop.
pub fn follow(builder: &mut Builder, path: &[Op], sample: Sample, mut mapping: Mapping) -> Value {
    let mut tests = vec![Constant::bool(builder, true)];
    for pair in path.windows(2) {
        let mut compute = |builder: &mut Builder, value: Value| {
            copy_definition(builder, value, &mut mapping);
            mapping.value(value)
        };
        if let Some(branch) = builder.cast::<scf::If>(pair[0]) {
            let condition = compute(builder, branch.condition(builder));
            let is_else = Constant::bool(builder, builder.parent_block(pair[1]) != Some(branch.then_block(builder)));
            tests.push(IntBinary::build(builder, XOrI, condition, is_else));
        } else if let Some(for_op) = builder.cast::<scf::For>(pair[0]) {
            tests.extend(assumption(builder, pair[0]).map(|assumed| compute(builder, assumed)));
            let bounds = [for_op.lower_bound(builder), for_op.upper_bound(builder), for_op.step(builder)];
            let [lower, upper, step] = bounds.map(|bound| compute(builder, bound));
            tests.push(CmpI::build(builder, IntPredicate::Slt, lower, upper));
            let counter = match sample {
                Sample::First => lower,
                Sample::Last => last_iteration(builder, lower, upper, step),
                Sample::Middle => {
                    let one = Constant::integer(builder, 1, builder.ty(step));
                    let half = chain(builder, lower, &[(AddI, upper), (AddI, one), (ShRSI, one)]);
                    let counter = last_iteration(builder, lower, half, step);
                    // The sum may have wrapped.
                    tests.push(CmpI::build(builder, IntPredicate::Sle, lower, counter));
                    tests.push(CmpI::build(builder, IntPredicate::Slt, counter, upper));
                    counter
                }
            };
            mapping.insert(for_op.induction_variable(builder), counter);
        }
    }
    reduce(builder, AndI, tests).expect("it has a test")
}

/// What a counted loop takes for granted. Only operations without effects stand between the two.
pub fn assumption(module: &Module, op: Op) -> Option<Value> {
    let mut earlier = module.ops_before(op);
    let assume = module.cast::<lw::Assume>(earlier.find(|&op| !is_hoistable(module, op))?)?;
    Some(assume.condition(module))
}
