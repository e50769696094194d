//! Common subexpression elimination: an operation gives way to an equal one that dominates it.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use loopwright_analysis::{all_effects, is_trivially_dead, may_write};
use loopwright_ir::definition::EffectKind;
use loopwright_ir::{Block, Diagnostic, Dominance, Module, Op, Region, Traits};
use rustc_hash::FxHashMap;

use crate::fingerprint::{Token, describe};

/// Merges equal pure operations, and equal reads in one block with no write between. Unused ones are erased.
pub fn cse(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    Available::new(&Dominance::new(module, root)).simplify_regions(module, root);
    Ok(())
}

/// The operations that dominate the place being simplified.
struct Available<'d> {
    dominance: &'d Dominance,
    by_signature: FxHashMap<Rc<[Token]>, Op>,
    /// In the order that they were added, so that leaving a block forgets its operations.
    added: Vec<Rc<[Token]>>,
}

impl<'d> Available<'d> {
    fn new(dominance: &'d Dominance) -> Self {
        Self { dominance, by_signature: FxHashMap::default(), added: Vec::new() }
    }

    fn simplify_regions(&mut self, module: &mut Module, op: Op) {
        for region in module.regions(op).to_vec() {
            self.simplify_region(module, region);
        }
    }

    /// Goes down the dominator tree.
    fn simplify_region(&mut self, module: &mut Module, region: Region) {
        let Some(entry) = module.entry_block(region) else { return };
        let outside = self.added.len();
        let mut pending = vec![(entry, outside)];
        while let Some((block, inherited)) = pending.pop() {
            self.keep_first(inherited);
            self.simplify_block(module, block);
            pending.extend(self.dominance.children(block).iter().rev().map(|&child| (child, self.added.len())));
        }
        self.keep_first(outside);
    }

    fn keep_first(&mut self, count: usize) {
        for signature in self.added.drain(count..) {
            self.by_signature.remove(&signature);
        }
    }

    fn simplify_block(&mut self, module: &mut Module, block: Block) {
        let mut writes = 0;
        for op in module.ops(block).collect::<Vec<_>>() {
            // An unknown operation may be isolated too.
            if module.def(op).is_none() || module.has(op, Traits::ISOLATED) {
                Self::new(self.dominance).simplify_regions(module, op);
            } else if !module.has(op, Traits::OPAQUE_BODY) {
                self.simplify_regions(module, op);
            }
            if is_trivially_dead(module, op) {
                module.erase_op(op);
            } else if let Some(signature) = signature(module, op, Token::Memory(block, writes)) {
                self.merge_or_add(module, op, signature.into());
            } else if may_write(module, op) {
                writes += 1;
            }
        }
    }

    fn merge_or_add(&mut self, module: &mut Module, op: Op, signature: Rc<[Token]>) {
        match self.by_signature.entry(signature) {
            Entry::Occupied(earlier) => {
                let results = module.results(*earlier.get()).to_vec();
                module.replace_op(op, &results);
            }
            Entry::Vacant(slot) => {
                self.added.push(slot.key().clone());
                slot.insert(op);
            }
        }
    }
}

/// `None` if `op` cannot stand for another.
fn signature(module: &Module, op: Op, memory: Token) -> Option<Vec<Token>> {
    let mut reads = module.has(op, Traits::BOUND_TO_PARENT);
    let is_repeatable = all_effects(module, op, |effect| {
        reads = true;
        effect.kind == EffectKind::Read && effect.on.is_some()
    });
    if !is_repeatable || module.results(op).is_empty() || module.has(op, Traits::TERMINATOR) {
        return None;
    }
    let mut tokens = Vec::from_iter(reads.then_some(memory));
    describe(module, op, &mut FxHashMap::default(), &mut tokens)?;
    Some(tokens)
}
