//! `cargo xtask tensors`: puts random tensor programs through bufferisation, and counts its copies and upstream's.

use std::fs;
use std::path::Path;

use clap::Args;
use random_programs::compare::{output, prints};
use random_programs::tensors::{BUFFERIZE, generate, keeps_output};

use crate::project::Project;
use crate::random::Seeds;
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

pub fn run(project: &Project, arguments: &Arguments) -> Result {
    if arguments.upstream {
        upstream::install(&[])?;
    }
    let check = |file: &Path| {
        let expected = keeps_output(|| project.loopwright(), file)?;
        if arguments.native {
            prints(project.loopwright().args(["run", "--always"]).arg(file), &expected)?;
        }
        if arguments.upstream { copies(project, file, &expected) } else { Ok(None) }
    };
    arguments.seeds.check_each(project, (2000, generate), check, |all| {
        if arguments.upstream {
            summarise(&all.into_iter().flatten().collect::<Vec<_>>());
        }
    })
}

fn summarise(counts: &[[usize; 2]]) {
    let [ours, peer] = [0, 1].map(|side| counts.iter().map(|pair| pair[side]).sum::<usize>());
    let worse = counts.iter().filter(|[ours, peer]| ours > peer).count();
    println!(
        "in the {} that upstream gets right, we make {ours} copies and mlir-opt {peer}; we make more in {worse}",
        counts.len()
    );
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
