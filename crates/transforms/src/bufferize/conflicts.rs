//! Which tensors may share a buffer, and whether a write to one would be seen through another.
//!
//! A *root* stands for the buffers that one place makes, and a tensor has the roots that it may lie in. Its *origin* is
//! the first tensor that is certainly the very same memref. A write conflicts with each later read of a tensor that was
//! defined before it and shares a root, unless slices show that the two touch different elements.

use std::ops::Range;

use loopwright_dialects::linalg::Structured;
use loopwright_dialects::memref::Slice;
use loopwright_dialects::tensor::{Empty, ExtractSlice, InsertSlice, ParallelInsertSlice};
use loopwright_dialects::{bufferization, indexing};
use loopwright_ir::{Module, Op, Use, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Flow, Number};
use super::functions::Functions;
use super::roles::{Role, Roles, value_of};

/// A write conflicts with a tensor that is read more often than this later on, whatever the slices say.
const MOST_READS: usize = 64;
/// The same for uses of any kind that come later in the text, also in blocks that the write does not lead to.
const MOST_LATER_USES: usize = 1024;

pub(super) type Root = usize;

pub(super) struct RootFacts {
    pub is_writable: bool,
    /// Whether a memref of it is about, whose uses are not followed.
    pub is_exposed: bool,
    /// Whether it stands for what is sent to an argument of a block.
    is_of_argument: bool,
    /// The innermost part around its definition that may run again and again. It may not be written in a loop further
    /// in, whose next iteration would see the change.
    pub scope: Scope,
    /// The tensors that have this root and may yet be used.
    holders: Vec<Value>,
    /// The blocks of the function from which on an argument of a block may have it, and that alone may write it.
    given_to: Vec<Number>,
    /// The last block that has been allowed to write it.
    written_in: Number,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// The loop of blocks with this header in the function's [`Flow`]. 0 is the function itself.
    Loop(Number),
    /// Any other block, under a number of its own.
    Block(usize),
}

/// What is known at one point of a function, which is gone through in an order that puts definitions before uses.
pub(super) struct Sharing<'a> {
    pub module: &'a Module,
    pub roles: &'a Roles,
    pub functions: &'a Functions,
    /// Each operation's place in that order, and the place behind all that it holds.
    pub places: FxHashMap<Op, Range<usize>>,
    /// The places of the branches that do not run if the current one does.
    pub other_branches: Vec<Range<usize>>,
    pub scope: Scope,
    pub flow: Option<Flow>,
    pub facts: Vec<RootFacts>,
    roots: FxHashMap<Value, Vec<Root>>,
    origins: FxHashMap<Value, Value>,
    /// For a view or an update in place, the tensor that it lies within.
    parents: FxHashMap<Value, Value>,
    /// The tensors none of whose elements is set.
    unset: FxHashSet<Value>,
}

/// Slices that a tensor lies within, each with the origin of what was sliced.
type Bounds = Vec<(Value, Slice)>;

impl<'a> Sharing<'a> {
    pub(super) fn new(
        module: &'a Module,
        roles: &'a Roles,
        functions: &'a Functions,
        places: FxHashMap<Op, Range<usize>>,
        flow: Option<Flow>,
    ) -> Self {
        let (roots, origins, parents, unset) = Default::default();
        Self {
            module,
            roles,
            functions,
            places,
            other_branches: Vec::new(),
            scope: Scope::Loop(0),
            flow,
            facts: Vec::new(),
            roots,
            origins,
            parents,
            unset,
        }
    }

    pub(super) fn new_root(&mut self, is_writable: bool) -> Root {
        let (scope, (is_exposed, is_of_argument, holders, given_to, written_in)) = (self.scope, Default::default());
        self.facts.push(RootFacts { is_writable, is_exposed, is_of_argument, scope, holders, given_to, written_in });
        self.facts.len() - 1
    }

    pub(super) fn define(&mut self, tensor: Value, mut roots: Vec<Root>) {
        roots.sort_unstable();
        roots.dedup();
        roots.iter().for_each(|&root| self.facts[root].holders.push(tensor));
        self.roots.insert(tensor, roots);
    }

    pub(super) fn define_new(&mut self, tensor: Value, is_writable: bool) -> Root {
        let root = self.new_root(is_writable);
        self.define(tensor, vec![root]);
        self.facts[root].is_of_argument = self.module.defining_op(tensor).is_none();
        let is_allocated = |op| {
            self.module.cast::<bufferization::AllocTensor>(op).is_some_and(|alloc| alloc.copy(self.module).is_none())
        };
        if self.module.defining_op(tensor).is_some_and(|op| self.module.cast::<Empty>(op).is_some() || is_allocated(op))
        {
            self.unset.insert(tensor);
        }
        root
    }

    pub(super) fn define_view(&mut self, view: Value, source: Value) {
        self.define(view, self.roots(source).to_vec());
        self.parents.insert(view, source);
        if self.is_unset(source) {
            self.unset.insert(view);
        }
    }

    pub(super) fn define_same(&mut self, tensor: Value, earlier: Value) {
        self.define(tensor, self.roots(earlier).to_vec());
        self.set_origin(tensor, earlier);
    }

    /// `tensor` is in the very memref of `earlier`.
    pub(super) fn set_origin(&mut self, tensor: Value, earlier: Value) {
        self.origins.insert(tensor, self.origin(earlier));
    }

    pub(super) fn roots(&self, tensor: Value) -> &[Root] {
        self.roots.get(&tensor).map_or(&[], Vec::as_slice)
    }

    pub(super) fn origin(&self, tensor: Value) -> Value {
        self.origins.get(&tensor).copied().unwrap_or(tensor)
    }

    pub(super) fn is_unset(&self, tensor: Value) -> bool {
        self.unset.contains(&tensor)
    }

    pub(super) fn expose(&mut self, tensor: Value) {
        self.roots(tensor).to_vec().into_iter().for_each(|root| self.facts[root].is_exposed = true);
    }

    /// Whether the operand's elements matter to its operation, or to what is made of the result.
    pub(super) fn reads(&self, operand: Use) -> bool {
        let mut pending = vec![operand];
        while let Some(operand) = pending.pop() {
            match *self.roles.of(operand) {
                Role::Shape | Role::Update { keeps: false, .. } => {}
                Role::View(view) => pending.extend(self.module.uses(view)),
                Role::Argument(number) => {
                    let summary =
                        self.functions.callee(operand.op).and_then(|callee| self.functions.summaries.get(&callee));
                    if summary.is_none_or(|summary| summary.parameters[number].is_read) {
                        return true;
                    }
                }
                _ => return true,
            }
        }
        false
    }

    /// Whether the operation may write to the buffer of `operand`, as far as later operations and its regions go.
    pub(super) fn may_clobber(&mut self, operand: Use) -> bool {
        let (module, tensor, now) = (self.module, value_of(self.module, operand), self.places[&operand.op].start);
        let (roots, written) = (self.roots(tensor).to_vec(), self.written_bounds(operand));
        roots.iter().for_each(|&root| self.forget_holders(root, now));
        let (flow, edge) = (self.flow.as_ref(), self.edge(operand));
        let here = flow.map_or(0, |flow| flow.block_at(now));
        let is_ahead = |place: usize| match (flow, edge) {
            (Some(flow), Some((target, _))) => target > here && flow.reaches(target, flow.block_at(place)),
            (Some(flow), None) => flow.reaches(here, flow.block_at(place)),
            (None, _) => true,
        };
        let is_run =
            |place: usize| !self.other_branches.iter().any(|branch| branch.contains(&place)) && is_ahead(place);
        let is_seen = |&holder: &Value| {
            let uses = module.uses(holder).iter().rev().map(|&user| (user, self.places[&user.op].start));
            let mut later = uses.filter(|&(_, place)| place > now);
            let first = later.by_ref().take(MOST_LATER_USES);
            let mut reads = first.filter(|&(user, place)| is_run(place) && self.reads(user)).enumerate();
            reads.any(|(count, (read, _))| count == MOST_READS || self.may_see(read, &written))
                || later.next().is_some()
        };
        let is_free = |&root: &Root| {
            let facts = &self.facts[root];
            let is_given = facts.given_to.len() > MOST_READS
                || facts.given_to.iter().any(|&block| flow.is_some_and(|flow| flow.reaches(block, here)));
            facts.is_writable
                && !facts.is_exposed
                && !is_given
                && self.holds(self.scope, facts.scope)
                && !facts.holders.iter().filter(|&&holder| !self.is_unset(holder)).any(is_seen)
        };
        let may = !roots.is_empty() && roots.iter().all(is_free);
        if may {
            roots.into_iter().for_each(|root| self.facts[root].written_in = here);
        }
        may
    }

    /// Drops the holders that are not used from this place on. The latest uses tend to be the last in their list.
    fn forget_holders(&mut self, root: Root, now: usize) {
        let (module, places) = (self.module, &self.places);
        let is_used = |&holder: &Value| module.uses(holder).iter().rev().any(|user| places[&user.op].start >= now);
        self.facts[root].holders.retain(is_used);
    }

    /// Whether, after `op`, nothing sets the root apart from a new one: it may be written, and no tensor has it.
    pub(super) fn is_spent(&mut self, root: Root, op: Op) -> bool {
        self.forget_holders(root, self.places[&op].end);
        let facts = &self.facts[root];
        facts.is_writable
            && !(facts.is_exposed || facts.is_of_argument)
            && facts.scope == self.scope
            && facts.holders.is_empty()
            && facts.given_to.is_empty()
    }

    fn holds(&self, outer: Scope, inner: Scope) -> bool {
        match (&self.flow, outer, inner) {
            (Some(flow), Scope::Loop(outer), Scope::Loop(inner)) => flow.holds(outer, inner),
            _ => outer == inner,
        }
    }

    /// Where a branch between the function's blocks sends `operand`, and along which of its edges.
    pub(super) fn edge(&self, operand: Use) -> Option<(Number, usize)> {
        self.flow.as_ref()?.target(self.module, operand)
    }

    /// Notes that a branch sends the buffer of `operand` on. A loop may carry a buffer from outside to any of its exits,
    /// so that one is given to the header. False if a block behind the header has already been allowed to write it.
    pub(super) fn give(&mut self, operand: Use) -> bool {
        let Some((flow, (target, _))) = self.flow.as_ref().zip(self.edge(operand)) else { return true };
        let is_forward = target > flow.block_at(self.places[&operand.op].start);
        let start = |&root: &Root| {
            let facts = Some(&self.facts[root]).filter(|facts| facts.is_writable)?;
            let carrying =
                flow.loops_around(target).take_while(|&header| !self.holds(Scope::Loop(header), facts.scope));
            Some((root, carrying.last().or(is_forward.then_some(target))?))
        };
        let starts: Vec<_> = self.roots(value_of(self.module, operand)).iter().filter_map(start).collect();
        let may = starts.iter().all(|&(root, start)| self.facts[root].written_in < start);
        if may {
            starts.into_iter().for_each(|(root, start)| self.facts[root].given_to.push(start));
        }
        may
    }

    /// Whether a write to `operand` may reach what the same operation uses through `other`.
    pub(super) fn may_overlap(&self, operand: Use, other: Use) -> bool {
        let [ours, theirs] = [operand, other].map(|each| value_of(self.module, each));
        self.roots(ours).iter().any(|root| self.roots(theirs).contains(root))
            && !self.are_apart(&self.written_bounds(operand), &self.bounds(theirs))
    }

    /// Whether each iteration of a nest reads through `input` just the element that it then writes through `output`.
    pub(super) fn go_in_step(&self, output: Use, input: Use) -> bool {
        let Some(nest) = Structured::of(self.module, output.op) else { return false };
        let maps = nest.indexing_maps(self.module);
        let [written, read] =
            [output, input].map(|each| (self.origin(value_of(self.module, each)), &maps[each.index as usize]));
        written == read && indexing::is_permutation(written.1)
    }

    /// Whether `part` is the very slice of `whole` that it is to be inserted into.
    pub(super) fn is_in_place(&self, part: Value, whole: Value, slice: &Slice) -> bool {
        self.module.defined_by::<ExtractSlice>(self.origin(part)).is_some_and(|extract| {
            self.origin(extract.source(self.module)) == self.origin(whole)
                && extract.slice(self.module).is_same(self.module, slice)
        })
    }

    /// Whether `read` may see a write within `written`.
    fn may_see(&self, read: Use, written: &Bounds) -> bool {
        let (module, tensor) = (self.module, value_of(self.module, read));
        let is_replaced = |slice: Slice| {
            written.iter().any(|(whole, part)| *whole == self.origin(tensor) && part.is_same(module, &slice))
        };
        let mut bounds = self.bounds(tensor);
        bounds.extend(module.cast::<ExtractSlice>(read.op).map(|extract| (self.origin(tensor), extract.slice(module))));
        !inserted_slice(module, read).is_some_and(is_replaced) && !self.are_apart(written, &bounds)
    }

    fn written_bounds(&self, operand: Use) -> Bounds {
        let tensor = value_of(self.module, operand);
        let mut bounds = self.bounds(tensor);
        bounds.extend(inserted_slice(self.module, operand).map(|slice| (self.origin(tensor), slice)));
        bounds
    }

    fn bounds(&self, tensor: Value) -> Bounds {
        let outer = |view: &Value| self.parents.get(view).map(|&parent| self.origin(parent));
        let views = std::iter::successors(Some(self.origin(tensor)), outer);
        let slices = views.filter_map(|view| self.module.defined_by::<ExtractSlice>(view));
        slices.map(|extract| (self.origin(extract.source(self.module)), extract.slice(self.module))).collect()
    }

    /// Whether one of each are slices of one tensor whose constant ranges do not meet in some dimension.
    fn are_apart(&self, ours: &Bounds, theirs: &Bounds) -> bool {
        let range = |slice: &Slice, at: usize| {
            let [offset, size, stride] = [&slice.offsets, &slice.sizes, &slice.strides]
                .map(|list| list[at].constant(self.module).map(i128::from));
            let (first, last) = (offset?, offset? + (size? - 1).max(0) * stride?);
            Some((first.min(last), first.max(last)))
        };
        let misses = |a: &Slice, b: &Slice| {
            (0..a.sizes.len().min(b.sizes.len()))
                .any(|at| range(a, at).zip(range(b, at)).is_some_and(|(a, b)| a.1 < b.0 || b.1 < a.0))
        };
        ours.iter().any(|(whole, a)| theirs.iter().any(|(other, b)| whole == other && misses(a, b)))
    }
}

/// The slice that is replaced, if `operand` is the destination of an insertion.
pub(super) fn inserted_slice(module: &Module, operand: Use) -> Option<Slice> {
    let plain = module.cast::<InsertSlice>(operand.op).filter(|insert| insert.dest_use() == operand);
    let parallel = module.cast::<ParallelInsertSlice>(operand.op).filter(|insert| insert.dest_use() == operand);
    plain.map(|insert| insert.slice(module)).or_else(|| Some(parallel?.slice(module)))
}
