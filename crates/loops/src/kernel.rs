//! Takes one detached region all the way to a guarded kernel.

use loopwright_dialects::func;
use loopwright_ir::{Block, Module, OpView, Position, Value};
use loopwright_isl::Context;

use crate::cpu::Demand;
use crate::describe::why_nothing_helps;
use crate::guard::{Guard, Reach, survey};
use crate::make::{Made, Maker};
use crate::model::{self, Dependences};
use crate::outline::Detached;
use crate::prepare::{Prepared, PreparedNest, prepare};
use crate::schedule::Tree;
use crate::{Obstacle, Options, Outcome, Step, cpu, geometry, gpu};

/// isl's steps for each stage: the analysis, a mapping, and the check and generation of loops.
pub const QUOTA: u32 = 1_000_000;

/// With fewer instructions than this, the guard and the loops over tiles cost more than a kernel saves.
const LEAST_WORK: u32 = 4096;

/// The guard of a region with pointers also works out its arrays' extents, and the loops it competes with are the host
/// compiler's best.
const LEAST_WORK_WITH_POINTERS: u32 = 4 * LEAST_WORK;

/// Why a region gets no kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The loops inside it have still less to do.
    TooSmall,
    Obstacle(Obstacle),
}

impl<T: Into<Obstacle>> From<T> for Refusal {
    fn from(obstacle: T) -> Self {
        Self::Obstacle(obstacle.into())
    }
}

/// The functions that replace a region.
pub struct Kernel {
    pub module: Module,
    /// Holds them all.
    pub block: Block,
    /// Takes `captures`. Returns whether the kernel ran, and then the region's results.
    pub entry: func::Func,
    pub captures: Vec<Value>,
    /// For a region with pointers. Takes `captures`, and returns false if there is too little work.
    pub size_test: Option<func::Func>,
    /// One for each nest of the region.
    pub nests: Vec<(Option<Position>, Outcome)>,
}

pub fn build(detached: Detached, options: &Options) -> Result<Kernel, Refusal> {
    let Detached { mut module, block, function: source, name, captures, pointers } = detached;
    let (has_pointers, pointers) = (pointers.is_some(), pointers.unwrap_or_default());
    let Prepared { windows, arrangements, nests } = prepare(&mut module, source)?;
    let mut model = model::extract(&mut module, source)?;
    for array in &mut model.arrays {
        if let Some(window) = windows.of(array.memref) {
            (array.is_window, array.base) = (true, window.base);
        }
    }
    let mut least = if has_pointers { LEAST_WORK_WITH_POINTERS } else { LEAST_WORK };
    let work = model.work(&model.all_statements());
    let test_of_work = |least| left_open(Demand { amount: work.clone(), least }, options).ok_or(Refusal::TooSmall);
    test_of_work(least)?;
    let context = Context::new(QUOTA);
    model.drop_unreachable(&context)?;
    // A statement that puts back what it read is dropped below, which is right only if its array is apart from the others.
    let as_written = model.clone();
    model::privatise_arrays(&mut module, &mut model, &context, options)?;
    model::privatise(&module, &mut model, &context)?;
    if model.loops.is_empty() || model.statements.is_empty() {
        return Err(Obstacle::new("it changes nothing").into());
    }
    let violations = model.violations(&context, |array| module.ty(array.memref).shape().unwrap_or_default())?;
    if violations.iter().any(model::Violation::is_certain) {
        return Err(
            Obstacle::new("a subscript may leave its dimension, or an index wraps or has an unexpected sign").into()
        );
    }
    context.renew(QUOTA);
    // A device must be told which part of each array to copy, whatever the source promises of it.
    let for_device =
        options.device.and_then(|_| survey(&mut module, &as_written, &context, &windows, &Default::default()).ok());
    let surveys = for_device.map_or_else(|| survey(&mut module, &as_written, &context, &windows, &pointers), Ok)?;
    let inspections =
        surveys.iter().filter_map(|each| if let Reach::Inspected(all) = &each.reach { Some(all) } else { None });
    if inspections.flatten().flatten().any(|inspection| inspection.takes_time(&module)) {
        // Only threads can make up for the time that the guard then takes.
        least = cpu::WORK_FOR_THREADS;
    }
    let shifted: Vec<_> =
        surveys.iter().flat_map(|each| each.shifted.iter().map(|&at| (each.window.memref, at))).collect();
    let (whole, model) = (&model, model::split_at_pivots(&model, &context)?);
    let dependences = Dependences::compute(whole, &context)?.between_parts(&model)?;

    let task = |api| gpu::Task {
        source,
        dependences: &dependences,
        surveys: &surveys,
        shifted: &shifted,
        nests: &nests,
        options,
        api,
    };
    let on_device = options.device.map(|api| gpu::offload(&mut module, task(api)));
    if let Some(Err(refusal @ Refusal::Obstacle(_))) = on_device.as_ref().filter(|_| nests.len() > 1) {
        // Some of the nests may yet go there.
        return Err(refusal.clone());
    }
    let maker = Maker { source, shifted: &shifted, nests: &nests, options };
    let on_cpu = for_cpu(&mut module, &maker, &dependences, |own| test_of_work(least.max(own)));
    let measure = |module: &Module, nest, schedule: Option<&Tree>| {
        options.measures.then(|| geometry::measure(module, &dependences, nest, schedule)).flatten()
    };
    let (on_cpu, on_device) = match (on_cpu, on_device) {
        (Err(_), Some(Ok(offloaded))) => {
            maker.erase_leftovers(&mut module);
            (None, Some(Ok(offloaded)))
        }
        (Err(Refusal::Obstacle(obstacle)), _) if let [(nest, _)] = nests[..] => {
            return Err(Obstacle { geometry: measure(&module, nest, None), ..obstacle }.into());
        }
        (on_cpu, on_device) => (Some(on_cpu?), on_device),
    };
    let (size_test, shape_test) = match &on_cpu {
        Some(made) => (made.size_test.clone(), made.shape_test.clone()),
        None => (test_of_work(gpu::LEAST_WORK)?, None),
    };

    context.renew(QUOTA);
    let extents = &surveys
        .iter()
        .map(|survey| as_written.extent(&context, survey.array, survey.window.has_row_table))
        .collect::<Result<Vec<_>, _>>()?;
    let (arrangements, violations, windows, surveys, pointers) =
        (&arrangements, &violations, &windows, &surveys, &pointers);
    let guard = Guard {
        model: &model,
        source,
        on_device: on_device.iter().flatten().next().map(|offloaded| offloaded.function),
        on_cpu: on_cpu.as_ref().map(|made| made.kernel),
        arrangements,
        violations,
        size_test,
        shape_test,
        windows,
        surveys,
        extents,
        pointers,
    };
    let entry = guard.build(&mut module)?;
    let size_test = if has_pointers { guard.build_size_test(&mut module)? } else { None };
    let (name, tests) = (String::from_utf8_lossy(&name), guard.describe(&module));
    let report = |(number, (position, _)): (usize, &PreparedNest)| {
        let mut steps = on_device.as_ref().map(|outcome| gpu::steps_of(outcome, number)).unwrap_or_default();
        steps.extend(on_cpu.iter().flat_map(|made| made.steps[number].clone()));
        let geometry = measure(&module, *position, on_cpu.as_ref().map(|made| &made.schedule));
        (*position, Outcome::Optimised { kernel: name.to_string(), steps, guard: tests.clone(), geometry })
    };
    let nests = nests.iter().enumerate().map(report).collect();
    module.erase_op(source.op());
    loopwright_transforms::cse(&mut module, entry.op())?;
    Ok(Kernel { module, block, entry, captures, size_test, nests })
}

/// A kernel for the CPU that is worth calling when the tests pass.
struct OnCpu {
    kernel: func::Func,
    schedule: Tree,
    steps: Vec<Vec<Step>>,
    size_test: Option<Demand>,
    shape_test: Option<Demand>,
}

fn for_cpu(
    module: &mut Module,
    maker: &Maker,
    dependences: &Dependences,
    test_of_work: impl Fn(u32) -> Result<Option<Demand>, Refusal>,
) -> Result<OnCpu, Refusal> {
    let (Made { kernel, schedule, steps, is_gain, loss, least_work, long_runs }, options) =
        (maker.best(module, dependences)?, maker.options);
    if let Some(loss) = loss.filter(|_| !options.always) {
        return Err(loss.into());
    }
    if !is_gain && !options.always {
        return Err(why_nothing_helps(module, dependences)?.into());
    }
    let size_test = test_of_work(least_work)?;
    let shape_test = long_runs.map_or(Some(None), |demand| left_open(demand, options));
    let shape_test = shape_test.ok_or(Obstacle::new("its inner loops are too short to gain from vectors or tiles"))?;
    Ok(OnCpu { kernel, schedule, steps, size_test, shape_test })
}

/// The test that a demand leaves for run time, if any. `None` if it is known to fail.
fn left_open(demand: Demand, options: &Options) -> Option<Option<Demand>> {
    match demand.is_met() {
        _ if options.always => Some(None),
        Some(is_met) => is_met.then_some(None),
        None => Some(Some(demand)),
    }
}
