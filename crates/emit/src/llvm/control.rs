//! Calls, branches and loops.

use loopwright_dialects::cf::{CfOp, Switch};
use loopwright_dialects::func::{self, FuncOp};
use loopwright_dialects::gpu;
use loopwright_dialects::lw::{self, Launch, LwOp};
use loopwright_dialects::memref::allocas_outlive_iterations;
use loopwright_dialects::scalar::Scalar as Number;
use loopwright_dialects::scf::{self, For, IndexSwitch, ScfOp, While};
use loopwright_ir::{Block, Op, OpView, Region, Type, Value, reverse_post_order};
use rustc_hash::FxHashSet;

use super::code::{INDEX, Label, Ty, Val, WORD, index, types_of};
use super::types::Parts;
use super::writer::Writer;
use crate::ops::may_repeat;
use crate::printer::Result;
use crate::refusals::check_worker;

const NO_UNROLLING_OR_VECTORS: &str = r#"!{!"llvm.loop.unroll.disable"}, !{!"llvm.loop.vectorize.width", i32 1}"#;
const FULL_UNROLLING: &str = r#"!{!"llvm.loop.unroll.full"}"#;

impl Writer<'_> {
    /// Returns the parts of the results, in the block that all returns go to. The arguments must be bound.
    pub fn function_body(&mut self, function: Op, results: &[Type]) -> Result<Parts> {
        let module = self.module;
        let all = module.child_blocks(function).flat_map(|block| module.arguments(block));
        self.check_types(function, all.map(|&value| module.ty(value)))?;
        let types: Vec<_> = results.iter().flat_map(|&ty| self.part_types(ty)).collect();
        self.with_frame(function, |writer| writer.graph(module.regions(function)[0], &types))
    }

    /// Prints a region of any number of blocks, each after those that dominate it. Gives what it returns or yields.
    fn graph(&mut self, region: Region, results: &[Ty]) -> Result<Parts> {
        let (module, end) = (self.module, self.block(results));
        let blocks = reverse_post_order(module, region);
        for &block in &blocks[1..] {
            let label = self.block(&self.flat_types(module.arguments(block)));
            self.labels.insert(block, label);
        }
        for (position, (&block, repeats)) in blocks.iter().zip(may_repeat(module, &blocks)).enumerate() {
            if position > 0 {
                let parts = self.enter(self.labels[&block]);
                self.bind(module.arguments(block), &parts);
            }
            let terminator = self.repeating(repeats, |writer| writer.statements(block))?;
            let returns =
                module.cast::<func::Return>(terminator).is_some() || module.cast::<gpu::Return>(terminator).is_some();
            if returns || module.cast::<scf::Yield>(terminator).is_some() {
                self.jump(end, &self.flatten(module.operands(terminator)));
            } else {
                self.operation(terminator)?;
            }
            self.check_spaces(terminator)?;
        }
        Ok(self.enter(end))
    }

    /// Prints a block, and gives the parts of what it yields.
    pub fn yielding(&mut self, block: Block) -> Result<Parts> {
        let terminator = self.statements(block)?;
        Ok(self.flatten(self.module.operands(terminator)))
    }

    /// Goes on in the block `label`, to print `block` and jump to `end`.
    fn alternative(&mut self, label: Label, block: Option<Block>, end: Label) -> Result {
        self.enter(label);
        let yielded = block.map(|block| self.yielding(block)).transpose()?;
        self.jump(end, &yielded.unwrap_or_default());
        Ok(())
    }

    pub fn scf(&mut self, op: Op, scf: ScfOp) -> Result<Parts> {
        let (module, results) = (self.module, self.flat_types(self.module.results(op)));
        match scf {
            ScfOp::If(branch) => {
                let [yes, no, end] = [&[], &[], &results[..]].map(|types| self.block(types));
                self.line(format_args!("br {}, label {yes}, label {no}", self.get(branch.condition(module))));
                self.alternative(yes, Some(branch.then_block(module)), end)?;
                self.alternative(no, branch.else_block(module), end)?;
                Ok(self.enter(end))
            }
            ScfOp::IndexSwitch(switch) => self.index_switch(switch, &results),
            ScfOp::ExecuteRegion(execute) => self.graph(execute.region(module), &results),
            ScfOp::For(each) => self.scf_for(each),
            ScfOp::While(each) => self.scf_while(each),
            _ => Err(self.unsupported(op)),
        }
    }

    /// Returns a new block for each case, and last one for the default.
    fn switch_on(&self, selector: &Val, cases: impl Iterator<Item = i128>) -> Vec<Label> {
        let (cases, default): (Vec<_>, _) = (cases.map(|case| (case, self.block(&[]))).collect(), self.block(&[]));
        let list: String =
            cases.iter().map(|(case, label)| format!(" {} {case}, label {label}", selector.ty)).collect();
        self.line(format_args!("switch {selector}, label {default} [{list} ]"));
        cases.into_iter().map(|(_, label)| label).chain([default]).collect()
    }

    fn index_switch(&mut self, switch: IndexSwitch, results: &[Ty]) -> Result<Parts> {
        let (module, end) = (self.module, self.block(results));
        let (cases, blocks): (Vec<_>, Vec<_>) = switch.case_blocks(module).unzip();
        let labels = self.switch_on(&self.get(switch.selector(module)), cases.into_iter().map(i128::from));
        for (label, block) in labels.into_iter().zip(blocks.into_iter().chain([switch.default_block(module)])) {
            self.alternative(label, Some(block), end)?;
        }
        Ok(self.enter(end))
    }

    /// A step other than 1 could carry the counter past its type's maximum, so such a loop counts its iterations, unless it
    /// is known to stay in range.
    fn scf_for(&mut self, each: For) -> Result<Parts> {
        let (module, op) = (self.module, each.op());
        let [lower, upper, step] =
            [each.lower_bound(module), each.upper_bound(module), each.step(module)].map(|value| self.get(value));
        let (below, add) = if each.is_unsigned(module) { ("ult", "add nuw") } else { ("slt", "add nsw") };
        let count = (step.as_integer() != Some(1) && !lw::is_in_range(module, op)).then(|| {
            let last = self.with("sub", &self.binary("sub", &upper, &lower), 1);
            let count = self.with("add", &self.binary("udiv", &last, &step), 1);
            self.select(&self.compare(below, &lower, &upper), &count, &count.ty.zero())
        });
        let counters = 1 + usize::from(count.is_some());
        let inits: Vec<_> = count.into_iter().chain([lower]).chain(self.flatten(each.inits(module))).collect();
        let header = self.block(&types_of(&inits));
        self.jump(header, &inits);
        let phis = self.enter(header);
        let (left, variable) = ((counters == 2).then_some(&phis[0]), &phis[counters - 1]);
        let goes_on = left.map(|left| self.compare("ne", left, &left.ty.zero()));
        let end = self.split(&goes_on.unwrap_or_else(|| self.compare(below, variable, &upper)));
        self.bind(module.arguments(each.body(module)), &phis[counters - 1..]);
        let body = |writer: &mut Self| writer.yielding(each.body(module));
        let yielded = match allocas_outlive_iterations(module, op) {
            true => self.repeating(true, body)?,
            false => self.allocation_scope(body)?,
        };
        let next = left.map(|left| self.with("sub", left, 1)).into_iter().chain([self.binary(add, variable, &step)]);
        let hints = match self.spir {
            Some(_) => lw::is_unrolled(module, op).then_some(FULL_UNROLLING),
            None => lw::is_short(module, op).then_some(NO_UNROLLING_OR_VECTORS),
        };
        let node = |hints| self.metadata(|own| format!("distinct !{{{own}, {hints}}}"));
        let metadata = hints.map(|hints| format!(", !llvm.loop {}", node(hints)));
        self.jump_with(header, &next.chain(yielded).collect::<Vec<_>>(), &metadata.unwrap_or_default());
        self.enter(end);
        Ok(phis[counters..].to_vec())
    }

    fn scf_while(&mut self, each: While) -> Result<Parts> {
        let module = self.module;
        let (before, after, condition) = (each.before_block(module), each.after_block(module), each.condition(module));
        let header = self.block(&self.flat_types(module.arguments(before)));
        self.jump(header, &self.flatten(each.inits(module)));
        let phis = self.enter(header);
        self.bind(module.arguments(before), &phis);
        self.repeating(true, |writer| {
            writer.statements(before)?;
            let (end, passed) =
                (writer.split(&writer.get(condition.condition(module))), writer.flatten(condition.values(module)));
            writer.bind(module.arguments(after), &passed);
            let yielded = writer.yielding(after)?;
            writer.jump(header, &yielded);
            writer.enter(end);
            Ok(passed)
        })
    }

    pub fn cf(&mut self, op: Op, cf: CfOp) -> Parts {
        let module = self.module;
        match cf {
            CfOp::Assert(assert) => {
                let message = [b"assertion failed: ", assert.message(module)].concat();
                self.require(&self.get(assert.condition(module)), self.place(op), &message);
            }
            CfOp::Br(branch) => self.go_to(branch.target(module), branch.arguments(module)),
            CfOp::CondBr(branch) => {
                let otherwise = self.split(&self.get(branch.condition(module)));
                self.go_to(branch.true_target(module), branch.true_arguments(module));
                self.enter(otherwise);
                self.go_to(branch.false_target(module), branch.false_arguments(module));
            }
            CfOp::Switch(switch) => self.switch(switch),
        }
        Vec::new()
    }

    fn go_to(&self, target: Block, arguments: &[Value]) {
        self.jump(self.labels[&target], &self.flatten(arguments));
    }

    fn switch(&self, switch: Switch) {
        let (module, mut seen) = (self.module, FxHashSet::default());
        let number = |value| Number::from_attribute(value).expect("a case has the flag's type").signed();
        let all = Vec::from_iter(switch.cases(module));
        let cases: Vec<_> = all.iter().filter(|case| seen.insert(number(&case.value))).collect();
        let labels = self.switch_on(&self.get(switch.flag(module)), cases.iter().map(|case| number(&case.value)));
        let edges = cases.iter().map(|case| (case.target, &case.arguments[..]));
        let default = (switch.default_target(module), switch.default_arguments(module));
        for (label, (target, arguments)) in labels.into_iter().zip(edges.chain([default])) {
            self.enter(label);
            self.go_to(target, arguments);
        }
    }

    pub fn func(&mut self, op: Op, func: FuncOp) -> Result<Parts> {
        let module = self.module;
        let (ty, callee, arguments) = match func {
            FuncOp::Call(call) => {
                let callee = self.find_function(op, call.callee(module))?;
                (callee.function_type(module), self.function_symbol(callee)?, call.arguments(module))
            }
            FuncOp::CallIndirect(call) => {
                let ty = module.ty(call.callee(module)).as_function().expect("the verifier checked it");
                (ty, self.get(call.callee(module)), call.arguments(module))
            }
            FuncOp::Constant(constant) => {
                return Ok(vec![self.function_symbol(self.find_function(op, constant.function(module))?)?]);
            }
            FuncOp::Func(_) | FuncOp::Return(_) => return Err(self.unsupported(op)),
        };
        let arguments: Vec<_> = arguments.iter().map(|&value| self.parts(value)).collect();
        Ok(self.call_function(ty, &callee, &arguments).concat())
    }

    pub fn lw(&mut self, lw: LwOp) -> Result<Parts> {
        let module = self.module;
        Ok(match lw {
            LwOp::AsMemRef(view) => vec![self.not_allocated(), self.get(view.pointer(module)), index(0)],
            LwOp::Assume(_) => Vec::new(),
            LwOp::Threads(threads) => {
                vec![self.runtime(&INDEX, "threads", &[self.get(threads.work(module)), index(lw::Threads::MOST)])]
            }
            LwOp::Enabled(_) => vec![self.compare("ne", &self.runtime(&WORD, "enabled", &[]), &WORD.zero())],
            LwOp::TryAlloc(alloc) => self.try_alloc(alloc),
            LwOp::Launch(launch) => self.launch(launch)?,
        })
    }

    fn launch(&mut self, launch: Launch) -> Result<Parts> {
        let module = self.module;
        let worker = self.find_function(launch.op(), launch.worker(module))?;
        check_worker(module, launch, worker)?;
        let (range, callee) = (self.range_symbol(worker)?, self.function_symbol(worker)?);
        let arguments =
            launch.arguments(module).iter().flat_map(|&value| self.passed(module.ty(value), &self.parts(value)));
        let (arguments, count, end): (Vec<_>, _, _) =
            (arguments.collect(), self.get(launch.count(module)), self.block(&[]));
        let serial = self.split(&self.get(launch.threaded(module)));
        self.runtime(&Ty::Void, "launch", &[range, self.spill(&self.record(&arguments)), count.clone()]);
        self.jump(end, &[]);
        self.enter(serial);
        self.call("", &Ty::Void, &callee.text, &[vec![index(0), count], arguments].concat(), "");
        self.jump(end, &[]);
        Ok(self.enter(end))
    }
}
