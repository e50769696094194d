//! `cargo xtask buffers`: puts random buffer programs through the placement of frees, and compares it with upstream's.

use std::fs;
use std::ops::Add;
use std::path::Path;

use clap::Args;
use random_programs::buffers::{PIPELINES, generate, keeps_output};
use random_programs::compare::{output, prints, streams};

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
    /// Also count the copies, pointer comparisons and peak bytes of upstream's pipeline and of ours
    #[arg(long)]
    upstream: bool,
}

/// Sums over the programs that upstream accepts.
#[derive(Clone, Copy, Default)]
struct Costs {
    programs: usize,
    private_copies: usize,
    addresses: usize,
    conditional_frees: usize,
    peak_bytes: usize,
}

pub fn run(project: &Project, arguments: &Arguments) -> Result {
    if arguments.upstream {
        upstream::install(&[])?;
    }
    let check = |file: &Path| {
        let expected = keeps_output(|| project.loopwright(), file)?;
        if arguments.native {
            prints(project.loopwright().arg("run").arg(file), &expected)?;
        }
        if arguments.upstream { compare(project, file) } else { Ok(Default::default()) }
    };
    arguments.seeds.check_each(project, (5000, generate), check, |all| {
        if arguments.upstream {
            summarise(&all);
        }
    })
}

fn summarise(all: &[[Costs; 2]]) {
    let [ours, peer] = [0, 1].map(|side| all.iter().map(|costs| costs[side]).fold(Costs::default(), Add::add));
    println!("{:40}{:>12}{:>12}", format!("{} that upstream accepts", ours.programs), "ours", "mlir-opt");
    let row = |label, of: fn(Costs) -> usize| println!("{label:40}{:12}{:12}", of(ours), of(peer));
    row("copies added to private functions", |costs| costs.private_copies);
    row("addresses taken for comparisons", |costs| costs.addresses);
    row("frees under a condition", |costs| costs.conditional_frees);
    row("peak bytes", |costs| costs.peak_bytes);
}

/// Ours and upstream's, or nothing if upstream refuses the program or makes one that faults.
fn compare(project: &Project, file: &Path) -> Result<[Costs; 2]> {
    let (plain, peer) = (file.with_extension("plain.mlir"), file.with_extension("peer.mlir"));
    output(project.loopwright().arg("opt").arg(file).arg("-o").arg(&plain))?;
    let made = output(upstream::tool("mlir-opt").arg(PIPELINES[0]).arg(file).arg("-o").arg(&peer));
    let Some(peer) = made.ok().and_then(|_| measure(project, &peer, &plain).ok()) else {
        return Ok(Default::default());
    };
    Ok([measure(project, &file.with_extension("0.mlir"), &plain)?, peer])
}

fn measure(project: &Project, freed: &Path, plain: &Path) -> Result<Costs> {
    let (_, report) = streams(project.loopwright().args(["run", "--check", "--time"]).arg(freed))?;
    let peak = report.lines().find_map(|line| line.strip_prefix("peak: ")?.strip_suffix(" bytes")).ok_or("no peak")?;
    let (freed, plain) = (fs::read_to_string(freed)?, fs::read_to_string(plain)?);
    let added = |count: &dyn Fn(&str) -> usize| count(&freed).saturating_sub(count(&plain));
    let lines: Vec<&str> = freed.lines().collect();
    Ok(Costs {
        programs: 1,
        private_copies: added(&private_copies),
        addresses: added(&|text| text.matches("memref.extract_aligned_pointer_as_index").count()),
        conditional_frees: (0..lines.len()).filter(|&at| is_conditional_free(&lines[at..])).count(),
        peak_bytes: peak.parse()?,
    })
}

/// A `memref.realloc` is a copy that the program asked for. The body of a public function counts wherever it stands.
fn private_copies(text: &str) -> usize {
    let is_private = |function: &&str| {
        function.starts_with("private") && !function.split('(').next().is_some_and(|name| name.ends_with(".inner"))
    };
    let copies = |function: &str| {
        ["bufferization.clone", "memref.copy", "memref.realloc"].map(|name| function.matches(name).count())
    };
    text.split("func.func ").filter(is_private).flat_map(copies).sum()
}

fn is_conditional_free(lines: &[&str]) -> bool {
    let mut inside = lines.iter().skip(1).skip_while(|line| line.contains("memref.extract_strided_metadata"));
    lines[0].contains("scf.if") && inside.next().is_some_and(|line| line.contains("memref.dealloc"))
}

impl Add for Costs {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            programs: self.programs + other.programs,
            private_copies: self.private_copies + other.private_copies,
            addresses: self.addresses + other.addresses,
            conditional_frees: self.conditional_frees + other.conditional_frees,
            peak_bytes: self.peak_bytes + other.peak_bytes,
        }
    }
}
