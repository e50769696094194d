//! Finds the kernels of a C file.

use loopwright_dialects::func::Func;
use loopwright_front_c::{Lowered, Region, Unit};
use loopwright_ir::{Module, Position};
use loopwright_loops::{Guarded, NestReport, Obstacle, Outcome};

use super::Setting;
use super::package::{Improved, Packaging, package};
use super::remarks::Reports;
use crate::failure::Result;
use crate::search::{FrontEnd, Search, append, merged, new_module, region_name};

/// One kernel has the host compile the whole file again. With more functions than this, only a nest of
/// several loops that gets vectors is worth that.
const MOST_FUNCTIONS_FOR_SMALL_GAINS: usize = 500;

pub type Accepted = crate::search::Accepted<Lowered>;

struct CRegions<'a, 't> {
    unit: &'a Unit<'t>,
    skips_small_gains: bool,
}

pub fn improve(unit: &Unit, setting: &Setting, packaging: Packaging) -> Result<(Option<Improved>, Reports)> {
    let (accepted, reports) = search(unit, setting)?;
    let improved = (!accepted.is_empty()).then(|| package(unit, &accepted, setting, packaging));
    Ok((improved.transpose()?, reports))
}

/// The IR of the file's kernels, and the reports. If the optimiser does not run, it is that of the regions as written.
pub fn module(unit: &Unit, setting: &Setting) -> Result<(Module, Reports)> {
    let (accepted, reports) = search(unit, setting)?;
    if setting.optimiser.is_ok() {
        return Ok((merged(accepted.iter().map(|each| &each.guarded))?, reports));
    }
    let (front_end, mut module, mut pending) =
        (CRegions { unit, skips_small_gains: false }, new_module(), unit.regions());
    pending.reverse();
    while let Some(region) = pending.pop() {
        match front_end.lower(&region, &region_name(&region.function, module.children(module.root()).count() + 1)) {
            Ok(lowered) => append(&mut module, &lowered.module),
            Err(_) => pending.extend(unit.smaller(&region).into_iter().rev()),
        }
    }
    Ok((module, reports))
}

fn search(unit: &Unit, setting: &Setting) -> Result<(Vec<Accepted>, Reports)> {
    let is_large = unit.function_count() > MOST_FUNCTIONS_FOR_SMALL_GAINS;
    let (mut search, regions) = (Search::default(), unit.regions());
    match &setting.optimiser {
        Ok(options) => {
            search.run(&CRegions { unit, skips_small_gains: is_large && !options.always }, regions, options)?
        }
        Err(hindrance) => {
            regions.iter().for_each(|own| search.report(&own.function, &own.nests, &Obstacle::new(hindrance)))
        }
    }
    search.reports.sort_by(|first, second| place(first).cmp(&place(second)));
    Ok((search.accepted, Reports { nests: search.reports, unparsed: unit.unparsed() }))
}

impl FrontEnd for CRegions<'_, '_> {
    const NAME: &'static str = "the C front end";
    type Region = Region;
    type Lowered = Lowered;

    fn describe<'r>(&'r self, region: &'r Region) -> (&'r str, &'r [Position]) {
        (&region.function, &region.nests)
    }

    fn smaller(&self, region: &Region) -> Vec<Region> {
        self.unit.smaller(region)
    }

    fn lower(&self, region: &Region, name: &str) -> Result<Lowered> {
        let mut lowered = self.unit.lower(region)?;
        lowered.function.set_name(&mut lowered.module, name.as_bytes());
        Ok(lowered)
    }

    fn function(lowered: &Lowered) -> (&Module, Func) {
        (&lowered.module, lowered.function)
    }

    fn objection(&self, region: &Region, guarded: Option<&Guarded>) -> Option<Obstacle> {
        self.skips_small_gains.then_some(())?;
        match guarded {
            None => (!has_inner_loop(self.unit, region)).then(|| too_small_a_gain("a single loop")),
            Some(guarded) => {
                (!has_vector_nest(self.unit, region, guarded)).then(|| too_small_a_gain("a nest without vectors"))
            }
        }
    }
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
