//! Builds the function that tests a model's assumptions, and calls the kernel if they hold.
//!
//! ```text
//! @kernel.try(captures) -> (ran, results...):
//!   if there is enough work, and no parameter is huge:
//!     if subscripts are in range, nothing wraps, and no written array overlaps:
//!       if the scratch arrays can be allocated: call @kernel
//! ```
//!
//! It reads descriptors and no elements. Addresses are computed in 128 bits, from sizes that are checked to be small.

use loopwright_dialects::arith::IntBinaryKind::{self, AddI, AndI, MaxSI, MinSI, MulI, OrI, SubI};
use loopwright_dialects::arith::{Cast, CastKind, CmpI, Constant, IntBinary, IntPredicate, Select};
use loopwright_dialects::{func, lw, memref, scf, ub};
use loopwright_ir::{Builder, Mapping, Module, OpView, Type, Value};

use crate::Obstacle;
use crate::arithmetic::{Scope, Variable, convert, reduce};
use crate::generate::scratch_type;
use crate::model::notation::parameter_name;
use crate::model::{Array, ArrayId, Estimate, Model, PARAMETER_LIMIT, Storage, Violation};
use crate::outline::private_function;
use crate::prepare::Arrangement;

pub struct Guard<'a> {
    pub model: &'a Model,
    /// The function that the model describes. Its type is still that of the captures.
    pub source: func::Func,
    pub arrangements: &'a [Arrangement],
    pub violations: &'a [Violation],
    /// The work, and the least for which the kernel pays. `None` if that need not be tested.
    pub size_test: Option<(Estimate, Estimate)>,
}

type Values = Result<Vec<Value>, Obstacle>;

impl Guard<'_> {
    pub fn build(&self, module: &mut Module, kernel: func::Func) -> Result<func::Func, Obstacle> {
        let ty = self.source.function_type(module);
        let (name, outcome) = ([kernel.name(module), b".try"].concat(), [&[Type::i1()], &ty.results[..]].concat());
        let entry = private_function(
            &mut Builder::before(module, self.source.op()),
            &name,
            ty.inputs.clone(),
            outcome.clone(),
            false,
        );
        let body = entry.entry_block(module).expect("it was built with a body");
        let builder = &mut Builder::at_end(module, body, module.location(kernel.op()).clone());

        let mut mapping = Mapping::default();
        for (position, arrangement) in self.arrangements.iter().enumerate() {
            let passed = entry.arguments(builder)[position];
            let arranged =
                arrangement.order.as_ref().map_or(passed, |order| memref::Transpose::build(builder, passed, order));
            mapping.insert(self.source.arguments(builder)[position], arranged);
        }
        let scope = Scope::new(builder, self.model, &mapping, false);
        let worthwhile = self.cheap_tests(builder, &scope)?;
        let results = only_if(builder, worthwhile, &outcome, |builder| {
            let safe = self.safety_tests(builder, &scope, &mapping)?;
            only_if(builder, safe, &outcome, |builder| self.call(builder, &scope, &mapping, kernel, &outcome))
        })?;
        func::Return::build(builder, &results);
        Ok(entry)
    }

    /// What the guard demands, in the user's terms.
    pub fn describe(&self, module: &Module) -> Vec<String> {
        let names = |arrays: Vec<&Array>| arrays.iter().map(|array| &array.name[..]).collect::<Vec<_>>().join(", ");
        let arguments = self.argument_arrays();
        let written: Vec<_> =
            arguments.iter().filter(|(id, _)| self.model.is_written(*id)).map(|(_, array)| *array).collect();
        let assumed = self.assumed_contiguous(module);
        let contiguous: Vec<_> = self.model.arrays.iter().filter(|array| assumed.contains(&array.memref)).collect();
        let tests = [
            (self.size_test.is_some(), "there is enough work".into()),
            (arguments.len() > 1 && !written.is_empty(), format!("no other array overlaps {}", names(written))),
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
        let mut tests = Vec::new();
        if let Some((work, least)) = &self.size_test {
            tests.push(scope.is_at_least(builder, work, least)?);
        }
        for parameter in scope.parameters.iter().filter(|parameter| parameter.magnitude == PARAMETER_LIMIT) {
            tests.push(is_small(builder, parameter.value));
        }
        tests.push(lw::Enabled::build(builder));
        Ok(all(builder, tests))
    }

    fn safety_tests(&self, builder: &mut Builder, scope: &Scope, mapping: &Mapping) -> Result<Value, Obstacle> {
        let mut tests = Vec::new();
        let mut shapes: Vec<(ArrayId, Shape)> = Vec::new();
        for (id, array) in self.argument_arrays() {
            let shape = Shape::of(builder, mapping.value(array.memref), array);
            tests.extend([&shape.sizes[..], &shape.strides].concat().into_iter().map(|each| is_small(builder, each)));
            let is_dense =
                builder.ty(array.memref).as_memref().is_some_and(|ty| ty.layout == loopwright_ir::Layout::Identity);
            if self.model.is_written(id) && !is_dense {
                tests.extend(shape.has_distinct_elements(builder));
            }
            for (_, other) in
                shapes.iter().filter(|(other, _)| self.model.is_written(id) || self.model.is_written(*other))
            {
                tests.push(shape.is_apart_from(builder, other));
            }
            shapes.push((id, shape));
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
                let (_, shape) = shapes.iter().find(|(id, _)| id == array).expect("it is an argument");
                let name = parameter_name(scope.parameters.len());
                scope.parameters.push(Variable { name, value: shape.sizes[*dimension], magnitude: PARAMETER_LIMIT });
            }
            tests.push(scope.truth(builder, &scope.test(test)?.negated())?);
        }
        Ok(all(builder, tests))
    }

    fn call(
        &self,
        builder: &mut Builder,
        scope: &Scope,
        mapping: &Mapping,
        kernel: func::Func,
        outcome: &[Type],
    ) -> Values {
        let mut arguments = Vec::new();
        for argument in self.source.arguments(builder).to_vec() {
            let (passed, ty) = (mapping.value(argument), builder.ty(argument));
            arguments.push(if builder.ty(passed) == ty { passed } else { memref::Cast::build(builder, passed, ty) });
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
        let results = only_if(builder, succeeded, outcome, |builder| {
            let name = kernel.name(builder).to_vec();
            let call = func::Call::build(builder, &name, &arguments, &outcome[1..]);
            Ok([&[Constant::bool(builder, true)], call.results(builder)].concat())
        })?;
        for each in scratch {
            memref::Dealloc::build(builder, each.memref(builder));
        }
        Ok(results)
    }
}

/// The values of `then` if `condition` holds, and otherwise false followed by poison.
fn only_if(
    builder: &mut Builder,
    condition: Value,
    types: &[Type],
    then: impl FnOnce(&mut Builder) -> Values,
) -> Values {
    if builder.constant_integer(condition) == Some(-1) {
        return then(builder);
    }
    let branch = scf::If::build(builder, condition, types, true);
    let inside = &mut builder.inside(branch.then_block(builder));
    let values = then(inside)?;
    scf::Yield::build(inside, &values);
    let inside = &mut builder.inside(branch.else_block(builder).expect("it was built with one"));
    let mut values = vec![Constant::bool(inside, false)];
    values.extend(types[1..].iter().map(|&ty| ub::Poison::build(inside, ty)));
    scf::Yield::build(inside, &values);
    Ok(branch.results(builder).to_vec())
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

/// Where an array lies in memory.
struct Shape {
    sizes: Vec<Value>,
    strides: Vec<Value>,
    /// For each dimension, how many elements lie from its first to its last, in 128 bits.
    reaches: Vec<Value>,
    /// The address of its lowest byte, and of the one after its highest, in 128 bits.
    start: Value,
    end: Value,
}

impl Shape {
    fn of(builder: &mut Builder, memref: Value, array: &Array) -> Self {
        let metadata = memref::ExtractStridedMetadata::build(builder, memref);
        let (sizes, strides) = (metadata.sizes(builder).to_vec(), metadata.strides(builder).to_vec());
        let [zero, one, bytes] =
            [0, 1, array.element_bytes().into()].map(|value| Constant::integer(builder, value, wide()));
        let mut lowest = convert(builder, metadata.offset(builder), wide());
        let mut highest = IntBinary::build(builder, AddI, lowest, one);
        let mut reaches = Vec::new();
        for (&size, &stride) in sizes.iter().zip(&strides) {
            let [size, stride] = [size, stride].map(|value| convert(builder, value, wide()));
            let reach = chain(builder, size, &[(SubI, one), (MaxSI, zero), (MulI, stride)]);
            lowest = chain(builder, reach, &[(MinSI, zero), (AddI, lowest)]);
            highest = chain(builder, reach, &[(MaxSI, zero), (AddI, highest)]);
            reaches.push(reach);
        }
        let base = memref::ExtractAlignedPointerAsIndex::build(builder, memref);
        let base = Cast::build(builder, CastKind::IndexCastUI, base, wide());
        let [start, end] = [lowest, highest].map(|element| chain(builder, element, &[(MulI, bytes), (AddI, base)]));
        Self { sizes, strides, reaches, start, end }
    }

    fn is_apart_from(&self, builder: &mut Builder, other: &Self) -> Value {
        let below = CmpI::build(builder, IntPredicate::Sle, self.end, other.start);
        let above = CmpI::build(builder, IntPredicate::Sle, other.end, self.start);
        IntBinary::build(builder, OrI, below, above)
    }

    /// A test for each dimension: it has one element, or its stride steps over all the dimensions with no larger one.
    fn has_distinct_elements(&self, builder: &mut Builder) -> Vec<Value> {
        let (zero, one) = (Constant::integer(builder, 0, wide()), Constant::index(builder, 1));
        let mut absolute = |value: Value| {
            let value = convert(builder, value, wide());
            let negated = IntBinary::build(builder, SubI, zero, value);
            IntBinary::build(builder, MaxSI, value, negated)
        };
        let strides: Vec<_> = self.strides.iter().map(|&stride| absolute(stride)).collect();
        let reaches: Vec<_> = self.reaches.iter().map(|&reach| absolute(reach)).collect();
        let test = |dimension: usize| {
            let mut within = zero;
            for other in (0..strides.len()).filter(|&other| other != dimension) {
                let is_inner = CmpI::build(builder, IntPredicate::Sle, strides[other], strides[dimension]);
                let reach = Select::build(builder, is_inner, reaches[other], zero);
                within = IntBinary::build(builder, AddI, within, reach);
            }
            let steps_over = CmpI::build(builder, IntPredicate::Sgt, strides[dimension], within);
            let is_single = CmpI::build(builder, IntPredicate::Sle, self.sizes[dimension], one);
            IntBinary::build(builder, OrI, steps_over, is_single)
        };
        (0..strides.len()).map(test).collect()
    }
}

fn wide() -> Type {
    Type::integer(128)
}

/// Applies one operation after another to `start`, each with its right operand.
fn chain(builder: &mut Builder, start: Value, steps: &[(IntBinaryKind, Value)]) -> Value {
    steps.iter().fold(start, |value, &(kind, operand)| IntBinary::build(builder, kind, value, operand))
}
