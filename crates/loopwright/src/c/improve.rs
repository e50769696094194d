//! Offers a file's regions to the optimiser, the largest first and smaller ones where those fail.

use std::panic::{self, AssertUnwindSafe};

use loopwright_dialects::builtin::ModuleOp;
use loopwright_dialects::func::Func;
use loopwright_front_c::{Lowered, Region, Unit};
use loopwright_ir::{Diagnostic, Location, Mapping, Module, Position};
use loopwright_loops::{Guarded, NestReport, Obstacle, Options, Outcome, Refusal, guard_functions};

use super::Setting;
use super::package::{Improved, Packaging, package};
use super::remarks::{Reports, failed};
use crate::failure::{Result, error};
use crate::pipeline::verify_after;

/// One kernel has the host compile the whole file again. With more functions than this, only a nest of
/// several loops that gets vectors is worth that.
const MOST_FUNCTIONS_FOR_SMALL_GAINS: usize = 500;

/// A region that is yet to be tried.
struct Candidate {
    region: Region,
    /// What stopped the nest around it. It gets no remark for the same thing.
    blamed: Option<Position>,
}

pub struct Accepted {
    pub function: String,
    pub lowered: Lowered,
    pub guarded: Guarded,
}

#[derive(Default)]
struct Search {
    pending: Vec<Candidate>,
    accepted: Vec<Accepted>,
    reports: Reports,
    lowered: usize,
    skips_small_gains: bool,
}

pub fn improve(unit: &Unit, setting: &Setting, packaging: Packaging) -> Result<(Option<Improved>, Reports)> {
    let Search { accepted, reports, .. } = Search::run(unit, setting)?;
    let improved = (!accepted.is_empty()).then(|| package(unit, &accepted, setting, packaging));
    Ok((improved.transpose()?, reports))
}

/// The IR of the file's kernels, and the reports. If the optimiser does not run, it is that of the regions as written.
pub fn module(unit: &Unit, setting: &Setting) -> Result<(Module, Reports)> {
    let mut search = Search::run(unit, setting)?;
    if setting.optimiser.is_ok() {
        return Ok((merged(search.accepted.iter().map(|each| &each.guarded))?, search.reports));
    }
    let (mut module, mut pending) = (new_module(), unit.regions());
    pending.reverse();
    while let Some(region) = pending.pop() {
        match search.lower(unit, &region) {
            Ok(lowered) => append(&mut module, &lowered.module),
            Err(_) => pending.extend(unit.smaller(&region).into_iter().rev()),
        }
    }
    Ok((module, search.reports))
}

fn new_module() -> Module {
    let mut module = Module::default();
    ModuleOp::make_root(&mut module, Location::default());
    module
}

pub fn merged<'g>(all: impl Iterator<Item = &'g Guarded>) -> Result<Module> {
    let mut module = new_module();
    for guarded in all {
        append(&mut module, &guarded.module);
    }
    let root = module.root();
    loopwright_dialects::gpu::mark_container(&mut module, root);
    verify_after("the loop optimiser", &module)?;
    Ok(module)
}

/// Copies all of `source` to the end of `module`.
fn append(module: &mut Module, source: &Module) {
    let body = module.child_blocks(module.root()).next().expect("a module has a body");
    for op in source.children(source.root()) {
        let copy = module.import_op(source, op, &mut Mapping::default());
        module.insert_op(copy, body, None);
    }
}

impl Search {
    fn run(unit: &Unit, setting: &Setting) -> Result<Self> {
        let mut search = Self::default();
        let regions = unit.regions().into_iter();
        match &setting.optimiser {
            Ok(options) => {
                search.skips_small_gains = !options.always && unit.function_count() > MOST_FUNCTIONS_FOR_SMALL_GAINS;
                search.pending.extend(regions.map(|region| Candidate { region, blamed: None }));
                while !search.pending.is_empty() {
                    search.round(unit, options)?;
                }
            }
            Err(hindrance) => regions.for_each(|region| search.report(&region, &Obstacle::new(hindrance))),
        }
        search.reports.unparsed = unit.unparsed();
        search.reports.nests.sort_by(|first, second| place(first).cmp(&place(second)));
        Ok(search)
    }

    /// Lowers what is pending, and optimises it all at once.
    fn round(&mut self, unit: &Unit, options: &Options) -> Result<()> {
        let mut offered = Vec::new();
        while let Some(candidate) = self.pending.pop() {
            match self.lower(unit, &candidate.region) {
                Ok(_) if self.skips_small_gains && !has_inner_loop(unit, &candidate.region) => {
                    self.report(&candidate.region, &too_small_a_gain("a single loop"));
                }
                Ok(lowered) => offered.push((candidate, lowered)),
                Err(obstacle) => self.stopped(unit, candidate, &obstacle),
            }
        }
        offered.iter().try_for_each(|(_, lowered)| verify_after("the C front end", &lowered.module))?;
        let functions: Vec<_> = offered.iter().map(|(_, lowered)| (&lowered.module, lowered.function)).collect();
        let outcomes = guard_contained(&functions, options);
        for ((candidate, lowered), outcome) in offered.into_iter().zip(outcomes) {
            match outcome {
                Ok(guarded) if self.skips_small_gains && !has_vector_nest(unit, &candidate.region, &guarded) => {
                    self.report(&candidate.region, &too_small_a_gain("a nest without vectors"));
                }
                Ok(mut guarded) => {
                    let function = candidate.region.function;
                    let nests = std::mem::take(&mut guarded.nests).into_iter();
                    self.reports.nests.extend(nests.map(|nest| NestReport { function: function.clone(), ..nest }));
                    self.accepted.push(Accepted { function, lowered, guarded });
                }
                Err(Refusal::TooSmall) => {
                    self.report(&candidate.region, &Obstacle::new("it does too little work to gain anything"))
                }
                Err(Refusal::Obstacle(obstacle)) => self.stopped(unit, candidate, &obstacle),
            }
        }
        Ok(())
    }

    /// The function gets a name that no other begins with.
    fn lower(&mut self, unit: &Unit, region: &Region) -> Result<Lowered, Obstacle> {
        let convert = |Diagnostic { message, position, help, .. }| Obstacle { reason: message, position, advice: help };
        let mut lowered = unit.lower(region).map_err(convert)?;
        self.lowered += 1;
        lowered
            .function
            .set_name(&mut lowered.module, format!("{}.{}.region", region.function, self.lowered).as_bytes());
        Ok(lowered)
    }

    fn stopped(&mut self, unit: &Unit, Candidate { region, mut blamed }: Candidate, obstacle: &Obstacle) {
        // The nests of a run are yet to be tried alone.
        if region.nests.len() == 1 && (blamed.is_none() || blamed != obstacle.position) {
            self.report(&region, obstacle);
            blamed = obstacle.position;
        }
        self.pending.extend(unit.smaller(&region).into_iter().map(|region| Candidate { region, blamed }));
    }

    fn report(&mut self, region: &Region, obstacle: &Obstacle) {
        self.reports.nests.extend(region.nests.iter().map(|&position| NestReport {
            position: Some(position),
            function: region.function.clone(),
            outcome: Outcome::Unchanged(obstacle.clone()),
        }));
    }
}

/// A panic costs only the region that causes it. The optimiser works on copies, so it leaves nothing half done.
pub fn guard_contained(functions: &[(&Module, Func)], options: &Options) -> Vec<Result<Guarded, Refusal>> {
    panic::catch_unwind(AssertUnwindSafe(|| guard_functions(functions, options))).unwrap_or_else(|cause| {
        if functions.len() > 1 {
            return functions.chunks(1).flat_map(|function| guard_contained(function, options)).collect();
        }
        let said = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        let Diagnostic { message, help, .. } = failed(error(said.unwrap_or("it panicked")));
        vec![Err(Refusal::Obstacle(Obstacle { reason: message, position: None, advice: help }))]
    })
}

fn has_inner_loop(unit: &Unit, region: &Region) -> bool {
    unit.smaller(region).iter().any(|smaller| region.nests.len() == 1 || has_inner_loop(unit, smaller))
}

/// Whether one of the nests of `region` has an inner loop, and is vectorised in `guarded`.
fn has_vector_nest(unit: &Unit, region: &Region, guarded: &Guarded) -> bool {
    let [nest] = region.nests[..] else {
        return unit.smaller(region).iter().any(|smaller| has_vector_nest(unit, smaller, guarded));
    };
    let has_vectors = |report: &NestReport| match &report.outcome {
        Outcome::Optimised { steps, .. } => steps.iter().any(|step| step.kind == "vectorised"),
        Outcome::Unchanged(_) => false,
    };
    has_inner_loop(unit, region) && guarded.nests.iter().any(|each| each.position == Some(nest) && has_vectors(each))
}

fn too_small_a_gain(what: &str) -> Obstacle {
    Obstacle::new(format!("{what} gains too little to compile so large a file twice"))
        .advise("move its function to a smaller file")
}

fn place(report: &NestReport) -> Option<(&str, u32, u32)> {
    report.position.map(|Position { file, line, column }| (file.as_str(), line, column))
}
