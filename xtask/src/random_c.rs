//! `cargo xtask random-c`: compares `loopwright cc` with gcc -O0 on many random nests, a batch to a file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use clap::Args;
use random_programs::c::compare::{Comparison, FLAGS, LLVM_FLAGS, SANITIZERS, through_llvm, with_host};
use random_programs::c::program;
use rayon::prelude::*;

use crate::Result;
use crate::project::{Project, write};
use crate::random::{Seeds, keep_files};
use crate::upstream::CLANG;

/// The seeds in one file. A seed's batch chooses its flags, so those are the same in every range.
const BATCH: u64 = 25;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    pub seeds: Seeds,
    /// Build with AddressSanitizer and UndefinedBehaviorSanitizer
    #[arg(long)]
    pub sanitize: bool,
    /// Go by way of clang's LLVM IR
    #[arg(long, conflicts_with = "sanitize")]
    pub llvm: bool,
}

pub fn run(project: &Project, arguments: &Arguments) -> Result {
    let Range { start, end } = arguments.seeds.range(2000);
    let batch = |number: u64| {
        let seeds = (number * BATCH).max(start)..(number * BATCH).saturating_add(BATCH).min(end);
        let turn = number as usize % FLAGS.len();
        let flags = if arguments.sanitize { format!("{} {SANITIZERS}", FLAGS[turn]) } else { FLAGS[turn].into() };
        let compare = |file: &Path| match arguments.llvm {
            true => through_llvm(project.loopwright(), CLANG, file, LLVM_FLAGS[turn]),
            false => with_host(project.loopwright(), file, &flags),
        };
        let shown = if arguments.llvm { format!("{:?}", LLVM_FLAGS[turn]) } else { flags.clone() };
        try_batch(project, seeds.clone(), compare, arguments.seeds.keep.as_deref())
            .map_err(|error| eprintln!("seeds {seeds:?}, {shown}: {error}\n"))
            .ok()
    };
    let batches: Vec<_> = (start / BATCH..end.div_ceil(BATCH)).par_bridge().map(batch).collect();

    let mut counts = BTreeMap::new();
    for kinds in batches.iter().flatten().flat_map(|comparison| comparison.optimised.values()) {
        kinds.iter().map(String::as_str).chain(["optimised"]).for_each(|kind| *counts.entry(kind).or_insert(0) += 1);
    }
    println!("{} of {} files agree; of their functions:", batches.iter().flatten().count(), batches.len());
    counts.iter().for_each(|(kind, count)| println!("{count:7} {kind}"));
    if batches.iter().all(Option::is_some) { Ok(()) } else { Err("some seeds fail".into()) }
}

pub fn try_batch(
    project: &Project,
    seeds: Range<u64>,
    compare: impl Fn(&Path) -> std::result::Result<Comparison, String>,
    keep: Option<&Path>,
) -> Result<Comparison> {
    let folder = project.folder()?;
    let file = write(&folder, &format!("{}.c", seeds.start), program(seeds))?;
    let agreement = compare(&file).and_then(Comparison::agreed);
    if agreement.is_err() {
        keep_files(&folder, keep)?;
    }
    Ok(agreement?)
}
