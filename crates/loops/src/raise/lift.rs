//! Moves into the wrapper what the loops need beforehand but may not compute where they please: sizes and pointers
//! in memory, quotients, and floating-point constants of the region.
//!
//! A load moves only behind a test that the original would make it, and that test needs the loops around it counted,
//! whose bounds need loads in turn. So both happen in one walk, from the outside in.

use loopwright_analysis::is_trivially_dead;
use loopwright_dialects::arith::IntBinaryKind::{AndI, CeilDivSI, DivSI, FloorDivSI, OrI, RemSI};
use loopwright_dialects::arith::{CmpI, Constant, IntBinary, IntPredicate, Select};
use loopwright_dialects::{llvm, lw, scf};
use loopwright_ir::{Block, Module, Op, OpView, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Wrapper;
use super::bounds::hoist_bounds;
use super::counted::make_counted;
use super::pointers::{constant_offset, root};
use super::reach::{Sample, assumption, follow, follows_check, follows_store, stores_integer, unavoidable};
use crate::Obstacle;
use crate::arithmetic::reduce;
use crate::carried::{control, slice};
use crate::prepare::make_selections;
use crate::region::is_loop;
use crate::rewrite::{hoist_invariants, is_hoistable, is_slow};

/// Makes each `while` loop an `scf.for` that can be one. Only inner loops may remain.
pub fn count_loops(module: &mut Module, wrapper: &mut Wrapper) -> Result<(), Obstacle> {
    let (source, mut lifter) = (wrapper.source, Lifter { wrapper, fixed: FxHashMap::default() });
    for op in module.descendants(source.op()) {
        if let Some(load) = module.cast::<llvm::Load>(op).filter(|_| !module.is_erased(op)) {
            lifter.load(module, load);
        }
    }
    lifter.block(module, source.entry_block(module).expect("it has a body"))
}

/// Passes as arguments the results of floating-point operations on the region's arguments.
pub fn lift_floats(module: &mut Module, wrapper: &mut Wrapper) {
    // They might trap where the original would not.
    let is_enabled = lw::Enabled::build(&mut wrapper.builder(module));
    wrapper.require(module, is_enabled);
    let (source, mut lifter) = (wrapper.source, Lifter { wrapper, fixed: FxHashMap::default() });
    for op in module.descendants(source.op()).into_iter().rev() {
        let &[result] = module.results(op) else { continue };
        let is_float = module.operands(op).iter().chain([&result]).any(|&value| module.ty(value).is_float());
        if is_trivially_dead(module, op) {
            module.erase_op(op);
        } else if is_float && module.constant(result).is_none() && lifter.is_fixed(module, result) {
            let own = lifter.wrapper.compute(module, result);
            let argument = lifter.wrapper.pass(module, own);
            module.replace_op(op, &[argument]);
        }
    }
}

struct Lifter<'w> {
    wrapper: &'w mut Wrapper,
    fixed: FxHashMap<Value, bool>,
}

impl Lifter<'_> {
    fn block(&mut self, module: &mut Module, block: Block) -> Result<(), Obstacle> {
        for op in module.ops(block).collect::<Vec<_>>() {
            if module.is_erased(op) {
                continue;
            } else if let Some(load) = module.cast(op) {
                self.load(module, load);
            } else if let Some(binary) = module.cast(op) {
                self.quotient(module, binary);
            } else if let Some(while_op) = module.cast(op) {
                self.while_loop(module, while_op)?;
            } else {
                module
                    .child_blocks(op)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .try_for_each(|inner| self.block(module, inner))?;
            }
        }
        Ok(())
    }

    fn while_loop(&mut self, module: &mut Module, while_op: scf::While) -> Result<(), Obstacle> {
        let (op, before) = (while_op.op(), while_op.before_block(module));
        self.block(module, before)?;
        for inner in module.ops(before).collect::<Vec<_>>() {
            make_selections(module, inner);
        }
        hoist_invariants(module, op);
        hoist_bounds(module, while_op);
        let is_outermost = !module.ancestors(op).skip(1).any(|outer| is_loop(module, outer));
        match make_counted(module, while_op) {
            Ok(for_op) => {
                let upper = slice(module, [for_op.upper_bound(module)]);
                let mut built =
                    module.ops(module.parent_block(for_op.op()).expect("it is in a block")).collect::<Vec<_>>();
                built.retain(|&op| module.results(op).first().is_some_and(|result| upper.contains(result)));
                for binary in built.into_iter().filter_map(|op| module.cast(op)).collect::<Vec<_>>() {
                    self.quotient(module, binary);
                }
                self.block(module, for_op.body(module))
            }
            Err(obstacle) if is_outermost => Err(obstacle),
            Err(_) => self.block(module, while_op.after_block(module)),
        }
    }

    /// Whether the wrapper can compute a value.
    fn is_fixed(&mut self, module: &Module, value: Value) -> bool {
        if let Some(&known) = self.fixed.get(&value) {
            return known;
        }
        let is_fixed = match module.defining_op(value) {
            None => module.defining_block(value) == self.wrapper.source.entry_block(module),
            Some(op) => {
                let is_conditional = || module.ancestors(op).any(|outer| module.cast::<scf::If>(outer).is_some());
                let is_sure_call =
                    lw::may_set_errno(module, op) && module.parent_op(op) == Some(self.wrapper.source.op());
                (is_hoistable(module, op) || is_sure_call)
                    && !(is_slow(module, op) && is_conditional())
                    && module.operands(op).iter().all(|&operand| self.is_fixed(module, operand))
            }
        };
        self.fixed.insert(value, is_fixed);
        is_fixed
    }

    /// Where the division would trap, the original either does not reach it or is undefined. Any result will do.
    fn quotient(&mut self, module: &mut Module, binary: IntBinary) {
        let (kind, lhs, rhs) = (binary.kind(module), binary.lhs(module), binary.rhs(module));
        let Some(width @ ..=64) = module.ty(lhs).width() else { return };
        if !kind.divides()
            || is_hoistable(module, binary.op())
            || !self.is_fixed(module, lhs)
            || !self.is_fixed(module, rhs)
        {
            return;
        }
        let [lhs, rhs] = [lhs, rhs].map(|operand| self.wrapper.compute(module, operand));
        let builder = &mut self.wrapper.builder(module);
        let ty = builder.ty(lhs);
        let mut equals = |value, constant| {
            let constant = Constant::integer(builder, constant, ty);
            CmpI::build(builder, IntPredicate::Eq, value, constant)
        };
        let [mut traps, is_least, negates] = [equals(rhs, 0), equals(lhs, -1 << (width - 1)), equals(rhs, -1)];
        if matches!(kind, DivSI | RemSI | FloorDivSI | CeilDivSI) {
            let overflows = IntBinary::build(builder, AndI, is_least, negates);
            traps = IntBinary::build(builder, OrI, traps, overflows);
        }
        let one = Constant::integer(builder, 1, ty);
        let divisor = Select::build(builder, traps, one, rhs);
        let result = IntBinary::build(builder, kind, lhs, divisor);
        let mut argument = self.wrapper.pass(module, result);
        if self.is_stale(module, module.operands(binary.op()).to_vec(), binary.op()) {
            argument = self.wrapper.pass_stale(module, argument);
        }
        module.replace_op(binary.op(), &[argument]);
        self.fixed.clear();
    }

    fn load(&mut self, module: &mut Module, load: llvm::Load) {
        let (address, ty) = (load.address(module), module.ty(load.result(module)));
        if ty.is_float() || !self.is_fixed(module, address) {
            return;
        }
        let place = constant_offset(module, address);
        let is_same = |other: Value| other == address || place.is_some() && constant_offset(module, other) == place;
        let ops = module.descendants(self.wrapper.source.op());
        let loads = ops.iter().filter_map(|&op| module.cast::<llvm::Load>(op));
        let twins: Vec<_> =
            loads.filter(|other| module.ty(other.result(module)) == ty && is_same(other.address(module))).collect();
        let stored: Vec<_> =
            ops.iter().filter_map(|&op| Some(module.cast::<llvm::Store>(op)?.address(module))).collect();
        // An element of an array that is written would often fail the guard, so it moves only if it must.
        let counts_branches = !stored.iter().any(|&other| root(module, other) == root(module, address));
        let is_wanted =
            llvm::is_pointer(ty) || twins.iter().any(|twin| steers(module, twin.result(module), counts_branches));
        if !is_wanted || stored.into_iter().any(is_same) {
            return;
        }
        if !self.wrapper.can_read_at(module, address, ty) {
            if self.is_stale(module, vec![address], load.op()) || follows_check(module, self.wrapper.source, load.op())
            {
                return;
            }
            let Some(is_reached) = self.is_reached(module, unavoidable(module, load.op(), &twins)) else { return };
            self.wrapper.require(module, is_reached);
        }
        let argument = self.wrapper.load(module, address, ty, module.spelling(load.result(module)));
        let stale = twins
            .iter()
            .any(|twin| follows_store(module, twin.op()))
            .then(|| self.wrapper.pass_stale(module, argument));
        for twin in twins {
            let value = stale.filter(|_| follows_store(module, twin.op())).unwrap_or(argument);
            module.replace_op(twin.op(), &[value]);
        }
        self.fixed.clear();
    }

    /// Whether the wrapper may get other values than the region has when it first comes to `op`.
    fn is_stale(&self, module: &Module, values: Vec<Value>, op: Op) -> bool {
        let sources = slice(module, values);
        self.wrapper.stale.iter().any(|(twin, _)| sources.contains(twin))
            || self.wrapper.globals.iter().any(|global| sources.contains(global)) && follows_store(module, op)
    }

    /// Computes in the wrapper a condition under which the region certainly runs `op`.
    fn is_reached(&mut self, module: &mut Module, op: Op) -> Option<Value> {
        let mut path: Vec<_> = module.ancestors(op).take_while(|&outer| outer != self.wrapper.source.op()).collect();
        path.reverse();
        let (mut counters, mut uses_counter) = (FxHashSet::default(), false);
        for pair in path.windows(2) {
            if let Some(while_op) = module.cast::<scf::While>(pair[0]) {
                (module.parent_block(pair[1]) == Some(while_op.before_block(module))).then_some(())?;
                continue;
            }
            for value in slice(module, control(module, pair[0]).into_iter().chain(assumption(module, pair[0]))) {
                uses_counter |= counters.contains(&value);
                let is_computed =
                    module.defining_op(value).is_some_and(|op| is_hoistable(module, op) && !is_slow(module, op));
                (is_computed || counters.contains(&value) || self.is_fixed(module, value)).then_some(())?;
            }
            if let Some(for_op) = module.cast::<scf::For>(pair[0]) {
                module.constant_integer(for_op.step(module)).filter(|&step| step > 0 && !for_op.is_unsigned(module))?;
                counters.insert(for_op.induction_variable(module));
            }
        }
        let deciding = path[..path.len() - 1].iter().filter(|&&outer| module.cast::<scf::While>(outer).is_none());
        let deciding: Vec<_> = deciding.flat_map(|&outer| control(module, outer)).collect();
        // In a later iteration, any store of the loops has come first.
        let sources = slice(module, deciding.iter().chain(module.operands(op)).copied());
        let reads_ahead = sources.iter().any(|&value| self.wrapper.is_computed(module, value));
        let is_steady =
            !reads_ahead || !module.descendants(path[0]).into_iter().any(|inner| stores_integer(module, inner));
        (!self.is_stale(module, deciding, op) && (is_steady || !uses_counter)).then_some(())?;
        // So has any check.
        let has_check = module.descendants(path[0]).into_iter().any(|inner| lw::is_check(module, inner));
        let samples = if uses_counter && !has_check {
            &[Sample::First, Sample::Last, Sample::Middle][..]
        } else {
            &[Sample::First]
        };
        let builder = &mut self.wrapper.builder(module);
        let tests = samples.iter().map(|&sample| follow(builder, &path, sample, self.wrapper.arguments())).collect();
        reduce(builder, OrI, tests)
    }
}

/// Whether an integer goes into an address or decides how long a loop runs, or else whether a branch is taken.
fn steers(module: &Module, value: Value, counts_branches: bool) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![value]);
    while let Some(value) = pending.pop() {
        for op in module.uses(value).iter().map(|each| each.op).filter(|&op| seen.insert(op)) {
            let is_control =
                module.cast::<scf::Condition>(op).is_some() || counts_branches && module.cast::<scf::If>(op).is_some();
            if is_control || is_loop(module, op) || module.cast::<llvm::GetElementPtr>(op).is_some() {
                return true;
            }
            let receiver = if module.cast::<scf::Yield>(op).is_some() { module.parent_op(op) } else { Some(op) };
            let results = receiver.into_iter().flat_map(|op| {
                module.results(op).iter().chain(module.child_blocks(op).flat_map(|block| module.arguments(block)))
            });
            pending.extend(results.filter(|&&result| !module.ty(result).is_float()));
        }
    }
    false
}
