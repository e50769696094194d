//! Puts a copy of a function's body in the place of a call.

use loopwright_dialects::affine;
use loopwright_dialects::cf::Br;
use loopwright_dialects::func::{Call, Func, Return};
use loopwright_ir::{Block, Builder, Mapping, Module, Op, OpView, Traits, Value};
use rustc_hash::FxHashSet;

use super::survey::CallSite;

/// Returns the copies of `inner_calls`, which are the callee's, or `None` if the body cannot stand at the call.
pub(super) fn inline_call(
    module: &mut Module,
    call: Call,
    callee: Func,
    inner_calls: &[CallSite],
) -> Option<Vec<Call>> {
    let (block, parent) = (module.parent_block(call.op())?, module.parent_op(call.op())?);
    let entry = callee.entry_block(module)?;
    let is_straight = module.next_block(entry).is_none() && module.cast::<Return>(module.terminator(entry)).is_some();
    if !is_straight && module.has(parent, Traits::SINGLE_BLOCK) {
        return None;
    }

    let copy = Func::wrap(module.clone_op(callee.op(), &mut Mapping::default()));
    let wanted: FxHashSet<Op> = inner_calls.iter().map(|site| site.call.op()).collect();
    let copied = module.descendants(copy.op());
    let pairs = module.descendants(callee.op()).into_iter().zip(&copied);
    let copied_calls = pairs.filter(|(old, _)| wanted.contains(old)).map(|(_, &new)| Call::wrap(new)).collect();
    for (argument, value) in copy.arguments(module).to_vec().into_iter().zip(call.arguments(module).to_vec()) {
        module.replace_uses(argument, value);
    }
    let blocks: Vec<Block> = module.blocks(copy.body(module)).collect();
    let (region, next) = (module.parent_region(block)?, module.next_block(block));
    blocks.iter().for_each(|&each| module.insert_block(each, region, next));
    module.erase_op(copy.op());

    // A function's arguments and top-level values are affine symbols, which inside the caller's loop they need not be.
    if !module.has(parent, Traits::AFFINE_SCOPE) && !affine::have_valid_roles(module, &copied[1..]) {
        blocks.iter().for_each(|&each| module.erase_block(each));
        return None;
    }
    if is_straight {
        let results = module.inline_block_before(blocks[0], &[], call.op());
        module.replace_op(call.op(), &results);
        module.erase_block(blocks[0]);
    } else {
        connect(module, call, &blocks);
    }
    Some(copied_calls)
}

/// Splits the call's block around `blocks`, which follow it, and turns their returns into branches to the second half.
fn connect(module: &mut Module, call: Call, blocks: &[Block]) {
    let block = module.parent_block(call.op()).expect("the call is in a block");
    let region = module.parent_region(block).expect("the block is in a region");
    let rest = module.split_block(call.op());
    module.insert_block(rest, region, module.next_block(blocks[blocks.len() - 1]));
    let types = module.types(call.results(module));
    let results: Vec<Value> = types.into_iter().map(|ty| module.add_argument(rest, ty)).collect();
    module.replace_op(call.op(), &results);
    for &each in blocks {
        if let Some(exit) = module.cast::<Return>(module.terminator(each)) {
            let values = exit.values(module).to_vec();
            Br::build(&mut Builder::before(module, exit.op()), rest, &values);
            module.erase_op(exit.op());
        }
    }
    while let Some(op) = module.first_op(blocks[0]) {
        module.insert_op(op, block, None);
    }
    module.erase_block(blocks[0]);
}
