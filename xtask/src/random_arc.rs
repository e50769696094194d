//! `cargo xtask random-arc`: compares `loopwright cc -fobjc-arc` with clang on many random programs, a batch to a file.

use std::ops::Range;
use std::path::Path;
use std::process::Command;

use random_programs::arc::{compare, program};
use random_programs::compare::output;
use rayon::prelude::*;

use crate::blocks::{clang, our_compiler};
use crate::project::{Project, write};
use crate::random::keep_files;
use crate::random_c::Arguments;
use crate::{Result, upstream};

const BATCH: u64 = 20;

pub fn run(project: &Project, arguments: &Arguments) -> Result {
    upstream::install(&[])?;
    let Range { start, end } = arguments.seeds.range(1000);
    let batch = |first: u64| {
        let seeds = first..first.saturating_add(BATCH).min(end);
        let lines = agrees(project, seeds.clone(), arguments.sanitize, arguments.seeds.keep.as_deref());
        lines.map_err(|error| eprintln!("seeds {seeds:?}: {error}\n")).ok()
    };
    let batches: Vec<_> = (start..end).step_by(BATCH as usize).par_bridge().map(batch).collect();
    let (agreeing, lines) = (batches.iter().flatten().count(), batches.iter().flatten().sum::<usize>());
    println!("{agreeing} of {} files agree, in {lines} lines", batches.len());
    if agreeing == batches.len() { Ok(()) } else { Err("some seeds fail".into()) }
}

/// Returns how many lines were compared.
pub fn agrees(project: &Project, seeds: Range<u64>, sanitize: bool, keep: Option<&Path>) -> Result<usize> {
    let folder = project.folder()?;
    let file = write(&folder, &format!("{}.c", seeds.start), program(seeds))?;
    let [object, reference] = ["o", "clang"].map(|extension| file.with_extension(extension));
    let compare = || {
        output(clang(true).arg("-O0").arg(&file).arg("-o").arg(&object))?;
        output(our_compiler(project, "gcc").arg(&object).arg("-o").arg(&reference))?;
        let sanitizers = if sanitize { "-fsanitize=address,undefined" } else { "-fsanitize=leak" };
        compare::levels(|| project.loopwright(), &file, sanitizers, Some(output(&mut Command::new(&reference))?))
    };
    let agreement = compare();
    if agreement.is_err() {
        keep_files(&folder, keep)?;
    }
    Ok(agreement?.lines().count())
}
