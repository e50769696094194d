//! Blocks, branches and conditionals become jumps.

use loopwright_dialects::cf::CfOp;
use loopwright_dialects::func::FuncOp;
use loopwright_dialects::gpu::GpuOp;
use loopwright_dialects::memref::{AllocaScope, GenericAtomicRmw};
use loopwright_dialects::scalar::Scalar;
use loopwright_dialects::scf::ScfOp;
use loopwright_dialects::{KnownOp, affine, cf, scf};
use loopwright_ir::{self as ir, Block, Op, OpView, Region};
use rustc_hash::FxHashMap;

use super::Preparer;
use crate::code::{Instruction, Label};
use crate::memory::Access;

impl<'a> Preparer<'a> {
    /// A region of any number of blocks. A yield gives `exit` its values and goes to its label.
    pub(super) fn graph(&mut self, region: Region, exit: Option<(&[ir::Value], Label)>) {
        let module = self.module;
        for block in module.blocks(region) {
            let label = self.block_label(block);
            self.place(label);
            self.straight(block);
            let end = module.terminator(block);
            match (KnownOp::of(module, end), exit) {
                (Some(KnownOp::Cf(CfOp::Br(br))), _) => self.branch(end, br.target(module), br.arguments(module)),
                (Some(KnownOp::Cf(CfOp::CondBr(br))), _) => self.conditional_branch(br),
                (Some(KnownOp::Cf(CfOp::Switch(switch))), _) => self.switch(switch),
                (Some(KnownOp::Func(FuncOp::Return(_)) | KnownOp::Gpu(GpuOp::Return(_) | GpuOp::Terminator(_))), _) => {
                    let values = self.slots(module.operands(end));
                    self.emit(end, Instruction::Return(values));
                }
                (Some(KnownOp::Scf(ScfOp::Yield(values))), Some((results, label))) => {
                    self.assign(end, values.values(module), results);
                    self.emit(end, Instruction::Jump(label));
                }
                _ => {
                    self.operation(end);
                    self.refuse(end, format!("cannot tell where control goes after `{}`", module.name(end)));
                }
            }
        }
    }

    /// All of a block but its terminator, whose operands are returned.
    pub(super) fn straight(&mut self, block: Block) -> &'a [ir::Value] {
        let module = self.module;
        for op in module.ops_before_terminator(block) {
            self.operation(op);
        }
        let end = module.terminator(block);
        if module.def(end).is_none() || module.cast::<loopwright_dialects::ub::Unreachable>(end).is_some() {
            self.operation(end);
            return &[];
        }
        module.operands(end)
    }

    /// A block whose terminator gives the results of `op`.
    fn arm(&mut self, op: Op, block: Block) {
        let yielded = self.straight(block);
        self.assign(op, yielded, self.module.results(op));
    }

    fn block_label(&mut self, block: Block) -> Label {
        let label = self.blocks.get(&block).copied().unwrap_or_else(|| self.label());
        self.blocks.insert(block, label);
        label
    }

    fn branch(&mut self, op: Op, target: Block, arguments: &[ir::Value]) {
        self.assign(op, arguments, self.module.arguments(target));
        let label = self.block_label(target);
        self.emit(op, Instruction::Jump(label));
    }

    /// Returns the label that is taken if the condition is false.
    pub(super) fn jump_unless(&mut self, op: Op, condition: ir::Value) -> Label {
        let (condition, target) = (self.slot(condition), self.label());
        self.emit(op, Instruction::JumpUnless { condition, target });
        target
    }

    fn conditional_branch(&mut self, br: cf::CondBr) {
        let (module, op) = (self.module, br.op());
        let otherwise = self.jump_unless(op, br.condition(module));
        self.branch(op, br.true_target(module), br.true_arguments(module));
        self.place(otherwise);
        self.branch(op, br.false_target(module), br.false_arguments(module));
    }

    /// Returns a label for each key, and then one for the default. The first of equal keys wins.
    fn dispatch(&mut self, op: Op, flag: ir::Value, keys: impl Iterator<Item = Option<Scalar>>) -> Vec<Label> {
        let (mut labels, mut cases) = (Vec::new(), Box::<FxHashMap<_, _>>::default());
        for key in keys {
            let label = self.label();
            if let Some(key) = key {
                cases.entry(key.bits()).or_insert(label);
            }
            labels.push(label);
        }
        let (flag, default) = (self.slot(flag), self.label());
        self.emit(op, Instruction::Switch { flag, cases, default });
        labels.push(default);
        labels
    }

    fn switch(&mut self, switch: cf::Switch) {
        let (module, op) = (self.module, switch.op());
        let cases = switch.cases(module);
        let labels =
            self.dispatch(op, switch.flag(module), cases.iter().map(|case| Scalar::from_attribute(&case.value)));
        let default = (switch.default_target(module), switch.default_arguments(module));
        let edges = cases.iter().map(|case| (case.target, &case.arguments[..])).chain([default]);
        for (label, (target, arguments)) in labels.into_iter().zip(edges) {
            self.place(label);
            self.branch(op, target, arguments);
        }
    }

    pub(super) fn index_switch(&mut self, switch: scf::IndexSwitch) {
        let (module, op, end) = (self.module, switch.op(), self.label());
        let keys = switch.case_blocks(module).map(|(key, _)| Some(Scalar::index(key)));
        let labels = self.dispatch(op, switch.selector(module), keys);
        let blocks = switch.case_blocks(module).map(|(_, block)| block).chain([switch.default_block(module)]);
        for (label, block) in labels.into_iter().zip(blocks) {
            self.place(label);
            self.arm(op, block);
            self.emit(op, Instruction::Jump(end));
        }
        self.place(end);
    }

    pub(super) fn scf_if(&mut self, branch: scf::If) {
        let module = self.module;
        let otherwise = self.jump_unless(branch.op(), branch.condition(module));
        self.arms(branch.op(), branch.then_block(module), otherwise, branch.else_block(module));
    }

    pub(super) fn affine_if(&mut self, branch: affine::If) {
        let (module, target) = (self.module, self.label());
        let condition = branch.condition(module);
        let equalities = condition.set.constraints().iter().map(|constraint| constraint.is_equality);
        let constraints = self.expressions(&condition.expressions()).into_iter().zip(equalities).collect();
        self.emit(branch.op(), Instruction::JumpUnlessWithin { constraints, target });
        self.arms(branch.op(), branch.then_block(module), target, branch.else_block(module));
    }

    fn arms(&mut self, op: Op, then_block: Block, otherwise: Label, else_block: Option<Block>) {
        self.arm(op, then_block);
        let Some(else_block) = else_block else { return self.place(otherwise) };
        let end = self.label();
        self.emit(op, Instruction::Jump(end));
        self.place(otherwise);
        self.arm(op, else_block);
        self.place(end);
    }

    pub(super) fn execute_region(&mut self, execute: scf::ExecuteRegion) {
        let end = self.label();
        self.graph(execute.region(self.module), Some((execute.results(self.module), end)));
        self.place(end);
    }

    /// The operation inside looks for its mask itself.
    pub(super) fn masked(&mut self, masked: loopwright_dialects::vector::Mask) {
        let (module, op) = (self.module, masked.op());
        self.arm(op, masked.body(module));
        if let Some(passthru) = masked.passthru(module) {
            let values = [masked.mask(module), passthru, masked.results(module)[0]];
            let ([condition, if_false, result], lanes) =
                (values.map(|value| self.slot(value)), crate::value::lanes(module.ty(passthru)));
            self.emit(op, Instruction::Select { condition, if_true: result, if_false, result, lanes });
        }
    }

    pub(super) fn alloca_scope(&mut self, scope: AllocaScope) {
        let height = self.begin_scope(scope.op());
        self.arm(scope.op(), scope.body(self.module));
        self.end_scope(scope.op(), height);
    }

    pub(super) fn generic_atomic(&mut self, update: GenericAtomicRmw) {
        let (module, op) = (self.module, update.op());
        let (memref, current) = (update.memref(module), update.current_value(module));
        let subscripts = self.plain_subscripts(update.indices(module));
        self.load(op, memref, subscripts, Access::Atomic, current);
        if let [new] = *self.straight(update.body(module)) {
            let subscripts = self.plain_subscripts(update.indices(module));
            self.store(op, memref, subscripts, Access::Atomic, new);
        }
        self.assign(op, &[current], &[update.result(module)]);
    }
}
