//! What operations do to the memory of memrefs.

use loopwright_ir::definition::{Effect, EffectKind, Effects};
use loopwright_ir::{Module, Op, Traits, Type, Value, Walk};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{LONGEST_CHAIN, Summary};
use super::{Aliases, Usage};

impl Aliases {
    /// Whether `op`, what it holds or what it calls may read, write or free memory of `memref`.
    pub fn effects_on(&self, module: &Module, op: Op, memref: Value) -> Usage {
        let mut found = Usage::empty();
        module.walk(op, |each| {
            found |= self.own_effects_on(module, each, memref);
            if found == Usage::TOUCHED { Walk::Stop } else { Walk::Enter }
        });
        found
    }

    /// Like [`Self::effects_on`], without the operations in the regions of `op`.
    pub fn own_effects_on(&self, module: &Module, op: Op, memref: Value) -> Usage {
        let (touched, elsewhere) = self.own_effects(module, op);
        let overlapping = touched.into_iter().filter(|&(other, _)| self.may_overlap(module, other, memref));
        let elsewhere = if self.is_exposed(module, memref) { elsewhere } else { Usage::empty() };
        overlapping.fold(elsewhere, |all, (_, usage)| all | usage)
    }

    /// The memrefs that `op` itself may read, write or free, and what it may do to any [exposed](Self::is_exposed) one.
    ///
    /// A buffer is freed whole, and a callee may reach past the view that it is given, so for those it names what
    /// underlies the view.
    pub fn own_effects(&self, module: &Module, op: Op) -> (Vec<(Value, Usage)>, Usage) {
        let (mut touched, mut elsewhere) = self.declared_effects(module, op);
        let is_wait = module.has(op, Traits::ENDS_TRANSFER);
        if is_wait || self.has_transfers && self.callees.contains_key(&op) {
            // To wait for a transfer is to do the rest of it.
            for (tag, _) in touched.clone() {
                let starts = self.transfers_named_by(module, tag);
                if is_wait && starts.is_empty() {
                    elsewhere |= Usage::READ | Usage::WRITTEN;
                }
                touched.extend(starts.into_iter().flat_map(|start| self.declared_effects(module, start).0));
            }
        }
        (touched, elsewhere)
    }

    /// The operations of the same function that start a transfer whose tag may be in `tag`.
    fn transfers_named_by(&self, module: &Module, tag: Value) -> Vec<Op> {
        let users = self.derived(self.underlying(module, tag)).flat_map(|each| module.uses(each)).map(|each| each.op);
        let is_named = |&start: &Op| {
            self.declared_effects(module, start).0.last().is_some_and(|own| self.may_overlap(module, own.0, tag))
        };
        users.filter(|&user| module.has(user, Traits::STARTS_TRANSFER)).filter(is_named).collect()
    }

    fn declared_effects(&self, module: &Module, op: Op) -> (Vec<(Value, Usage)>, Usage) {
        let whole = |(memref, usage)| module.ty(memref).is_memref().then(|| (self.underlying(module, memref), usage));
        match (module.stated_effects(op), self.summary_of_call(module, op)) {
            (Effects::None | Effects::OfRegions, _) => Default::default(),
            (Effects::Listed(list), _) => {
                let touched = |effect: Effect| match (effect.on?, Usage::from(effect.kind)) {
                    (memref, Usage::FREED) => Some((self.underlying(module, memref), Usage::FREED)),
                    (memref, usage) => (!usage.is_empty()).then_some((memref, usage)),
                };
                (list(module, op).into_iter().filter_map(touched).collect(), Usage::empty())
            }
            (Effects::Unknown, Some((arguments, summary))) => {
                let usages = summary.arguments.iter().map(|&usage| usage & Usage::TOUCHED);
                (arguments.iter().copied().zip(usages).filter_map(whole).collect(), summary.elsewhere)
            }
            (Effects::Unknown, None) => {
                let usage =
                    if module.has(op, Traits::KEEPS_NO_MEMREF) { Usage::READ | Usage::WRITTEN } else { Usage::TOUCHED };
                (module.operands(op).iter().filter_map(|&operand| whole((operand, usage))).collect(), Usage::TOUCHED)
            }
        }
    }

    /// Whether `op` itself, or what it calls, may act on the world outside memory: print, say, or end the program.
    pub fn touches_world(&self, module: &Module, op: Op) -> bool {
        match module.stated_effects(op) {
            Effects::None | Effects::OfRegions => false,
            Effects::Listed(list) => list(module, op).iter().any(|effect| effect.on.is_none()),
            Effects::Unknown => self.summary_of_call(module, op).is_none_or(|(_, summary)| summary.touches_world),
        }
    }

    pub(super) fn summary_of_call<'m>(&self, module: &'m Module, op: Op) -> Option<(&'m [Value], &Summary)> {
        let summary = self.summaries.get(self.callees.get(&op)?)?;
        let arguments = &module.operands(op)[module.def(op)?.call?(module, op).arguments];
        (arguments.len() == summary.arguments.len()).then_some((arguments, summary))
    }
}

impl From<EffectKind> for Usage {
    fn from(kind: EffectKind) -> Self {
        match kind {
            EffectKind::Read => Self::READ,
            EffectKind::Write => Self::WRITTEN,
            EffectKind::Free => Self::FREED,
            EffectKind::AllocateHeap | EffectKind::AllocateStack => Self::empty(),
        }
    }
}

/// Whether `op` allocates its result `memref`.
pub(super) fn allocates(module: &Module, op: Op, memref: Value) -> bool {
    let Effects::Listed(list) = module.stated_effects(op) else { return false };
    let is_allocation = |kind| matches!(kind, EffectKind::AllocateHeap | EffectKind::AllocateStack);
    list(module, op).iter().any(|effect| effect.on == Some(memref) && is_allocation(effect.kind))
}

pub(super) fn listed_usages(module: &Module, op: Op) -> FxHashMap<Value, Usage> {
    let mut usages: FxHashMap<Value, Usage> = FxHashMap::default();
    match module.stated_effects(op) {
        Effects::Listed(list) => {
            for effect in list(module, op) {
                effect.on.into_iter().for_each(|memref| *usages.entry(memref).or_default() |= effect.kind.into());
            }
        }
        Effects::Unknown if module.has(op, Traits::KEEPS_NO_MEMREF) => {
            usages.extend(module.operands(op).iter().map(|&operand| (operand, Usage::READ | Usage::WRITTEN)))
        }
        _ => {}
    }
    usages
}

/// Whether all that comes of `op` is integers, from which nothing but conditions are computed.
pub(super) fn only_compares(module: &Module, op: Op) -> bool {
    let (mut pending, mut seen) = (vec![op], FxHashSet::default());
    while let Some(op) = pending.pop() {
        let is_integer = |&result: &Value| module.ty(result).is_integer() || module.ty(result).is_index();
        let is_arithmetic = matches!(module.stated_effects(op), Effects::None)
            && !module.results(op).is_empty()
            && module.results(op).iter().all(is_integer);
        if !is_arithmetic || seen.len() > LONGEST_CHAIN {
            return false;
        }
        let numbers = module.results(op).iter().filter(|&&result| module.ty(result) != Type::i1());
        pending.extend(
            numbers.flat_map(|&number| module.uses(number)).map(|each| each.op).filter(|&user| seen.insert(user)),
        );
    }
    true
}

/// What `op` does to its operand `memref`, if it neither keeps it nor makes another memref of it.
pub(super) fn direct_usage(module: &Module, op: Op, memref: Value) -> Option<Usage> {
    let usage = listed_usages(module, op).remove(&memref);
    if module.has(op, Traits::KEEPS_NO_MEMREF) {
        return Some(usage.unwrap_or_default());
    }
    usage
        .filter(|_| module.def(op).is_some_and(|def| def.view_source.is_none_or(|source| source(module, op) != memref)))
}
