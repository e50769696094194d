//! The time that `opt --buffer-deallocation-pipeline` takes on long chains of buffers, and how it grows.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use random_programs::buffers::{Chain, PIPELINES};
use random_programs::compare::{output, streams};

use super::{Arguments, alternate, least};
use crate::project::{Project, write};
use crate::{Result, upstream};

/// How much longer the chain is that only we are given.
const GROWTH: usize = 10;

pub fn report(project: &Project, arguments: &Arguments) -> Result {
    println!(
        "{:24}{:>12}{:>12}{:>10}{:>12}{:>10}",
        "placing frees", "ours (s)", "mlir-opt", "ratio", "10x as long", "growth"
    );
    for chain in Chain::ALL {
        // Upstream takes minutes for 4,000 links that branch.
        let length = if arguments.small {
            40
        } else if matches!(chain, Chain::Straight) {
            4000
        } else {
            1000
        };
        let folder = project.folder()?;
        let (short, long) = (
            write(&folder, "short.mlir", chain.generate(length))?,
            write(&folder, "long.mlir", chain.generate(length * GROWTH))?,
        );
        let ours = || {
            let mut command = project.loopwright();
            command.arg("opt");
            command
        };
        let [time, peer] = alternate(arguments.rounds, [true, false], |&mut is_ours| {
            if is_ours {
                Ok([seconds(ours(), &short)?, seconds(ours(), &long)?])
            } else {
                Ok([seconds(upstream::tool("mlir-opt"), &short)?; 2])
            }
        })?;
        let best = |runs: &[[f64; 2]], column: usize| least(runs.iter().map(|run| run[column]));
        let (time, longer, peer) = (best(&time, 0), best(&time, 1), best(&peer, 0));

        let (printed, report) = streams(
            project.loopwright().args(["run", "--check", "--no-dealloc", "--time"]).arg(long.with_extension("freed")),
        )?;
        if printed != "7\n" || !report.contains(&format!("peak: {} bytes", 2 * Chain::BYTES)) {
            return Err(
                format!("the chain {chain:?} should print 7 and keep two buffers alive:\n{printed}{report}").into()
            );
        }
        let title = format!("{length} {chain:?}").to_lowercase();
        println!("{title:24}{time:12.3}{peer:12.3}{:10.1}{longer:12.3}{:10.1}", peer / time, longer / time);
    }
    Ok(())
}

fn seconds(mut tool: Command, file: &Path) -> Result<f64> {
    let start = Instant::now();
    output(tool.arg(PIPELINES[0]).arg(file).arg("-o").arg(file.with_extension("freed")))?;
    Ok(start.elapsed().as_secs_f64())
}
