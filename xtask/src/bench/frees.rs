//! The time that `opt --buffer-deallocation-pipeline` takes on long chains of buffers, and how it grows.

use std::path::Path;

use std::time::Instant;

use random_programs::buffers::{Chain, PIPELINES};
use random_programs::compare::{output, streams};

use super::{Arguments, alternate, least};
use crate::project::{Project, write};
use crate::{Result, upstream};

/// The lengths between which our growth is measured.
const LENGTHS: [usize; 2] = [4000, 40_000];

/// The length at which a chain is given to both sides. Upstream does not finish 100 diamonds in two minutes.
fn compared_length(chain: Chain) -> usize {
    match chain {
        Chain::Straight => LENGTHS[0],
        Chain::Diamonds => 24,
        Chain::Ifs | Chain::Selects => 200,
    }
}

pub fn report(project: &Project, arguments: &Arguments) -> Result {
    let scale = |length: usize| if arguments.small { length.div_ceil(50) } else { length };
    let lengths = LENGTHS.map(scale);
    println!(
        "{:16}{:>8}{:>10}{:>10}{:>8}{:>10}{:>10}{:>8}",
        "frees (s)", "links", "ours", "mlir-opt", "ratio", lengths[0], lengths[1], "growth"
    );
    for chain in Chain::ALL {
        let (folder, links) = (project.folder()?, scale(compared_length(chain)));
        let file = |length| write(&folder, &format!("{length}.mlir"), chain.generate(length));
        let (compared, short, long) = (file(links)?, file(lengths[0])?, file(lengths[1])?);
        let best = |sides: [(bool, &Path); 2]| -> Result<[f64; 2]> {
            let runs = alternate(arguments.rounds, sides, |&mut (is_ours, file)| seconds(project, is_ours, file))?;
            Ok(runs.map(|runs| least(runs.into_iter())))
        };
        let ([ours, peer], [first, second]) =
            (best([(true, &compared), (false, &compared)])?, best([(true, &short), (true, &long)])?);

        let check = ["run", "--check", "--no-dealloc", "--time"];
        let (printed, report) = streams(project.loopwright().args(check).arg(long.with_extension("freed")))?;
        if printed != "7\n" || !report.contains(&format!("peak: {} bytes", 2 * Chain::BYTES)) {
            return Err(format!("{chain:?} should print 7 and keep two buffers alive:\n{printed}{report}").into());
        }
        let (name, ratio, growth) = (format!("{chain:?}").to_lowercase(), peer / ours, second / first);
        println!("{name:16}{links:8}{ours:10.3}{peer:10.3}{ratio:8.1}{first:10.3}{second:10.3}{growth:8.1}");
    }
    Ok(())
}

fn seconds(project: &Project, is_ours: bool, file: &Path) -> Result<f64> {
    let mut tool = if is_ours { project.loopwright() } else { upstream::tool("mlir-opt") };
    tool.args(is_ours.then_some("opt"));
    let start = Instant::now();
    output(tool.arg(PIPELINES[0]).arg(file).arg("-o").arg(file.with_extension("freed")))?;
    Ok(start.elapsed().as_secs_f64())
}
