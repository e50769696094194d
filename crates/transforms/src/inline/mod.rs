//! Inlining: replaces calls by copies of their callees, callees first.

mod splice;
mod survey;

use loopwright_analysis::{CallGraph, dead_symbols};
use loopwright_dialects::func::Func;
use loopwright_ir::{Diagnostic, Module, Op, OpView, SymbolTables, Traits};
use rustc_hash::FxHashMap;

use crate::canonicalize::{CanonicalizeOptions, Canonicalizer};
use survey::{CallSite, Survey};

/// A callee of up to this many operations is small: copying it costs little more than the call did.
const SMALL: usize = 64;
/// Other copies share a budget of operations: a fixed part, and a multiple of the program's size.
const BASE_BUDGET: usize = 50_000;
const BUDGET_PER_OP: usize = 8;
/// The bytes of `memref.alloca` that one function may take over. They now live as long as it runs.
const STACK_BUDGET: u64 = 64 << 10;
/// How deep regions may come to be nested.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlineOptions {
    /// Whether functions are canonicalised before and after calls are inlined into them.
    pub canonicalize: bool,
    /// The most times that a function is simplified and searched for calls again.
    pub max_iterations: usize,
    /// The largest callee, in percent of its caller's operations.
    pub threshold: Option<usize>,
    /// Inlines only calls inside loops, of callees that are small or have no loop, and leaves other functions alone.
    pub only_in_loops: bool,
}

impl Default for InlineOptions {
    fn default() -> Self {
        Self { canonicalize: true, max_iterations: 4, threshold: None, only_in_loops: false }
    }
}

/// Inlines the calls in `root`, and erases the private functions that are left without a use.
pub fn inline(module: &mut Module, root: Op, options: &InlineOptions) -> Result<(), Diagnostic> {
    if !module.has(root, Traits::SYMBOL_TABLE) {
        let message = format!("`inline` needs a symbol table, which `{}` is not", module.name(root));
        return Err(module.error(root, message).with_help("run it on `builtin.module`"));
    }
    let canonicalize = CanonicalizeOptions::default();
    let mut inliner = Inliner {
        options,
        canonicalizer: options.canonicalize.then(|| Canonicalizer::new(&canonicalize)),
        tables: SymbolTables::default(),
        inlinable: FxHashMap::default(),
        budget: BASE_BUDGET + BUDGET_PER_OP * module.descendants(root).len(),
    };
    for component in CallGraph::new(module, root).bottom_up() {
        for op in component.members {
            if let Some(function) = module.cast::<Func>(op).filter(|function| !function.is_declaration(module)) {
                inliner.finish(module, function, component.is_cycle);
            }
        }
    }
    let is_definition = |op| module.cast::<Func>(op).is_some_and(|function| !function.is_declaration(module));
    for function in dead_symbols(module, root, is_definition) {
        module.erase_op(function);
    }
    Ok(())
}

struct Inliner<'o> {
    options: &'o InlineOptions,
    canonicalizer: Option<Canonicalizer<'o>>,
    tables: SymbolTables,
    /// The finished functions that may be copied. None is recursive, so inlining ends.
    inlinable: FxHashMap<Func, Survey>,
    budget: usize,
}

/// The function that calls are being inlined into.
struct Caller {
    size: usize,
    stack_budget: u64,
}

impl Inliner<'_> {
    /// Inlines into `function`, whose callees are finished unless they call it back.
    fn finish(&mut self, module: &mut Module, function: Func, is_recursive: bool) {
        if !self.options.only_in_loops {
            self.simplify(module, function);
        }
        let mut survey = Survey::of(module, function);
        let mut caller = Caller { size: survey.size, stack_budget: if is_recursive { 0 } else { STACK_BUDGET } };
        for iteration in 0..self.options.max_iterations {
            if !self.inline_calls(module, &mut caller, &survey.calls, iteration == 0) {
                break;
            }
            self.simplify(module, function);
            survey = Survey::of(module, function);
        }
        if !is_recursive && !survey.has_unknown_op && function.no_inline(module).is_none() {
            self.inlinable.insert(function, survey);
        }
    }

    fn simplify(&self, module: &mut Module, function: Func) {
        if let Some(canonicalizer) = &self.canonicalizer {
            canonicalizer.run(module, function.op());
        }
    }

    /// Small callees are free only at the calls that the program was written with, which keeps growth linear.
    fn inline_calls(&mut self, module: &mut Module, caller: &mut Caller, calls: &[CallSite], as_written: bool) -> bool {
        let mut changed = false;
        // From the last call to the first, so that splitting a block moves each operation once.
        let mut pending: Vec<(CallSite, bool)> = calls.iter().map(|&site| (site, as_written)).collect();
        while let Some((site, as_written)) = pending.pop() {
            let Some(callee) = self.callee(module, site) else { continue };
            let Some(survey) = self.inlinable.get(&callee).filter(|it| self.is_wanted(caller, site, it)) else {
                continue;
            };
            let cost = if as_written && survey.size <= SMALL { 0 } else { survey.size };
            let stack = if site.in_loop { 0 } else { caller.stack_budget };
            if cost > self.budget || survey.stack_bytes > stack || site.depth + survey.depth > MAX_DEPTH {
                continue;
            }
            self.budget -= cost;
            let Some(copies) = splice::inline_call(module, site.call, callee, &survey.calls) else { continue };
            changed = true;
            caller.size += survey.size;
            caller.stack_budget -= survey.stack_bytes;
            if self.options.only_in_loops {
                // The callee's own calls have come to stand in a loop.
                let moved = survey.calls.iter().zip(copies).filter(|(inner, _)| !inner.in_loop);
                pending.extend(
                    moved.map(|(inner, call)| (CallSite { call, depth: site.depth + inner.depth, ..site }, false)),
                );
            }
        }
        changed
    }

    fn callee(&mut self, module: &Module, site: CallSite) -> Option<Func> {
        let callee = module.cast(self.tables.lookup(module, site.call.op(), site.call.callee(module))?)?;
        site.call.no_inline(module).is_none().then_some(callee)
    }

    fn is_wanted(&self, caller: &Caller, site: CallSite, callee: &Survey) -> bool {
        let helps_loop = site.in_loop && (callee.size <= SMALL || !callee.has_loop);
        (helps_loop || !self.options.only_in_loops)
            && self.options.threshold.is_none_or(|percent| percent > 0 && callee.size * 100 / caller.size <= percent)
    }
}
