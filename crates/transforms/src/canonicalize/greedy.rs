//! The worklist that erases, folds and rewrites operations, and comes back to those that a change may have helped.

use loopwright_analysis::is_trivially_dead;
use loopwright_ir::definition::Folded;
use loopwright_ir::{Attribute, Builder, Change, Module, Op, Pattern, Rewritten, Traits, Value, ValueDef, require};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow_order::FlowOrder;
use super::{cf, constants};

/// Patterns, found by the name of the operation that they start from.
pub(super) struct Patterns {
    all: Vec<Pattern>,
    by_root: FxHashMap<&'static str, Vec<usize>>,
}

impl Patterns {
    pub(super) fn new(patterns: impl Iterator<Item = Pattern>) -> Self {
        let all: Vec<Pattern> = patterns.collect();
        let mut by_root: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, pattern) in all.iter().enumerate() {
            for root in pattern.roots {
                by_root.entry(root.name).or_default().push(index);
            }
        }
        Self { all, by_root }
    }

    fn apply(&self, module: &mut Module, op: Op) -> Rewritten {
        self.by_root.get(module.def(op)?.name)?.iter().find_map(|&index| self.all[index].apply(module, op))
    }
}

/// Simplifies `ops`, last first, and whatever that affects in `root`. Returns the number of rewrites, at most `limit`.
pub(super) fn rewrite(
    module: &mut Module,
    root: Op,
    ops: Vec<Op>,
    patterns: &Patterns,
    order: &FlowOrder,
    limit: usize,
) -> usize {
    let mut worklist = Worklist { root, urgent: Stack::default(), enclosing: Stack::default() };
    ops.into_iter().for_each(|op| worklist.urgent.push(op));
    let (mut rewrites, mut changes) = (0, Vec::new());
    while rewrites < limit
        && let Some(op) = worklist.pop(module)
    {
        changes.clear();
        if module.watch(&mut changes, |module| simplify(module, op, patterns, order)).is_some() {
            rewrites += 1;
            changes.iter().for_each(|&change| worklist.follow(module, change));
        }
    }
    rewrites
}

fn simplify(module: &mut Module, op: Op, patterns: &Patterns, order: &FlowOrder) -> Rewritten {
    require(!module.parent_op(op).is_some_and(|parent| module.has(parent, Traits::OPAQUE_BODY)))?;
    if is_trivially_dead(module, op) {
        module.erase_op(op);
        return Some(());
    }
    fold(module, op)
        .or_else(|| move_constants_right(module, op))
        .or_else(|| cf::join_blocks(module, op, order))
        .or_else(|| patterns.apply(module, op))
}

fn fold(module: &mut Module, op: Op) -> Rewritten {
    let def = module.def(op).filter(|def| def.constant.is_none())?;
    let fold = def.fold?;
    let operands: Vec<Option<Attribute>> = module.operands(op).iter().map(|&value| module.constant(value)).collect();
    let folded = fold(module, op, &operands)?;
    let types = module.types(module.results(op));
    require(folded.iter().zip(&types).all(|(folded, &ty)| match folded {
        // In a graph region an operation can be its own operand.
        Folded::Value(value) => module.ty(*value) == ty && module.defining_op(*value) != Some(op),
        Folded::Constant(constant) => constant.ty().is_none_or(|own| own == ty),
    }))?;
    let mut builder = Builder::before(module, op);
    let values = folded.into_iter().zip(types).map(|(folded, ty)| match folded {
        Folded::Value(value) => value,
        Folded::Constant(constant) => constants::build(&mut builder, op, constant, ty),
    });
    let values: Vec<Value> = values.collect();
    module.replace_op(op, &values);
    Some(())
}

fn move_constants_right(module: &mut Module, op: Op) -> Rewritten {
    require(module.has(op, Traits::COMMUTATIVE))?;
    let is_constant = |value: &Value| module.constant(*value).is_some();
    require(!module.operands(op).is_sorted_by_key(is_constant))?;
    let mut operands = module.operands(op).to_vec();
    operands.sort_by_key(is_constant);
    module.set_operands(op, &operands);
    Some(())
}

struct Worklist {
    root: Op,
    urgent: Stack,
    /// Operations whose regions changed. Looking at one can cost as much as its regions are long, so they wait.
    enclosing: Stack,
}

impl Worklist {
    fn pop(&mut self, module: &Module) -> Option<Op> {
        loop {
            let op = self.urgent.pop().or_else(|| self.enclosing.pop())?;
            if !module.is_erased(op) && op != self.root && module.contains(self.root, op) {
                return Some(op);
            }
        }
    }

    fn follow(&mut self, module: &Module, change: Change) {
        match change {
            Change::Edited(op) => {
                self.urgent.push(op);
                self.revisit_around(module, module.parent_op(op));
            }
            // Patterns ask whether a value is unused, or has one user.
            Change::LostUse(value) if module.uses(value).len() <= 1 => match module.value_def(value) {
                ValueDef::Result(op, _) if module.regions(op).is_empty() => self.urgent.push(op),
                ValueDef::Result(op, _) => self.revisit_around(module, Some(op)),
                ValueDef::Argument(block, _) => self.revisit_around(module, module.block_owner(block)),
            },
            Change::LostUse(_) => {}
            Change::LostEdge(block) => {
                if let &[branch] = module.incoming(block) {
                    self.urgent.push(branch);
                }
            }
        }
    }

    fn revisit_around(&mut self, module: &Module, innermost: Option<Op>) {
        let around = innermost.into_iter().flat_map(|op| module.ancestors(op));
        let new: Vec<Op> = around.take_while(|op| *op != self.root && !self.enclosing.members.contains(op)).collect();
        new.into_iter().rev().for_each(|op| self.enclosing.push(op));
    }
}

/// A stack that holds each operation once.
#[derive(Default)]
struct Stack {
    order: Vec<Op>,
    members: FxHashSet<Op>,
}

impl Stack {
    fn push(&mut self, op: Op) {
        if self.members.insert(op) {
            self.order.push(op);
        }
    }

    fn pop(&mut self) -> Option<Op> {
        let op = self.order.pop()?;
        self.members.remove(&op);
        Some(op)
    }
}
