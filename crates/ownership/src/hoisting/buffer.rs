//! One allocation, with all that may become of its buffer.

use loopwright_analysis::{Aliases, Usage};
use loopwright_dialects::memref::{Dealloc, Rank, element_bytes};
use loopwright_ir::{Layout, Module, Op, Value};

/// A buffer that more memrefs than this may show is not followed.
const MOST_MEMREFS: usize = 128;

/// The highest rank that a size taken from `memref.rank` is expected to be.
const HIGHEST_RANK: u64 = 32;

pub(super) const HOLDS_MEMREFS: &str = "it holds memrefs, which are freed with it";

pub(super) struct Buffer {
    pub op: Op,
    pub memref: Value,
    pub usage: Usage,
    /// The memrefs that may show it, its own first. If `is_followed` is false they are only the nearest.
    pub memrefs: Vec<Value>,
    pub is_followed: bool,
    /// The operations that may free it.
    pub frees: Vec<Op>,
}

impl Buffer {
    pub fn new(module: &Module, aliases: &Aliases, op: Op) -> Self {
        let memref = module.results(op)[0];
        let (usage, memrefs) = (aliases.usage(memref), aliases.derived(memref).take(MOST_MEMREFS).collect::<Vec<_>>());
        let mut buffer =
            Self { op, memref, usage, is_followed: memrefs.len() < MOST_MEMREFS, memrefs, frees: Vec::new() };
        if usage.contains(Usage::FREED) {
            let frees_it =
                |&(value, usage): &(Value, Usage)| usage.contains(Usage::FREED) && buffer.memrefs.contains(&value);
            let mut frees: Vec<_> =
                buffer.users(module).filter(|&user| aliases.own_effects(module, user).0.iter().any(frees_it)).collect();
            frees.dedup();
            buffer.frees = frees;
        }
        buffer
    }

    pub fn users<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = Op> + 'a {
        self.memrefs.iter().flat_map(|&memref| module.uses(memref)).map(|each| each.op)
    }

    /// Fails unless every use of the buffer is in sight, and it decides the life of no other.
    pub fn check_local(&self, module: &Module) -> Result<(), &'static str> {
        match obstacle(self.usage & (Usage::ESCAPED | Usage::RETURNED)) {
            None if self.is_table(module) => Err(HOLDS_MEMREFS),
            None if !self.is_followed => Err("too many memrefs may show it"),
            found => found.map_or(Ok(()), Err),
        }
    }

    pub fn is_table(&self, module: &Module) -> bool {
        module.ty(self.memref).element_or_self().is_memref()
    }

    /// Whether only the regions of `op` can use the buffer, and no entry into one is handed it.
    pub fn is_confined_to(&self, module: &Module, op: Op) -> bool {
        let is_handed_on = |memref: &Value| {
            let mut entries = module.regions(op).iter().filter_map(|&region| module.entry_block(region));
            entries.any(|entry| module.arguments(entry).contains(memref))
        };
        self.memrefs[1..].iter().all(|memref| !module.results(op).contains(memref) && !is_handed_on(memref))
    }

    /// Whether all that may free the buffer is a `memref.dealloc` that frees no other.
    pub fn has_own_frees(&self, module: &Module, aliases: &Aliases) -> bool {
        let is_own = |free: Dealloc| aliases.underlying(module, free.memref(module)) == self.memref;
        self.frees.iter().all(|&free| module.cast(free).is_some_and(is_own))
    }

    /// A bound on its size, if it is dense and each dynamic size is a `memref.rank`.
    pub fn most_bytes(&self, module: &Module) -> Option<u64> {
        let ty = module.ty(self.memref).as_memref().filter(|ty| ty.layout == Layout::Identity)?;
        let at_most = |size: Option<i64>| size.map_or(HIGHEST_RANK, i64::unsigned_abs);
        let bytes =
            ty.shape.iter().try_fold(element_bytes(ty.element)?, |bytes, &size| bytes.checked_mul(at_most(size)));
        bytes.filter(|_| module.operands(self.op).iter().all(|&size| module.defined_by::<Rank>(size).is_some()))
    }
}

/// Why a buffer that is used in one of these ways cannot move.
pub(super) fn obstacle(usage: Usage) -> Option<&'static str> {
    let reasons = [
        (Usage::ESCAPED, "it escapes into memory, an address, or an operation or call that cannot be followed"),
        (Usage::FREED, "it is already freed"),
        (Usage::RETURNED, "it may be returned"),
    ];
    reasons.into_iter().find(|&(way, _)| usage.contains(way)).map(|(_, reason)| reason)
}

/// Whether `op` is known to free a buffer.
pub(super) fn frees(module: &Module, aliases: &Aliases, op: Op) -> bool {
    let (touched, elsewhere) = aliases.own_effects(module, op);
    elsewhere.is_empty() && touched.iter().any(|(_, usage)| usage.contains(Usage::FREED))
}
