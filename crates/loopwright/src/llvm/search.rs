//! Finds the kernels of a module of LLVM IR.

use loopwright_dialects::func::Func;
use loopwright_front_llvm::{Lowered, Region, Unit};
use loopwright_ir::{Module, Position};
use loopwright_loops::{NestReport, Obstacle};

use super::targets::{Setting, Settings};
use crate::cli::Compilation;
use crate::failure::Result;
use crate::pipeline::verify_after;
use crate::search::{FrontEnd, Search};

/// With the attributes that its functions take over from the one that it lies in.
pub type Accepted = crate::search::Accepted<(Lowered, String)>;

/// Those of the functions that have this setting.
struct Regions<'a, 't> {
    unit: &'a Unit<'t>,
    setting: &'a Setting,
}

/// Both are in the order of the text.
pub fn search(unit: &Unit, compilation: &Compilation) -> Result<(Vec<Accepted>, Vec<NestReport>)> {
    let (mut settings, mut groups) = (Settings::new(unit, compilation), Vec::<(Setting, Vec<_>)>::new());
    let mut hindered = Vec::new();
    for region in unit.regions() {
        match settings.of(&unit.functions[region.function])? {
            Ok(setting) => match groups.iter_mut().find(|(own, _)| *own == setting) {
                Some((_, regions)) => regions.push(region),
                None => groups.push((setting, vec![region])),
            },
            Err(hindrance) => hindered.push((region, Obstacle::new(hindrance))),
        }
    }
    let mut search = Search::default();
    for (setting, regions) in &mut groups {
        search.run(&Regions { unit, setting }, std::mem::take(regions), &setting.options)?;
    }
    hindered.iter().for_each(|(region, obstacle)| search.report(function_of(unit, region), &region.nests, obstacle));
    let Search { mut accepted, mut reports, .. } = search;
    accepted.iter().try_for_each(|each| verify_after("the loop optimiser", &each.guarded.module))?;
    reports.sort_by_key(|report| report.position);
    accepted.sort_by_key(|each| each.guarded.nests.first().map(|nest| nest.position));
    Ok((accepted, reports))
}

fn function_of<'t>(unit: &Unit<'t>, region: &Region) -> &'t str {
    unit.functions[region.function].name.trim_matches('"')
}

impl FrontEnd for Regions<'_, '_> {
    const NAME: &'static str = "the LLVM front end";
    type Region = Region;
    type Lowered = (Lowered, String);

    fn describe<'r>(&'r self, region: &'r Region) -> (&'r str, &'r [Position]) {
        (function_of(self.unit, region), &region.nests)
    }

    fn smaller(&self, region: &Region) -> Vec<Region> {
        self.unit.smaller(region)
    }

    fn lower(&self, region: &Region, name: &str) -> Result<Self::Lowered> {
        Ok((self.unit.lower(region, name, self.setting.options.cpu.has_fma)?, self.setting.attributes.clone()))
    }

    fn function((lowered, _): &Self::Lowered) -> (&Module, Func) {
        (&lowered.module, lowered.function)
    }
}
