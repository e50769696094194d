//! `cargo xtask tensors`: puts random tensor programs through bufferisation, and counts its copies and upstream's.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use clap::Args;
use random_programs::compare::{output, prints};
use random_programs::tensors::{BUFFERIZE, generate, keeps_output};
use rayon::prelude::*;

use crate::project::{Project, write};
use crate::random::{Seeds, keep_files};
use crate::{Result, upstream};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    pub seeds: Seeds,
    /// Also compile and run each program at -O3
    #[arg(long)]
    native: bool,
    /// Also count the copies that upstream's bufferisation and ours make
    #[arg(long)]
    upstream: bool,
}

pub fn show(seed: u64) -> Result {
    Ok(io::stdout().write_all(generate(seed).as_bytes())?)
}

pub fn run(project: &Project, arguments: &Arguments) -> Result {
    if arguments.upstream {
        upstream::install(&[])?;
    }
    let seeds = arguments.seeds.range(2000);
    let attempt = |seed| try_seed(project, seed, arguments).map_err(|error| eprintln!("seed {seed}: {error}\n")).ok();
    let outcomes: Vec<_> = seeds.clone().into_par_iter().map(attempt).collect();
    println!("{} of {} programs keep their output and leak nothing", outcomes.iter().flatten().count(), outcomes.len());
    if arguments.upstream {
        let counts: Vec<[usize; 2]> = outcomes.iter().flatten().flatten().copied().collect();
        let [ours, peer] = [0, 1].map(|side| counts.iter().map(|pair| pair[side]).sum::<usize>());
        let worse = counts.iter().filter(|[ours, peer]| ours > peer).count();
        println!(
            "in the {} that upstream gets right, we make {ours} copies and mlir-opt {peer}; we make more in {worse}",
            counts.len()
        );
    }
    let failed: Vec<_> =
        seeds.zip(&outcomes).filter(|(_, counts)| counts.is_none()).map(|(seed, _)| seed.to_string()).collect();
    if failed.is_empty() { Ok(()) } else { Err(format!("these seeds fail: {}", failed.join(" ")).into()) }
}

fn try_seed(project: &Project, seed: u64, arguments: &Arguments) -> Result<Option<[usize; 2]>> {
    let folder = project.folder()?;
    let file = write(&folder, &format!("{seed}.mlir"), generate(seed))?;
    let check = || {
        let expected = keeps_output(|| project.loopwright(), &file)?;
        if arguments.native {
            prints(project.loopwright().args(["run", "--always"]).arg(&file), &expected)?;
        }
        if arguments.upstream { copies(project, &file, &expected) } else { Ok(None) }
    };
    check().or_else(|error| keep_files(&folder, arguments.seeds.keep.as_deref()).and(Err(error)))
}

/// Ours and upstream's, or nothing if upstream refuses the program or changes what it prints.
fn copies(project: &Project, file: &Path, expected: &str) -> Result<Option<[usize; 2]>> {
    let peer = file.with_extension("peer.mlir");
    let made = output(upstream::tool("mlir-opt").args(BUFFERIZE).arg(file).arg("-o").arg(&peer));
    if made.and_then(|_| prints(project.loopwright().args(["run", "--check"]).arg(&peer), expected)).is_err() {
        return Ok(None);
    }
    let count = |file: &Path| fs::read_to_string(file).map(|text| text.matches("memref.copy").count());
    Ok(Some([count(&file.with_extension("buffers.mlir"))?, count(&peer)?]))
}
