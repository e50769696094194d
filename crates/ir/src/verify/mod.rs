//! Checks that a module is well formed, in three passes of which each relies on those before it.
//!
//! For every operation, known or not (`structure.rs`):
//! - Each operand's definition dominates it, and lies within the nearest isolated operation. Order means nothing in a
//!   graph region or in a block that cannot be reached.
//! - An operation with successors is the last of its block. They are in its region, and none is the entry.
//! - A terminator is the last of its block, and each block ends in one or in an unknown operation. The only block of an
//!   unknown operation's region is exempt, as are those of operations with [`Traits::NO_TERMINATOR`].
//! - The symbols of a table have different names.
//!
//! For a known operation, in the same pass (`declared.rs`):
//! - Its operands, results, regions and successors divide into the declared groups, by the segment sizes if need be.
//! - Each value meets the constraint of its group. Each required attribute is there, and each is of its kind.
//! - The type rules hold, and an elementwise operation has one shape.
//! - Its parent is one that it allows. Its regions have one block, and its implicit terminator, if it asks for them.
//! - A symbol has a name and a valid visibility, and stands in a symbol table. A function's body takes its inputs.
//!
//! Then, from the inside out:
//! - [`OpDef::verify`](crate::OpDef::verify) accepts it.
//! - What a branch passes to a successor, and each flow into or out of a region, has the types that are received.
//!
//! Last, [`OpDef::verify_together`](crate::OpDef::verify_together) and
//! [`OpDef::verify_symbol_uses`](crate::OpDef::verify_symbol_uses) accept it.

mod declared;
mod structure;

#[cfg(doc)]
use crate::Traits;
use crate::definition::FlowPoint;
use crate::{Diagnostic, Dominance, Module, Op, OpDef, SymbolTables, Value};

/// The first fault of `module`.
pub fn verify(module: &Module) -> Result<(), Diagnostic> {
    let ops = module.descendants(module.root());
    let mut dominance = Dominance::default();
    for &op in &ops {
        if let Some(def) = module.def(op) {
            declared::check(module, op, def).map_err(|phrase| fault(module, op, &phrase))?;
        }
        structure::check(module, op, &dominance)?;
        module.regions(op).iter().for_each(|&region| dominance.add_region(module, region));
    }
    check_inside_out(module, &ops)?;
    check_together(module, &ops)?;
    let mut tables = SymbolTables::default();
    for &op in &ops {
        if let Some(check) = module.def(op).and_then(|def| def.verify_symbol_uses) {
            check(module, op, &mut tables).map_err(|phrase| fault(module, op, &phrase))?;
        }
    }
    Ok(())
}

fn fault(module: &Module, op: Op, phrase: &str) -> Diagnostic {
    module.error(op, format!("`{}` {phrase}", module.name(op)))
}

/// Visits `ops`, which are in the order of the text, so that each comes after those inside it.
fn check_inside_out(module: &Module, ops: &[Op]) -> Result<(), Diagnostic> {
    let mut open = Vec::new();
    for &op in ops {
        let parent = module.parent_op(op);
        while let Some(finished) = open.pop_if(|last| Some(*last) != parent) {
            check_meaning(module, finished)?;
        }
        open.push(op);
    }
    open.into_iter().rev().try_for_each(|op| check_meaning(module, op))
}

fn check_meaning(module: &Module, op: Op) -> Result<(), Diagnostic> {
    let Some(def) = module.def(op) else { return Ok(()) };
    if let Some(check) = def.verify {
        check(module, op).map_err(|phrase| fault(module, op, &phrase))?;
    }
    if let Some(branch) = def.branch {
        for (index, &successor) in module.successors(op).iter().enumerate() {
            let passed = &module.operands(op)[(branch.operands)(module, op, index)];
            check_passing(module, op, passed, module.arguments(successor), || format!("successor {index} takes"))?;
        }
    }
    for flow in def.region_flow.map(|flows| flows(module, op)).unwrap_or_default() {
        let passed = &module.operands(flow.sender)[flow.operands];
        check_passing(module, flow.sender, passed, &flow.receivers, || match flow.to {
            FlowPoint::Outside => format!("the results of `{}` are", def.name),
            FlowPoint::Region(_) => format!("the region of `{}` takes", def.name),
        })?;
    }
    Ok(())
}

fn check_together(module: &Module, ops: &[Op]) -> Result<(), Diagnostic> {
    let mut kinds: Vec<(&OpDef, Vec<Op>)> = Vec::new();
    for &op in ops {
        let Some(def) = module.def(op).filter(|def| def.verify_together.is_some()) else { continue };
        match kinds.iter_mut().find(|(kind, _)| std::ptr::eq(*kind, def)) {
            Some((_, members)) => members.push(op),
            None => kinds.push((def, vec![op])),
        }
    }
    let check = |(def, members): &(&OpDef, Vec<Op>)| def.verify_together.map_or(Ok(()), |check| check(module, members));
    kinds.iter().try_for_each(check).map_err(|(op, phrase)| fault(module, op, &phrase))
}

fn check_passing(
    module: &Module,
    sender: Op,
    passed: &[Value],
    receivers: &[Value],
    receiver: impl Fn() -> String,
) -> Result<(), Diagnostic> {
    let type_of = |&value: &Value| module.ty(value);
    if passed.iter().map(type_of).eq(receivers.iter().map(type_of)) {
        return Ok(());
    }
    let (passed, received) = (type_list(&module.types(passed)), type_list(&module.types(receivers)));
    Err(fault(module, sender, &format!("passes {passed}, but {} {received}", receiver())))
}

fn type_list(types: &[crate::Type]) -> String {
    format!("({})", types.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}
