//! The time and memory that `opt` takes to parse, verify and print a large module.

use std::fs;
use std::process::Command;
use std::time::Instant;

use random_programs::compare::{output, same};
use random_programs::generate;
use rayon::prelude::*;

use super::{Arguments, alternate, least};
use crate::project::{Project, write};
use crate::{Result, upstream};

pub fn report(project: &Project, arguments: &Arguments) -> Result {
    let folder = project.folder()?;
    let module = module(if arguments.small { 200_000 } else { 10_000_000 });
    let input = write(&folder, "large.mlir", &module)?;
    let [ours, peer, memory] = ["ours", "peer", "memory"].map(|name| folder.path().join(name));

    let mut opt = project.loopwright();
    opt.arg("opt");
    let sides = [(opt, &ours), (upstream::tool("mlir-opt"), &peer)];
    let runs = alternate(arguments.rounds, sides, |(tool, printed)| {
        let mut timed = Command::new("/usr/bin/time");
        timed.args(["--format", "%M", "--output"]).arg(&memory).arg(tool.get_program()).args(tool.get_args());
        let start = Instant::now();
        output(timed.arg(&input).arg("-o").arg(printed))?;
        Ok([start.elapsed().as_secs_f64(), fs::read_to_string(&memory)?.trim().parse::<f64>()? / 1024.0])
    })?;
    let reread = output(upstream::tool("mlir-opt").arg(&ours))?;
    same(fs::read_to_string(&peer)?.trim_end(), reread.trim_end())
        .map_err(|difference| format!("our module {difference}"))?;

    let title = format!("opt on {:.1} MB", module.len() as f64 / 1e6);
    println!("{title:32}{:>12}{:>12}{:>10}", "ours", "mlir-opt", "ratio");
    for (column, label) in ["wall time (s)", "peak memory (MiB)"].into_iter().enumerate() {
        let [ours, peer] = runs.each_ref().map(|runs| least(runs.iter().map(|run| run[column])));
        println!("{label:32}{ours:12.3}{peer:12.3}{:10.2}", peer / ours);
    }
    Ok(())
}

/// Different random programs, each in a module of its own, up to at least `bytes`.
fn module(bytes: usize) -> String {
    const BATCH: u64 = 16;
    let (mut text, mut first) = (String::new(), 0);
    while text.len() < bytes {
        let wrap = |seed| format!("module @program{seed} {{\n{}}}\n", generate(seed).text);
        text.par_extend((first..first + BATCH).into_par_iter().map(wrap));
        first += BATCH;
    }
    text
}
