//! Loops become counters and jumps. Parallel ones run in order, and tell the race detector where iterations begin.

use loopwright_dialects::affine::{self, MinMaxKind};
use loopwright_dialects::scalar::ScalarType;
use loopwright_dialects::{lw, memref, scf};
use loopwright_ir::{self as ir, Block, Op, OpView};

use super::Preparer;
use crate::code::{Counter, Expression, Instruction, Label, Slot};
use crate::value::Value;

/// A loop whose start has been emitted.
struct OpenLoop {
    counter: Counter,
    body: Label,
    exit: Label,
}

/// The slots of a counter of type `index`, its lower bound, its upper bound and its step.
type Range = [Slot; 4];

impl Preparer<'_> {
    fn open(&mut self, op: Op, counter: Counter, lower: Slot) -> OpenLoop {
        let (body, exit) = (self.label(), self.label());
        self.emit(op, Instruction::EnterLoop { counter, lower, exit });
        self.place(body);
        OpenLoop { counter, body, exit }
    }

    fn close(&mut self, op: Op, OpenLoop { counter, body, exit }: OpenLoop) {
        self.emit(op, Instruction::NextIteration { counter, body });
        self.place(exit);
    }

    /// Runs `body` for all values of the counters below their sizes, in row-major order.
    pub(super) fn over_box(&mut self, op: Op, counters: &[Slot], sizes: &[Slot], body: impl FnOnce(&mut Self)) {
        let (zero, one) = (self.holding(Value::index(0)), self.holding(Value::index(1)));
        let ranges = counters.iter().zip(sizes).map(|(&counter, &size)| index_counter([counter, zero, size, one]));
        let loops: Vec<OpenLoop> = ranges.map(|(counter, lower)| self.open(op, counter, lower)).collect();
        body(self);
        loops.into_iter().rev().for_each(|open| self.close(op, open));
    }

    pub(super) fn scf_for(&mut self, for_op: scf::For) {
        let (module, variable) = (self.module, for_op.induction_variable(self.module));
        let Some(ty) = ScalarType::of(module.ty(variable)) else {
            return self.refuse(for_op.op(), "cannot count with an integer of this width".into());
        };
        let [slot, lower, upper, step] =
            [variable, for_op.lower_bound(module), for_op.upper_bound(module), for_op.step(module)]
                .map(|value| self.slot(value));
        let counter = Counter { slot, upper, step, ty, is_unsigned: for_op.is_unsigned(module) };
        self.sequential(
            for_op.op(),
            counter,
            lower,
            for_op.body(module),
            for_op.inits(module),
            for_op.iter_args(module),
        );
    }

    pub(super) fn affine_for(&mut self, for_op: affine::For) {
        let (module, op) = (self.module, for_op.op());
        let bounds = affine::ParallelLoop {
            lower: for_op.lower_bound(module),
            upper: for_op.upper_bound(module),
            step: for_op.step(module),
        };
        let (counter, lower) = index_counter(self.affine_range(op, for_op.induction_variable(module), &bounds));
        self.sequential(op, counter, lower, for_op.body(module), for_op.inits(module), for_op.iter_args(module));
    }

    fn affine_range(&mut self, op: Op, variable: ir::Value, bounds: &affine::ParallelLoop) -> Range {
        let (lower, upper) =
            (self.bound(op, &bounds.lower, MinMaxKind::Max), self.bound(op, &bounds.upper, MinMaxKind::Min));
        [self.slot(variable), lower, upper, self.holding(Value::index(bounds.step))]
    }

    fn sequential(
        &mut self,
        op: Op,
        counter: Counter,
        lower: Slot,
        body: Block,
        inits: &[ir::Value],
        carried: &[ir::Value],
    ) {
        let keeps_allocas = memref::allocas_outlive_iterations(self.module, op);
        let loop_scope = if keeps_allocas { self.begin_scope(op) } else { None };
        self.assign(op, inits, carried);
        let open = self.open(op, counter, lower);
        let iteration_scope = if keeps_allocas { None } else { self.begin_scope(op) };
        let yielded = self.straight(body);
        self.assign(op, yielded, carried);
        self.forget_used(op, &yielded.iter().copied().filter(|value| !carried.contains(value)).collect::<Vec<_>>());
        self.end_scope(op, iteration_scope);
        self.close(op, open);
        self.end_scope(op, loop_scope);
        self.assign(op, carried, self.module.results(op));
    }

    pub(super) fn scf_while(&mut self, while_op: scf::While) {
        let (module, op, start) = (self.module, while_op.op(), self.label());
        let (before, after, condition) =
            (while_op.before_block(module), while_op.after_block(module), while_op.condition(module));
        self.assign(op, while_op.inits(module), module.arguments(before));
        self.place(start);
        self.straight(before);
        let exit = self.jump_unless(condition.op(), condition.condition(module));
        self.assign(op, condition.values(module), module.arguments(after));
        let yielded = self.straight(after);
        self.assign(op, yielded, module.arguments(before));
        self.emit(op, Instruction::Jump(start));
        self.place(exit);
        self.assign(op, condition.values(module), while_op.results(module));
    }

    fn parallel(&mut self, op: Op, ranges: &[Range], iteration: impl FnOnce(&mut Self)) {
        self.emit(op, Instruction::BeginParallel);
        let open = |(counter, lower)| self.open(op, counter, lower);
        let loops: Vec<OpenLoop> = ranges.iter().copied().map(index_counter).map(open).collect();
        self.emit(op, Instruction::BeginIteration);
        let scope = self.begin_scope(op);
        iteration(self);
        self.end_scope(op, scope);
        loops.into_iter().rev().for_each(|open| self.close(op, open));
        self.emit(op, Instruction::EndParallel);
    }

    pub(super) fn scf_parallel(&mut self, parallel: scf::Parallel) {
        let (module, op) = (self.module, parallel.op());
        let lists = [
            parallel.induction_variables(module),
            parallel.lower_bounds(module),
            parallel.upper_bounds(module),
            parallel.steps(module),
        ];
        let ranges: Vec<Range> = (0..lists[0].len()).map(|at| lists.map(|list| self.slot(list[at]))).collect();
        self.assign(op, parallel.inits(module), parallel.results(module));
        self.parallel(op, &ranges, |this| {
            let values = this.straight(parallel.body(module));
            this.emit(op, Instruction::EndIteration);
            for ((block, &value), &total) in
                parallel.reduce(module).blocks(module).zip(values).zip(parallel.results(module))
            {
                this.assign(op, &[total, value], module.arguments(block));
                let combined = this.straight(block);
                this.assign(op, combined, &[total]);
            }
        });
    }

    pub(super) fn forall(&mut self, forall: scf::Forall) {
        let (module, op) = (self.module, forall.op());
        let (lower, upper, steps) = (forall.lower_bounds(module), forall.upper_bounds(module), forall.steps(module));
        let range = |(at, &variable): (usize, _)| {
            [self.slot(variable), self.mixed(lower[at]), self.mixed(upper[at]), self.mixed(steps[at])]
        };
        let ranges: Vec<Range> = forall.induction_variables(module).iter().enumerate().map(range).collect();
        self.assign(op, forall.outputs(module), forall.results(module));
        self.parallel(op, &ranges, |this| {
            this.assign(op, forall.outputs(module), forall.shared_outputs(module));
            this.straight(forall.body(module));
            module.children(forall.in_parallel(module).op()).for_each(|insertion| this.operation(insertion));
        });
    }

    pub(super) fn affine_parallel(&mut self, parallel: affine::Parallel) {
        let (module, op) = (self.module, parallel.op());
        let loops = parallel.induction_variables(module).iter().zip(parallel.loops(module));
        let ranges: Vec<Range> = loops.map(|(&variable, bounds)| self.affine_range(op, variable, &bounds)).collect();
        let (kinds, totals) = (parallel.reductions(module), self.slots(parallel.results(module)));
        let initial = |(kind, &result): (&loopwright_dialects::arith::AtomicRmwKind, _)| {
            let start = ScalarType::of(module.ty(result).element_or_self()).and_then(|ty| kind.initial_value(ty));
            self.holding(start.map_or(Value::Poison(op), Value::Number))
        };
        let from = kinds.iter().zip(parallel.results(module)).map(initial).collect();
        self.emit(op, Instruction::Move { from, to: totals.clone() });
        self.parallel(op, &ranges, |this| {
            let yielded = this.straight(parallel.body(module));
            for ((&kind, &total), value) in kinds.iter().zip(&totals).zip(this.slots(yielded)) {
                this.emit(op, Instruction::Combine { kind, total, value });
            }
        });
    }

    /// With threads, any division of the range may be chosen, so the finest one is checked.
    pub(super) fn launch(&mut self, launch: lw::Launch) {
        let (module, op, end) = (self.module, launch.op(), self.label());
        let (count, arguments) = (self.slot(launch.count(module)), self.slots(launch.arguments(module)));
        let (zero, one) = (self.holding(Value::index(0)), self.holding(Value::index(1)));
        let (index, next) = (self.temporary(), self.temporary());
        let mut types = vec![ir::Type::index(); 2];
        types.extend(module.types(launch.arguments(module)));
        let call = |this: &mut Self, range: [Slot; 2]| {
            this.call(op, launch.worker(module), &types, range.iter().chain(&arguments).copied().collect());
        };
        let serial = self.jump_unless(op, launch.threaded(module));
        self.parallel(op, &[[index, zero, count, one]], |this| {
            let following =
                Expression { constant: 1, terms: [(1, index)].into_iter().collect(), ..Expression::default() };
            this.emit(op, Instruction::Affine { expressions: [following].into(), kind: MinMaxKind::Min, result: next });
            call(this, [index, next]);
        });
        self.emit(op, Instruction::Jump(end));
        self.place(serial);
        call(self, [zero, count]);
        self.place(end);
    }
}

fn index_counter([slot, lower, upper, step]: Range) -> (Counter, Slot) {
    (Counter { slot, upper, step, ty: ScalarType::INDEX, is_unsigned: false }, lower)
}
