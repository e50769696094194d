//! Offers a module's regions to the optimiser, the largest first and smaller ones where those fail.

use loopwright_front_llvm::{Lowered, Region, Unit};
use loopwright_ir::Position;
use loopwright_loops::{Guarded, NestReport, Obstacle, Outcome, Refusal};

use super::targets::{Setting, Settings};
use crate::c::improve::guard_contained;
use crate::cli::Compilation;
use crate::failure::Result;
use crate::pipeline::verify_after;

pub struct Accepted {
    /// The name of the function that it lies in.
    pub function: String,
    pub lowered: Lowered,
    pub guarded: Guarded,
    /// What its functions take over from the one that it lies in.
    pub attributes: String,
}

/// A region that is yet to be tried.
struct Candidate {
    region: Region,
    /// What stopped the nest around it. It gets no remark for the same thing.
    blamed: Option<Position>,
}

pub struct Search<'a, 't> {
    unit: &'a Unit<'t>,
    pending: Vec<Candidate>,
    lowered: usize,
    /// Both are in the order of the text.
    pub accepted: Vec<Accepted>,
    pub reports: Vec<NestReport>,
}

impl<'a, 't> Search<'a, 't> {
    pub fn run(unit: &'a Unit<'t>, compilation: &'a Compilation) -> Result<Self> {
        let mut search = Self { unit, pending: Vec::new(), lowered: 0, accepted: Vec::new(), reports: Vec::new() };
        let (mut settings, mut groups) = (Settings::new(unit, compilation), Vec::<(Setting, Vec<_>)>::new());
        for region in unit.regions() {
            match settings.of(&unit.functions[region.function])? {
                Ok(setting) => match groups.iter_mut().find(|(own, _)| *own == setting) {
                    Some((_, regions)) => regions.push(region),
                    None => groups.push((setting, vec![region])),
                },
                Err(hindrance) => search.report(&region, &Obstacle::new(hindrance)),
            }
        }
        for (setting, regions) in groups {
            search.pending.extend(regions.into_iter().map(|region| Candidate { region, blamed: None }));
            while !search.pending.is_empty() {
                search.round(&setting)?;
            }
        }
        search.reports.sort_by_key(|report| report.position);
        search.accepted.sort_by_key(|each| each.guarded.nests.first().map(|nest| nest.position));
        Ok(search)
    }

    /// Lowers what is pending, and optimises it all at once.
    fn round(&mut self, Setting { options, attributes }: &Setting) -> Result<()> {
        let mut offered = Vec::new();
        while let Some(candidate) = self.pending.pop() {
            self.lowered += 1;
            let name = format!("{}.{}.region", self.function_of(&candidate.region), self.lowered);
            match self.unit.lower(&candidate.region, &name, options.cpu.has_fma) {
                Ok(lowered) => offered.push((candidate, lowered)),
                Err(obstacle) => self.stopped(candidate, &obstacle.into()),
            }
        }
        offered.iter().try_for_each(|(_, lowered)| verify_after("the LLVM front end", &lowered.module))?;
        let functions: Vec<_> = offered.iter().map(|(_, lowered)| (&lowered.module, lowered.function)).collect();
        let outcomes = guard_contained(&functions, options);
        for ((candidate, lowered), outcome) in offered.into_iter().zip(outcomes) {
            match outcome {
                Ok(guarded) => {
                    verify_after("the loop optimiser", &guarded.module)?;
                    let function = self.function_of(&candidate.region);
                    self.reports.extend(
                        guarded.nests.iter().map(|nest| NestReport { function: function.into(), ..nest.clone() }),
                    );
                    let (function, attributes) = (function.into(), attributes.clone());
                    self.accepted.push(Accepted { function, lowered, guarded, attributes });
                }
                Err(Refusal::TooSmall) => {
                    self.report(&candidate.region, &Obstacle::new("it does too little work to gain anything"))
                }
                Err(Refusal::Obstacle(obstacle)) => self.stopped(candidate, &obstacle),
            }
        }
        Ok(())
    }

    fn function_of(&self, region: &Region) -> &'t str {
        self.unit.functions[region.function].name.trim_matches('"')
    }

    fn stopped(&mut self, Candidate { region, mut blamed }: Candidate, obstacle: &Obstacle) {
        // The nests of a run are yet to be tried alone.
        if region.nests.len() == 1 && (blamed.is_none() || blamed != obstacle.position) {
            self.report(&region, obstacle);
            blamed = obstacle.position;
        }
        self.pending.extend(self.unit.smaller(&region).into_iter().map(|region| Candidate { region, blamed }));
    }

    fn report(&mut self, region: &Region, obstacle: &Obstacle) {
        let function = self.function_of(region);
        self.reports.extend(region.nests.iter().map(|&position| NestReport {
            position: Some(position),
            function: function.into(),
            outcome: Outcome::Unchanged(obstacle.clone()),
        }));
    }
}
