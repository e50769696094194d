//! What the inliner needs to know about a function's body.

use loopwright_analysis::{blocks_in_cycles, may_repeat_regions};
use loopwright_dialects::func::{Call, Func};
use loopwright_ir::definition::{EffectKind, Effects};
use loopwright_ir::{Module, Op, OpView, Traits, Type};

#[derive(Default)]
pub(super) struct Survey {
    /// In operations.
    pub(super) size: usize,
    /// How deep its regions are nested.
    pub(super) depth: usize,
    /// What it allocates on the stack, or `u64::MAX` if that is not known.
    pub(super) stack_bytes: u64,
    pub(super) has_loop: bool,
    /// An unknown operation may depend on the function that it is in.
    pub(super) has_unknown_op: bool,
    /// In the order of the text, without those inside unknown operations and inner functions.
    pub(super) calls: Vec<CallSite>,
}

#[derive(Clone, Copy)]
pub(super) struct CallSite {
    pub(super) call: Call,
    /// Whether it may run more than once in a run of the function.
    pub(super) in_loop: bool,
    /// How many regions lie between it and the function's body.
    pub(super) depth: usize,
}

impl Survey {
    pub(super) fn of(module: &Module, function: Func) -> Self {
        let mut survey = Self::default();
        survey.add_regions(module, function.op(), false, 0);
        survey
    }

    fn add_regions(&mut self, module: &Module, owner: Op, in_loop: bool, depth: usize) {
        self.depth = self.depth.max(depth);
        for &region in module.regions(owner) {
            let cycles = blocks_in_cycles(module, region);
            for block in module.blocks(region) {
                let in_loop = in_loop || cycles.contains(&block);
                self.has_loop |= in_loop;
                module.ops(block).for_each(|op| self.add_op(module, op, in_loop, depth));
            }
        }
    }

    fn add_op(&mut self, module: &Module, op: Op, in_loop: bool, depth: usize) {
        self.size += 1;
        let Some(def) = module.def(op).filter(|def| !def.traits.intersects(Traits::SYMBOL | Traits::ISOLATED)) else {
            self.has_unknown_op = true;
            return;
        };
        self.calls.extend(module.cast(op).map(|call| CallSite { call, in_loop, depth }));
        if let Effects::Listed(list) = def.effects {
            for effect in list(module, op).into_iter().filter(|effect| effect.kind == EffectKind::AllocateStack) {
                let bytes = effect.on.and_then(|memref| byte_size(module.ty(memref)));
                self.stack_bytes = self.stack_bytes.saturating_add(bytes.unwrap_or(u64::MAX).max(1));
            }
        }
        if !module.regions(op).is_empty() {
            self.add_regions(module, op, in_loop || may_repeat_regions(module, op), depth + 1);
        }
    }
}

/// The size of a number, or of the elements of a vector or memref with static sizes.
fn byte_size(ty: Type) -> Option<u64> {
    let Some(element) = ty.element() else { return Some(ty.width()?.div_ceil(8).into()) };
    ty.shape()?.into_iter().try_fold(byte_size(element)?, |bytes, size| bytes.checked_mul(size?.try_into().ok()?))
}
