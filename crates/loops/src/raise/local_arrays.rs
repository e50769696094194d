//! Makes scalars of the small arrays that a region declares, such as `float sum[3]`.

use loopwright_dialects::llvm;
use loopwright_ir::{Builder, Module, Op, OpView, Type, Value};

use super::pointers::{constant_offset, root};
use crate::Obstacle;
use crate::carried::slice;
use crate::region::MAX_OPS;
use crate::rewrite::{Loop, unroll_fully};

const MAX_ELEMENTS: usize = 32;

/// The address of a load or store, and the type of its value.
fn access(module: &Module, op: Op) -> Option<(Value, Type)> {
    let load = module.cast::<llvm::Load>(op).map(|load| (load.address(module), load.result(module)));
    let store = || module.cast::<llvm::Store>(op).map(|store| (store.address(module), store.value(module)));
    load.or_else(store).map(|(address, value)| (address, module.ty(value)))
}

/// Writes out the short loops whose counters index such an array.
pub fn unroll_subscripts(module: &mut Module, function: Op) {
    for op in module.descendants(function).into_iter().rev() {
        let Some(for_op) = module.cast::<Loop>(op) else { continue };
        let inside = module.descendants(op);
        let addresses = inside.iter().filter_map(|&inner| Some(access(module, inner)?.0));
        let local = addresses.filter(|&address| module.defined_by::<llvm::Alloca>(root(module, address)).is_some());
        let is_short = |&trips: &u64| trips <= MAX_ELEMENTS as u64 && trips as usize * inside.len() <= MAX_OPS;
        if let Some(trips) = for_op.constant_trips(module).filter(is_short)
            && slice(module, local).contains(&for_op.induction_variable(module))
        {
            unroll_fully(module, for_op, trips);
        }
    }
}

/// Gives each element that is accessed an alloca of its own.
pub fn split(module: &mut Module, function: Op) -> Result<(), Obstacle> {
    let ops = module.descendants(function);
    for alloca in ops.iter().filter_map(|&op| module.cast::<llvm::Alloca>(op)).collect::<Vec<_>>() {
        let (array, mut elements) = (alloca.result(module), Vec::<(i64, Type, Value)>::new());
        for &op in &ops {
            let is_derived = |&operand: &Value| root(module, operand) == array;
            if module.cast::<llvm::GetElementPtr>(op).is_some() || !module.operands(op).iter().any(is_derived) {
                continue;
            }
            let end =
                |offset: i64, ty: Type| offset.saturating_add(llvm::DataLayout::of(ty).map_or(0, |own| own.bytes));
            let is_clear = |&(offset, ty): &(i64, Type)| {
                let is_apart = |at, own| end(at, own) <= offset || end(offset, ty) <= at;
                elements.len() < MAX_ELEMENTS
                    && elements.iter().all(|&(at, own, _)| (at, own) == (offset, ty) || is_apart(at, own))
            };
            let only_address = module.operands(op).iter().filter(|operand| is_derived(operand)).count() == 1;
            let element = access(module, op).filter(|(address, _)| only_address && is_derived(address));
            let Some((offset, ty)) =
                element.and_then(|(address, ty)| Some((constant_offset(module, address)?.1, ty))).filter(is_clear)
            else {
                let name = module.spelling(array).unwrap_or("an array".into());
                let reason = format!("it declares {name}, which is not a small array with constant subscripts");
                return Err(Obstacle::new(reason)
                    .at(module, op)
                    .advise("declare it outside the loop, with a row for each iteration"));
            };
            let scalar =
                elements.iter().find(|element| element.0 == offset).map(|element| element.2).unwrap_or_else(|| {
                    let scalar = llvm::Alloca::build(&mut Builder::before(module, alloca.op()), ty);
                    elements.push((offset, ty, scalar));
                    scalar
                });
            let stored = module.cast::<llvm::Store>(op).map(|store| store.value(module));
            module.set_operands(op, &[stored.as_slice(), &[scalar]].concat());
        }
    }
    Ok(())
}
