//! Rewrites that apply alike to the loops and branches of `scf` and `affine`.

use loopwright_analysis::is_removable;
use loopwright_dialects::memref::{Alloca, allocas_outlive_iterations};
use loopwright_ir::{Block, Builder, Module, Op, OpView, Rewritten, Traits, Use, Value, Walk, require};
use rustc_hash::FxHashMap;

/// How many operations may stand between a carried value and its yield, for it to be seen as unused.
const MAX_DEAD_CYCLE: usize = 32;

/// How often a loop runs its body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trips {
    None,
    One,
    Several,
    Unknown,
}

impl Trips {
    pub(super) fn of(lower: Option<i128>, upper: Option<i128>, step: Option<i128>) -> Self {
        match (lower.zip(upper).map(|(lower, upper)| upper - lower), step) {
            (Some(..=0), _) => Self::None,
            (Some(1), None) => Self::One,
            (Some(length), Some(step @ 1..)) if length <= step => Self::One,
            (Some(_), Some(1..)) => Self::Several,
            _ => Self::Unknown,
        }
    }
}

/// Replaces `op` by the operations of one of its blocks, and its results by what that yields.
pub(super) fn replace_by_block(module: &mut Module, op: Op, block: Block, arguments: &[Value]) {
    let yielded = module.inline_block_before(block, arguments, op);
    module.replace_op(op, &yielded);
}

/// Replaces a two-way branch by the side that is known to run.
pub fn take_branch(module: &mut Module, op: Op, condition: bool) {
    match module.entry_block(module.regions(op)[usize::from(!condition)]) {
        Some(block) => replace_by_block(module, op, block, &[]),
        None => module.erase_op(op),
    }
}

/// Whether a loop allocates on the stack. Without the loop that memory would live longer, and could pile up.
pub(super) fn allocates_on_stack(module: &Module, op: Op) -> bool {
    !module.walk(op, |each| match module.cast::<Alloca>(each) {
        Some(_) => Walk::Stop,
        None if each != op && module.has(each, Traits::ALLOCATION_SCOPE) => Walk::Skip,
        None => Walk::Enter,
    })
}

/// Whether `block` holds nothing but its terminator.
pub(super) fn is_empty(module: &Module, block: Block) -> bool {
    module.first_op(block) == module.last_op(block)
}

pub(super) fn is_unused(module: &Module, value: Value) -> bool {
    module.uses(value).is_empty()
}

/// The `items` whose entry in `keep` is true.
pub(super) fn kept<T: Copy>(items: &[T], keep: &[bool]) -> Vec<T> {
    items.iter().zip(keep).filter(|&(_, &keep)| keep).map(|(&item, _)| item).collect()
}

/// Drops, from the operands of `op` that `keep` covers at their end, those that it refuses.
pub(super) fn retain_last_operands(module: &mut Module, op: Op, keep: &[bool]) {
    let group = module.def(op).map_or(0, |def| def.operands.len() - 1);
    let values = kept(module.operand_group(op, group), keep);
    module.set_operand_group(op, group, &values);
}

/// Replaces `op` by one with the same regions and only some results. The others must be unused.
pub(super) fn retain_results(builder: &mut Builder, op: Op, keep: &[bool]) -> Op {
    let results = kept(builder.results(op), keep);
    let mut state = builder.state_of(op);
    state.result_types = builder.types(&results).into();
    state.regions = builder.regions(op).into();
    let new = builder.create(state);
    for (old, new) in results.into_iter().zip(builder.results(new).to_vec()) {
        builder.replace_uses(old, new);
    }
    builder.erase_op(op);
    new
}

/// Drops the results of a branch that are unused, repeat another, or are one value from outside whichever side runs.
pub(super) fn drop_needless_results<V: OpView>(builder: &mut Builder, branch: V) -> Rewritten {
    let op = branch.op();
    let results = builder.results(op).to_vec();
    require(!results.is_empty())?;
    let ends = builder.child_blocks(op).map(|block| builder.terminator(block));
    let exits: Vec<Op> = ends.filter(|&end| builder.has(end, Traits::RETURN_LIKE)).collect();
    require(!exits.is_empty())?;

    let mut first_with = FxHashMap::default();
    let mut keep = vec![false; results.len()];
    for (position, &result) in results.iter().enumerate() {
        if is_unused(builder, result) {
            continue;
        }
        let yielded: Vec<Value> = exits.iter().map(|&exit| builder.operands(exit)[position]).collect();
        let is_fixed = yielded.iter().all(|&value| value == yielded[0]) && !builder.is_defined_inside(yielded[0], op);
        let same = if is_fixed { yielded[0] } else { *first_with.entry(yielded).or_insert(result) };
        builder.replace_uses(result, same);
        keep[position] = same == result;
    }
    require(keep.contains(&false))?;
    exits.into_iter().for_each(|exit| retain_last_operands(builder, exit, &keep));
    retain_results(builder, op, &keep);
    Some(())
}

pub(super) fn drop_empty_else<V: OpView>(builder: &mut Builder, branch: V) -> Rewritten {
    let block = builder.entry_block(builder.regions(branch.op())[1])?;
    require(builder.results(branch.op()).is_empty() && is_empty(builder, block))?;
    builder.erase_block(block);
    Some(())
}

/// A loop whose last operands are the initial values of what it carries.
pub(super) struct CountedLoop {
    pub op: Op,
    pub body: Block,
    pub inits: Vec<Value>,
    pub trips: Trips,
}

impl CountedLoop {
    /// Removes a loop that runs at most once. `first` builds the first value of the induction variable.
    pub(super) fn unroll(self, builder: &mut Builder, first: impl FnOnce(&mut Builder) -> Value) -> Rewritten {
        if self.trips == Trips::None {
            builder.replace_op(self.op, &self.inits);
            return Some(());
        }
        require(self.trips == Trips::One && !allocates_on_stack(builder, self.op))?;
        let arguments = [vec![first(builder)], self.inits].concat();
        replace_by_block(builder, self.op, self.body, &arguments);
        Some(())
    }

    /// Stops carrying the values that never change, repeat another, or are not used.
    pub(super) fn drop_needless_values(self, builder: &mut Builder) -> Rewritten {
        let end = builder.terminator(self.body);
        let mut first_with = FxHashMap::default();
        let mut keep = vec![false; self.inits.len()];
        let mut changed = false;
        // Without any carried memref, the loop's stack buffers would end sooner.
        let needs_memref = allocas_outlive_iterations(builder, self.op) && allocates_on_stack(builder, self.op);
        let pinned = self.inits.iter().position(|&init| needs_memref && builder.ty(init).is_memref());
        for (position, &init) in self.inits.iter().enumerate() {
            if pinned == Some(position) {
                keep[position] = true;
                continue;
            }
            let (argument, result) = (builder.arguments(self.body)[position + 1], builder.results(self.op)[position]);
            let yielded = Use { op: end, index: position as u32 };
            let next = builder.operands(end)[position];
            let runs = matches!(self.trips, Trips::One | Trips::Several);
            if runs && !is_unused(builder, result) && !builder.is_defined_inside(next, self.op) {
                builder.replace_uses(result, next);
                changed = true;
            }
            let same = if next == argument || next == init {
                (init, init)
            } else if is_unused(builder, result)
                && let Some(cycle) = feeds_only(builder, argument, yielded)
            {
                builder.set_operand(yielded, init);
                cycle.into_iter().for_each(|op| builder.erase_op(op));
                continue;
            } else {
                *first_with.entry((init, next)).or_insert((argument, result))
            };
            builder.replace_uses(argument, same.0);
            builder.replace_uses(result, same.1);
            keep[position] = same.0 == argument;
        }
        if keep.contains(&false) {
            retain_last_operands(builder, end, &keep);
            retain_last_operands(builder, self.op, &keep);
            builder.retain_arguments(self.body, |position| position == 0 || keep[position - 1]);
            retain_results(builder, self.op, &keep);
            changed = true;
        }
        require(changed)
    }
}

/// The operations that are computed from `value`, if they have no effects and lead nowhere but to `sink`.
fn feeds_only(module: &Module, value: Value, sink: Use) -> Option<Vec<Op>> {
    let (mut ops, mut pending) = (Vec::new(), vec![value]);
    while let Some(value) = pending.pop() {
        for each in module.uses(value).iter().filter(|&&each| each != sink) {
            if !ops.contains(&each.op) {
                require(
                    ops.len() < MAX_DEAD_CYCLE && module.regions(each.op).is_empty() && is_removable(module, each.op),
                )?;
                ops.push(each.op);
                pending.extend(module.results(each.op));
            }
        }
    }
    Some(ops)
}
