//! Turns a function into flat code, resolving once all that would otherwise be looked up at each step.

mod control;
mod expressions;
mod loops;
mod nests;
mod operations;

use loopwright_dialects::memref::Alloca;
use loopwright_ir::{self as ir, Block, Module, Op, SymbolTables, Traits};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;
use crate::code::{Function, Instruction, Label, Slot, Slots};
use crate::value::Value;

/// The body of a function or kernel, whose first slots hold `arguments`.
pub(crate) fn prepare(
    module: &Module,
    symbols: &mut SymbolTables,
    options: &Options,
    function: Op,
    arguments: &[ir::Value],
) -> Function {
    let allocas = module.descendants(function).into_iter().filter(|&op| module.cast::<Alloca>(op).is_some());
    let scope_of = |alloca| module.ancestors(alloca).find(|&outer| module.has(outer, Traits::ALLOCATION_SCOPE));
    let mut preparer = Preparer {
        module,
        symbols,
        options,
        function: Function::default(),
        root: function,
        blocks: FxHashMap::default(),
        used_scopes: allocas.filter_map(scope_of).collect(),
    };
    preparer.slots(arguments);
    preparer.graph(module.regions(function)[0], None);
    preparer.function
}

struct Preparer<'a> {
    module: &'a Module,
    symbols: &'a mut SymbolTables,
    options: &'a Options,
    function: Function,
    root: Op,
    blocks: FxHashMap<Block, Label>,
    /// The allocation scopes that have a stack allocation of their own.
    used_scopes: FxHashSet<Op>,
}

impl Preparer<'_> {
    fn emit(&mut self, op: Op, instruction: Instruction) {
        self.function.code.push((instruction, op));
    }

    fn refuse(&mut self, op: Op, reason: String) {
        self.emit(op, Instruction::Unsupported(reason.into()));
    }

    fn slot(&mut self, value: ir::Value) -> Slot {
        if let Some(&slot) = self.function.slots.get(&value) {
            return slot;
        }
        let slot = self.temporary();
        self.function.slots.insert(value, slot);
        slot
    }

    fn slots(&mut self, values: &[ir::Value]) -> Slots {
        values.iter().map(|&value| self.slot(value)).collect()
    }

    fn temporary(&mut self) -> Slot {
        self.holding(Value::Poison(self.root))
    }

    /// A new slot that holds `value` when the function starts.
    fn holding(&mut self, value: Value) -> Slot {
        self.function.frame.push(value);
        self.function.frame.len() as Slot - 1
    }

    fn label(&mut self) -> Label {
        self.function.labels.push(0);
        Label(self.function.labels.len() as u32 - 1)
    }

    fn place(&mut self, label: Label) {
        self.function.labels[label.0 as usize] = self.function.code.len();
    }

    fn assign(&mut self, op: Op, from: &[ir::Value], to: &[ir::Value]) {
        if !from.is_empty() {
            let (from, to) = (self.slots(from), self.slots(to));
            self.emit(op, Instruction::Move { from, to });
        }
    }

    fn begin_scope(&mut self, op: Op) -> Option<Slot> {
        let height = self.used_scopes.contains(&op).then(|| self.temporary())?;
        self.emit(op, Instruction::BeginScope(height));
        Some(height)
    }

    fn end_scope(&mut self, op: Op, height: Option<Slot>) {
        self.function.code.extend(height.map(|height| (Instruction::EndScope(height), op)));
    }
}
