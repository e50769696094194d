//! Makes constants, and keeps one of each at the start of its function.

use std::collections::hash_map::Entry;

use loopwright_dialects::{KnownOp, arith, index, llvm};
use loopwright_ir::{Attribute, Block, Builder, Module, Op, OpName, Traits, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The constant that a result of `folded` became, in that operation's dialect if it has constants.
pub(super) fn build(builder: &mut Builder, folded: Op, value: Attribute, ty: Type) -> Value {
    match (KnownOp::of(builder, folded), value.as_integer()) {
        (Some(KnownOp::Index(_)), Some(number)) if ty.is_index() => index::Constant::build(builder, number),
        (Some(KnownOp::Index(_)), Some(number)) if ty == Type::i1() => index::BoolConstant::build(builder, number != 0),
        _ => arith::materialize_constant(builder, value, ty),
    }
}

/// Merges the equal constants and undefined values among `ops`, and moves the others to the start of their home blocks.
pub(super) fn gather(module: &mut Module, root: Op, ops: &[Op]) {
    let mut known: FxHashMap<(Block, OpName, Type, _), Value> = FxHashMap::default();
    let mut settled = FxHashSet::default();
    for &op in ops {
        if module.def(op).is_none_or(|def| def.constant.is_none()) && module.cast::<llvm::Undefined>(op).is_none() {
            continue;
        }
        let (&[result], Some(home)) = (module.results(op), home(module, root, op)) else { continue };
        match known.entry((home, module.name(op), module.ty(result), module.attributes(op).clone())) {
            Entry::Occupied(earlier) => module.replace_op(op, &[*earlier.get()]),
            Entry::Vacant(slot) => {
                slot.insert(result);
                let follows_constants = module.previous_op(op).is_none_or(|previous| settled.contains(&previous));
                if module.parent_block(op) != Some(home) || !follows_constants {
                    module.insert_op(op, home, module.first_op(home));
                }
                settled.insert(op);
            }
        }
    }
}

/// The entry block of the nearest region that may not be able to use values from outside.
fn home(module: &Module, root: Op, op: Op) -> Option<Block> {
    let is_closed = |owner| owner == root || module.def(owner).is_none() || module.has(owner, Traits::ISOLATED);
    let outermost = module.ancestors(op).find(|&each| module.parent_op(each).is_some_and(is_closed))?;
    module.entry_block(module.parent_region(module.parent_block(outermost)?)?)
}
