//! Puts small buffers on the stack, where that can neither end their lives too soon nor let the stack grow.

use loopwright_analysis::{may_repeat_regions, recursive_functions};
use loopwright_dialects::memref::{Alloc, Alloca, AllocaScope};
use loopwright_ir::{Builder, Diagnostic, Module, Op, OpView, Traits};
use rustc_hash::{FxHashMap, FxHashSet};

use super::buffer::Buffer;
use super::moving::follow;
use super::route::Step;
use super::{Outcome, Survey, allocations, remark};

/// The most that promotion adds to the frame of one function, unless a single buffer may be larger.
pub(super) const FRAME_BYTES: u64 = 64 << 10;

/// The options of `mlir-opt`'s pass, with its defaults.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackOptions {
    pub max_bytes: u64,
    /// A dynamic buffer is promoted if it has at most this many dimensions, and `memref.rank` gives its sizes.
    pub max_rank: usize,
}

impl Default for StackOptions {
    fn default() -> Self {
        Self { max_bytes: 1024, max_rank: 1 }
    }
}

/// A buffer in a loop is first hoisted out of it. Its frees are erased.
pub fn promote_buffers_to_stack(module: &mut Module, roots: &[Op], options: &StackOptions) -> Vec<Diagnostic> {
    let survey = Survey::new(module);
    let mut promoter = Promoter::new(module, &survey, options);
    let mut remarks = Vec::new();
    for op in allocations(module, roots, |op| module.cast::<Alloc>(op).is_some()) {
        let buffer = Buffer::new(module, &survey.aliases, op);
        let outcome = promoter.prepare(module, &buffer, false);
        remarks.extend(remark(module, op, outcome));
        if outcome.is_ok() {
            move_to_stack(module, &buffer);
        }
    }
    remarks
}

pub(super) struct Promoter<'a> {
    survey: &'a Survey,
    options: &'a StackOptions,
    recursive: FxHashSet<Op>,
    /// The bytes promoted so far in each function.
    frames: FxHashMap<Op, u64>,
}

impl<'a> Promoter<'a> {
    pub fn new(module: &Module, survey: &'a Survey, options: &'a StackOptions) -> Self {
        Self { survey, options, recursive: recursive_functions(module), frames: FxHashMap::default() }
    }

    /// Moves the allocation to where [`move_to_stack`] may replace it, or fails and changes nothing.
    ///
    /// Our back end ends a stack buffer with its iteration of a parallel loop. Upstream's does not, so that is done
    /// only if `in_parallel`.
    pub fn prepare(&mut self, module: &mut Module, buffer: &Buffer, in_parallel: bool) -> Outcome {
        let bytes = self.bytes(module, buffer).ok_or("it is not known to be small")?;
        buffer.check_local(module)?;
        if !buffer.has_own_frees(module, &self.survey.aliases) {
            return Err("what frees it may free another buffer too, or is no `memref.dealloc`");
        }
        let function =
            module.ancestors(buffer.op).find(|&op| module.has(op, Traits::FUNCTION)).ok_or("it is in no function")?;
        if self.recursive.contains(&function) {
            return Err("its function may be recursive");
        }
        let used = self.frames.get(&function).copied().unwrap_or(0).saturating_add(bytes);
        if used > FRAME_BYTES.max(self.options.max_bytes) {
            return Err("its function's frame is full");
        }
        let route = self.route(module, buffer, in_parallel)?;
        follow(module, self.survey, &Buffer { frees: Vec::new(), memrefs: buffer.memrefs.clone(), ..*buffer }, &route)?;
        self.frames.insert(function, used);
        Ok(Some("is on the stack"))
    }

    fn bytes(&self, module: &Module, buffer: &Buffer) -> Option<u64> {
        let is_allowed = |&bytes: &u64| match module.operands(buffer.op) {
            [] => bytes <= self.options.max_bytes,
            _ => module.ty(buffer.memref).as_memref().is_some_and(|ty| ty.rank() <= self.options.max_rank),
        };
        buffer.most_bytes(module).filter(is_allowed)
    }

    /// The way out of every loop between the allocation and the scope that is to end it.
    fn route(&self, module: &Module, buffer: &Buffer, in_parallel: bool) -> Result<Vec<Step>, &'static str> {
        let (mut route, mut place) = (Vec::new(), buffer.op);
        loop {
            let is_scope = |op| {
                module.has(op, Traits::ALLOCATION_SCOPE) || module.def(op).is_none_or(|def| def.region_flow.is_none())
            };
            let scope = module.ancestors(place).skip(1).find(|&op| is_scope(op)).ok_or("it is in no function")?;
            let repeats = |op| {
                let is_in_cycle = module.parent_block(op).is_some_and(|block| self.survey.in_cycles.contains(&block));
                is_in_cycle || op != place && may_repeat_regions(module, op)
            };
            let is_final = match scope {
                _ if module.ancestors(place).take_while(|&op| op != scope).any(repeats) => false,
                _ if module.has(scope, Traits::PARALLEL) => in_parallel,
                _ if !module.has(scope, Traits::ALLOCATION_SCOPE) => return Err("no known scope would end it"),
                _ => module.has(scope, Traits::FUNCTION) || module.cast::<AllocaScope>(scope).is_some(),
            };
            if is_final {
                return if buffer.is_confined_to(module, scope) {
                    Ok(route)
                } else {
                    Err("it outlives its allocation scope")
                };
            }
            let out = self.survey.out_of_loop(module, buffer, place)?;
            place = out.last().ok_or("it is in a loop that it cannot leave")?.to;
            route.extend(out);
        }
    }
}

pub(super) fn move_to_stack(module: &mut Module, buffer: &Buffer) {
    buffer.frees.iter().for_each(|&free| module.erase_op(free));
    let (alloc, builder) = (Alloc::wrap(buffer.op), &mut Builder::before(module, buffer.op));
    let (ty, sizes, alignment) =
        (builder.ty(buffer.memref), alloc.dynamic_sizes(builder).to_vec(), alloc.alignment(builder));
    let memref = Alloca::build_with(builder, ty, &sizes, &[], alignment);
    builder.copy_value_name(buffer.memref, memref);
    builder.replace_op(buffer.op, &[memref]);
}
