//! The kernels in `benchmarks/c`, each built by `loopwright cc`, gcc, clang and Polly.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use random_programs::compare::output;

use super::Arguments;
use super::kernels::{Kernel, best_times};
use crate::Result;
use crate::project::Project;
use crate::upstream::CLANG;

/// Without contraction all sides must give the same bits.
const FLAGS: [&str; 5] = ["-O3", "-march=native", "-ffp-contract=off", "-shared", "-fPIC"];
const PEERS: [(&str, &str, &[&str]); 3] = [
    ("gcc", "gcc", &[]),
    ("clang", CLANG, &[]),
    ("Polly", CLANG, &["-mllvm", "-polly", "-mllvm", "-polly-parallel", "-lgomp"]),
];

pub fn report(project: &Project, kernels: &[Kernel], driver: &Path, arguments: &Arguments) -> Result {
    let peers: String = PEERS.map(|(name, ..)| format!("{:>12}", format!("over {name}"))).concat();
    println!("{:22}{:>12}{:>12}{peers}", "kernel", "compile (s)", "ours (s)");
    let mut logarithms = [0.0; PEERS.len()];
    for kernel in kernels {
        let measured = measure(project, kernel, driver, arguments);
        let (compile, [ours, peers @ ..]) = measured.map_err(|error| format!("{}: {error}", kernel.name))?;
        println!(
            "{:22}{compile:12.2}{ours:12.4}{}",
            kernel.name,
            peers.map(|peer| format!("{:12.2}", peer / ours)).concat()
        );
        logarithms.iter_mut().zip(peers).for_each(|(sum, peer)| *sum += (peer / ours).ln());
    }
    let means = logarithms.map(|sum| format!("{:12.2}", (sum / kernels.len() as f64).exp()));
    println!("{:46}{}\n", "geometric mean", means.concat());
    Ok(())
}

/// Our compile time, and then our run time and each peer's.
fn measure(project: &Project, kernel: &Kernel, driver: &Path, arguments: &Arguments) -> Result<(f64, [f64; 4])> {
    let libraries = [0, 1, 2, 3].map(|side| driver.with_extension(format!("{side}.so")));
    let build = |compiler: &mut Command, library| {
        output(compiler.args(FLAGS).arg(&kernel.file).args(["-lm", "-o"]).arg(library))
    };
    let start = Instant::now();
    let mut ours = project.loopwright();
    build(ours.env("LOOPWRIGHT_CC", "gcc").arg("cc").args(arguments.small.then_some("--lw-always")), &libraries[0])?;
    let compile = start.elapsed().as_secs_f64();
    for ((_, compiler, flags), library) in PEERS.iter().zip(&libraries[1..]) {
        build(Command::new(compiler).args(*flags), library)?;
    }
    Ok((compile, best_times(kernel, driver, libraries, arguments)?))
}
