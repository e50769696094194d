//! Which memrefs share an allocation or memory.
//!
//! Each memref is traced to its origins, through views, selections, branches, regions and calls. The analysis is a
//! snapshot of the whole module. It stays true while operations that access memory are moved, copied or erased, and it
//! follows new views. Other new memrefs may alias anything. Build it again after changing where a memref comes from.

mod arguments;
mod flow;
mod identity;
mod origins;
mod usage;

use std::cell::OnceCell;
use std::collections::VecDeque;

use loopwright_ir::{Dominance, Module, Op, Traits, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use arguments::Overlaps;
use flow::{Node, Summary};
pub use origins::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alias {
    No,
    May,
    Must,
}

/// What is taken to hold of the memref arguments of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arguments {
    /// They may overlap each other and any global.
    MayOverlap,
    /// They overlap only what a call in the module may make them overlap. Upstream's affine passes assume as much.
    AsCalled,
}

bitflags::bitflags! {
    /// What may be done with a memref.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Usage: u8 {
        const READ = 1;
        const WRITTEN = 1 << 1;
        const FREED = 1 << 2;
        const RETURNED = 1 << 3;
        /// Given to a function outside the module, which borrows it.
        const LENT = 1 << 4;
        /// Put where the analysis loses it: in memory, in an address or in an unknown operation.
        const ESCAPED = 1 << 5;
        /// Goes, itself or as a view, into a selection, a block argument or the result of a region or a call.
        const PASSED = 1 << 6;
        /// Its address is taken, and goes into nothing but comparisons.
        const COMPARED = 1 << 7;

        const TOUCHED = Self::READ.bits() | Self::WRITTEN.bits() | Self::FREED.bits();
        const EXPOSED = Self::LENT.bits() | Self::ESCAPED.bits();
    }
}

/// All questions are about values of one function, during one call of it.
pub struct Aliases {
    arguments: Arguments,
    nodes: FxHashMap<Value, Node>,
    /// The allocations that a memref of unknown origin may show.
    exposed: FxHashSet<Op>,
    summaries: FxHashMap<Op, Summary>,
    /// The function that each direct call names.
    callees: FxHashMap<Op, Op>,
    overlaps: Overlaps,
    /// Whether a view that moves its base may be passed to a function or escape.
    rebased_travel: bool,
    has_transfers: bool,
    dominance: OnceCell<Dominance>,
}

impl Aliases {
    /// Takes time nearly linear in the size of the module. A question about two memrefs then takes a bounded number of steps.
    pub fn new(module: &Module, arguments: Arguments) -> Self {
        let (nodes, exposed, summaries, callees, overlaps, rebased_travel, dominance) = Default::default();
        let has_transfers =
            module.descendants(module.root()).into_iter().any(|op| module.has(op, Traits::STARTS_TRANSFER));
        let mut aliases =
            Self { arguments, has_transfers, nodes, exposed, summaries, callees, overlaps, rebased_travel, dominance };
        let components = crate::CallGraph::new(module, module.root()).bottom_up();
        aliases.trace(module, &components);
        if arguments == Arguments::AsCalled {
            aliases.follow_calls(module, &components);
        }
        aliases
    }

    /// Whether any memref that `first` ever is may share an element with any that `second` ever is. This is the
    /// question for dependences, since it holds between different iterations too.
    pub fn may_overlap(&self, module: &Module, first: Value, second: Value) -> bool {
        self.may_share_origin(module, first, second) && !self.are_apart(module, first, second)
    }

    /// `Must` if the same indices give the same element, and `No` if [`Self::may_overlap`] says so.
    ///
    /// `Must` compares the two at one moment. It holds between the iterations of a loop only if
    /// [`same_elements_source`] is defined outside it.
    pub fn memory(&self, module: &Module, first: Value, second: Value) -> Alias {
        let (first, second) = (same_elements_source(module, first), same_elements_source(module, second));
        let global = |value| match self.origins(module, value) {
            Some(&[Origin::Global(global)]) if self.underlying(module, value) == value => {
                module.def(module.defining_op(value)?)?.global.map(|_| global)
            }
            _ => None,
        };
        if first == second || global(first).is_some_and(|own| global(second) == Some(own)) {
            Alias::Must
        } else if self.may_overlap(module, first, second) {
            Alias::May
        } else {
            Alias::No
        }
    }

    /// Whether two memrefs show the same buffer, in whatever parts, at any place where both can be used.
    pub fn allocation(&self, module: &Module, first: Value, second: Value) -> Alias {
        identity::compare(self, module, first, second)
    }

    /// For each of `firsts`, the positions among `seconds` for which [`Self::allocation`] is not `No`, in order.
    ///
    /// Memrefs that have no allocation in common are not compared, so that long lists of them take linear time.
    pub fn related(&self, module: &Module, firsts: &[Value], seconds: &[Value]) -> Vec<Vec<(usize, Alias)>> {
        let is_allocation = |origin: &Origin| matches!(origin, Origin::Allocation(_));
        let allocations = |memref| self.origins(module, memref).filter(|origins| origins.iter().all(is_allocation));
        let (mut by_origin, mut others) = (FxHashMap::<Origin, Vec<usize>>::default(), Vec::new());
        for (position, &memref) in seconds.iter().enumerate() {
            match allocations(memref) {
                Some(origins) => origins.iter().for_each(|&origin| by_origin.entry(origin).or_default().push(position)),
                None => others.push(position),
            }
        }
        let related = |&first: &Value| {
            let sharing = |origins: &[Origin]| {
                origins.iter().filter_map(|origin| by_origin.get(origin)).flatten().chain(&others).copied().collect()
            };
            let mut candidates: Vec<usize> = allocations(first).map_or_else(|| (0..seconds.len()).collect(), sharing);
            candidates.sort_unstable();
            candidates.dedup();
            let compared =
                candidates.into_iter().map(|position| (position, self.allocation(module, first, seconds[position])));
            compared.filter(|&(_, alias)| alias != Alias::No).collect()
        };
        firsts.iter().map(related).collect()
    }

    /// `memref`, and then the memrefs that may be it or a view of it, nearest first.
    pub fn derived(&self, memref: Value) -> impl Iterator<Item = Value> {
        let (mut pending, mut seen) = (VecDeque::from([memref]), FxHashSet::from_iter([memref]));
        std::iter::from_fn(move || {
            let next = pending.pop_front()?;
            pending.extend(
                self.nodes.get(&next).into_iter().flat_map(|node| &node.receivers).filter(|&&each| seen.insert(each)),
            );
            Some(next)
        })
    }

    /// Whether a view that has [`Traits::MOVES_BASE`] may lie between `memref` and its origin.
    pub fn may_be_rebased(&self, memref: Value) -> bool {
        self.nodes.get(&memref).is_none_or(|node| node.origins.is_rebased)
    }

    /// Whether two memrefs may show one buffer from different addresses, because of a view in another function or one
    /// that went through memory. [`Self::may_be_rebased`] does not know of those.
    pub fn may_arrive_rebased(&self, module: &Module, first: Value, second: Value) -> bool {
        let is_outside = |origin: &Origin| matches!(origin, Origin::Argument(_) | Origin::Unknown);
        let arrives = |memref| self.origins(module, memref).is_none_or(|origins| origins.iter().any(is_outside));
        self.rebased_travel
            && [first, second].into_iter().all(|memref| self.is_exposed(module, memref))
            && (arrives(first) || arrives(second))
    }

    /// The memref of which `memref` is a view, through any number of views.
    pub fn underlying(&self, module: &Module, mut memref: Value) -> Value {
        // The bound ends a cycle of new views, which only a graph region can hold.
        for _ in 0..flow::LONGEST_CHAIN {
            match (self.nodes.get(&memref), view_source(module, memref)) {
                (Some(node), _) => return node.underlying,
                (None, Some(source)) => memref = source,
                (None, None) => break,
            }
        }
        memref
    }

    /// Where the memory of `memref` may come from, unless there are too many places to list.
    pub fn origins(&self, module: &Module, memref: Value) -> Option<&[Origin]> {
        self.node(module, memref)?.origins.listed()
    }

    /// All that may be done, in this function and those that it calls, with `memref` and the memrefs made from it.
    pub fn usage(&self, memref: Value) -> Usage {
        self.nodes.get(&memref).map_or(Usage::all(), |node| node.usage)
    }

    /// Whether code that was not given `memref` may reach its memory.
    pub fn is_exposed(&self, module: &Module, memref: Value) -> bool {
        self.node(module, memref).is_none_or(|node| node.origins.is_exposed)
    }

    fn node(&self, module: &Module, memref: Value) -> Option<&Node> {
        self.nodes.get(&self.underlying(module, memref))
    }

    fn may_share_origin(&self, module: &Module, first: Value, second: Value) -> bool {
        let (first, second) = (self.underlying(module, first), self.underlying(module, second));
        let (a, b) = match (self.nodes.get(&first), self.nodes.get(&second)) {
            _ if first == second => return true,
            (Some(a), Some(b)) => (a, b),
            // A pointer may lead to whatever is exposed.
            (Some(known), None) if !module.ty(second).is_memref() => return known.origins.is_exposed,
            (None, Some(known)) if !module.ty(first).is_memref() => return known.origins.is_exposed,
            (a, b) => {
                let is_apart = |node: Option<_>, value| node.is_none() && is_private_allocation(module, value);
                return !is_apart(a, first) && !is_apart(b, second);
            }
        };
        match a.origins.listed().zip(b.origins.listed()) {
            Some((a, b)) => a.iter().any(|&a| b.iter().any(|&b| self.origins_may_overlap(a, b))),
            None => a.class == b.class || a.origins.is_exposed && b.origins.is_exposed,
        }
    }

    fn origins_may_overlap(&self, first: Origin, second: Origin) -> bool {
        match (first, second) {
            _ if first == second => true,
            (Origin::Allocation(site), other) | (other, Origin::Allocation(site)) => {
                other == Origin::Unknown && self.exposed.contains(&site)
            }
            (Origin::Unknown, _) | (_, Origin::Unknown) => true,
            (Origin::Global(_), Origin::Global(_)) => false,
            (Origin::Argument(argument), other) | (other, Origin::Argument(argument)) => {
                self.arguments == Arguments::MayOverlap || self.overlaps.may_overlap(argument, other)
            }
        }
    }

    /// Whether the types place two views of one allocation, argument or global in ranges that do not meet.
    fn are_apart(&self, module: &Module, first: Value, second: Value) -> bool {
        let range = |memref| {
            let (node, ty) = (self.nodes.get(&memref)?, module.ty(memref).as_memref()?);
            let (base, layout) = (&self.nodes[&node.underlying], ty.strided()?);
            let is_fixed = !node.origins.is_rebased
                && base.sources.is_empty()
                && base.own.is_some_and(|own| own != Origin::Unknown);
            let mut range = layout.offset.filter(|_| is_fixed).map(|offset| (offset, offset))?;
            for (&size, stride) in ty.shape.iter().zip(layout.strides) {
                let reach = (size? - 1).max(0).checked_mul(stride?)?;
                range = (range.0.checked_add(reach.min(0))?, range.1.checked_add(reach.max(0))?);
            }
            Some(((node.underlying, ty.element), range))
        };
        let (Some((base, a)), Some((other, b))) = (range(first), range(second)) else { return false };
        first != second && base == other && (a.1 < b.0 || b.1 < a.0)
    }
}

/// The memref of which `memref` is directly a view.
pub fn view_source(module: &Module, memref: Value) -> Option<Value> {
    let op = module.defining_op(memref).filter(|_| module.ty(memref).is_memref())?;
    Some(module.def(op)?.view_source?(module, op))
}

/// `memref` without the casts around it, which change no element's indices.
pub fn same_elements_source(module: &Module, memref: Value) -> Value {
    let is_cast = |value| module.defining_op(value).is_some_and(|op| module.has(op, Traits::SAME_ELEMENTS));
    let chain = std::iter::successors(Some(memref), |&value| view_source(module, value).filter(|_| is_cast(value)));
    chain.take(flow::LONGEST_CHAIN).last().unwrap_or(memref)
}

/// Whether `memref` is a new buffer that is only accessed directly, so that no other memref can show it.
fn is_private_allocation(module: &Module, memref: Value) -> bool {
    module.defining_op(memref).is_some_and(|op| usage::allocates(module, op, memref))
        && module.uses(memref).iter().all(|each| usage::direct_usage(module, each.op, memref).is_some())
}
