//! Calls, branches, and the regions that run at most once.

use loopwright_dialects::cf::{CfOp, Switch};
use loopwright_dialects::func::FuncOp;
use loopwright_dialects::lw::{Launch, LwOp};
use loopwright_dialects::scalar::Scalar as Number;
use loopwright_dialects::scf::{ExecuteRegion, IndexSwitch, ScfOp};
use loopwright_ir::{Block, FunctionType, Module, Op, Region, Value, reverse_post_order};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::names;
use crate::printer::{Printer, Result, index};
use crate::scalar::Scalar;

impl Printer<'_> {
    pub fn function_body(&mut self, function: Op) -> Result {
        let module = self.module;
        let arguments = module.child_blocks(function).flat_map(|block| module.arguments(block));
        self.check_types(function, arguments.map(|&value| module.ty(value)))?;
        self.with_frame(function, |printer| printer.graph(module.regions(function)[0], Self::operation))
    }

    /// Prints a region of any number of blocks. Each follows those that dominate it, so C sees each variable
    /// declared before it is used.
    fn graph(&mut self, region: Region, mut terminate: impl FnMut(&mut Self, Op) -> Result) -> Result {
        let module = self.module;
        let blocks = reverse_post_order(module, region);
        let repeated = may_repeat(module, &blocks);
        for &block in &blocks[1..] {
            let label = self.fresh('b');
            self.labels.insert(block, label);
            self.declare(module.arguments(block));
        }
        for (position, (&block, repeats)) in blocks.iter().zip(repeated).enumerate() {
            if position > 0 {
                emit!(self, "{}:;", self.labels[&block]);
            }
            let terminator = self.repeating(repeats, |printer| printer.statements(block))?;
            terminate(self, terminator)?;
        }
        Ok(())
    }

    /// Prints a block, and assigns what its terminator yields to declared values.
    pub(super) fn yielding(&mut self, block: Block, targets: &[Value]) -> Result {
        let terminator = self.statements(block)?;
        self.assign(targets, self.module.operands(terminator));
        Ok(())
    }

    pub(super) fn conditional(&mut self, op: Op, condition: &str, then: Block, otherwise: Option<Block>) -> Result {
        let results = self.module.results(op);
        self.declare(results);
        emit!(self, "if ({condition}) {{");
        self.yielding(then, results)?;
        if let Some(otherwise) = otherwise {
            self.line("} else {");
            self.yielding(otherwise, results)?;
        }
        self.line("}");
        Ok(())
    }

    pub(super) fn scf(&mut self, op: Op, scf: ScfOp) -> Result {
        let module = self.module;
        match scf {
            ScfOp::If(branch) => {
                let condition = self.get(branch.condition(module));
                self.conditional(op, &condition, branch.then_block(module), branch.else_block(module))
            }
            ScfOp::IndexSwitch(switch) => self.index_switch(switch),
            ScfOp::ExecuteRegion(execute) => self.execute_region(execute),
            ScfOp::For(each) => self.scf_for(each),
            ScfOp::While(each) => self.scf_while(each),
            ScfOp::Parallel(each) => self.scf_parallel(each),
            ScfOp::Forall(each) => self.scf_forall(each),
            ScfOp::Condition(_)
            | ScfOp::InParallel(_)
            | ScfOp::Reduce(_)
            | ScfOp::ReduceReturn(_)
            | ScfOp::Yield(_) => Err(self.unsupported(op)),
        }
    }

    fn index_switch(&mut self, switch: IndexSwitch) -> Result {
        let (module, results) = (self.module, switch.results(self.module));
        self.declare(results);
        emit!(self, "switch ({}) {{", self.get(switch.selector(module)));
        let cases = switch.case_blocks(module).map(|(value, block)| (format!("case {}", index(value)), block));
        for (label, block) in cases.chain([("default".into(), switch.default_block(module))]) {
            emit!(self, "{label}: {{");
            self.yielding(block, results)?;
            self.line("} break;");
        }
        self.line("}");
        Ok(())
    }

    fn execute_region(&mut self, execute: ExecuteRegion) -> Result {
        let (module, results, end) = (self.module, execute.results(self.module), self.fresh('b'));
        self.declare(results);
        self.line("{");
        self.graph(execute.region(module), |printer, terminator| {
            let Some(exit) = module.cast::<loopwright_dialects::scf::Yield>(terminator) else {
                return printer.operation(terminator);
            };
            printer.assign(results, exit.values(module));
            emit!(printer, "goto {end};");
            Ok(())
        })?;
        self.line("}");
        emit!(self, "{end}:;");
        Ok(())
    }

    pub(super) fn cf(&mut self, op: Op, cf: CfOp) {
        let module = self.module;
        match cf {
            CfOp::Assert(assert) => {
                let message = names::string(&[b"assertion failed: ", assert.message(module)].concat());
                emit!(self, "if (!{}) lw_fail({}, {message});", self.get(assert.condition(module)), self.place(op));
            }
            CfOp::Br(branch) => self.jump(branch.target(module), branch.arguments(module)),
            CfOp::CondBr(branch) => {
                emit!(self, "if ({}) {{", self.get(branch.condition(module)));
                self.jump(branch.true_target(module), branch.true_arguments(module));
                self.line("}");
                self.jump(branch.false_target(module), branch.false_arguments(module));
            }
            CfOp::Switch(switch) => self.switch(switch),
        }
    }

    fn jump(&mut self, target: Block, arguments: &[Value]) {
        self.assign(self.module.arguments(target), arguments);
        emit!(self, "goto {};", self.labels[&target]);
    }

    fn switch(&mut self, switch: Switch) {
        let (module, flag) = (self.module, switch.flag(self.module));
        let ty = Scalar::of(module.ty(flag)).expect("the type was checked");
        emit!(self, "switch ({}) {{", self.get(flag));
        let mut seen = FxHashSet::default();
        for case in switch.cases(module) {
            let bits = Number::from_attribute(&case.value).expect("a case has the flag's type").bits();
            if seen.insert(bits) {
                emit!(self, "case {}: {{", ty.literal(bits));
                self.jump(case.target, &case.arguments);
                self.line("}");
            }
        }
        self.line("}");
        self.jump(switch.default_target(module), switch.default_arguments(module));
    }

    pub(super) fn func(&mut self, op: Op, func: FuncOp) -> Result {
        let module = self.module;
        match func {
            FuncOp::Call(call) => {
                let callee = self.find_function(op, call.callee(module))?;
                let name = self.function_name(callee)?;
                self.call_for_results(op, callee.function_type(module), &name, call.arguments(module));
            }
            FuncOp::CallIndirect(call) => {
                let ty = module.ty(call.callee(module)).as_function().expect("the verifier checked it");
                let parameters = crate::printer::parameter_list(&self.parameter_types(&ty.inputs));
                let callee = format!("(({} (*)({parameters})){})", self.result_type(ty), self.get(call.callee(module)));
                self.call_for_results(op, ty, &callee, call.arguments(module));
            }
            FuncOp::Constant(constant) => {
                let name = self.function_name(self.find_function(op, constant.function(module))?)?;
                self.define(constant.result(module), format!("(lw_function){name}"));
            }
            FuncOp::Return(exit) => {
                let parts: Vec<_> = exit.values(module).iter().map(|&value| self.parts(value)).collect();
                self.return_parts(&module.types(exit.values(module)), &parts);
            }
            FuncOp::Func(_) => return Err(self.unsupported(op)),
        }
        Ok(())
    }

    fn call_for_results(&mut self, op: Op, ty: &FunctionType, callee: &str, arguments: &[Value]) {
        let results = self.call_function(ty, callee, &self.flatten(arguments));
        for (&result, parts) in self.module.results(op).iter().zip(results) {
            self.substitute(result, parts);
        }
    }

    pub(super) fn lw(&mut self, op: Op, lw: LwOp) -> Result {
        match lw {
            LwOp::AsMemRef(view) => self.as_memref(view),
            LwOp::Assume(_) => {}
            LwOp::Threads(threads) => self.define(
                threads.result(self.module),
                format!(
                    "lw_threads({}, {})",
                    self.get(threads.work(self.module)),
                    loopwright_dialects::lw::Threads::MOST
                ),
            ),
            LwOp::Enabled(enabled) => self.define(enabled.result(self.module), "lw_enabled()".into()),
            LwOp::TryAlloc(alloc) => self.try_alloc(alloc),
            LwOp::Launch(launch) => self.launch(op, launch)?,
        }
        Ok(())
    }

    /// The arguments reach the threads in a record, from which a small function passes them to the worker.
    fn launch(&mut self, op: Op, launch: Launch) -> Result {
        let module = self.module;
        let (worker, types) = (self.find_function(op, launch.worker(module))?, module.types(launch.arguments(module)));
        crate::refusals::check_worker(module, launch, worker)?;
        let (worker, arguments) = (self.function_name(worker)?, self.flatten(launch.arguments(module)));
        let fields = self.parameter_types(&types);
        let (record, marker) = (self.declarations.record(&fields), &self.marker);
        let trampoline = self.declarations.once(format!("{worker}_range"), |name| {
            let fields: String = (0..fields.len()).map(|field| format!(", a->f{field}")).collect();
            format!(
                "{marker}static void {name}(int64_t begin, int64_t end, void *record) {{\n  \
                 const {record} *a = record;\n  {worker}(begin, end{fields});\n}}"
            )
        });
        let count = self.get(launch.count(module));
        emit!(self, "if ({})", self.get(launch.threaded(module)));
        emit!(self, "  lw_launch({trampoline}, &({record}){{{}}}, {count});", arguments.join(", "));
        self.line("else");
        emit!(self, "  {worker}({});", [vec![index(0), count], arguments].concat().join(", "));
        Ok(())
    }
}

/// For each block, whether a backward branch spans it. One does for every block on a cycle.
pub fn may_repeat(module: &Module, blocks: &[Block]) -> Vec<bool> {
    let positions: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let (mut repeats, mut earliest) = (vec![false; blocks.len()], usize::MAX);
    for (position, &block) in blocks.iter().enumerate().rev() {
        let targets = module.successors(module.terminator(block)).iter().map(|target| positions[target]);
        earliest = targets.fold(earliest, usize::min);
        repeats[position] = earliest <= position;
    }
    repeats
}
