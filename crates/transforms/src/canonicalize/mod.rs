//! Canonicalisation: folds and local rewrites, applied in rounds until a round changes nothing.

mod affine;
mod arith;
mod bufferization;
mod cf;
mod constants;
mod dead_code;
mod edges;
mod flow_order;
mod func;
mod greedy;
mod identical_blocks;
mod memref;
mod scf;
mod structured;

use loopwright_ir::{Diagnostic, Module, Op, Pattern};

pub use affine::{canonical_bound, canonical_map, simplify_affine};
pub use bufferization::deallocation_patterns;
pub(crate) use dead_code::erase_unreachable_blocks;
use flow_order::FlowOrder;
use greedy::Patterns;
pub use structured::take_branch;

/// A run may make this many rewrites for each operation that it starts with.
const REWRITES_PER_OP: usize = 64;

/// The options of `mlir-opt`'s pass, with its defaults.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CanonicalizeOptions {
    /// Whether a round starts at the first operation, or at the last.
    pub top_down: bool,
    pub region_simplify: RegionSimplify,
    /// The most rounds.
    pub max_iterations: Option<usize>,
    /// The most rewrites in a round.
    pub max_rewrites: Option<usize>,
    /// Whether it is an error that the last round still changed something.
    pub test_convergence: bool,
    pub disable_patterns: Vec<String>,
    /// If any are named, the others are off.
    pub enable_patterns: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RegionSimplify {
    Disabled,
    /// Erases block arguments and cycles of operations that nothing needs.
    Normal,
    /// Also merges blocks that differ only in operands, and drops arguments that always get the same value.
    Aggressive,
}

impl Default for CanonicalizeOptions {
    fn default() -> Self {
        Self {
            top_down: true,
            region_simplify: RegionSimplify::Normal,
            max_iterations: Some(10),
            max_rewrites: None,
            test_convergence: false,
            disable_patterns: Vec::new(),
            enable_patterns: Vec::new(),
        }
    }
}

/// Simplifies what `root` holds.
pub fn canonicalize(module: &mut Module, root: Op, options: &CanonicalizeOptions) -> Result<(), Diagnostic> {
    if Canonicalizer::new(options).run(module, root) || !options.test_convergence {
        return Ok(());
    }
    let error = module.error(root, "`canonicalize` stopped before it had nothing left to change");
    Err(error.with_help("raise `max-iterations` or `max-num-rewrites`"))
}

fn all_patterns() -> impl Iterator<Item = Pattern> {
    [
        affine::patterns(),
        arith::patterns(),
        bufferization::patterns(),
        cf::patterns(),
        func::patterns(),
        memref::patterns(),
        scf::patterns(),
    ]
    .into_iter()
    .flatten()
}

/// The pass with its patterns gathered, for running on many functions.
pub(crate) struct Canonicalizer<'o> {
    options: &'o CanonicalizeOptions,
    patterns: Patterns,
}

impl<'o> Canonicalizer<'o> {
    pub(crate) fn new(options: &'o CanonicalizeOptions) -> Self {
        let is_enabled = |pattern: &Pattern| {
            let is_in = |names: &[String]| names.iter().any(|name| name == pattern.name);
            !is_in(&options.disable_patterns) && (options.enable_patterns.is_empty() || is_in(&options.enable_patterns))
        };
        Self { options, patterns: Patterns::new(all_patterns().filter(is_enabled)) }
    }

    /// Returns whether nothing is left to change.
    pub(crate) fn run(&self, module: &mut Module, root: Op) -> bool {
        let options = self.options;
        let mut budget = REWRITES_PER_OP * module.descendants(root).len();
        for _ in 0..options.max_iterations.unwrap_or(usize::MAX) {
            let mut changed = dead_code::erase_unreachable_blocks(module, root);
            let mut ops = if options.top_down { module.descendants(root) } else { post_order(module, root) };
            ops.retain(|&op| op != root);
            constants::gather(module, root, &ops);
            let order = FlowOrder::new(module, root);
            if options.top_down {
                ops = order.ops.iter().rev().copied().collect();
            }
            let limit = budget.min(options.max_rewrites.unwrap_or(usize::MAX));
            let rewrites = greedy::rewrite(module, root, ops, &self.patterns, &order, limit);
            changed |= rewrites > 0;
            changed |= self.simplify_regions(module, root);
            budget = budget.saturating_sub(rewrites.max(1));
            if !changed || budget == 0 {
                return !changed;
            }
        }
        false
    }

    fn simplify_regions(&self, module: &mut Module, root: Op) -> bool {
        let mut changed = dead_code::erase_unreachable_blocks(module, root);
        if self.options.region_simplify >= RegionSimplify::Normal {
            changed |= dead_code::erase_unneeded(module, root);
        }
        if self.options.region_simplify >= RegionSimplify::Aggressive {
            changed |= identical_blocks::merge(module, root);
        }
        changed
    }
}

/// `root` and what it holds, each operation after its regions.
fn post_order(module: &Module, root: Op) -> Vec<Op> {
    let (mut ops, mut pending) = (Vec::new(), vec![root]);
    while let Some(op) = pending.pop() {
        ops.push(op);
        pending.extend(module.children(op));
    }
    ops.reverse();
    ops
}
