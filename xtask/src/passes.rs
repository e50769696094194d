//! `cargo xtask passes`: puts random programs through each single pass and through sequences of them, and counts how
//! often ours changes the kernel, and how often upstream's does so legally.

use std::collections::HashMap;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Add;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use clap::Args;
use random_programs::compare::{output, same};
use random_programs::passes::{PASSES, interprets_as, sequence, transform};
use random_programs::{Program, generate_for_passes};
use rayon::prelude::*;

use crate::project::{Project, write};
use crate::random::Seeds;
use crate::{Result, upstream};

const SEQUENCES: &str = "sequences";

/// Upstream takes long to start, so it gets this many programs at once.
const BATCH: usize = 25;
const MARKER: &str = "// -----\n";

/// Ours must fire on at least this share of the number of programs that upstream's fires on legally.
const LEAST_SHARE: f64 = 0.9;

#[derive(Args)]
pub struct Arguments {
    /// Only the rows that hold one of these words
    rows: Vec<String>,
    #[command(flatten)]
    pub seeds: Seeds,
    /// Also run upstream's passes, and have mlir-opt read what ours print
    #[arg(long)]
    upstream: bool,
}

struct Case {
    seed: u64,
    program: Program,
    file: PathBuf,
    /// As `loopwright opt` prints it.
    printed: String,
    /// For each text that a pass has made of it, by its hash: whether it prints the same. Many rows make the same one.
    verdicts: Mutex<HashMap<u64, std::result::Result<(), String>>>,
}

impl Case {
    /// Our interpreter finds races, but does not know the transfers of upstream's vectoriser.
    fn check(&self, project: &Project, text: &str) -> std::result::Result<(), String> {
        let (file, expected) = (self.file.with_extension("after"), &self.program.output);
        let run = || {
            if !text.contains("vector.transfer_") {
                return interprets_as(project.loopwright(), text, &file, expected);
            }
            fs::write(&file, text).map_err(|error| error.to_string())?;
            same(expected, &upstream::run(&[], &file).map_err(|error| error.to_string())?)
        };
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(text.trim());
        self.verdicts.lock().expect("no check panics").entry(hash).or_insert_with(run).clone()
    }
}

#[derive(Default)]
struct Tally {
    fired: usize,
    wrong: usize,
    upstream_legal: usize,
    /// It crashed, or its output is invalid or prints something else.
    upstream_wrong: usize,
}

impl Add for Tally {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            fired: self.fired + other.fired,
            wrong: self.wrong + other.wrong,
            upstream_legal: self.upstream_legal + other.upstream_legal,
            upstream_wrong: self.upstream_wrong + other.upstream_wrong,
        }
    }
}

pub fn run(project: &Project, arguments: &Arguments) -> Result {
    let is_chosen = |row: &&str| arguments.rows.is_empty() || arguments.rows.iter().any(|word| row.contains(word));
    let rows: Vec<_> = PASSES.iter().copied().chain([SEQUENCES]).filter(is_chosen).collect();
    if rows.is_empty() {
        return Err(format!("no row has such a word; the rows are {} and {SEQUENCES}", PASSES.join(", ")).into());
    }
    if arguments.upstream {
        upstream::install(&[])?;
    }
    let folder = project.folder()?;
    let case = |seed| -> Result<_> {
        let program = generate_for_passes(seed);
        let file = write(&folder, &format!("{seed}.mlir"), &program.text)?;
        Ok(Case { seed, printed: transform(opt(project), "", &file)?, program, file, verdicts: Mutex::default() })
    };
    let cases: Vec<_> = arguments.seeds.range(2000).into_par_iter().map(case).collect::<Result<_>>()?;
    let as_upstream =
        |batch: &[Case]| upstream_on(batch.iter().map(|case| &case.program.text[..]).collect(), "", &batch[0].file);
    let baselines: Vec<_> =
        cases.par_chunks(BATCH).map(|batch| arguments.upstream.then(|| as_upstream(batch))).collect();

    println!("| Pass | Ours fired | Ours wrong | Upstream fired legally | Upstream wrong |\n|---|--:|--:|--:|--:|");
    let mut failed = Vec::new();
    for row in rows {
        let batches = cases.par_chunks(BATCH).zip(&baselines);
        let tally = batches
            .map(|(batch, baseline)| {
                try_batch(project, row, batch, baseline.as_deref(), arguments.seeds.keep.as_deref())
            })
            .reduce(Tally::default, Add::add);
        let is_compared = arguments.upstream && upstream_pipeline(row).is_some();
        let [legal, wrong] = [tally.upstream_legal, tally.upstream_wrong]
            .map(|count| if is_compared { count.to_string() } else { String::new() });
        println!("| `{row}` | {} | {} | {legal} | {wrong} |", tally.fired, tally.wrong);
        if tally.wrong > 0 || (tally.fired as f64) < LEAST_SHARE * tally.upstream_legal as f64 {
            failed.push(row);
        }
    }
    if failed.is_empty() {
        Ok(())
    } else {
        Err(format!("these are wrong, or fire too seldom: {}", failed.join(", ")).into())
    }
}

fn opt(project: &Project) -> Command {
    let mut command = project.loopwright();
    command.arg("opt");
    command
}

/// `baseline` is what upstream prints for each program without a pass, if it is to be compared.
fn try_batch(
    project: &Project,
    row: &str,
    batch: &[Case],
    baseline: Option<&[Option<String>]>,
    keep: Option<&Path>,
) -> Tally {
    let (mut tally, mut outputs) = (Tally::default(), Vec::new());
    let pipeline = |case: &Case| if row == SEQUENCES { sequence(case.seed) } else { row.into() };
    let complain = |case: &Case, problem: &str| {
        eprintln!("seed {}, {}: {problem}\n", case.seed, pipeline(case));
        let save = |keep: &Path| {
            fs::create_dir_all(keep).and_then(|()| fs::copy(&case.file, keep.join(format!("{}.mlir", case.seed))))
        };
        if let Some(Err(error)) = keep.map(save) {
            eprintln!("it could not be kept: {error}");
        }
    };
    for case in batch {
        let checked = transform(opt(project), &pipeline(case), &case.file).and_then(|text| {
            if text != case.printed {
                case.check(project, &text)?;
            }
            Ok(text)
        });
        match checked {
            Ok(text) if text == case.printed => {}
            Ok(text) => {
                tally.fired += usize::from(has_fired(row, &case.printed, &text));
                outputs.push((case, text));
            }
            Err(problem) => {
                complain(case, &problem);
                tally.wrong += 1;
            }
        }
    }
    let Some(baseline) = baseline else { return tally };
    let read = upstream_on(outputs.iter().map(|(_, text)| &text[..]).collect(), "", &batch[0].file);
    for ((case, _), _) in outputs.iter().zip(read).filter(|(_, read)| read.is_none()) {
        complain(case, "mlir-opt refuses our output");
        tally.wrong += 1;
    }
    let Some(pipeline) = upstream_pipeline(row) else { return tally };
    let theirs = upstream_on(batch.iter().map(|case| &case.program.text[..]).collect(), &pipeline, &batch[0].file);
    for ((case, before), after) in batch.iter().zip(baseline).zip(theirs) {
        match before.as_ref().zip(after) {
            Some((before, after)) if !has_fired(row, before, &after) => {}
            Some((_, after)) if case.check(project, &after).is_ok() => tally.upstream_legal += 1,
            _ => tally.upstream_wrong += 1,
        }
    }
    tally
}

/// Whether `@kernel` changed. Upstream's fusion also reorders loops that it does not fuse, and its expansion folds
/// constants, neither of which counts.
fn has_fired(row: &str, before: &str, after: &str) -> bool {
    let [before, after] = [before, after].map(|text| {
        let lines = text.lines().skip_while(|line| !line.starts_with("  func.func @kernel("));
        lines.take_while(|&line| line != "  }").collect::<Vec<_>>()
    });
    let counted: &[_] = match row {
        _ if row.starts_with("affine-loop-fusion") => &["affine.for", "affine.load", "affine.store", "alloc"],
        _ if row.starts_with("affine-expand-index-ops") => &["linearize_index"],
        _ => return before != after,
    };
    let count = |lines: &[&str], name| lines.iter().filter(|line| line.contains(name)).count();
    counted.iter().any(|name| count(&before, name) != count(&after, name))
}

fn upstream_pipeline(row: &str) -> Option<String> {
    match row.split('{').next()? {
        SEQUENCES | "affine-loop-interchange" | "affine-optimize" => None,
        "affine-loop-unswitch" => Some("func.func(test-affine-loop-unswitch)".into()),
        "normalize-memrefs" => Some(row.into()),
        _ => Some(format!("func.func({row})")),
    }
}

/// What mlir-opt makes of each text, unless it fails. Its input is saved next to `beside`.
fn upstream_on(texts: Vec<&str>, pipeline: &str, beside: &Path) -> Vec<Option<String>> {
    let (file, mut command) = (beside.with_extension("batch"), upstream::tool("mlir-opt"));
    // Without a symboliser, a crash is reported at once.
    command
        .args(["--split-input-file", "--mlir-disable-threading", "--mlir-print-local-scope"])
        .env("LLVM_DISABLE_SYMBOLIZATION", "1");
    command.arg(format!("--pass-pipeline=builtin.module({pipeline})")).arg(&file);
    match fs::write(&file, texts.join(MARKER))
        .ok()
        .filter(|()| !texts.is_empty())
        .and_then(|()| output(&mut command).ok())
    {
        Some(printed) => printed.split(MARKER).map(|part| Some(part.into())).collect(),
        None if texts.len() <= 1 => vec![None; texts.len()],
        None => texts
            .chunks(texts.len().div_ceil(5))
            .flat_map(|part| upstream_on(part.to_vec(), pipeline, beside))
            .collect(),
    }
}
