//! Offers the regions of a C or LLVM IR file to the optimiser, the largest first and smaller ones where those fail.

use std::panic::{self, AssertUnwindSafe};

use loopwright_dialects::builtin::ModuleOp;
use loopwright_dialects::func::Func;
use loopwright_ir::{Diagnostic, Location, Mapping, Module, Position};
use loopwright_loops::{Guarded, NestReport, Obstacle, Options, Outcome, Refusal, guard_functions};

use crate::c::remarks::failed;
use crate::failure::{Result, error};
use crate::pipeline::verify_after;

pub trait FrontEnd {
    const NAME: &'static str;
    /// A nest, or a run of them.
    type Region;
    type Lowered;

    /// The function that a region lies in, and its nests.
    fn describe<'r>(&'r self, region: &'r Self::Region) -> (&'r str, &'r [Position]);

    /// What is tried if a region fails.
    fn smaller(&self, region: &Self::Region) -> Vec<Self::Region>;

    /// Makes a region a function of this name. The error is what keeps it as it is written.
    fn lower(&self, region: &Self::Region, name: &str) -> Result<Self::Lowered>;

    fn function(lowered: &Self::Lowered) -> (&Module, Func);

    /// Why neither a region nor a part of it is wanted. It is asked before the optimiser runs, and with its result.
    fn objection(&self, _: &Self::Region, _: Option<&Guarded>) -> Option<Obstacle> {
        None
    }
}

pub struct Accepted<Lowered> {
    /// The one that it lies in.
    pub function: String,
    pub lowered: Lowered,
    pub guarded: Guarded,
}

/// A region that is yet to be tried.
struct Candidate<Region> {
    region: Region,
    /// What stopped the nest around it. It gets no remark for the same thing.
    blamed: Option<Position>,
}

pub struct Search<F: FrontEnd> {
    pending: Vec<Candidate<F::Region>>,
    lowered: usize,
    pub accepted: Vec<Accepted<F::Lowered>>,
    pub reports: Vec<NestReport>,
}

impl<F: FrontEnd> Default for Search<F> {
    fn default() -> Self {
        Self { pending: Vec::new(), lowered: 0, accepted: Vec::new(), reports: Vec::new() }
    }
}

/// No other name begins with it.
pub fn region_name(function: &str, number: usize) -> String {
    format!("{function}.{number}.region")
}

impl<F: FrontEnd> Search<F> {
    pub fn run(&mut self, front_end: &F, regions: Vec<F::Region>, options: &Options) -> Result<()> {
        self.pending.extend(regions.into_iter().map(|region| Candidate { region, blamed: None }));
        while !self.pending.is_empty() {
            self.round(front_end, options)?;
        }
        Ok(())
    }

    /// Lowers what is pending, and optimises it all at once.
    fn round(&mut self, front_end: &F, options: &Options) -> Result<()> {
        let mut offered = Vec::new();
        while let Some(candidate) = self.pending.pop() {
            let (function, nests) = front_end.describe(&candidate.region);
            let lowered = front_end.lower(&candidate.region, &region_name(function, self.lowered + 1));
            self.lowered += usize::from(lowered.is_ok());
            match lowered {
                Ok(_) if let Some(objection) = front_end.objection(&candidate.region, None) => {
                    self.report(function, nests, &objection);
                }
                Ok(lowered) => offered.push((candidate, lowered)),
                Err(obstacle) => self.stopped(front_end, candidate, &obstacle.into()),
            }
        }
        let functions: Vec<_> = offered.iter().map(|(_, lowered)| F::function(lowered)).collect();
        functions.iter().try_for_each(|(module, _)| verify_after(F::NAME, module))?;
        let outcomes = guard_contained(&functions, options);
        for ((candidate, lowered), outcome) in offered.into_iter().zip(outcomes) {
            let (function, nests) = front_end.describe(&candidate.region);
            match outcome {
                Ok(guarded) if let Some(objection) = front_end.objection(&candidate.region, Some(&guarded)) => {
                    self.report(function, nests, &objection);
                }
                Ok(guarded) => {
                    let reports = guarded.nests.iter().cloned();
                    self.reports.extend(reports.map(|nest| NestReport { function: function.into(), ..nest }));
                    self.accepted.push(Accepted { function: function.into(), lowered, guarded });
                }
                Err(Refusal::TooSmall) => {
                    self.report(function, nests, &Obstacle::new("it does too little work to gain anything"));
                }
                Err(Refusal::Obstacle(obstacle)) => self.stopped(front_end, candidate, &obstacle),
            }
        }
        Ok(())
    }

    fn stopped(&mut self, front_end: &F, Candidate { region, mut blamed }: Candidate<F::Region>, obstacle: &Obstacle) {
        let (function, nests) = front_end.describe(&region);
        // The nests of a run are yet to be tried alone.
        if nests.len() == 1 && (blamed.is_none() || blamed != obstacle.position) {
            self.report(function, nests, obstacle);
            blamed = obstacle.position;
        }
        self.pending.extend(front_end.smaller(&region).into_iter().map(|region| Candidate { region, blamed }));
    }

    pub fn report(&mut self, function: &str, nests: &[Position], obstacle: &Obstacle) {
        self.reports.extend(nests.iter().map(|&position| NestReport {
            position: Some(position),
            function: function.into(),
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
        vec![Err(Refusal::Obstacle(Obstacle { advice: help, ..Obstacle::new(message) }))]
    })
}

pub fn new_module() -> Module {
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
pub fn append(module: &mut Module, source: &Module) {
    let body = module.child_blocks(module.root()).next().expect("a module has a body");
    for op in source.children(source.root()) {
        let copy = module.import_op(source, op, &mut Mapping::default());
        module.insert_op(copy, body, None);
    }
}
