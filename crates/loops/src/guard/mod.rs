//! Builds the function that tests a model's assumptions, and calls the kernel if they hold.
//!
//! ```text
//! @kernel.try(captures) -> (ran, results...):
//!   if there is enough work, and no parameter is huge:
//!     if subscripts are in range, nothing wraps, and no written array overlaps:
//!       if the same is true of the windows, which are made here:
//!         if there is a version for a device, and it runs: done
//!         if the scratch arrays can be allocated: call @kernel
//! ```
//!
//! It reads no elements, except those that the original loops use as subscripts or as pointers to rows.

mod footprint;
mod inspect;
mod survey;
mod windows;

use loopwright_dialects::arith::IntBinaryKind::{AddI, AndI};
use loopwright_dialects::arith::{CmpI, Constant, IntBinary, IntPredicate};
use loopwright_dialects::{func, lw, memref, scf, ub};
use loopwright_ir::{Builder, InsertionPoint, Mapping, Module, Op, OpView, Type, Value};

pub use survey::{Reach, Survey, survey};

use crate::Obstacle;
use crate::arithmetic::{Scope, Variable, reduce};
use crate::cpu::Demand;
use crate::generate::{passed_arguments, scratch_type};
use crate::model::notation::parameter_name;
use crate::model::{Array, ArrayId, Estimate, Extent, Model, PARAMETER_LIMIT, Storage, Violation};
use crate::outline::private_function;
use crate::prepare::{Arrangement, Pointers, Windows};
use footprint::Footprint;
use windows::{Claim, claim};

pub struct Guard<'a> {
    pub model: &'a Model,
    /// The function that the model describes. Its type is still that of the captures.
    pub source: func::Func,
    /// What it calls. There is at least one.
    pub on_device: Option<func::Func>,
    pub on_cpu: Option<func::Func>,
    pub arrangements: &'a [Arrangement],
    pub violations: &'a [Violation],
    /// The work, and the length of the inner loops, for which the kernel pays. `None` if that need not be tested.
    pub size_test: Option<Demand>,
    pub shape_test: Option<Demand>,
    pub windows: &'a Windows,
    /// For each window that is accessed.
    pub surveys: &'a [Survey<'a>],
    pub extents: &'a [Option<Extent>],
    pub pointers: &'a Pointers,
}

type Values = Result<Vec<Value>, Obstacle>;

impl<'a> Guard<'a> {
    pub fn build(&self, module: &mut Module) -> Result<func::Func, Obstacle> {
        let ty = self.source.function_type(module);
        let (name, outcome) = ([self.source.name(module), b".try"].concat(), [&[Type::i1()], &ty.results[..]].concat());
        let inputs = ty.inputs[..self.captures(module).len()].to_vec();
        let entry =
            private_function(&mut Builder::before(module, self.source.op()), &name, inputs, outcome.clone(), false);
        let body = entry.entry_block(module).expect("it was built with a body");
        let builder = &mut Builder::at_end(module, body, module.location(self.source.op()).clone());

        let mut mapping = Mapping::default();
        for (position, arrangement) in self.arrangements.iter().enumerate().take(entry.arguments(builder).len()) {
            let passed = entry.arguments(builder)[position];
            let arranged =
                arrangement.order.as_ref().map_or(passed, |order| memref::Transpose::build(builder, passed, order));
            mapping.insert(self.source.arguments(builder)[position], arranged);
        }
        let scope = Scope::new(builder, self.model, &mapping, false);
        let worthwhile = self.cheap_tests(builder, &scope)?;
        require(builder, worthwhile, &outcome);
        let (safe, claims) = self.safety_tests(builder, &scope, &mapping)?;
        require(builder, safe, &outcome);
        let origins = self.open_windows(builder, &scope, &mut mapping, claims, &outcome)?;
        let results = self.call(builder, &scope, &mapping, &origins, &outcome)?;
        leave(builder, &results);
        Ok(entry)
    }

    /// Builds a function of the captures that makes just the test of the amount of work, in as few operations as can be.
    pub fn build_size_test(&self, module: &mut Module) -> Result<Option<func::Func>, Obstacle> {
        let Some(Demand { amount, least }) = &self.size_test else { return Ok(None) };
        let captures = self.captures(module);
        let inputs = module.types(&captures);
        let test =
            private_function(&mut Builder::before(module, self.source.op()), b"size", inputs, vec![Type::i1()], false);
        let mut mapping = Mapping::default();
        mapping.insert_all(&captures, test.arguments(module));
        let body = test.entry_block(module).expect("it was built with a body");
        let builder = &mut Builder::at_end(module, body, module.location(test.op()).clone());
        let scope = Scope::new(builder, self.model, &mapping, false);
        let (work, least) = (scope.rough_estimate(builder, amount)?, Constant::index(builder, (*least).into()));
        let is_enough = CmpI::build(builder, IntPredicate::Uge, work, least);
        leave(builder, &[is_enough]);
        Ok(Some(test))
    }

    /// The arguments of `source` that are not windows.
    fn captures(&self, module: &Module) -> Vec<Value> {
        self.source.arguments(module).iter().copied().filter(|&argument| self.windows.of(argument).is_none()).collect()
    }

    /// What the guard demands, in the user's terms.
    pub fn describe(&self, module: &Module) -> Vec<String> {
        let names = |arrays: Vec<&Array>| listed(arrays.iter().map(|array| &array.name[..]));
        let windows = |wanted: &dyn Fn(&Survey) -> bool| {
            names(self.surveys.iter().filter(|each| wanted(each)).map(|each| &self.model.arrays[each.array]).collect())
        };
        let watched = listed(self.pointers.watched.iter().map(|watched| &watched.name[..]));
        let tables = windows(&|each| each.window.has_row_table);
        let shaped = windows(&|each| self.model.is_written(each.array) && self.model.arrays[each.array].rank > 1);
        let arguments = self.argument_arrays();
        let written: Vec<_> =
            arguments.iter().filter(|(id, _)| self.model.is_written(*id)).map(|(_, array)| *array).collect();
        let assumed = self.assumed_contiguous(module);
        let contiguous: Vec<_> = self.model.arrays.iter().filter(|array| assumed.contains(&array.memref)).collect();
        let tests = [
            (self.size_test.is_some() || self.shape_test.is_some(), "there is enough work".into()),
            (arguments.len() > 1 && !written.is_empty(), format!("no other array overlaps {}", names(written))),
            (!watched.is_empty(), format!("no store changes {watched}")),
            (!tables.is_empty(), format!("the rows of {tables} are evenly spaced")),
            (!shaped.is_empty(), format!("the rows of {shaped} do not run into each other")),
            (!contiguous.is_empty(), format!("the last stride of {} is 1", names(contiguous))),
            (self.violations.iter().any(|each| each.dimension.is_some()), "all subscripts are in range".into()),
            (
                self.violations.iter().any(|each| each.dimension.is_none()),
                "no index wraps or has an unexpected sign".into(),
            ),
        ];
        tests.into_iter().filter(|(is_made, _)| *is_made).map(|(_, text)| text).collect()
    }

    fn assumed_contiguous(&self, module: &Module) -> Vec<Value> {
        let arguments = self.source.arguments(module).iter().zip(self.arrangements);
        arguments.filter(|(_, arrangement)| arrangement.assumes_unit_stride).map(|(&argument, _)| argument).collect()
    }

    fn argument_arrays(&self) -> Vec<(ArrayId, &Array)> {
        self.model.arrays.iter().enumerate().filter(|(_, array)| array.storage == Storage::Argument).collect()
    }

    fn cheap_tests(&self, builder: &mut Builder, scope: &Scope) -> Result<Value, Obstacle> {
        let demands = self.size_test.iter().chain(self.shape_test.iter().filter(|_| self.on_device.is_none()));
        let mut tests = demands.map(|demand| is_met(builder, scope, demand)).collect::<Values>()?;
        for parameter in scope.parameters.iter().filter(|parameter| parameter.magnitude == PARAMETER_LIMIT) {
            tests.push(is_small(builder, parameter.value));
        }
        tests.push(lw::Enabled::build(builder));
        Ok(all(builder, tests))
    }

    fn safety_tests(
        &self,
        builder: &mut Builder,
        scope: &Scope,
        mapping: &Mapping,
    ) -> Result<(Value, Vec<Claim<'a>>), Obstacle> {
        let (mut tests, mut claims) = (Vec::new(), Vec::new());
        let mut arrays = self.argument_arrays();
        arrays.retain(|(_, array)| !array.is_window);
        for &(id, array) in &arrays {
            let shape = Footprint::of_memref(builder, mapping.value(array.memref));
            tests.extend([&shape.sizes[..], &shape.strides].concat().into_iter().map(|each| is_small(builder, each)));
            let is_dense =
                builder.ty(array.memref).as_memref().is_some_and(|ty| ty.layout == loopwright_ir::Layout::Identity);
            if self.model.is_written(id) && !is_dense {
                tests.extend(shape.has_distinct_elements(builder));
            }
            claim(
                builder,
                &mut claims,
                Claim { footprint: shape, is_written: self.model.is_written(id), window: None },
                &mut tests,
            );
        }
        for argument in self.assumed_contiguous(builder) {
            let metadata = memref::ExtractStridedMetadata::build(builder, mapping.value(argument));
            let (last, one) =
                (*metadata.strides(builder).last().expect("it has a dimension"), Constant::index(builder, 1));
            tests.push(CmpI::build(builder, IntPredicate::Eq, last, one));
        }
        for Violation { test, dimension } in self.violations {
            let mut scope = scope.clone();
            if let Some((array, dimension)) = dimension {
                let shape =
                    &claims[arrays.iter().position(|(id, _)| id == array).expect("it is an argument")].footprint;
                let name = parameter_name(scope.parameters.len());
                scope.parameters.push(Variable { name, value: shape.sizes[*dimension], magnitude: PARAMETER_LIMIT });
            }
            tests.push(scope.truth(builder, &scope.test(test)?.negated())?);
        }
        Ok((all(builder, tests), claims))
    }

    fn call(
        &self,
        builder: &mut Builder,
        scope: &Scope,
        mapping: &Mapping,
        origins: &[Value],
        outcome: &[Type],
    ) -> Values {
        let mut arguments = Vec::new();
        for argument in passed_arguments(builder, self.source, self.model) {
            let (passed, ty) = (mapping.value(argument), builder.ty(argument));
            arguments.push(if builder.ty(passed) == ty { passed } else { memref::Cast::build(builder, passed, ty) });
        }
        arguments.extend(origins);
        if let Some(on_device) = self.on_device {
            let name = on_device.name(builder).to_vec();
            let results = func::Call::build(builder, &name, &arguments, outcome).results(builder).to_vec();
            if self.on_cpu.is_none() {
                return Ok(results);
            }
            let branch = scf::If::build(builder, results[0], outcome, true);
            scf::Yield::build(&mut builder.inside(branch.then_block(builder)), &results);
            let results = branch.results(builder).to_vec();
            leave(builder, &results);
            builder.point =
                InsertionPoint { block: branch.else_block(builder).expect("it was built with one"), before: None };
            if let Some(demand) = &self.shape_test {
                let has_long_runs = is_met(builder, scope, demand)?;
                require(builder, has_long_runs, outcome);
            }
        }
        let mut scratch = Vec::new();
        for array in &self.model.arrays {
            if let (Storage::Scratch(sizes), Some(ty)) = (&array.storage, scratch_type(array)) {
                let sizes = sizes.iter().map(|size| scope.value(builder, size)).collect::<Values>()?;
                scratch.push(lw::TryAlloc::build(builder, ty, &sizes));
            }
        }
        arguments.extend(scratch.iter().map(|each| each.memref(builder)));
        let succeeded = scratch.iter().map(|each| each.succeeded(builder)).collect();
        let succeeded = all(builder, succeeded);
        if let Some(end) = require(builder, succeeded, outcome) {
            for each in scratch {
                let builder = &mut Builder::before(builder, end);
                memref::Dealloc::build(builder, each.memref(builder));
            }
        }
        let name = self.on_cpu.expect("there is a kernel").name(builder).to_vec();
        let call = func::Call::build(builder, &name, &arguments, &outcome[1..]);
        Ok([&[Constant::bool(builder, true)], call.results(builder)].concat())
    }
}

/// Goes on inside a branch on `condition`. Its other side gives false, followed by poison for the other `types`.
/// Returns the end of the block that it leaves, unless the condition is always true.
pub fn require(builder: &mut Builder, condition: Value, types: &[Type]) -> Option<Op> {
    if builder.constant_integer(condition) == Some(-1) {
        return None;
    }
    let branch = scf::If::build(builder, condition, types, true);
    let inside = &mut builder.inside(branch.else_block(builder).expect("it was built with one"));
    let mut values = vec![Constant::bool(inside, false)];
    values.extend(types[1..].iter().map(|&ty| ub::Poison::build(inside, ty)));
    scf::Yield::build(inside, &values);
    let results = branch.results(builder).to_vec();
    let end = leave(builder, &results);
    builder.point = InsertionPoint { block: branch.then_block(builder), before: None };
    Some(end)
}

/// Ends the body of a function or branch.
pub fn leave(builder: &mut Builder, values: &[Value]) -> Op {
    match builder.block_owner(builder.point.block).and_then(|owner| builder.cast::<func::Func>(owner)) {
        Some(_) => func::Return::build(builder, values).op(),
        None => scf::Yield::build(builder, values).op(),
    }
}

/// The different names, with commas between them.
fn listed<'n>(names: impl Iterator<Item = &'n str>) -> String {
    let mut different = Vec::new();
    for name in names {
        if !different.contains(&name) {
            different.push(name);
        }
    }
    different.join(", ")
}

fn is_met(builder: &mut Builder, scope: &Scope, Demand { amount, least }: &Demand) -> Result<Value, Obstacle> {
    scope.is_at_least(builder, amount, &Estimate::number(*least))
}

fn all(builder: &mut Builder, tests: Vec<Value>) -> Value {
    reduce(builder, AndI, tests).unwrap_or_else(|| Constant::bool(builder, true))
}

/// `-limit <= value <= limit`, as one unsigned comparison.
fn is_small(builder: &mut Builder, value: Value) -> Value {
    let [limit, width] = [1, 2].map(|times| Constant::index(builder, times * PARAMETER_LIMIT as i64));
    let shifted = IntBinary::build(builder, AddI, value, limit);
    CmpI::build(builder, IntPredicate::Ule, shifted, width)
}
