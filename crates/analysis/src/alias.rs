//! Whether two memrefs may share memory, decided by tracing each back to where its memory comes from.

use loopwright_ir::definition::{EffectKind, Effects};
use loopwright_ir::{Attribute, Block, Module, Op, Traits, Value, ValueDef};
use rustc_hash::FxHashSet;

/// How many values and edges one trace may look at before its answer is "unknown".
const TRACE_BUDGET: usize = 1024;

/// Where a memref's memory comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The result of an allocation in the same function.
    Allocation(Value),
    /// The global with this symbol.
    Global(Attribute),
    /// An argument of the function.
    Argument(Value),
}

/// Whether `first` and `second` may share memory. Values of different functions always may.
pub fn may_alias(module: &Module, first: Value, second: Value) -> bool {
    let scope = |value| {
        let owner = module.block_owner(module.defining_block(value)?)?;
        module.ancestors(owner).find(|&op| module.has(op, Traits::ISOLATED))
    };
    let (Some(firsts), Some(seconds)) = (origins(module, first), origins(module, second)) else { return true };
    scope(first) != scope(second) || firsts.iter().any(|a| seconds.iter().any(|b| a.may_overlap(b)))
}

impl Origin {
    /// For origins in one function. An allocation is younger than any argument or global.
    pub fn may_overlap(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Allocation(_), _) | (_, Self::Allocation(_)) | (Self::Global(_), Self::Global(_)) => self == other,
            (Self::Argument(_), _) | (_, Self::Argument(_)) => true,
        }
    }
}

/// Every origin that `memref` may have, through views, selections, branches and regions. `None` if one is unknown.
pub fn origins(module: &Module, memref: Value) -> Option<Vec<Origin>> {
    let mut trace = Trace { module, pending: vec![memref], origins: Vec::new(), budget: TRACE_BUDGET };
    let mut seen = FxHashSet::default();
    while let Some(value) = trace.pending.pop() {
        trace.spend(1)?;
        if seen.insert(value) {
            match module.value_def(value) {
                ValueDef::Result(op, _) => trace.result(value, op)?,
                ValueDef::Argument(block, index) => trace.argument(value, block, index as usize)?,
            }
        }
    }
    Some(trace.origins)
}

struct Trace<'m> {
    module: &'m Module,
    pending: Vec<Value>,
    origins: Vec<Origin>,
    budget: usize,
}

impl Trace<'_> {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(steps)?;
        Some(())
    }

    fn result(&mut self, value: Value, op: Op) -> Option<()> {
        let (module, def) = (self.module, self.module.def(op)?);
        if let Some(source) = def.view_source {
            self.pending.push(source(module, op));
        } else if let Some(choices) = def.choices {
            self.pending.extend(choices(module, op));
        } else if let Some(global) = def.global {
            self.origins.push(Origin::Global(global(module, op)));
        } else if let Effects::Listed(list) = def.effects
            && let effects = list(module, op)
            && [EffectKind::AllocateHeap, EffectKind::AllocateStack]
                .iter()
                .any(|kind| effects.contains(&kind.on(value)))
        {
            self.origins.push(Origin::Allocation(value));
            // A reallocation may hand back the memory that it frees.
            self.pending.extend(effects.iter().filter(|effect| effect.kind == EffectKind::Free).flat_map(|e| e.on));
        } else {
            self.through_regions(value, op)?;
        }
        Some(())
    }

    fn argument(&mut self, value: Value, block: Block, index: usize) -> Option<()> {
        let module = self.module;
        let region = module.parent_region(block)?;
        if module.entry_block(region) == Some(block) {
            let owner = module.region_owner(region)?;
            if !module.has(owner, Traits::FUNCTION) {
                return self.through_regions(value, owner);
            }
            self.origins.push(Origin::Argument(value));
        }
        for &branch in module.incoming(block) {
            self.spend(module.successors(branch).len())?;
            let passed = module.def(branch)?.branch?.operands;
            for (edge, _) in module.successors(branch).iter().enumerate().filter(|&(_, &target)| target == block) {
                self.pending.push(module.operands(branch)[passed(module, branch, edge)][index]);
            }
        }
        Some(())
    }

    /// Follows what `op` passes to `value`, which is one of its results or an argument of one of its regions.
    fn through_regions(&mut self, value: Value, op: Op) -> Option<()> {
        let module = self.module;
        let before = self.pending.len();
        for flow in module.def(op)?.region_flow?(module, op) {
            self.spend(1)?;
            if let Some(index) = flow.receivers.iter().position(|&receiver| receiver == value) {
                self.pending.push(*module.operands(flow.sender)[flow.operands].get(index)?);
            }
        }
        (self.pending.len() > before).then_some(())
    }
}
