//! `cargo xtask random`: runs many random programs in every way, and counts how far the optimiser got with them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::Args;
use random_programs::compare::all_ways;
use random_programs::generate;
use rayon::prelude::*;
use tempfile::TempDir;

use crate::Result;
use crate::project::{Project, write};
use crate::verdicts::verdict;

/// What remarks say of the transformations that share their kind with another.
const VARIANTS: [&str; 9] = [
    "along anti-diagonals",
    "along wavefronts",
    "from pairs of products",
    "in diamonds",
    "in panels",
    "in rows of a scratch array",
    "in runs that cannot overflow",
    "under masks",
    "updates that read other tiles",
];

#[derive(Args)]
pub struct Seeds {
    /// The seeds to run, without B
    #[arg(long, value_name = "A..B", value_parser = parse_range)]
    seeds: Option<Range<u64>>,
    /// Save each failing program here, with what was made of it
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
    /// Print one program instead
    #[arg(long, value_name = "SEED", conflicts_with_all = ["seeds", "keep"])]
    pub show: Option<u64>,
}

impl Seeds {
    /// The seeds that were asked for, or else the first `default_count`.
    pub fn range(&self, default_count: u64) -> Range<u64> {
        self.seeds.clone().unwrap_or(0..default_count)
    }

    /// Writes each seed's program to a folder of its own for `check`, and says how many keep their output. `summarise`
    /// gets what `check` found in those.
    pub fn check_each<T: Send>(
        &self,
        project: &Project,
        (default_count, generate): (u64, fn(u64) -> String),
        check: impl Fn(&Path) -> Result<T> + Sync,
        summarise: impl FnOnce(Vec<T>),
    ) -> Result {
        let attempt = |seed| {
            let folder = project.folder()?;
            let file = write(&folder, &format!("{seed}.mlir"), generate(seed))?;
            check(&file).or_else(|error| keep_files(&folder, self.keep.as_deref()).and(Err(error)))
        };
        let reported = |seed| attempt(seed).map_err(|error| eprintln!("seed {seed}: {error}\n")).ok();
        let outcomes: Vec<_> = self.range(default_count).into_par_iter().map(reported).collect();
        let failed = self.range(default_count).zip(&outcomes).filter(|(_, outcome)| outcome.is_none());
        let failed: Vec<_> = failed.map(|(seed, _)| seed.to_string()).collect();
        println!("{} of {} programs keep their output and leak nothing", outcomes.len() - failed.len(), outcomes.len());
        summarise(outcomes.into_iter().flatten().collect());
        if failed.is_empty() { Ok(()) } else { Err(format!("these seeds fail: {}", failed.join(" ")).into()) }
    }
}

/// Copies the files of a program that failed into `keep`.
pub fn keep_files(folder: &TempDir, keep: Option<&Path>) -> Result {
    let Some(keep) = keep else { return Ok(()) };
    fs::create_dir_all(keep)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        fs::copy(entry.path(), keep.join(entry.file_name()))?;
    }
    Ok(())
}

fn parse_range(text: &str) -> Result<Range<u64>> {
    let (start, end) = text.split_once("..").ok_or("write a range, such as 0..100")?;
    let range = start.parse()?..end.parse()?;
    if range.is_empty() { Err("the range is empty".into()) } else { Ok(range) }
}

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    pub seeds: Seeds,
    /// Compare the LLVM back end instead, plain and optimised
    #[arg(long)]
    llvm: bool,
    /// Compare the kernels for a device instead, as SPIR on PoCL
    #[arg(long, conflicts_with = "llvm")]
    spir: bool,
}

pub fn run(project: &Project, Arguments { seeds: arguments, llvm, spir }: &Arguments) -> Result {
    if *spir {
        return verdict(crate::llvm::check_spir_seeds(project, arguments.range(200))?);
    }
    let attempt = |seed| {
        let outcome = try_seed(project, seed, *llvm, arguments.keep.as_deref());
        (seed, outcome.map_err(|error| eprintln!("seed {seed}: {error}\n")).ok())
    };
    let outcomes: BTreeMap<_, _> = arguments.range(2000).par_bridge().map(attempt).collect();

    let mut counts = BTreeMap::from(VARIANTS.map(|kind| (kind, 0)));
    for kind in outcomes.values().flatten().flatten() {
        *counts.entry(kind).or_default() += 1;
    }
    println!("{} of {} programs agree; of those:", outcomes.values().flatten().count(), outcomes.len());
    counts.iter().for_each(|(kind, count)| println!("{count:7} {kind}"));

    let failed: Vec<_> =
        outcomes.iter().filter(|(_, kinds)| kinds.is_none()).map(|(seed, _)| seed.to_string()).collect();
    if failed.is_empty() { Ok(()) } else { Err(format!("these seeds fail: {}", failed.join(" ")).into()) }
}

/// Checks one program, and gives the kinds of thing that were done to any of its nests.
fn try_seed(project: &Project, seed: u64, llvm: bool, keep: Option<&Path>) -> Result<BTreeSet<String>> {
    let (program, folder) = (generate(seed), project.folder()?);
    let file = write(&folder, &format!("{seed}.mlir"), &program.text)?;
    write(&folder, &format!("{seed}.out"), &program.output)?;
    let agreement = match llvm {
        true => crate::llvm::prints_through_back_end(project, &file, &program.output),
        false => all_ways(|| project.loopwright(), &file, &program.output),
    };
    if agreement.is_err() {
        keep_files(&folder, keep)?;
    }
    // A remark's first line ends as in "nest in @kernel optimised: tiled, threaded".
    let remarks = agreement?;
    let lists = remarks.lines().filter_map(|line| Some(line.split_once(" optimised: ")?.1));
    let variants = VARIANTS.into_iter().filter(|phrase| remarks.contains(phrase));
    Ok(lists.flat_map(|list| list.split(", ").chain(["optimised"])).chain(variants).map(String::from).collect())
}
