//! How references cross calls. A private function borrows its parameters and returns owned references.

use loopwright_dialects::func::{Func, Return};
use loopwright_dialects::lw::references::{
    Code, CodeKind, Counting, CountingKind, Ending, EndingKind, Standing, Usage,
};
use loopwright_ir::{Builder, Module, OpView, Use, Value};

use super::function::{Functions, as_hold, as_keep, is_owned, operations};

/// Moves the duty to keep an argument alive to the callers, who mostly do so anyway, and leaves out the autorelease.
pub fn specialise(module: &mut Module, functions: &Functions) {
    for &function in &functions.all {
        if function.is_public(module) {
            continue;
        }
        Standing::Owned.set_for_result(module, function);
        for (index, parameter) in function.arguments(module).to_vec().into_iter().enumerate() {
            if Standing::of_parameter(module, function, index) == Standing::Unowned
                && is_held_throughout(module, parameter)
            {
                Standing::Guaranteed.set_for_parameter(module, function, index);
            }
        }
    }
    for op in functions.all.iter().flat_map(|&function| operations(module, function)).collect::<Vec<_>>() {
        let Some(call) = module.cast::<Code>(op).filter(|code| code.kind(module) == CodeKind::Plain) else { continue };
        let Some(callee) = functions.callee(module, call).filter(|callee| !callee.is_public(module)) else { continue };
        if call.standing(module) == Some(Standing::Autoreleased) {
            call.set_standing(module, Standing::Owned);
        }
        for (index, argument) in call.references(module).to_vec().into_iter().enumerate() {
            if let Usage::Argument(parameter) = call.usage(module, index)
                && Standing::of_parameter(module, callee, parameter) == Standing::Guaranteed
            {
                let held = Counting::build(&mut Builder::before(module, op), CountingKind::Hold, argument, false)
                    .result(module);
                module.set_operand(Use { op, index: index as u32 }, held);
                Ending::build(&mut Builder::after(module, op), EndingKind::Keep, held);
            }
        }
    }
}

/// A parameter that is assigned to may die before the call ends, so its callers must not hold it.
fn is_held_throughout(module: &Module, parameter: Value) -> bool {
    let mut holds = module.uses(parameter).iter().filter_map(|user| as_hold(module, user.op));
    holds.any(|hold| module.uses(hold.result(module)).iter().any(|user| as_keep(module, user.op).is_some()))
}

/// Autoreleases what `function` returns and claims what it is returned, where the convention says so.
pub fn cross_returns(module: &mut Module, function: Func, optimises: bool) {
    let autoreleases = Standing::of_result(module, function) == Standing::Autoreleased;
    for op in operations(module, function) {
        if let Some(call) = module.cast::<Code>(op).filter(|call| call.standing(module) == Some(Standing::Autoreleased))
        {
            let result = call.result(module).expect("it has a standing");
            call.set_standing(module, Standing::Unowned);
            let claim = Counting::build(&mut Builder::after(module, op), CountingKind::Claim, result, false);
            module.replace_uses_if(result, claim.result(module), |_, user| user.op != claim.op());
        } else if module.cast::<Return>(op).is_some()
            && autoreleases
            && let [result] = *module.operands(op)
        {
            let returned = Counting::build(&mut Builder::before(module, op), CountingKind::Autorelease, result, false);
            module.set_operands(op, &[returned.result(module)]);
            if optimises {
                pass_on(module, returned);
            }
        }
    }
}

/// `return f();` leaves the result as it came, if nothing is released in between.
fn pass_on(module: &mut Module, autorelease: Counting) {
    let source = autorelease.source(module);
    let Some(claim) = module.defined_by::<Counting>(source).filter(|claim| claim.kind(module) == CountingKind::Claim)
    else {
        return;
    };
    let releases_nothing = |op| as_keep(module, op).is_some_and(|kept| !is_owned(module, kept));
    let next = module.ops_after(claim.op()).find(|&op| !releases_nothing(op));
    if next == Some(autorelease.op()) && module.uses(source).len() == 1 {
        let unclaimed = claim.source(module);
        module.replace_op(autorelease.op(), &[unclaimed]);
        module.erase_op(claim.op());
    }
}
