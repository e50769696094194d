//! Loops. Parallel ones run in order on the calling thread.

use loopwright_dialects::affine;
use loopwright_dialects::arith::AtomicRmwKind;
use loopwright_dialects::memref::{Mixed, allocas_outlive_iterations};
use loopwright_dialects::scalar::ScalarType;
use loopwright_dialects::scf::{For, Forall, Parallel, While};
use loopwright_ir::{Block, Op, OpView, Value};

use crate::printer::{Printer, Result, index};
use crate::scalar::{Integer, Scalar};

/// What one counter runs through. The bounds cost nothing to repeat.
struct Counter {
    variable: Value,
    lower: String,
    upper: String,
    step: String,
    is_signed: bool,
}

impl Printer<'_> {
    pub(super) fn scf_for(&mut self, each: For) -> Result {
        let module = self.module;
        let bounds = [each.lower_bound(module), each.upper_bound(module), each.step(module)];
        let [lower, upper, step] = bounds.map(|value| self.get(value));
        let (variable, is_signed) = (each.induction_variable(module), !each.is_unsigned(module));
        let counter = Counter { variable, lower, upper, step, is_signed };
        self.carrying_loop(each.op(), counter, each.body(module), each.iter_args(module), each.inits(module))
    }

    pub(super) fn affine_for(&mut self, each: affine::For) -> Result {
        let module = self.module;
        let (lower, upper) = (each.lower_bound(module), each.upper_bound(module));
        let counter = self.affine_counter(each.induction_variable(module), &lower, &upper, each.step(module));
        self.carrying_loop(each.op(), counter, each.body(module), each.iter_args(module), each.inits(module))
    }

    fn affine_counter(
        &mut self,
        variable: Value,
        lower: &affine::AppliedMap,
        upper: &affine::AppliedMap,
        step: i64,
    ) -> Counter {
        let (lower, upper) = (self.extreme(lower, ">"), self.extreme(upper, "<"));
        Counter { variable, lower, upper, step: index(step), is_signed: true }
    }

    fn carrying_loop(&mut self, op: Op, counter: Counter, body: Block, carried: &[Value], inits: &[Value]) -> Result {
        self.declare(carried);
        self.assign(carried, inits);
        self.nest(op, &[counter], |printer| printer.yielding(body, carried))?;
        self.forward(self.module.results(op), carried);
        Ok(())
    }

    pub(super) fn scf_while(&mut self, each: While) -> Result {
        let module = self.module;
        let (before, after, condition) = (each.before_block(module), each.after_block(module), each.condition(module));
        self.declare(each.results(module));
        self.declare(module.arguments(before));
        self.assign(module.arguments(before), each.inits(module));
        self.line("for (;;) {");
        self.repeating(true, |printer| {
            printer.statements(before)?;
            emit!(printer, "if (!{}) {{", printer.get(condition.condition(module)));
            printer.assign(each.results(module), condition.values(module));
            printer.line("break;");
            printer.line("}");
            printer.forward(module.arguments(after), condition.values(module));
            printer.yielding(after, module.arguments(before))
        })?;
        self.line("}");
        Ok(())
    }

    pub(super) fn scf_parallel(&mut self, each: Parallel) -> Result {
        let (module, results) = (self.module, each.results(self.module));
        let bounds = [each.lower_bounds(module), each.upper_bounds(module), each.steps(module)];
        let counters = counters(each.induction_variables(module), bounds.map(|values| self.get_all(values)));
        self.declare(results);
        self.assign(results, each.inits(module));
        self.nest(each.op(), &counters, |printer| {
            printer.statements(each.body(module))?;
            let reduce = each.reduce(module);
            reduce.blocks(module).zip(results.iter().zip(reduce.values(module))).try_for_each(
                |(block, (&sum, &new))| {
                    printer.forward(module.arguments(block), &[sum, new]);
                    printer.yielding(block, &[sum])
                },
            )
        })
    }

    /// Its terminator can only write to tensors, which have been refused.
    pub(super) fn scf_forall(&mut self, each: Forall) -> Result {
        let module = self.module;
        let bounds: [Vec<Mixed>; 3] = [each.lower_bounds(module), each.upper_bounds(module), each.steps(module)];
        let counters = counters(each.induction_variables(module), bounds.map(|list| self.mixed(&list)));
        self.nest(each.op(), &counters, |printer| printer.statements(each.body(module)).map(drop))
    }

    pub(super) fn affine_parallel(&mut self, each: affine::Parallel) -> Result {
        let (module, results) = (self.module, each.results(self.module));
        let loops = each.induction_variables(module).iter().zip(each.loops(module));
        let counters =
            loops.map(|(&variable, each)| self.affine_counter(variable, &each.lower, &each.upper, each.step));
        let (counters, kinds): (Vec<_>, Vec<AtomicRmwKind>) = (counters.collect(), each.reductions(module));
        self.declare(results);
        for (&result, kind) in results.iter().zip(&kinds) {
            let ty = module.ty(result);
            let initial = ScalarType::of(ty.element_or_self()).and_then(|element| kind.initial_value(element));
            let initial = self.splat(ty, initial.map_or(0, |initial| initial.bits()));
            emit!(self, "{} = {initial};", self.get(result));
        }
        self.nest(each.op(), &counters, |printer| {
            printer.statements(each.body(module))?;
            for ((&result, &kind), &new) in results.iter().zip(&kinds).zip(each.yielded(module)) {
                let combined = printer.combine(kind, module.ty(result), &printer.get(result), &printer.get(new));
                emit!(printer, "{} = {combined};", printer.get(result));
            }
            Ok(())
        })
    }

    fn nest(&mut self, op: Op, counters: &[Counter], body: impl FnOnce(&mut Self) -> Result) -> Result {
        let is_short = loopwright_dialects::lw::is_short(self.module, op) && self.device().is_none();
        if is_short {
            self.line("_Pragma(\"GCC unroll 1\")");
        }
        if self.device().is_some() && loopwright_dialects::lw::is_unrolled(self.module, op) {
            self.line("#pragma unroll");
        }
        for counter in counters {
            self.loop_header(counter, loopwright_dialects::lw::is_in_range(self.module, op));
        }
        self.line("{");
        if is_short {
            // No C compiler vectorises a loop that holds assembly.
            self.line("__asm__(\"\");");
        }
        if allocas_outlive_iterations(self.module, op) {
            self.repeating(true, body)?;
        } else {
            self.allocation_scope(body)?;
        }
        self.line("}");
        Ok(())
    }

    /// A step other than 1 could carry the counter past its type's maximum, so such a loop counts its iterations.
    fn loop_header(&mut self, Counter { variable, lower, upper, step, is_signed }: &Counter, is_in_range: bool) {
        let Some(Scalar::Integer(ty)) = Scalar::of(self.module.ty(*variable)) else { unreachable!("it is an integer") };
        let (name, c_type) = (self.fresh('i'), ty.c_type());
        self.substitute(*variable, vec![name.clone()]);
        if *is_signed && ty != Integer(1) && *step == ty.literal(1) {
            return emit!(self, "for ({c_type} {name} = {lower}; {name} < {upper}; {name}++)");
        }
        if *is_signed && is_in_range {
            return emit!(self, "for ({c_type} {name} = {lower}; {name} < {upper}; {name} += {step})");
        }
        let (left, distance) = (self.fresh('n'), ty.unsigned(&ty.wrapping(upper, "-", lower)));
        let runs = format!("{} < {}", ty.extended(lower, *is_signed), ty.extended(upper, *is_signed));
        let count = format!("{runs} ? ({distance} - 1) / {} + 1 : 0", ty.unsigned(step));
        let next = ty.wrapping(&name, "+", step);
        // The outer `for` only declares, so that the headers of a nest need nothing between them.
        emit!(self, "for ({} {left} = {count}; {left};)", ty.wrapping_type());
        emit!(self, "for ({c_type} {name} = {lower}; {left}; {left}--, {name} = {next})");
    }
}

fn counters(variables: &[Value], [lower, upper, steps]: [Vec<String>; 3]) -> Vec<Counter> {
    let bounds = lower.into_iter().zip(upper).zip(steps);
    let counter = |(&variable, ((lower, upper), step))| Counter { variable, lower, upper, step, is_signed: true };
    variables.iter().zip(bounds).map(counter).collect()
}
