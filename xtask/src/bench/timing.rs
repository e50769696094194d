//! Runs shared libraries in turns under `driver.c`, which times their `kernel` and compares their results.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use random_programs::compare::output;
use tempfile::TempDir;

use crate::Result;
use crate::project::{Project, root};

/// A side gets no further round once its runs have taken this long. It is the short runs that noise disturbs.
const ENOUGH: Duration = Duration::from_secs(1);

pub struct Driver {
    folder: TempDir,
    rounds: u32,
    pub is_small: bool,
}

/// How the driver runs a kernel.
#[derive(Clone, Copy)]
pub struct Method {
    /// Whether floats must have the same bits, or only be near.
    pub is_exact: bool,
    /// Whether the best of several calls in one process counts, or else the first.
    pub is_warm: bool,
}

impl Driver {
    pub fn build(project: &Project, rounds: u32, is_small: bool) -> Result<Self> {
        let driver = Self { folder: project.folder()?, rounds, is_small };
        output(
            Command::new("cc")
                .arg("-O2")
                .arg(source("driver.c"))
                .args(["-ldl", "-lm", "-o"])
                .arg(driver.file("driver")),
        )?;
        Ok(driver)
    }

    /// A place for a library.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Makes `compiler` build the C in `file` into `library`.
    pub fn compile<'c>(&self, compiler: &'c mut Command, file: &Path, library: &Path) -> &'c mut Command {
        compiler.args(["-O3", "-march=native", "-shared", "-fPIC"]).args(self.is_small.then_some("-ffp-contract=off"));
        compiler.arg(file).args(["-lm", "-o"]).arg(library)
    }

    /// `loopwright cc` over gcc.
    pub fn our_compiler(&self, project: &Project) -> Command {
        let mut ours = project.loopwright();
        ours.env("LOOPWRIGHT_CC", "gcc").arg("cc").args(self.is_small.then_some("--lw-always"));
        ours
    }

    /// The best time of each library. The first is a peer's, and every run must give the results of its first run.
    pub fn best_times(&self, libraries: &[PathBuf], arguments: &[String], method: Method) -> Result<Vec<f64>> {
        let (expected, mut sides) = (self.file("expected"), vec![(f64::INFINITY, Duration::ZERO); libraries.len()]);
        for _ in 0..self.rounds {
            for (library, (best, spent)) in libraries.iter().zip(&mut sides).filter(|(_, (_, spent))| *spent < ENOUGH) {
                let (mut command, start) = (Command::new(self.file("driver")), Instant::now());
                command
                    .envs(openblas_core().map(|core| ("OPENBLAS_CORETYPE", core)))
                    .arg("-r")
                    .arg(&expected)
                    .args(method.is_exact.then_some("-x"))
                    .args(method.is_warm.then_some("-w"));
                *best = best.min(output(command.arg(library).args(arguments))?.trim().parse()?);
                *spent += start.elapsed();
            }
        }
        fs::remove_file(expected)?;
        Ok(sides.into_iter().map(|(best, _)| best).collect())
    }
}

/// OpenBLAS falls back to narrower vectors on a processor that is newer than itself, which would flatter us.
fn openblas_core() -> Option<&'static str> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vl") {
        return Some("SkylakeX");
    }
    None
}

/// A C file of the benchmark itself.
pub fn source(name: &str) -> PathBuf {
    root().join("xtask/src/bench").join(name)
}

/// The seconds that `command` takes.
pub fn timed(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    output(command)?;
    Ok(start.elapsed().as_secs_f64())
}
