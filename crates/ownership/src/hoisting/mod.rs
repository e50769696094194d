//! Fewer allocations: buffers move out of branches and loops, or onto the stack.

mod buffer;
mod moving;
mod profit;
mod route;
mod stack;

use loopwright_analysis::{Aliases, Arguments, Usage, all_blocks_in_cycles};
use loopwright_dialects::memref::{Alloc, Alloca};
use loopwright_ir::{Block, Diagnostic, Dominance, Module, Op, Severity, Value};
use rustc_hash::FxHashSet;

use buffer::Buffer;
pub use profit::{allocate_less, make_variables};
use route::Step;
pub use stack::{StackOptions, promote_buffers_to_stack};

/// Moves each allocation up until it dominates the block arguments and results that may be its buffer, but never into
/// or out of a loop. Like the other passes here, it returns a remark on each buffer that it moved or could not move.
pub fn hoist_buffers(module: &mut Module, roots: &[Op]) -> Vec<Diagnostic> {
    let survey = Survey::new(module);
    let frees_anything =
        module.descendants(module.root()).into_iter().any(|op| buffer::frees(module, &survey.aliases, op));
    let mut remarks = Vec::new();
    for op in allocations(module, roots, |op| module.cast::<Alloc>(op).is_some()) {
        let buffer = Buffer::new(module, &survey.aliases, op);
        if !buffer.usage.contains(Usage::PASSED) {
            continue;
        }
        // Whoever frees it now would not do so on the paths where it is newly allocated.
        let handed_on = if frees_anything { Usage::RETURNED } else { Usage::empty() };
        let outcome = match buffer::obstacle(buffer.usage & (Usage::ESCAPED | Usage::FREED | handed_on)) {
            Some(reason) => Err(reason),
            None if buffer.is_table(module) => Err(buffer::HOLDS_MEMREFS),
            None => {
                survey.above_merges(module, &buffer).and_then(|route| moving::follow(module, &survey, &buffer, &route))
            }
        };
        remarks.extend(remark(module, op, outcome.map(|moved| moved.then_some("is allocated before its paths part"))));
    }
    remarks
}

/// Moves out of each sequential loop the allocations that no iteration hands on, together with their frees.
pub fn hoist_buffers_from_loops(module: &mut Module, roots: &[Op]) -> Vec<Diagnostic> {
    let survey = Survey::new(module);
    let is_allocation = |op| module.cast::<Alloc>(op).is_some() || module.cast::<Alloca>(op).is_some();
    let ops = allocations(module, roots, is_allocation);
    let hoist = |op| {
        let buffer = Buffer::new(module, &survey.aliases, op);
        let outcome = leave_loops(module, &survey, &buffer, |_, _| true);
        remark(module, op, outcome)
    };
    ops.into_iter().filter_map(hoist).collect()
}

/// What was done to a buffer, if anything was to be done, or else why it stays.
type Outcome = Result<Option<&'static str>, &'static str>;

/// Takes `buffer` out of one loop after another, while `pays` accepts the way out.
fn leave_loops(
    module: &mut Module,
    survey: &Survey,
    buffer: &Buffer,
    pays: impl Fn(&Module, &[Step]) -> bool,
) -> Outcome {
    let mut done = None;
    loop {
        let moved = survey.out_of_loop(module, buffer, buffer.op).and_then(|route| {
            if !route.is_empty() && !pays(module, &route) {
                return Err("hoisting it could raise the peak");
            }
            moving::follow(module, survey, buffer, &route)
        });
        match moved {
            Ok(true) => done = Some("is allocated once, outside its loop"),
            Err(reason) if done.is_none() => return Err(reason),
            _ => return Ok(done),
        }
    }
}

fn allocations(module: &Module, roots: &[Op], is_wanted: impl Fn(Op) -> bool) -> Vec<Op> {
    roots.iter().flat_map(|&root| module.descendants(root)).filter(|&op| is_wanted(op)).collect()
}

fn remark(module: &Module, op: Op, outcome: Outcome) -> Option<Diagnostic> {
    let name = module.spelling(module.results(op)[0]).unwrap_or("this buffer".into());
    let message = match outcome {
        Ok(done) => format!("{name} {}", done?),
        Err(reason) => format!("{name} stays as it is: {reason}"),
    };
    Some(Diagnostic::new(Severity::Remark, module.position(op), message))
}

/// What is known before any buffer moves. Moving one changes none of it.
struct Survey {
    aliases: Aliases,
    dominance: Dominance,

    in_cycles: FxHashSet<Block>,
}

impl Survey {
    fn new(module: &Module) -> Self {
        let root = module.root();
        let (aliases, dominance) = (Aliases::new(module, Arguments::MayOverlap), Dominance::new(module, root));
        Self { aliases, dominance, in_cycles: all_blocks_in_cycles(module, root) }
    }

    fn is_available(&self, module: &Module, value: Value, user: Op) -> bool {
        self.dominance.value_dominates(module, value, user)
    }
}
