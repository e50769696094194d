//! What holds of every operation, known or not: dominance, isolation, the ends of blocks and the names of symbols.

use rustc_hash::FxHashMap;

use super::fault;
use crate::{Block, Diagnostic, Dominance, Module, Op, Traits, Value};

/// `dominance` covers the regions around `op`.
pub(super) fn check(module: &Module, op: Op, dominance: &Dominance) -> Result<(), Diagnostic> {
    for (index, &operand) in module.operands(op).iter().enumerate() {
        if let Some(problem) = misuse(module, op, operand, dominance) {
            let definer = module.value_owner(operand);
            let error = fault(module, op, &format!("uses as operand {index} a value {problem}"));
            return Err(error.with_note(definer.and_then(|definer| module.position(definer)), "it is defined here"));
        }
    }
    check_successors(module, op).map_err(|phrase| fault(module, op, phrase))?;
    for block in module.child_blocks(op) {
        check_block_end(module, op, block)?;
    }
    if module.has(op, Traits::SYMBOL_TABLE) { check_symbol_names(module, op) } else { Ok(()) }
}

/// Why `user` may not use `value`.
fn misuse(module: &Module, user: Op, value: Value, dominance: &Dominance) -> Option<String> {
    let Some(home) = module.defining_block(value) else { return Some("whose definition has been erased".into()) };
    let region = module.parent_region(home);
    let mut barrier = None;
    for op in module.ancestors(user) {
        barrier = barrier.or(Some(op).filter(|&op| op != user && module.has(op, Traits::ISOLATED)));
        let Some(block) = module.parent_block(op).filter(|&block| module.parent_region(block) == region) else {
            continue;
        };
        if let Some(barrier) = barrier {
            return Some(format!("from outside the `{}` around it", module.name(barrier)));
        }
        let is_defined = !dominance.is_reachable(block) || dominance.value_dominates(module, value, op);
        return (!is_defined).then(|| "whose definition does not dominate this use".into());
    }
    Some("that is defined in another region".into())
}

fn check_successors(module: &Module, op: Op) -> Result<(), &'static str> {
    let successors = module.successors(op);
    if module.next_op(op).is_some() && (!successors.is_empty() || module.has(op, Traits::TERMINATOR)) {
        return Err("must be the last operation of its block");
    }
    for &successor in successors {
        let region = module.parent_block(op).and_then(|block| module.parent_region(block));
        match module.parent_region(successor).filter(|&other| Some(other) == region) {
            None => return Err("branches to a block outside its region"),
            Some(region) if module.entry_block(region) == Some(successor) => {
                return Err("branches to the entry block of its region");
            }
            Some(_) => {}
        }
    }
    Ok(())
}

fn check_block_end(module: &Module, owner: Op, block: Block) -> Result<(), Diagnostic> {
    let is_alone = module.next_block(block).is_none()
        && module.parent_region(block).and_then(|region| module.entry_block(region)) == Some(block);
    if is_alone && (module.def(owner).is_none() || module.has(owner, Traits::NO_TERMINATOR)) {
        return Ok(());
    }
    match module.last_op(block) {
        None => Err(fault(module, owner, "has an empty block, but each needs a terminator")),
        Some(last) if module.def(last).is_some() && !module.has(last, Traits::TERMINATOR) => {
            Err(fault(module, last, "ends its block, but is no terminator"))
        }
        Some(_) => Ok(()),
    }
}

fn check_symbol_names(module: &Module, table: Op) -> Result<(), Diagnostic> {
    let mut symbols = FxHashMap::default();
    for op in module.children(table) {
        if let Some(name) = module.symbol_name(op)
            && let Some(first) = symbols.insert(name, op)
        {
            let error = module.error(op, format!("the symbol `{}` is defined twice", crate::Attribute::symbol(name)));
            return Err(error.with_note(module.position(first), "the first definition is here"));
        }
    }
    Ok(())
}
